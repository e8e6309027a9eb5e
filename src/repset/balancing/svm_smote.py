"""Borderline over-sampling from support vectors (Nguyen, Cooper and Kamei 2011)."""

from typing import Any

import numpy as np
from sklearn.base import clone

from repset.arrays import Ints
from repset.balancing.interpolation import (
    Segments,
    draw_segments,
    enemy_shares,
    neighborhoods_of,
    plain_segments,
    usable_k,
)
from repset.balancing.smote import SMOTE
from repset.errors import InputError
from repset.parameters import Count, Share
from repset.sampler import Rows
from repset.selection.svm import is_support_vector

# An SVM's time grows with the square of its rows.
MAX_ROWS_A_SIDE = 10_000


class SVMSMOTE(SMOTE):
    """SMOTE from a class's support vectors, stepping outwards where there is room.

    Nguyen et al. (2011). A support vector steps away from its neighbour, within each column's
    range, when under half of its nearest rows belong to other classes. The SVM sees up to 10,000
    rows of the class and 10,000 of the rest: those nearest to the other side.

    Args:
        m_neighbors: How many nearest rows decide whether there is room.
        svm_estimator: A classifier with `support_`. None is scikit-learn's `SVC()`.
        out_step: The longest outward step, as a share of the distance to the neighbour.
    """

    name = "svm-smote"

    m_neighbors: Count = 10
    svm_estimator: Any = None
    out_step: Share = 1.0

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.k_neighbors)
        if not len(support := self._support_vectors(rows, label)):
            because = f"Class {rows.name(label)!r} has no support vectors"
            return [plain_segments(rows, label, k, count, because)]
        crowded = enemy_shares(rows, label, self.m_neighbors, support) >= 0.5
        segments = draw_segments(rows, neighborhoods_of(rows, k, support, members), count, "")
        inward = crowded[segments.sources]
        reasons = ["beyond a support vector", "between a support vector and a neighbour"]
        why = np.array(reasons, dtype=object)[inward.astype(np.intp)]
        fractions = segments.fractions * np.where(inward, 1, -self.out_step)
        return [segments._replace(fractions=fractions, why=why)]

    def _support_vectors(self, rows: Rows, label: int) -> Ints:
        from sklearn.svm import SVC

        if not (self.svm_estimator is None or hasattr(self.svm_estimator, "fit")):
            raise InputError(f"svm_estimator must be a classifier, not {self.svm_estimator!r}.")
        inside = rows.labels == label
        sides = np.flatnonzero(inside), np.flatnonzero(~inside)
        seen = np.sort(np.r_[_facing(rows, *sides), _facing(rows, *sides[::-1])])
        if len(seen) < len(rows):
            rows.notes.append(
                f"The SVM for class {rows.name(label)!r} saw the {len(seen):,} rows nearest to "
                "its border."
            )
        if not (vectors := rows.space.vectors(rows.points.take(seen))).size:
            return seen[:0]
        svm = SVC() if self.svm_estimator is None else clone(self.svm_estimator)
        support = seen[is_support_vector(svm, vectors, inside[seen])]
        return support[inside[support]]


def _facing(rows: Rows, side: Ints, other: Ints) -> Ints:
    if len(side) <= MAX_ROWS_A_SIDE:
        return side
    distances = rows.search.nearest(1, side, other).distances[:, 0]
    return side[np.argsort(distances, kind="stable")[:MAX_ROWS_A_SIDE]]

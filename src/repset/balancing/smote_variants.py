"""Variants of SMOTE that prefer some places: borders, crowded rows, clusters or support vectors."""

from typing import Annotated, Any, Literal

import numpy as np
from sklearn.base import clone

from repset.arrays import Floats, Ints
from repset.balancing.smote import (
    SMOTE,
    Interpolator,
    Segments,
    draw_quotas,
    draw_segments,
    enemy_shares,
    neighborhoods_of,
    neighborhoods_within,
    plain_segments,
    usable_k,
)
from repset.errors import InputError
from repset.neighbors import pairwise
from repset.parameters import Between, Count, Share
from repset.sampler import Rows
from repset.sampler.kmeans import k_means
from repset.selection.svm import is_support_vector

# The canonical order is a shuffle, so the first rows are a fair sample.
SAMPLE_PER_CENTRE = 500
SAMPLE_FOR_DISTANCE = 256
MAX_PREFERENCE = 10

# An SVM's time grows with the square of its rows.
MAX_ROWS_A_SIDE = 10_000


class BorderlineSMOTE(SMOTE):
    """SMOTE from only the rows on a class's border.

    Han et al. (2005). A row is on the border when half or more of its nearest rows, but not all,
    belong to other classes.

    Args:
        m_neighbors: How many nearest rows decide whether a row is on the border.
        kind: "borderline-2" also steps towards the nearest row of another class, up to halfway.
    """

    name = "borderline-smote"

    m_neighbors: Count = 10
    kind: Literal["borderline-1", "borderline-2"] = "borderline-1"

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.k_neighbors)
        shares = enemy_shares(rows, label, self.m_neighbors, members)
        border = members[(shares >= 0.5) & (shares < 1)]
        if not len(border):
            because = f"No row of class {rows.name(label)!r} lies on a border"
            return [plain_segments(rows, label, k, count, because)]
        neighborhoods = neighborhoods_of(rows, k, border, members)
        # The nearest enemy is one more partner, beside the k neighbours.
        outward = count // (k + 1) if self.kind == "borderline-2" else 0
        why = "between a border row and a neighbour"
        segments = [draw_segments(rows, neighborhoods, count - outward, why)]
        if outward:
            enemies = neighborhoods_of(rows, 1, border, np.flatnonzero(rows.labels != label))[:, 1]
            why = "from a border row towards another class"
            out = draw_segments(rows, neighborhoods, outward, why)
            out = out._replace(partners=enemies[out.sources], fractions=out.fractions / 2)
            segments.append(out)
        return segments


class ADASYN(Interpolator):
    """SMOTE that makes most rows where a class is most surrounded by others.

    He et al. (2008). Each row's quota follows the share of other classes among its nearest rows.

    Args:
        n_neighbors: How many nearest rows set a row's quota, and how many it may be joined to.
    """

    name = "adasyn"

    n_neighbors: Count = 5

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.n_neighbors)
        shares = enemy_shares(rows, label, self.n_neighbors, members)
        if not (exposed := shares > 0).any():
            because = f"No row of class {rows.name(label)!r} has a neighbour in another class"
            return [plain_segments(rows, label, k, count, because)]
        neighborhoods = neighborhoods_of(rows, k, members[exposed], members)
        why = "between a row near other classes and a neighbour"
        return [draw_segments(rows, neighborhoods, count, why, shares[exposed])]


class KMeansSMOTE(SMOTE):
    """SMOTE inside the clusters that a class holds, most of all in the sparse ones.

    Douzas et al. (2018). A cluster's quota follows its sparsity: the mean distance between the
    class's rows in it, to the power `density_exponent`, divided by their number.

    Args:
        n_clusters: The number of k-means clusters.
        cluster_balance_threshold: The share of a cluster that the class must hold. "auto" is a
            half or, where no cluster reaches that, the class's share of the whole table.
        density_exponent: "auto" is the paper's, the number of columns, but lowered where that
            would favour one cluster over another more than tenfold for its distances alone.
    """

    name = "kmeans-smote"

    k_neighbors: Count = 2
    n_clusters: Count = 8
    cluster_balance_threshold: Share | Literal["auto"] = "auto"
    density_exponent: Annotated[float, Between(0, 1e6)] | Literal["auto"] = "auto"

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.k_neighbors)
        vectors, n_fitted = rows.vectors(), SAMPLE_PER_CENTRE * self.n_clusters
        clusters = k_means(vectors, self.n_clusters, rows.rng, self.n_jobs, n_fitted)
        parts = [
            members[clusters[members] == usable] for usable in self._usable(rows, label, clusters)
        ]
        if not parts:
            because = f"No cluster holds enough rows of class {rows.name(label)!r}"
            return [plain_segments(rows, label, k, count, because)]
        quotas = draw_quotas(count, self._sparsities(rows, parts), rows.rng)
        why = "between neighbours in one cluster"
        return [
            draw_segments(rows, neighborhoods_within(rows, min(k, len(part) - 1), part), quota, why)
            for part, quota in zip(parts, quotas.tolist(), strict=True)
            if quota
        ]

    def _usable(self, rows: Rows, label: int, clusters: Ints) -> Ints:
        sizes = np.bincount(clusters)
        inside = np.bincount(clusters[rows.labels == label], minlength=len(sizes))
        shares = np.where(inside > 1, inside / sizes.clip(1), -1)
        if self.cluster_balance_threshold != "auto":
            return np.flatnonzero(shares >= self.cluster_balance_threshold)
        if (shares >= 0.5).any():
            return np.flatnonzero(shares >= 0.5)
        if len(usable := np.flatnonzero(shares >= inside.sum() / len(rows))):
            rows.notes.append(
                f"Class {rows.name(label)!r} holds half of no cluster, so rows are made in those "
                "where it is at least as common as in the whole table."
            )
        return usable

    def _sparsities(self, rows: Rows, parts: list[Ints]) -> Floats:
        def mean_distance(sample: Ints) -> float:
            return pairwise(rows.points.take(sample)).sum() / (len(sample) * (len(sample) - 1))

        distances = np.array([mean_distance(part[:SAMPLE_FOR_DISTANCE]) for part in parts])
        relative = distances / distances.max() if distances.any() else np.ones(len(parts))
        power = self.density_exponent
        if power == "auto":
            log_ratio = -np.log(relative[relative > 0].min())
            power = min(rows.values.shape[1], np.log(MAX_PREFERENCE) / max(log_ratio, 1e-12))
        return relative**power / [len(part) for part in parts]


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

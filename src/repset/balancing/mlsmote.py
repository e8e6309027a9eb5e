"""SMOTE for rows that each have several labels."""

from typing import Literal

import numpy as np

from repset.arrays import Ints, Mask
from repset.balancing.interpolation import (
    draw_segments,
    interpolate,
    is_filled,
    neighborhoods_within,
    warn_of_copies,
)
from repset.balancing.rare_labels import label_ratio, shortfalls
from repset.errors import InputError, listing, warn
from repset.parameters import Count, Seeded
from repset.sampler import Choice, DistanceSampler, OverSampler, Rows
from repset.sampler.strategy import Sizes, check_additions
from repset.tables import TargetKind


class MLSMOTE(Seeded, OverSampler, DistanceSampler):
    """Make rows between neighbours that share a rare label, where rows have several labels.

    Charte et al. (2015). A label is rare if its imbalance ratio is above the mean. Each of its rows
    gives one new row, as in SMOTE, whose labels the row and its neighbours vote on.

    Args:
        sampling_strategy: "auto" is the paper's rule. With a ratio, each label gets as many new
            rows as it lacks to that share of the commonest.
        k_neighbors: How many neighbours with its label a row may be joined to.
        labeling: A new row has the labels that most of the row and its neighbours have
            ("ranking"), that any has ("union"), or that all have ("intersection").

    Examples:
        >>> X, y = [[1.0], [2.0], [3.0], [4.0], [8.0], [9.0]], [[1, 0]] * 4 + [[1, 1]] * 2
        >>> MLSMOTE().fit_resample(X, y)[1][6:]
        [[1, 1], [1, 1]]
    """

    name = "mlsmote"
    jobs = ("balance",)
    target_kinds = TargetKind.LABELS

    sampling_strategy: Sizes = "auto"
    k_neighbors: Count = 5
    labeling: Literal["ranking", "union", "intersection"] = "ranking"

    def _choose(self, rows: Rows) -> Choice:
        if rows.target.cells is None:
            raise InputError(
                "mlsmote needs labels of 0 and 1, and these columns hold classes. Use random-over."
            )
        marks, segments = rows.target.values, []
        for label, count in self._quotas(rows).items():
            members = np.flatnonzero(marks[:, label])
            near = neighborhoods_within(rows, min(self.k_neighbors, len(members) - 1), members)
            why = f"between two rows with the label {rows.name(label)}"
            segments.append(draw_segments(rows, near, count, why))
        warn_of_copies(segments)
        parts = [
            interpolate(rows, part)._replace(
                targets=self._voted(marks, part.neighborhoods)[part.sources]
            )
            for part in segments
        ]
        return Choice.adding(len(rows), parts)

    def _quotas(self, rows: Rows) -> dict[int, int]:
        ratio = label_ratio(self.sampling_strategy)
        lacking = shortfalls(rows, ratio)
        quotas = np.where(lacking > 0, rows.counts, 0) if ratio is None else lacking
        if len(lone := np.flatnonzero((quotas > 0) & (rows.counts == 1))):
            warn(
                f"Label {listing(map(rows.name, lone))} has only 1 row, and mlsmote needs two to "
                "make rows between. random-over copies such a row."
            )
            quotas[lone] = 0
        check_additions(int(quotas.sum()), rows, dense=not rows.data.table.is_plainly_sparse)
        growing = {int(label): int(quotas[label]) for label in np.flatnonzero(quotas)}
        self.sampling_strategy_ = {rows.name(label): count for label, count in growing.items()}
        return growing

    def _voted(self, marks: Mask, neighborhoods: Ints) -> Mask:
        """The labels of each neighbourhood's new rows."""
        filled = is_filled(neighborhoods)
        votes = (marks[neighborhoods] & filled[:, :, None]).sum(axis=1)
        voters = filled.sum(axis=1, keepdims=True)
        needed = {"ranking": voters // 2 + 1, "union": 1, "intersection": voters}
        return np.asarray(votes >= needed[self.labeling])

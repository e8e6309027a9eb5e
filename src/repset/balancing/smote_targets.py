"""SMOTE for targets other than classes: a number, or several labels for each row."""

from typing import Literal

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.balancing.random import label_ratio, shortfalls
from repset.balancing.smote import (
    Segments,
    draw_segments,
    interpolate,
    is_filled,
    neighborhoods_within,
    warn_of_copies,
)
from repset.counting import apportion
from repset.errors import InputError, listing, warn
from repset.parameters import Count, Seeded
from repset.sampler import Choice, DistanceSampler, OverSampler, Rows, Synthetic
from repset.sampler.relevance import COMMON, RARE, Relevance, rare_ranges
from repset.sampler.strategy import Sizes, check_additions
from repset.tables import TargetKind


class SMOTER(Relevance, Seeded, OverSampler, DistanceSampler):
    """Make rows between neighbours whose numeric target is rare.

    Torgo et al. (2013). The target moves along with the other numbers, and a category is one of
    the two parents'. Low and high values are never joined, and grow by the same factor. The paper
    also drops common rows at random: chain `RandomUnderSampler` for that.

    Args:
        k_neighbors: How many neighbours with a rare target a row may be joined to.

    Examples:
        >>> X, y = [[size] for size in range(10)], [1, 2, 3, 1, 2, 3, 1, 2, 50, 60]
        >>> X_new, y_new = SMOTER(random_state=0).fit_resample(X, y)
        >>> len(y_new), all(50 <= value <= 60 for value in y_new[10:])
        (16, True)
    """

    name = "smoter"
    jobs = ("balance",)
    target_kinds = TargetKind.NUMBER

    k_neighbors: Count = 5

    def _choose(self, rows: Rows) -> Choice:
        if (ranked := self._by_rarity(rows, self._is_strict)) is None:
            return Choice.adding(len(rows), [])
        count = self._additions(ranked, dense=not rows.data.table.is_plainly_sparse)
        if COMMON in count:
            raise InputError("smoter makes only rare rows. Leave 'common' out of the sizes.")
        values = rows.target.values
        ranges = [each for each in rare_ranges(values, ranked.labels == RARE) if len(each) > 1]
        if not ranges:
            raise InputError(
                "smoter needs two rows with rare values on one side, to make rows between. Copy "
                "the one that there is instead, with random-over (RandomOverSampler)."
            )
        quotas = apportion(count.get(RARE, 0), np.array([len(members) for members in ranges]))
        segments = [
            self._segments(rows, members, quota)
            for members, quota in zip(ranges, quotas.tolist(), strict=True)
            if quota
        ]
        warn_of_copies(segments)
        return Choice.adding(len(rows), [_between(rows, part, values) for part in segments])

    def _segments(self, rows: Rows, members: Ints, count: int) -> Segments:
        neighborhoods = neighborhoods_within(rows, min(self.k_neighbors, len(members) - 1), members)
        drawn = draw_segments(rows, neighborhoods, count, "between two rows with rare targets")
        # From the nearer parent, which alone then decides the categories.
        is_past = drawn.fractions > 0.5
        nearer = np.where(is_past, drawn.partners, drawn.bases)
        farther = np.where(is_past, drawn.bases, drawn.partners)
        fractions = np.minimum(drawn.fractions, 1 - drawn.fractions)
        return Segments(nearer[:, None], np.arange(count), farther, fractions, drawn.why)


def _between(rows: Rows, segments: Segments, values: Floats) -> Synthetic:
    """On a segment, weighting the parents by inverse distance is moving the same fraction."""
    start, end = values[segments.bases], values[segments.partners]
    return interpolate(rows, segments)._replace(targets=start + (end - start) * segments.fractions)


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

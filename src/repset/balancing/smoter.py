"""SMOTE for a numeric target."""

import numpy as np

from repset.arrays import Floats, Ints
from repset.balancing.interpolation import (
    Segments,
    draw_segments,
    interpolate,
    neighborhoods_within,
    warn_of_copies,
)
from repset.counting import apportion
from repset.errors import InputError
from repset.parameters import Count, Seeded
from repset.sampler import Choice, DistanceSampler, OverSampler, Rows, Synthetic
from repset.sampler.relevance import COMMON, RARE, Relevance, rare_ranges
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
        is_past, ends = drawn.fractions > 0.5, (drawn.bases, drawn.partners)
        return Segments(
            np.where(is_past, *ends[::-1])[:, None],
            np.arange(count),
            np.where(is_past, *ends),
            np.minimum(drawn.fractions, 1 - drawn.fractions),
            drawn.why,
        )


def _between(rows: Rows, segments: Segments, values: Floats) -> Synthetic:
    """On a segment, weighting the parents by inverse distance is moving the same fraction."""
    start, end = values[segments.bases], values[segments.partners]
    return interpolate(rows, segments)._replace(targets=start + (end - start) * segments.fractions)

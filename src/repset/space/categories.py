"""Category columns as codes, so that their cost does not grow with their levels."""

from functools import cached_property

import numpy as np

from repset.arrays import Floats, Ints
from repset.space.sums import Aggregate


class Categories:
    """The levels of the category columns, numbered across all of them, with their shares.

    Each column has one code more than it has levels, for any level not seen in fitting. A missing
    value in column j has the code -1 - j, which indexes a table from its end.

    Args:
        aggregate: Measures a larger table, to take the shares from.

    Attributes:
        own_codes: The `values`, encoded.
    """

    def __init__(self, values: Floats, aggregate: Aggregate | None = None) -> None:
        self._unseen = np.fmax.reduce(values, axis=0, initial=-1).astype(np.int32) + 1
        self._first = np.cumsum(self._unseen + 1) - self._unseen - 1
        self._column_of = np.arange(len(self._first)).repeat(self._unseen + 1)
        self.own_codes = self.encode(values)
        if aggregate and len(self._first):
            counts = aggregate(lambda part: self._count(self.encode(part)), sum)
        else:
            counts = self._count(self.own_codes)
        self._shares = counts / np.bincount(self._column_of, counts)[self._column_of]
        self._tables: dict[tuple[int, bool], tuple[Floats, Ints, Ints, Ints]] = {}

    def _count(self, codes: Ints) -> Ints:
        known = codes[codes >= 0] if codes.min(initial=0) < 0 else codes.ravel()
        return np.bincount(known, minlength=len(self._column_of))

    def encode(self, values: Floats) -> Ints:
        codes = np.minimum(values, self._unseen, dtype=np.float64)
        codes += self._first
        np.fmax(codes, -1 - np.arange(len(self._first)), out=codes)  # which replaces only NaN
        return codes.astype(np.int32, order="C")

    def expected_mismatches(self) -> Floats:
        """Per code, the chance that it differs from a missing value, drawn from the known ones."""
        both_missing = np.bincount(self._column_of, self._shares**2)
        matches: Floats = np.append(self._shares, both_missing[::-1])
        return 1 - matches

    def one_hot(self, codes: Ints, max_axes: int, lower_bound: bool) -> Floats:
        """Per column, vectors that are 1 apart where levels differ. A missing value is their mean.

        The commonest `max_axes` levels get an axis each. A rarer one gets a fixed random direction,
        which is about 1 from any other. For a `lower_bound` it shares an axis instead.
        """
        if (max_axes, lower_bound) not in self._tables:
            self._tables[max_axes, lower_bound] = self._table(max_axes, lower_bound)
        table, starts, columns, axes = self._tables[max_axes, lower_bound]
        vectors: Floats = table.take(starts.take(codes).take(columns, axis=1) + axes)
        return vectors

    def width(self, max_axes: int) -> int:
        """The number of axes of `one_hot`."""
        return int(np.minimum(self._unseen, max_axes).sum())

    @cached_property
    def ranks(self) -> Ints:
        """Per code of a level, its place in its column from the commonest."""
        order = np.lexsort((-self._shares, self._column_of))
        return np.argsort(order) - self._first[self._column_of]

    def _table(self, max_axes: int, lower_bound: bool) -> tuple[Floats, Ints, Ints, Ints]:
        """All vectors end to end, where each code's starts, and each axis's column and place."""
        blocks, starts, missing, size = [], [], [], 0
        for first, n_levels in zip(self._first.tolist(), self._unseen.tolist(), strict=True):
            width, codes = min(n_levels, max_axes), slice(first, first + n_levels + 1)
            shares, ranks = self._shares[codes], self.ranks[codes]
            if lower_bound or width == n_levels:
                directions, ranks = np.eye(width), ranks % width
            else:
                signs = np.random.default_rng(0).choice([-1, 1], (len(shares) - width, width))
                directions = np.vstack([np.eye(width), signs / np.sqrt(width)])
            mean = np.bincount(ranks, shares, len(directions)) @ directions
            blocks.append(np.vstack([directions, mean]) * np.sqrt(0.5))
            starts.append(size + ranks * width)
            size += blocks[-1].size
            missing.append(size - width)
        widths = [block.shape[1] for block in blocks]
        return (
            np.concatenate(blocks, axis=None),
            np.concatenate([*starts, missing[::-1]]),
            np.repeat(np.arange(len(widths)), widths),
            np.concatenate([np.arange(width) for width in widths]),
        )


class ClassProfiles:
    """HVDM's view of category columns: each level is the vector of its class shares."""

    def __init__(self, values: Floats, labels: Ints) -> None:
        self.width = int(labels.max()) + 1
        self._profiles = []
        for column in values.T:
            known = ~np.isnan(column)
            levels = column[known].astype(np.intp)
            # The last two rows serve unseen levels and missing values.
            counts = np.zeros((levels.max() + 3, self.width))
            np.add.at(counts, (levels, labels[known]), 1)
            counts[-1] = np.nan
            self._profiles.append(counts / counts.sum(axis=1, keepdims=True).clip(1))

    def encode(self, values: Floats) -> list[Floats]:
        return [
            profiles[np.nan_to_num(np.minimum(column, len(profiles) - 2), nan=-1).astype(np.intp)]
            for column, profiles in zip(values.T, self._profiles, strict=True)
        ]

"""Rows as the neighbour engine sees them."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.runtime.compiling import read_only
from repset.tables.hashing import hash_rows


class Form:
    """How the differences between two points add up to their distance."""

    SQUARES: Final = 0
    ABSOLUTE: Final = 1
    MEAN_OF_KNOWN: Final = 2


@read_only
class Points(NamedTuple):
    """Encoded rows. A named tuple of arrays, so that kernels can take it whole."""

    coordinates: Floats
    """The scaled numbers of each row. NaN only where the metric has a rule for missing values."""
    codes: Ints
    """The categories of each row, numbered across all columns. Missing ones are negative."""
    spread: Floats
    """What each row's missing values add to the sum of its differences from any other."""
    missing_costs: Floats
    """Per coordinate, the squared difference from a NaN."""
    missing_mismatches: Floats
    """Per code, the difference from a missing value."""
    form: int
    has_nan: bool
    has_spread: bool = True
    """False if every spread is 0, which saves a search from fetching them."""

    @property
    def n_rows(self) -> int:
        return len(self.spread)

    @property
    def n_columns(self) -> int:
        return self.coordinates.shape[1] + self.codes.shape[1]

    def take(self, rows: Ints | slice) -> "Points":
        return self._replace(
            coordinates=self.coordinates[rows], codes=self.codes[rows], spread=self.spread[rows]
        )


def joined_points(parts: Sequence[Points]) -> Points:
    return parts[0]._replace(
        coordinates=np.concatenate([part.coordinates for part in parts]),
        codes=np.concatenate([part.codes for part in parts]),
        spread=np.concatenate([part.spread for part in parts]),
        has_spread=any(part.has_spread for part in parts),
    )


def first_copies(points: Points) -> Ints | None:
    """For each point, the first one that is identical to it. None if all differ.

    Rows that differ in the table can be one point, as where a scale flattens a column.
    """
    hashes = hash_rows(points.coordinates) + points.spread.view(np.uint64)
    if points.codes.size:
        hashes += 3 * hash_rows(points.codes.astype(np.float64))
    ordered = np.sort(hashes)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    firsts, rows = np.arange(points.n_rows), np.argsort(hashes)
    while len(rows):  # a second round is only for unlike points with one hash
        starts = np.flatnonzero(np.r_[True, np.diff(hashes[rows]) != 0])
        leaders = np.minimum.reduceat(rows, starts).repeat(np.diff(starts, append=len(rows)))
        rows, leaders = rows[rows != leaders], leaders[rows != leaders]
        these, those = points.take(rows), points.take(leaders)
        a, b = these.coordinates, those.coordinates
        differ = (a != b) & ~(np.isnan(a) & np.isnan(b)) if points.has_nan else a != b
        same = np.ravel(differ.sum(axis=1)) == 0  # which suits sparse rows too
        same &= (these.codes == those.codes).all(axis=1) & (these.spread == those.spread)
        firsts[rows[same]], rows = leaders[same], rows[~same]
    return firsts if (firsts != np.arange(points.n_rows)).any() else None

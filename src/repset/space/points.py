"""Rows as the neighbour engine sees them."""

from typing import Final, NamedTuple

from repset.arrays import Floats, Ints


class Form:
    """How the differences between two points add up to their distance."""

    SQUARES: Final = 0
    ABSOLUTE: Final = 1
    MEAN_OF_KNOWN: Final = 2


class Points(NamedTuple):
    """Encoded rows. A named tuple of arrays, so that kernels can take it whole."""

    coordinates: Floats
    """The scaled numbers of each row. NaN only where the metric has its own rule for gaps."""
    codes: Ints
    """The categories of each row, numbered across all columns. Gaps are negative."""
    spread: Floats
    """What the gaps of each row add to the sum of its differences from any other."""
    gap_costs: Floats
    """Per coordinate, the squared difference from a NaN."""
    gap_mismatches: Floats
    """Per code, the difference from a gap."""
    form: int
    has_nan: bool

    @property
    def n_rows(self) -> int:
        return len(self.spread)

    def take(self, rows: Ints | slice) -> "Points":
        return self._replace(
            coordinates=self.coordinates[rows], codes=self.codes[rows], spread=self.spread[rows]
        )

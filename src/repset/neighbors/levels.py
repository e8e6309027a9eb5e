"""Categories and flags as a byte each, which the tile compares for equality."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Mask
from repset.space import Form, Points, Space
from repset.space.sums import columns_of

# The byte of a missing value. The tree's copy of it is one less, so that it equals none.
MISSING = 255
LEVEL_BYTES = MISSING - 1
GLANCED_ROWS = 32
# Beside nothing but numbers, fewer flags are quicker as numbers too.
MIN_FLAGS = 8
# Up to here, the allowance for float32 in a count of unequal columns is under an eighth.
MAX_WHOLE_COLUMNS = 2**13


class Slack(NamedTuple):
    """How far a row's share of a squared distance may lie from its count of unequal bytes."""

    under: Floats
    over: Floats


class Levels:
    """Gives a space's categories and flags their bytes. Levels past the commonest share them."""

    def __init__(self, space: Space) -> None:
        points, ranks = space.points, space.categories.ranks
        flags: Mask = np.all(_are_flags(points.coordinates[:GLANCED_ROWS]), axis=0)
        flags[flags] = _are_flags(columns_of(points.coordinates, flags)).all(axis=0)
        n_categories = points.codes.shape[1]
        if not n_categories and flags.sum() < min(MIN_FLAGS, len(flags)):
            flags[:] = False
        self.flags, self.n_columns = flags, int(flags.sum()) + n_categories
        self.n_words = -(-self.n_columns // 4)

        # A missing value is nearest to its column's commonest level, unless it is left out.
        nearest = points.missing_mismatches[: len(ranks)][ranks == 0]
        least_added = {Form.SQUARES: nearest, Form.ABSOLUTE: nearest**2}.get(
            points.form, 0 * nearest
        )
        # Each table has an entry per code, and those of missing values count from its end.
        self._bytes = np.append(ranks % LEVEL_BYTES, [MISSING] * n_categories).astype(np.uint8)
        self._under = np.append(np.zeros(len(ranks)), 1 - least_added[::-1])
        self._over = np.append(ranks >= LEVEL_BYTES, np.zeros(n_categories))
        self._are_shared = bool(self._over.any())
        # Whether the squared distance between the space's own rows is just their unequal bytes.
        self.are_whole = (
            0 < self.n_columns == points.n_columns <= MAX_WHOLE_COLUMNS
            and points.form == Form.SQUARES
            and not (points.spread.any() or self._have_slack(points))
        )

    def write(self, points: Points, cells: Array) -> Slack:
        """Give each row its bytes, in `cells`."""
        n_categories, slack = points.codes.shape[1], Slack(*np.zeros((2, points.n_rows)))
        cells[:, :n_categories] = self._bytes.take(points.codes)
        if self._have_slack(points):
            slack = Slack(*(by.take(points.codes).sum(axis=1) for by in (self._under, self._over)))
        if self.flags.any():
            flags = columns_of(points.coordinates, self.flags)
            cells[:, n_categories : self.n_columns] = flags == 1
            # Other points may hold any number there, which is then left out of the count.
            if not (are_flags := _are_flags(flags)).all():
                slack.under[:] += (others := (~are_flags).sum(axis=1))
                slack.over[others > 0] = np.inf
        return slack

    def _have_slack(self, points: Points) -> bool:
        return self._are_shared or bool(points.codes.min(initial=0) < 0)


def _are_flags(values: Floats) -> Mask:
    return np.logical_or(values == 0, values == 1)

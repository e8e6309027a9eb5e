"""Categories and flags as a byte each, which the tile compares for equality."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Mask
from repset.space import Form, Points, Space
from repset.space.sums import columns_of

BYTE_VALUES = 256
GLANCED_ROWS = 32
# Beside nothing but numbers, fewer flags are quicker as numbers too.
MIN_FLAGS = 8


class Slack(NamedTuple):
    """How far a row's share of a squared distance may lie from its count of unequal bytes."""

    under: Floats
    over: Floats


class Levels:
    """A missing value passes for its column's commonest level. Past 256 levels, bytes repeat."""

    def __init__(self, space: Space) -> None:
        points, ranks = space.points, space.categories.ranks()
        flags: Mask = np.all(_are_flags(points.coordinates[:GLANCED_ROWS]), axis=0)
        flags[flags] = _are_flags(columns_of(points.coordinates, flags)).all(axis=0)
        n_categories = points.codes.shape[1]
        if not n_categories and flags.sum() < min(MIN_FLAGS, len(flags)):
            flags[:] = False
        self.flags, self.n_columns = flags, int(flags.sum()) + n_categories
        self.n_words = -(-self.n_columns // 4)

        self._bytes = np.r_[ranks % BYTE_VALUES, np.zeros(n_categories)].astype(np.uint8)
        # A missing value is this far from its column's commonest level, and from the next.
        first, second = (points.missing_mismatches[: len(ranks)][ranks == at] for at in (0, 1))
        # As a square it adds at least this, or nothing where it is left out.
        least = {Form.SQUARES: second, Form.ABSOLUTE: second**2}.get(points.form, 0 * second)
        self._under = np.r_[np.zeros(len(ranks)), 1 - least[::-1]]
        self._over = np.r_[ranks >= BYTE_VALUES, first[::-1]]
        self._repeats = bool(ranks.max(initial=0) >= BYTE_VALUES)
        is_plain = self.n_columns and points.form == Form.SQUARES and not points.spread.any()
        # Whether the space's own rows add to a squared distance just their unequal bytes.
        self.are_exact = bool(is_plain) and not self._have_slack(points)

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
        return self._repeats or bool(points.codes.min(initial=0) < 0)


def _are_flags(values: Floats) -> Mask:
    return np.logical_or(values == 0, values == 1)

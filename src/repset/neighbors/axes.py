"""Choosing, from a sample, the axes on which rows are screened and boxed."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Mask
from repset.neighbors.instructions import BOXED_AXES
from repset.neighbors.quantising import least_bytes
from repset.neighbors.tile import MAX_BYTE
from repset.space.sums import columns_of

PROBES = 32
# Principal axes cost the cube of the width to find, which only enough rows repay.
ROTATE_UP_TO_WIDTH = 1024
ROWS_PER_AXIS = 16
# The axes left out may hold this share of the squared distance between neighbours, and less where
# the tenth nearest row is hardly farther than the first.
MAX_DROPPED_SHARE = 0.1
# Bytes repay their rounding from this width on, and their sums fit 32 bits up to that.
BYTE_WIDTHS = range(12, 60_000)
# Rounding to bytes may blur this share of the distance between neighbours.
MAX_BLURRED_SHARE = 0.1
CLIPPED_ROWS = 0.005
MAX_PROJECTED_RATIO = 0.85
# In units of a finer byte, unequal categories would be too far apart for float32.
MIN_BYTE = 1e-9


class Axes(NamedTuple):
    """Orthonormal columns to project on. None leaves the vectors as they are."""

    screened: Floats | None = None
    """For the numbers alone."""
    boxed: Floats | None = None
    """The axes for the tree, through numbers and levels. None takes the first of those screened."""
    byte: float = 0.0
    """The length that a byte counts in, or 0 for floats."""


def choose_axes(sample: Floats, is_number: Mask, n_rows: int) -> Axes:
    between_neighbors, tenfold = _between_neighbors(sample, n_rows)
    allowed = MAX_DROPPED_SHARE * min(tenfold - 1, 1) * between_neighbors
    rotates = repays_rotating(len(is_number), n_rows)
    numbers, axes = columns_of(sample, is_number), Axes()
    if is_number.any():
        # Beside many levels, leaving out an axis saves little of a tile.
        principal = _principal_axes(numbers, allowed * is_number.mean()) if rotates else None
        axes = _in_floats_or_bytes(numbers, principal, between_neighbors)
    if rotates and not is_number.all():
        axes = axes._replace(boxed=_principal_axes(sample, allowed)[:, :BOXED_AXES])
    return axes


def _in_floats_or_bytes(sample: Floats, principal: Floats | None, between_neighbors: float) -> Axes:
    width = sample.shape[1] if principal is None else principal.shape[1]
    if MAX_BYTE and width in BYTE_WIDTHS:
        mixed, byte = None, _byte(sample)
        if principal is not None:
            mixed_byte = _byte(sample @ (mixing := principal @ _mixing(width)))
            # Projecting every row must repay itself, in fewer bytes or in finer ones.
            is_shorter = width < MAX_PROJECTED_RATIO * sample.shape[1]
            if is_shorter or mixed_byte < MAX_PROJECTED_RATIO * byte:
                mixed, byte = mixing, mixed_byte
        # Each of two rows is rounded by about byte × √(width ÷ 12).
        blur = byte * np.sqrt(width / 3)
        if byte > MIN_BYTE and blur < MAX_BLURRED_SHARE * np.sqrt(between_neighbors):
            return Axes(mixed, None if principal is None else principal[:, :BOXED_AXES], byte)
    return Axes(principal)


def repays_rotating(width: int, n_rows: int) -> bool:
    return width <= min(ROTATE_UP_TO_WIDTH, n_rows / ROWS_PER_AXIS)


def _byte(sample: Floats) -> float:
    byte = float(np.quantile(least_bytes(sample), 1 - CLIPPED_ROWS))
    return byte * (1 + 1e-9)  # so that rounding does not clip a column of 0 and 1


def _between_neighbors(sample: Floats, n_rows: int) -> tuple[float, float]:
    """The usual squared distance from a row of the table to the nearest that differs from it.

    Also the factor by which it must grow to take in ten times the rows.
    """
    squares = np.einsum("ij,ij->i", sample, sample)
    both = squares[:PROBES, None] + squares
    distances = both - 2 * sample[:PROBES] @ sample.T
    distances = np.where(distances > 1e-13 * both, distances, distances.max())
    first, tenth = np.median(np.sort(distances, axis=1)[:, [0, 9]], axis=0).clip(1e-300)
    # Each tenfold growth from the sample to the table brings neighbours as much closer again.
    return float(first * (first / tenth) ** np.log10(n_rows / len(sample))), tenth / first


def _principal_axes(sample: Floats, allowed: float) -> Floats:
    """Largest first, without the last ones, which add up to `allowed` to a squared distance."""
    centred = sample - sample.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
    allowed = max(allowed, 1e-12 * variances[-1])
    dropped = min(int(np.searchsorted(2 * np.cumsum(variances), allowed)), len(variances) - 1)
    return np.ascontiguousarray(axes[:, dropped:][:, ::-1])


def _mixing(width: int) -> Floats:
    """The cosine transform. It spreads each axis over all, so that each fills its byte."""
    places = np.arange(width) + 0.5
    mixing: Floats = np.cos(np.outer(places, places) * (np.pi / width)) * np.sqrt(2 / width)
    return mixing

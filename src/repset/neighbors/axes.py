"""Choosing the axes of a sketch, and its precision, from a sample of the rows."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats
from repset.neighbors.tile import MAX_BYTE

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
BOXED_AXES = 16
WORTH_PROJECTING = 0.85


class Axes(NamedTuple):
    """Orthonormal columns to project on. None leaves the vectors as they are."""

    screened: Floats | None = None
    boxed: Floats | None = None
    """The axes for the tree. None takes the first of those screened."""
    byte: float = 0.0
    """The length that a byte counts in, or 0 for floats."""


def choose_axes(sample: Floats, n_rows: int) -> Axes:
    between_neighbors, tenfold = _between_neighbors(sample, n_rows)
    principal = None
    if repays_rotating(sample.shape[1], n_rows):
        principal = principal_axes(
            sample, MAX_DROPPED_SHARE * min(tenfold - 1, 1) * between_neighbors
        )
    width = sample.shape[1] if principal is None else principal.shape[1]
    if MAX_BYTE and width in BYTE_WIDTHS:
        mixed, byte = None, _byte(sample)
        if principal is not None:
            mixed_byte = _byte(sample @ (mixing := principal @ _mixing(width)))
            # Projecting every row must repay itself, in fewer bytes or in finer ones.
            is_shorter = width < WORTH_PROJECTING * sample.shape[1]
            if is_shorter or mixed_byte < WORTH_PROJECTING * byte:
                mixed, byte = mixing, mixed_byte
        # Each of two rows is rounded by about byte × √(width ÷ 12).
        if 0 < byte * np.sqrt(width / 3) < MAX_BLURRED_SHARE * np.sqrt(between_neighbors):
            return Axes(mixed, None if principal is None else principal[:, :BOXED_AXES], byte)
    return Axes(principal)


def repays_rotating(width: int, n_rows: int) -> bool:
    return width <= min(ROTATE_UP_TO_WIDTH, n_rows / ROWS_PER_AXIS)


def _byte(sample: Floats) -> float:
    largest = float(np.quantile(np.abs(sample).max(axis=1), 1 - CLIPPED_ROWS))
    return largest / MAX_BYTE * (1 + 1e-9)  # so that rounding does not clip a column of 0 and 1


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


def principal_axes(sample: Array, allowed: float) -> Floats:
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

"""Putting number columns on one scale."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from repset.arrays import Floats, Mask, row_blocks
from repset.errors import InputError
from repset.space.markers import Bulk

Scale: TypeAlias = Literal["range", "standard", "robust"] | None

# Past this, the square of a difference overflows; under its inverse, it vanishes.
MAX_COORDINATE = 1e150
EXPLAINED_WHEN_WIDE = 0.95


class Scaling(NamedTuple):
    """Maps a column to (value × shrink − origin) ÷ unit.

    `shrink` is a power of two, so it is exact, and it keeps 1e300 and 1e-300 from overflowing
    on the way. A constant column has an infinite unit, and so counts for nothing.
    """

    shrink: Floats
    origin: Floats
    unit: Floats

    def apply(self, numbers: Floats) -> Floats:
        """The scaled numbers, which may be `numbers` itself unless that is a view."""
        if (self.shrink == 1).all() and (self.unit == 1).all() and not self.origin.any():
            return np.require(numbers, np.float64, ["C", "O"])
        scaled = np.empty(numbers.shape)
        with np.errstate(over="ignore"):  # of a marker, which the caller clips
            for block in row_blocks(numbers):
                part = np.multiply(numbers[block], self.shrink, out=scaled[block])
                part -= self.origin
                part /= self.unit
        return scaled


def fit_scaling(numbers: Floats, bulk: Bulk, scale: Scale, exempt: Mask) -> Scaling:
    """Fit `scale` on columns that each hold a known value. Those `exempt` stay as they are."""
    low, high = bulk.low, bulk.high
    if scale is None:
        return _no_scaling(low, high)
    shrink = 2.0 ** -np.frexp(np.maximum(-low, high))[1].clip(-1000, 1000)
    if scale == "range":
        origin, unit = low * shrink, high * shrink - low * shrink
    else:
        shrunk = numbers * shrink
        origin, unit = np.nanmean(shrunk, axis=0), np.nanstd(shrunk, axis=0)
        if scale == "robust":
            lower, origin, upper = np.nanpercentile(shrunk, [25, 50, 75], axis=0).reshape(3, -1)
            # A column that is mostly one value has no interquartile range.
            unit = np.where(upper > lower, upper - lower, unit)
    unit[low == high] = np.inf
    shrink[exempt], origin[exempt], unit[exempt] = 1, 0, 1
    return Scaling(shrink, origin, unit)


def scale_as_one(scaling: Scaling, vector: Mask, is_alone: bool) -> None:
    """Give a vector's coordinates one unit, so that it keeps its shape and counts as one column."""
    units = scaling.unit[vector] / scaling.shrink[vector]
    unit = 1 if is_alone else np.hypot.reduce(units[np.isfinite(units)], initial=0) or 1
    scaling.shrink[vector], scaling.origin[vector], scaling.unit[vector] = 1, 0, unit


def _no_scaling(low: Floats, high: Floats) -> Scaling:
    largest = np.maximum(-low, high).max(initial=0)
    if largest > MAX_COORDINATE or 0 < largest < 1 / MAX_COORDINATE:
        raise InputError(
            f"Values of size {largest:.3g} are too extreme for distances without scaling. "
            "Use scale='range'."
        )
    ones = np.ones(len(low))
    return Scaling(ones, 0 * ones, ones.copy())


def fit_whitening(centred: Floats) -> Floats:
    """The map under which Euclidean distance is Mahalanobis: a column per principal component."""
    n_rows = len(centred)
    _, lengths, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    kept = int(np.count_nonzero(lengths > lengths.max(initial=0) * 1e-8))
    if kept >= n_rows - 1 > 1:
        # With a component for every row, all rows would be equally far apart.
        explained = np.cumsum(lengths**2) / np.sum(lengths**2)
        kept = min(int(np.searchsorted(explained, EXPLAINED_WHEN_WIDE)) + 1, (n_rows - 1) // 2)
    whitening: Floats = axes[:kept].T / lengths[:kept] * np.sqrt(n_rows - 1)
    return whitening

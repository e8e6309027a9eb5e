"""Statistics that come out the same to the last bit, however the rows are ordered or divided."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from repset.arrays import Array, Floats, Mask, row_blocks

Statistic: TypeAlias = Callable[[Floats], Array]
Aggregate: TypeAlias = Callable[[Statistic, Callable[[list[Array]], Any]], Array]
"""`aggregate(measure, merge)` measures each part of a table's values, and merges those."""

BITS, HALF = 61, 31


def through(aggregate: Aggregate, prepare: Statistic) -> Aggregate:
    """The same table, with `prepare` applied to each part first."""
    return lambda measure, merge: aggregate(lambda values: measure(prepare(values)), merge)


def columns_of(values: Floats, chosen: Mask) -> Floats:
    return values if chosen.all() else values.compress(chosen, axis=1)


def moments(
    values: Floats, power: int, aggregate: Aggregate | None = None
) -> tuple[Floats, Floats]:
    """Each column's mean, and its mean deviation from that to a `power` of 1 or 2.

    The columns with missing values are measured by `aggregate`, if there is one.
    """
    mean, spread = np.einsum("ij->j", values) / len(values), np.zeros(values.shape[1])
    for block in row_blocks(values):
        deviations = values[block] - mean
        other = np.sign(deviations) if power == 1 else deviations
        spread += np.einsum("ij,ij->j", deviations, other) / len(values)
    if aggregate and (incomplete := np.isnan(mean)).any():
        columns = through(aggregate, lambda part: part[:, incomplete])
        low, high = (end(values[:, incomplete], axis=0) for end in (np.nanmin, np.nanmax))
        mean[incomplete] = centre = _exact_means(columns, np.fmax(-low, high)).clip(low, high)
        powers = through(columns, lambda part: abs(part - centre) ** power)
        spread[incomplete] = _exact_means(powers, (high - low) ** power)
    return mean, spread


def _exact_means(aggregate: Aggregate, bounds: Floats) -> Floats:
    """Each column's mean over its known values, which are no larger than its bound.

    The values are added as whole numbers, whose sum does not depend on their order.
    """
    shifts = BITS - np.frexp(bounds)[1]

    def count_and_sum(values: Floats) -> Array:
        shifted = np.ldexp(values, shifts)
        missing = np.isnan(shifted)
        shifted[missing] = 0
        whole = shifted.astype(np.int64)
        high, low = (whole >> HALF).sum(axis=0), (whole & (2**HALF - 1)).sum(axis=0)
        sums = high.astype(object) * 2**HALF + low.astype(object)
        return np.array([(len(missing) - missing.sum(axis=0)).astype(object), sums])

    counts, sums = aggregate(count_and_sum, sum)
    return np.ldexp((sums / counts).astype(np.float64), -shifts)

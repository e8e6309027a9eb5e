"""Statistics that come out the same to the last bit, however the rows are ordered or divided."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from repset.arrays import Array, Floats

Total: TypeAlias = Callable[[Callable[[Floats], Array]], Array]
"""Adds up what a function makes of the values of each part of a table."""

BITS, HALF = 61, 31


def exact_means(total: Total, terms: Callable[[Floats], Floats], bounds: Floats) -> Floats:
    """Each column's mean over the known `terms`, which are no larger than its bound.

    The terms are added as whole numbers, whose sum does not depend on their order.
    """
    shifts = BITS - np.frexp(bounds)[1]

    def count_and_sum(values: Floats) -> Array:
        part = np.ldexp(terms(values), shifts)
        gaps = np.isnan(part)
        part[gaps] = 0
        ticks = part.astype(np.int64)
        high, low = (ticks >> HALF).sum(axis=0), (ticks & 2**HALF - 1).sum(axis=0)
        sums = high.astype(object) * 2**HALF + low.astype(object)
        return np.array([(len(gaps) - gaps.sum(axis=0)).astype(object), sums])

    counts, sums = total(count_and_sum)
    return np.ldexp((sums / counts).astype(np.float64), -shifts)

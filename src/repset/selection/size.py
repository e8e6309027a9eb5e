"""How many rows to keep, in all and from each class."""

from fractions import Fraction
from numbers import Integral
from typing import TypeAlias

import numpy as np

from repset.arrays import Ints
from repset.errors import InputError, warn
from repset.sampler import Count, Share

Keep: TypeAlias = Count | Share
"""A whole number is a count of rows, and a float a share of them: 1 is one row, 1.0 all."""


def rows_to_keep(keep: float, n_rows: int) -> int:
    """The size that `keep` asks for. A share goes to the nearest row, and gives at least one."""
    if keep <= 0:
        raise InputError("keep must be above 0: a share such as 0.1, or a count of rows.")
    if isinstance(keep, Integral):
        if keep > n_rows:
            raise InputError(f"Cannot keep {keep:,} rows of {n_rows:,}. Ask for fewer.")
        return int(keep)
    # The fraction that the user meant: 0.145 of 100 is 14.5, though not in floating point.
    share = Fraction(float(keep)).limit_denominator(10**9)
    return max(1, int(share * n_rows + Fraction(1, 2)))


def apportion(size: int, counts: Ints) -> Ints:
    """Share `size` among classes in proportion to their `counts`, by largest remainders.

    Every class that has rows gets at least one, with a warning if that takes more than `size`.
    """
    sizes = (counts > 0).astype(np.int64)
    if size < (least := int(sizes.sum())):
        warn(f"Keeping {least:,} rows rather than {size:,}, so that every class has one.")
    if size <= least:
        return sizes
    # Lifting a small class to one row lowers the others' quotas, perhaps under one as well.
    sharing = np.flatnonzero(counts)
    while (small := counts[sharing] * (size - least + len(sharing)) < counts[sharing].sum()).any():
        sharing = sharing[~small]
    seats = size - least + len(sharing)
    sizes[sharing], remainders = np.divmod(counts[sharing] * seats, counts[sharing].sum())
    sizes[sharing[np.argsort(-remainders, kind="stable")[: size - sizes.sum()]]] += 1
    return sizes

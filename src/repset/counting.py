"""Counting rows: sizes as users give them, exact shares, and the rows that have each code."""

import re
from contextlib import suppress
from fractions import Fraction
from math import sqrt
from numbers import Integral

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.errors import InputError

FEW_CODES = 4  # a pass for each is quicker than a sort


def to_fraction(share: float | Fraction) -> Fraction:
    """The fraction that the user meant: 0.57 of 100 is 57, though not in floating point."""
    exact = share if isinstance(share, Fraction) else Fraction(float(share))
    return exact.limit_denominator(10**7)


def size_value(size: float | str | None) -> Fraction:
    """The number in a size: "10%", "0,1" and 0.1 are all 1/10, and "5,000" is 5000."""
    text = str(size).strip()
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text)
    digits = text.replace(",", "" if is_grouped else ".").removesuffix("%")
    with suppress(ValueError, ZeroDivisionError):
        if (number := Fraction(digits) / (100 if text.endswith("%") else 1)) > 0:
            return to_fraction(number)
    raise InputError(f"A size is a share or a number of rows, above 0; not {size!r}.")


def as_rows(size: float | str | None, n_rows: int) -> Fraction:
    """The rows that one size stands for: a share if under 1, and otherwise a count."""
    number = size_value(size)
    if number < 1 or str(size).endswith("%"):
        return number * n_rows
    if number.denominator > 1 or not isinstance(size, Integral | str):
        raise InputError(f"A size is a share under 1, or a whole number of rows; not {size!r}.")
    return number


def parse_keep(text: str) -> int | float:
    """A count of rows as an int, or a share of them as a float."""
    with suppress(InputError):
        number = size_value(text)
        if 0 < number < 1 or (number == 1 and "%" in text):
            return float(number)
        # 1.0 and 5.000 might be meant either way.
        if re.fullmatch(r"\d{1,18}|\d{1,3}([,_]\d{3}){1,5}", text.strip()):
            return int(number)
    raise InputError(
        f"--keep takes a share, as 10% or 0.1, or a count of rows, as 5000; not {text!r}."
    )


def apportion(total: int, weights: Ints | Floats) -> Ints:
    """Whole numbers in proportion to `weights`, by largest remainder; the first wins a tie."""
    scaled, whole = weights * total, weights.sum()
    counts = (scaled // whole).astype(np.int64)
    counts[np.argsort(-(scaled % whole), kind="stable")[: total - counts.sum()]] += 1
    return counts


def deal(strata: Ints, n_parts: int, rng: np.random.Generator) -> Ints:
    """Each row's part, at random, so that the parts share every stratum evenly."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    parts = np.empty_like(order)
    parts[order] = np.arange(len(order)) % n_parts
    return parts


def rank_bands(values: Floats, n_bands: int) -> Ints:
    """Each value's band, of so many that are about equally full. Equal values share one."""
    return np.searchsorted(np.sort(values), values) * n_bands // len(values)


def odd_root(n_rows: int) -> int:
    """The square root, rounded and then made odd: a usual number of neighbours."""
    return round(sqrt(n_rows)) | 1


def copy_numbers(keys: Array) -> Ints:
    """For each key, how many equal ones come before it."""
    if (keys[1:] >= keys[:-1]).all():
        return _places_in_runs(keys)
    order = np.argsort(keys, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = _places_in_runs(keys[order])
    return numbers


def _places_in_runs(ordered: Array) -> Ints:
    places = np.arange(len(ordered))
    starts = places.copy()
    starts[1:] *= ordered[1:] != ordered[:-1]
    places -= np.maximum.accumulate(starts, out=starts)
    return places


def are_distinct(keys: Array) -> bool:
    return bool(np.diff(np.sort(keys)).all())


def by_appearance(codes: Ints) -> Ints:
    """The codes, numbered from 0 in the order in which they first appear."""
    places, firsts = np.arange(len(codes)), np.full(codes.max() + 1, len(codes))
    np.minimum.at(firsts, codes, places)
    return (np.cumsum(firsts[codes] == places) - 1)[firsts[codes]]


def members_of(codes: Ints) -> list[Ints]:
    """The ascending positions of each code that occurs."""
    counts = np.bincount(codes)
    if len(counts) <= FEW_CODES:
        return [np.flatnonzero(codes == code) for code in np.flatnonzero(counts)]
    # NumPy sorts short integers by radix, in one or two passes.
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    return np.split(order, np.cumsum(counts[counts > 0])[:-1])

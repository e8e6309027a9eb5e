"""The kinds of target, and the one rule for whether numbers are classes or measurements."""

from collections.abc import Callable
from enum import Flag, auto
from typing import TypeAlias

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.errors import InputError

Features: TypeAlias = Callable[[], Array | None]

FEW_CLASSES, MANY_CLASSES = 10, 100  # the bounds on √rows, up to which whole numbers are classes
MIN_CLASS_ROWS = 3  # measurements have thin tails: some values occur once or twice
MIN_CODES_USED = 0.9  # of their span, as a part of a table may lack its rare classes
TREND_SIGMAS = 4


class TargetKind(Flag):
    """What a target holds. A method declares the kinds that it takes, joined by `|`."""

    CLASSES = auto()
    NUMBER = auto()
    LABELS = auto()  # each row has any number of them
    NUMBERS = auto()
    NONE = auto()
    CLASSES_FIRST = auto()  # no kind of its own: numbers that could be classes are read as such
    ANY = CLASSES | NUMBER | NONE  # in one column at most
    SEVERAL = LABELS | NUMBERS


_WORDS = {
    TargetKind.CLASSES: "classes",
    TargetKind.NUMBER: "a measured number",
    TargetKind.LABELS: "several labels for each row",
    TargetKind.NUMBERS: "several numbers for each row",
}
_TAKERS = {
    TargetKind.CLASSES: "random-under or smote balances it",
    TargetKind.NUMBER: "smoter or random-over balances it, and guided cuts it",
    TargetKind.LABELS: "mlsmote or random-over balances it, and random-cut cuts it",
    TargetKind.NUMBERS: "the spxy split and the stratified split take it",
}


def check_kind(kind: TargetKind, accepted: TargetKind, method: str | None = None) -> None:
    """Refuse a target that a job does not take. In place of a `method`, name one that does."""
    if kind in accepted:
        return
    needed = " or ".join(words for each, words in _WORDS.items() if each in accepted)
    if method:
        remedy = f"Give another target, or use another method: {_TAKERS[kind]}."
    else:
        remedy = "Give one target column." if kind in TargetKind.SEVERAL else "Give another target."
    raise InputError(
        f"{method or 'This'} needs {needed}, but the target is {_WORDS[kind]}. {remedy}"
    )


def prefers_numbers(accepted: TargetKind) -> bool:
    return TargetKind.NUMBER in accepted and TargetKind.CLASSES_FIRST not in accepted


def is_measured(
    values: Floats, codes: Ints, counts: Ints, features: Features, accepted: TargetKind
) -> bool:
    """Whether to read a target as a number. What could be either is what the method takes.

    Args:
        values: The distinct numbers.
        codes: Each row's place among them, and `counts`, how many rows have each.
        features: Gives the rows' other values, if they are at hand.
        accepted: The kinds that the method takes. Plain measurements are refused as classes.
    """
    n_rows, n_values = int(counts.sum()), len(values)
    fractional, mostly_distinct = bool((values % 1).any()), n_values > n_rows / 2
    many = n_values > np.clip(n_rows**0.5, FEW_CLASSES, MANY_CLASSES)
    is_numbering = values.min() in (0, 1) and n_values >= MIN_CODES_USED * (np.ptp(values) + 1)
    like_codes = not mostly_distinct and (is_numbering or counts.min() >= MIN_CLASS_ROWS)
    if prefers_numbers(accepted):
        if many and like_codes and not fractional:
            return bool(np.ptp(counts)) and _has_trend(values, codes, counts, features())
        return fractional or many or (mostly_distinct and n_values > 5)
    is_plainly_measured = (
        (n_values > 20 or mostly_distinct)
        if fractional
        else (n_values > 50 and many and not like_codes)
    )
    if is_plainly_measured and TargetKind.NUMBER not in accepted:
        raise InputError(
            f"Unknown label type: the target is continuous, with {n_values:,} distinct numbers in "
            f"{n_rows:,} rows, but classes are needed. Choose another target, or bin this one; or "
            "balance its rare values with smoter or random-over (--method). If these numbers are "
            "classes, give them a categorical type (--categorical)."
        )
    return bool(is_plainly_measured)


def _has_trend(values: Floats, codes: Ints, counts: Ints, features: Array | None) -> bool:
    """Whether rows with neighbouring values are alike in some feature, unlike those of codes."""
    if features is None:
        return False
    order = np.argsort(values)
    for column in features.T[:MANY_CLASSES]:
        ranks = np.searchsorted(np.sort(column), column)
        means = (np.bincount(codes, ranks) / counts)[order] - ranks.mean()
        if means[1:] @ means[:-1] > TREND_SIGMAS / len(values) ** 0.5 * (means @ means):
            return True
    return False

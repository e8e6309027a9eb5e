"""Which column a user means."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from numbers import Integral

import numpy as np

from repset.errors import InputError, listing, unknown
from repset.options import Names


def find_column(key: str | int, names: Sequence[str]) -> int:
    """The position of a column.

    An integer is a position from 0, as in Python. Text is a name or, failing that, what one types
    in a terminal: a number from 1, `first` or `last`.
    """
    if isinstance(key, Integral):
        if -len(names) <= int(key) < len(names):
            return int(key) % len(names)
    elif (position := find_name(str(key), names)) is not None:
        return position
    elif len(alike := _named_alike(str(key), names)) > 1:
        choices = listing(names[position] for position in alike)
        raise InputError(f"{key!r} could mean any of {choices}. Type one exactly.")
    else:
        word = str(key).strip().casefold()
        number = int(word) if word.isdecimal() else {"first": 1, "last": len(names)}.get(word, 0)
        if 1 <= number <= len(names):
            return number - 1
    raise unknown("column", key, names)


def find_columns(keys: Names, names: Sequence[str]) -> list[int]:
    """The positions of one column, of a list of them, or of those that a mask marks."""
    if not (given := as_list(keys)):
        return []
    if len(given) == len(names) and all(isinstance(key, bool) for key in given):
        return np.flatnonzero(given).tolist()
    return [find_column(key, names) for key in split_at_commas(given, names)]


def find_name(name: str, names: Sequence[str]) -> int | None:
    """A name's position; failing that, of the one name that differs only in case or space."""
    if name in names:
        return names.index(name)
    alike = _named_alike(name, names)
    return alike[0] if len(alike) == 1 else None


def as_list(keys: Names) -> list[str | int]:
    return [] if keys is None else np.atleast_1d(np.array(keys, dtype=object)).tolist()


def split_at_commas(keys: Iterable[str | int], known: Sequence[str]) -> list[str | int]:
    """Take lists such as "a,b" apart. A name that is known as it stands keeps its commas."""
    found: list[str | int] = []
    for key in keys:
        is_list = isinstance(key, str) and find_name(key, known) is None
        found += filter(None, str(key).split(",")) if is_list else [key]
    return found


def matching(keys: Iterable[str | int], names: Sequence[str]) -> list[str | int]:
    """The keys, with a pattern such as "label_*" replaced by the names that it matches."""
    found: list[str | int] = []
    for key in keys:
        pattern = ".*".join(map(re.escape, str(key).strip().split("*")))
        is_pattern = "*" in str(key) and find_name(str(key), names) is None
        found += [name for name in names if is_pattern and re.fullmatch(pattern, name)] or [key]
    return found


def unused_name(name: str, used: Iterable[str]) -> str:
    """`name` or, if that is taken, the first free one of `name_2`, `name_3` and so on."""
    taken = set(used)
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(name for name in names if name not in taken)


def input_heading(name: str, own: Collection[str]) -> str:
    """The heading of an input's column, in a record or a list that has these columns of its own."""
    return f"input_{name}" if name in own else name


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with each repeat of one numbered: a, a_2, a_3."""
    given, last_number, distinct = set(names), dict[str, int](), []
    if len(given) == len(names):
        return list(names)
    for name in names:
        numbers = count(last_number.get(name, 0) + 1)
        last_number[name] = number = next(
            number for number in numbers if number == 1 or f"{name}_{number}" not in given
        )
        distinct.append(name if number == 1 else f"{name}_{number}")
    return distinct


def _named_alike(name: str, names: Sequence[str]) -> list[int]:
    key = name.strip().casefold()
    return [position for position, other in enumerate(names) if other.strip().casefold() == key]

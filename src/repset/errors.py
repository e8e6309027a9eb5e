"""How repset tells its user that something is wrong."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
"""Other libraries' warnings that tell a user nothing."""

_rows_are_numbered = ContextVar("rows_are_numbered", default=True)


class InputError(ValueError):
    """A mistake in the data or the call. The message names the cause and the remedy."""


class RepsetWarning(UserWarning):
    """The result is sound, but differs from what was asked for."""


def warn(message: str) -> None:
    warnings.warn(message, RepsetWarning, stacklevel=2)


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest ones that do, or else some."""
    known = list(known)
    hint = _did_you_mean(name, known) or (f" Choose from {listing(known)}." if known else "")
    return InputError(f"There is no {kind} {name!r}.{hint}")


def unknown_choice(kind: str, name: object, known: Collection[str], also: str = "") -> InputError:
    """As `unknown`, with the nearest names and then every choice."""
    choices = f"Choose from {listing(known, most=len(known))}{also}."
    return InputError(f"There is no {kind} {name!r}.{_did_you_mean(name, known)} {choices}")


def _did_you_mean(name: object, known: Iterable[object]) -> str:
    names = {str(option).casefold(): option for option in known}
    near = [repr(names[match]) for match in get_close_matches(str(name).casefold(), names)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quoted items for a message, cut short where there are many."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def and_joined(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def counted(count: int, thing: str) -> str:
    """Such as "1 row" and "2,000 rows"."""
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def in_rows(rows: Sequence[int]) -> str:
    """Such as " in row 3 (counting from 0)", to follow what is wrong there."""
    if not _rows_are_numbered.get():
        return ""
    return f" in {'rows' if len(rows) > 1 else 'row'} {listing(rows)} (counting from 0)"


def more_cells(count: int) -> str:
    """Such as ", and 3 more such cells"."""
    return f", and {count:,} more such cells" if count and _rows_are_numbered.get() else ""


@contextmanager
def unnumbered_rows() -> Iterator[None]:
    """Leave rows out of messages, while reading a sample whose rows are not the user's."""
    token = _rows_are_numbered.set(False)
    try:
        yield
    finally:
        _rows_are_numbered.reset(token)

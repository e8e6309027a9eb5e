"""Finding where a table starts in a file's first rows: below any titles, and below its header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import InputError, counted
from repset.tables.cells import tidy
from repset.tables.date_formats import ClockText, dates_among
from repset.tables.number_formats import NumberText

SAMPLE_ROWS = 200

_UNIT = re.compile(
    r"(?i)[(\[]?(?:in )?(?:[%‰$€£]|°[CF]?|[kcmµμun]?(?:m[23²³]?|g|l|s|mol|pa|hz|wh?|v)|hpa|mmhg"
    r"|[mk]?bar|ppm|db|h|min|sec|days?|years?|yrs?|in|ft|lbs?|mph|units?|eur|usd|gbp|chf)"
    r"(?:/\w+)?[)\]]?"
)


@dataclass(frozen=True)
class TableStart:
    """Where a table starts.

    Attributes:
        header: The positions of its header rows: none, one or two.
        body: The position of its first row of data.
        names: What the header calls the columns. Names may be empty or repeated.
    """

    header: tuple[int, ...]
    body: int
    names: list[str] | None
    width: int
    notes: tuple[str, ...]


class _Cell(NamedTuple):
    text: str
    kind: Literal["missing", "number", "date", "word"]
    number: float


_Row = list[_Cell]


def find_start(
    rows: list[list[str]],
    header: bool | None,
    named: Collection[str] = (),
    *,
    usually_named: bool = True,
) -> TableStart:
    """Find the table in a file's first rows.

    Args:
        rows: The text of their cells.
        header: Whether there is a header, if the user said so.
        named: Column names that the user typed. A first row that holds one is the header.
        usually_named: Whether files of this format have a header, where nothing else shows it.
    """
    filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
    if not filled:
        raise InputError("It is empty. Save or export it again.")
    grid = _classify([rows[place] for place in filled])
    # Later rows break a tie, since titles come first.
    width = Counter(len(row) for row in reversed(grid)).most_common(1)[0][0]
    typed = {str(name).strip().casefold() for name in named}
    typed -= {"", "first", "last", *map(str, range(width + 1))}  # these give a column's place

    def is_named(row: _Row) -> bool:
        return any(cell.text.casefold() in typed for cell in row)

    top = _count_titles(grid, width, header, usually_named)
    if len(grid[0]) == width and is_named(grid[0]) and not is_named(grid[top]):
        top = 0
    first, body = grid[top], grid[top + 1 :]
    notes = []
    if header is None:
        header, note = (True, "") if is_named(first) else _decide(first, body, usually_named)
        if header is None:
            raise InputError(
                f"Line {filled[top] + 1} could be column names or data. Give --header or "
                "--no-header."
            )
        notes.append(note)

    depth, names = (1, _texts(first)) if header else (0, None)
    if header and top and not _are_distinct(first) and (both := _join(grid[top - 1], first, body)):
        top, depth, names = top - 1, 2, both
    elif header and body and _holds_units(body[0], body[1:]):
        depth = 2
        notes.append(f"Line {filled[top + 1] + 1} holds units, and is part of the header.")
    elif header and body and (both := _join(first, body[0], body[1:])):
        depth, names = 2, both
    if top:
        start = max(_texts(grid[0]), key=len)[:60]
        notes.insert(0, f"Skipped {counted(top, 'title line')} above the table, from {start!r}.")
    places = tuple(filled[top : top + depth])
    return TableStart(
        places,
        places[-1] + 1 if places else filled[top],
        names,
        width if len(body) > 1 else len(first),
        tuple(filter(None, notes)),
    )


def _classify(rows: list[list[str]]) -> list[_Row]:
    """Tell what each cell holds, by the readers that will read the table."""
    known: dict[str, _Cell] = {}
    texts = pa.array({text for row in rows for text in row}, pa.string())
    # Plain numbers are most of a wide table, and much quicker to read by themselves.
    is_plain = pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$")
    for part in (texts.filter(is_plain), texts.filter(pc.invert(is_plain))):
        known |= zip(part.to_pylist(), _read_cells(part), strict=True)
    return [[known[text] for text in row] for row in rows]


def _read_cells(texts: pa.Array) -> Iterable[_Cell]:
    words = tidy(texts)
    bare = pc.utf8_trim(words, "<>%$€£ ")
    numbers = NumberText(".").read(bare)
    is_date = np.zeros(len(texts), bool)
    if np.isnan(numbers).any():
        numbers = np.where(np.isnan(numbers), NumberText(",").read(bare), numbers)
        is_date = np.asarray(pc.is_in(words, dates_among(words)))
        is_date = is_date | ~np.isnan(ClockText(True, 2).read(words))
    tests = [np.asarray(words.is_null()), ~np.isnan(numbers), is_date]
    kinds = np.select(tests, ["missing", "number", "date"], "word").tolist()
    return map(_Cell, map(str.strip, texts.to_pylist()), kinds, numbers.tolist())


def _count_titles(grid: list[_Row], width: int, header: bool | None, usually_named: bool) -> int:
    """How many rows lie above the table. In doubt a row stays, to be read or refused."""
    in_use = len({place for row in grid for place, cell in enumerate(row) if cell.text})

    def filled(row: _Row) -> _Row:
        return [cell for cell in row if cell.text]

    def is_comment(row: _Row) -> bool:
        return row[0].text.startswith("#") and (len(row) != width or len(filled(row)) == 1 < width)

    def is_sparse(row: _Row) -> bool:
        # A header may leave an index column unnamed, as in ",x".
        unnamed_index = len(row) == width and filled(row) == row[1:]
        return 2 * len(filled(row)) <= in_use and not unnamed_index

    comments = next((place for place, row in enumerate(grid) if not is_comment(row)), 0)
    above = comments
    while above < len(grid) - 1 and (is_sparse(grid[above]) or len(grid[above]) != width):
        above += 1
    skipped, first, body = grid[comments:above], grid[above], grid[above + 1 :]
    if not skipped or not body:
        return comments
    if header is not False and _is_header(first, body):
        return above
    # With no sure header below them, only single phrases pass for titles.
    if any([cell.kind for cell in filled(row)] != ["word"] for row in skipped):
        return comments
    if header is not False and usually_named and not _value_columns(first, body):
        return above
    return above if width > 2 and all(len(row) == 1 for row in skipped) else comments


def _decide(first: _Row, body: list[_Row], usually_named: bool) -> tuple[bool | None, str]:
    """Whether the first row is the header, or None if the user must say; and a note on that."""
    columns = _value_columns(first, body)
    tops = [first[place] for place in columns if first[place].kind != "missing"]
    found = _is_header(first, body)
    if found and any(cell.kind == "word" for cell in tops):
        return True, ""
    if found is None:
        if any(cell.kind == "word" for cell in tops) or _stands_apart(first, body):
            return None, ""
        found = usually_named and not tops
        if found and body and not _are_distinct(first):
            return None, ""
    if found:
        return True, "The first row was taken as column names; give --no-header if it is data."
    return False, (
        "No header was found, so the columns are numbered from 1; give --header if the first row "
        "names them."
    )


def _is_header(first: _Row, body: list[_Row]) -> bool | None:
    """Whether the first row names the columns, or None where nothing shows it."""
    columns = _value_columns(first, body)
    tops = [place for place in columns if first[place].kind != "missing"]
    repeats = _repeats(first, body)
    names = [
        first[place].text
        for place in tops
        if first[place].kind != columns[place][0].kind and place not in repeats
    ]
    if names and len(set(names)) == len(tops):
        return True
    if repeats:  # a label that comes again further down its column is no name
        return False if tops or 2 * len(repeats) > len(first) else None
    if 2 * len(names) > len(tops) or _is_axis(first, body):
        return True
    return True if names and _stands_apart(first, body, min_values=2) else None


def _value_columns(first: _Row, body: list[_Row]) -> dict[int, _Row]:
    """The numbers or the dates of each column that mostly holds them, by its position."""
    columns = {}
    for place in range(len(first)):
        cells = [row[place] for row in body if place < len(row) and row[place].kind != "missing"]
        for kind in ("number", "date"):
            if 2 * len(values := [cell for cell in cells if cell.kind == kind]) > len(cells):
                columns[place] = values
    return columns


def _repeats(first: _Row, body: list[_Row]) -> set[int]:
    """The positions of the words that come again in a row of data."""
    with_values = [row for row in body if any(cell.kind in ("number", "date") for cell in row)]
    return {
        place
        for row in (with_values if 2 * len(with_values) > len(body) else body)
        if row != first  # files that were joined repeat their header
        for place, (cell, below) in enumerate(zip(first, row, strict=False))
        if cell.kind == "word" and cell.text == below.text
    }


def _is_axis(first: _Row, body: list[_Row]) -> bool:
    """Whether the first row's numbers are wavelengths, years or column numbers."""
    numbers = _numbers(first)
    if not _is_ordered(numbers):
        return False
    if _stands_apart(first, body):
        return True
    # Short of that, a row of data must be unlikely to look so by chance.
    steps = np.diff(numbers)
    counts = len(numbers) >= 3 and bool((steps == 1).all())
    if counts and 1900 <= numbers[0] <= 2100:
        return not any(np.array_equal(np.diff(_numbers(row)), steps) for row in body)
    needed = 3 if counts and numbers[0] in (0, 1) else 6 if np.allclose(steps, steps[0]) else 10
    return len(numbers) >= needed and not any(_is_ordered(_numbers(row)) for row in body)


def _stands_apart(first: _Row, body: list[_Row], min_values: int = 3) -> bool:
    """Whether most of the first row's numbers lie far outside their columns."""
    far = []
    for place, cells in _value_columns(first, body).items():
        values = _numbers(cells)
        if len(values) >= min_values and (low := min(values)) < (high := max(values)):
            reach = 3 * (high - low)
            far += [not low - reach <= top <= high + reach for top in _numbers([first[place]])]
    return 2 * sum(far) > len(far)


def _holds_units(row: _Row, body: list[_Row]) -> bool:
    """Whether a row has no value and no label, and at least half of its words are known units."""
    words = {place: cell for place, cell in enumerate(row) if cell.kind != "missing"}
    if any(cell.kind != "word" for cell in words.values()) or _repeats(row, body):
        return False
    columns = _value_columns(row, body)
    units = {place for place, cell in words.items() if _UNIT.fullmatch(cell.text)}
    has_label = bool(words.keys() - units - columns.keys())
    return not has_label and 0 < len(words) <= 2 * len(units & columns.keys())


def _join(upper: _Row, lower: _Row, body: list[_Row]) -> list[str] | None:
    """The names that two rows give together, if the upper one heads groups of columns."""
    if len(upper) != len(lower):
        return None
    above, below = _texts(upper), _texts(lower)
    # A merged cell has its text in the first column that it spans.
    groups = above.copy()
    for place in range(1, len(groups)):
        groups[place] = groups[place] or groups[place - 1]
    pairs = [(groups[at], below[at]) for at in range(len(above)) if above[at] or below[at]]
    if not len({group for group, _ in pairs}) < len(set(pairs)) == len(pairs):
        return None
    if not _is_header(lower, body):
        return None
    repeated = {name for name, count in Counter(below).items() if name and count > 1}
    return [
        f"{group} {name}".strip() if name in repeated else name or own
        for group, own, name in zip(groups, above, below, strict=True)
    ]


def _are_distinct(row: _Row) -> bool:
    names = list(filter(None, _texts(row)))
    return len(set(names)) == len(names)


def _is_ordered(numbers: list[float]) -> bool:
    pairs = list(pairwise(numbers))
    return bool(pairs) and (all(a < b for a, b in pairs) or all(a > b for a, b in pairs))


def _texts(row: _Row) -> list[str]:
    return [cell.text for cell in row]


def _numbers(row: _Row) -> list[float]:
    return [cell.number for cell in row if cell.kind == "number"]

"""Naming a grid's columns, and dropping what a spreadsheet leaves around the data."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import counted
from repset.tables.files.convert import as_text

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}


def trim_grid(
    columns: list[pa.ChunkedArray], names: list[str] | None
) -> tuple[pa.Table, list[int], tuple[str, ...]]:
    """Drop empty rows, a last row of totals, and those empty columns that have no name.

    Returns the table, the positions of the columns kept, and notes on what was dropped.
    """
    given = [name.strip() for name in names or []] + [""] * len(columns)
    kept = [
        place
        for place, column in enumerate(columns)
        if given[place] or not pc.all(_is_blank(column), min_count=0).as_py()
    ]
    labels = [
        str(number) if names is None else given[place] or f"column {number}"
        for number, place in enumerate(kept, 1)
    ]
    cells = pa.Table.from_arrays([columns[place] for place in kept], labels)
    notes = []
    if dropped := len(columns) - len(kept):
        notes.append(f"Left out {counted(dropped, 'empty column')} without a name.")
    if (empty := _empty_rows(cells)) is not None:
        notes.append(f"Left out {counted(pc.sum(empty).as_py(), 'empty row')}.")
        cells = cells.filter(pc.invert(empty))
    if _ends_in_totals(cells):
        notes.append("Left out the last row, which holds totals.")
        cells = cells.slice(0, cells.num_rows - 1)
    return cells, kept, tuple(notes)


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(column.type):
        return pc.is_null(column)
    return pc.fill_null(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)), True)


def _empty_rows(cells: pa.Table) -> pa.ChunkedArray | None:
    empty = None
    for column in cells.columns:
        empty = _is_blank(column) if empty is None else pc.and_(empty, _is_blank(column))
        if not pc.any(empty).as_py():
            return None
    return empty


def _ends_in_totals(cells: pa.Table) -> bool:
    """Whether the last row is labelled as a total, and holds the sum of some column."""
    if cells.num_rows < 3:
        return False
    labels = (str(column[-1].as_py()).strip(" :").lower() for column in cells.columns[:3])
    return any(label in _TOTALS for label in labels) and any(map(_ends_in_sum, cells.columns))


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    # Digits may be grouped, with either decimal mark.
    for grouping, decimal in (("[^-0-9.]", "."), ("[^-0-9,]", ",")):
        text = pc.replace_substring_regex(as_text(column), grouping, "")
        text = pc.replace_substring(text, decimal, ".")
        is_number = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$")
        numbers = pc.if_else(is_number, text, None).cast(pa.float64())
        total, above = numbers[-1].as_py(), pc.sum(numbers[:-1], min_count=2).as_py()
        if total and above and math.isclose(total, above, rel_tol=1e-3):
            return True
    return False

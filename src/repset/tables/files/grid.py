"""From a grid of cells to a table: naming its columns, and dropping what is not data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats
from repset.errors import InputError, counted
from repset.tables.cells import as_text, is_text, tidy
from repset.tables.naming import distinct_names
from repset.tables.number_formats import number_readings

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}


@dataclass(frozen=True)
class TrimmedGrid:
    cells: pa.Table
    places: dict[str, int]  # of each column in the grid
    notes: tuple[str, ...]

    def headings(self, header: list[list[Any]]) -> dict[str, tuple[Any, ...]]:
        """Each column's cells in the rows of a header."""
        return {
            name: tuple(row[place] if place < len(row) else "" for row in header)
            for name, place in self.places.items()
        }


def trim_grid(columns: list[pa.ChunkedArray], names: list[str] | None) -> TrimmedGrid:
    """Drop empty rows, a last row of totals, and those empty columns that have no name."""
    given = (names or []) + [""] * len(columns)
    kept = [
        place
        for place, column in enumerate(columns)
        if given[place] or not pc.all(_is_blank(column), min_count=0).as_py()
    ]
    labels = distinct_names(
        [
            str(number) if names is None else given[place] or f"column {number}"
            for number, place in enumerate(kept, 1)
        ]
    )
    cells = pa.Table.from_arrays([columns[place] for place in kept], labels)
    notes = []
    if dropped := len(columns) - len(kept):
        notes.append(f"Left out {counted(dropped, 'empty column')} without a name.")
    if (empty := _empty_rows(cells)) is not None:
        notes.append(f"Left out {counted(pc.sum(empty).as_py(), 'empty row')}.")
        cells = cells.filter(pc.invert(empty))
    if label := _label_of_totals(cells):
        if _ends_in_totals(cells, label):
            notes.append("Left out the last row, which holds totals.")
            cells = cells.slice(0, cells.num_rows - 1)
        else:
            notes.append(f"The last row, {label!r}, is kept as data. Delete it if it holds totals.")
    return TrimmedGrid(cells, dict(zip(labels, kept, strict=True)), tuple(notes))


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not is_text(column):
        return pc.is_null(column)
    return pc.fill_null(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)), True)


def _empty_rows(cells: pa.Table) -> pa.ChunkedArray | None:
    empty = None
    for column in cells.columns:
        empty = _is_blank(column) if empty is None else pc.and_(empty, _is_blank(column))
        if not pc.any(empty).as_py():
            return None
    return empty


def _label_of_totals(cells: pa.Table) -> str | None:
    """A word such as `Total` that starts the last row, and no other row."""
    for column in cells.columns[:3] if cells.num_rows > 2 else ():
        label = str(column[-1].as_py())
        if label.strip(" :").lower() in _TOTALS and pc.sum(pc.equal(column, label)).as_py() == 1:
            return label
    return None


def _ends_in_totals(cells: pa.Table, label: str) -> bool:
    """Whether each cell of the last row is its column's sum or mean, is empty, or is the label."""
    sums = other_signs = 0
    for column in cells.columns:
        text = tidy(as_text(column).combine_chunks())
        if not text[-1].is_valid:
            other_signs += 1
        elif text[-1].as_py() != label.strip():
            readings = [values for _, values in number_readings(text).values()]
            if any(_is_near(values[-1], float(np.nansum(values[:-1]))) for values in readings):
                sums += 1
            elif any(_ends_in_mean(values) for values in readings):
                other_signs += 1
            else:
                return False
    if sums == 1 and not other_signs:
        raise InputError(
            f"Its last row, {label!r}, could hold totals or data. Delete it if it holds totals, "
            "or else move it up."
        )
    return sums > 0


def _ends_in_mean(values: Floats) -> bool:
    above = values[:-1][~np.isnan(values[:-1])]
    return len(above) > 0 and _is_near(values[-1], float(above.mean()), 1e-2)


def _is_near(shown: float, exact: float, rounding: float = 1e-3) -> bool:
    return bool(abs(shown - exact) <= rounding * abs(exact))

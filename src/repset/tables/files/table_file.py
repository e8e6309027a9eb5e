"""What every format's reader returns, and the types that its text can take in another format."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from repset.errors import RepsetWarning
from repset.options import AS_FOUND, ReadOptions
from repset.tables.cells import (
    Cells,
    count_matches,
    in_one_piece,
    is_text,
    tidy,
    without_empties,
)
from repset.tables.date_formats import DAY, MonthText
from repset.tables.kinds import infer_column, resolve, with_shown_conventions
from repset.tables.naming import find_column, find_name
from repset.tables.schema import Column, Kind, Role, Schema

# Leading zeros and plus signs mark codes, and a float would round a long ID or drop a unit.
_MORE_THAN_A_NUMBER = r"^-?0\d|^\+\d+$|^-?\d{16,}$|[^-−+\d\s.,'eE\x{a0}\x{202f}]"
_MORE_THAN_A_MOMENT = r":\d\d([.,]\d+)?\s*([-+Z]|UTC|GMT)|:\d\d[.,]\d{7}"


@dataclass(frozen=True)
class TableFile:
    """A table as its file holds it.

    Attributes:
        cells: The rows, under unique column names. Text formats give each cell's exact text,
            and a null where ARFF or KEEL marks a missing value. The others give typed columns.
        layout: What the format needs in order to write rows back in the same manner.
        notes: Sentences on what was skipped or decided in reading.
        declared: What the format says of columns: their kind, or a part other than a feature's.
            ARFF's row weights are a column of `cells`, and row weights again in an ARFF output.
        headings: Each column's cells in the header's rows, of which there may be none, one or two.
        originals: A workbook's column of mixed types is read as text. Per such column, the values
            that the texts stand for.
        typed: Whether the format gives each column a type, so that text in it is meant as text.
        separator: The character between the cells of separated text.
        extension: That of the file's name.
        options: Those that it was read with.
        schema: How a job has read the cells. Writers follow it.
    """

    cells: pa.Table
    layout: object = None
    notes: tuple[str, ...] = ()
    declared: Mapping[str, Kind | Role] = field(default_factory=dict)
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    originals: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    typed: bool = False
    separator: str | None = None
    extension: str = ""
    options: ReadOptions = AS_FOUND
    schema: Schema | None = None

    @property
    def weights(self) -> str | None:
        """The column that holds the format's own row weights."""
        return self._declared_as(Role.WEIGHT)

    @property
    def index(self) -> str | None:
        """The column that holds the first level of a stored pandas index."""
        return self._declared_as(Role.IDENTIFIER)

    def column(self, key: str | int) -> int:
        """The position of the column that a user means. Numbers count only those that they see."""
        names: list[str] = self.cells.column_names
        if isinstance(key, str) and (position := find_name(key, names)) is not None:
            return position
        hidden = Role.WEIGHT, Role.IDENTIFIER
        own = [name for name in names if self.declared.get(name) not in hidden]
        return names.index(own[find_column(key, own)])

    def header_rows(
        self, names: Sequence[str], headings: Mapping[str, tuple[Any, ...]] | None = None
    ) -> list[list[Any]]:
        """The header above these columns, with the file's own as it had them."""
        headings = headings or self.headings
        depth = len(next(iter(headings.values()))) if headings else 1
        return [[headings.get(name, (name, ""))[row] for name in names] for row in range(depth)]

    @cached_property
    def text_columns(self) -> dict[str, tuple[Column, pa.DataType | None]]:
        """How each column of untyped text reads, and the type that holds all of it, if any."""
        if self.typed:
            return {}
        texts = {
            field.name: in_one_piece(self.cells[field.name])
            for field in self.cells.schema
            if is_text(field)
        }
        known = {column.name: column for column in (self.schema.columns if self.schema else ())}
        columns = {name: known.get(name) or self._unread(name) for name in texts}
        with warnings.catch_warnings(action="ignore", category=RepsetWarning):
            inferred = [  # those that the job itself had no need to read
                infer_column(name, column.position, texts[name])
                for name, column in columns.items()
                if column.kind is Kind.UNREAD or (column.kind is Kind.NUMBER and not column.format)
            ]
        conventions = self.schema.conventions if self.schema else self.options
        conventions = with_shown_conventions(conventions, inferred)
        for column, _ in (resolve(each, conventions) for each in inferred):
            columns[column.name] = replace(column, role=columns[column.name].role)
        return {name: (c, lossless_type(c, texts[name])) for name, c in columns.items()}

    def with_types(self, cells: pa.Table) -> pa.Table:
        """Rows from this file, with the types that lose nothing given to its columns of text.

        The whole file decides, so that the parts of a split agree.
        """
        for place, own in enumerate(cells.schema):
            if own.name in self.text_columns and is_text(own):
                column, cell_type = self.text_columns[own.name]
                text = in_one_piece(cells[place])
                typed = (
                    column.typed(text, cell_type)
                    if cell_type is not None
                    else without_empties(text)
                )
                cells = cells.set_column(place, own.with_type(typed.type), typed)
        return cells

    def _declared_as(self, role: Role) -> str | None:
        return next((name for name, what in self.declared.items() if what is role), None)

    def _unread(self, name: str) -> Column:
        kind = self.declared.get(name)
        return Column(name, 0, kind if isinstance(kind, Kind) else Kind.UNREAD)


def lossless_type(column: Column, cells: Cells) -> pa.DataType | None:
    """The type that holds all that a column's text says, or None if only text does."""
    if column.kind in (Kind.CATEGORY, Kind.TEXT, Kind.VECTOR) or column.fault or column.lenient:
        return None
    text = tidy(cells).unique().drop_null()
    holds = partial(count_matches, text)
    if not len(text) or column.format == MonthText():
        return None
    if column.kind is Kind.BOOLEAN:
        return None if holds("^[^tfTF]|^.$") else pa.bool_()
    if column.kind is Kind.DATE:
        if holds(_MORE_THAN_A_MOMENT):
            return None
        return pa.timestamp("us") if (column.read(text) % DAY).any() else pa.date32()
    if not holds(r"[^-\d]|^-?0\d"):
        return pa.int64() if np.abs(column.read(text)).max() < 2**63 else None
    # As labels, 1.1 and 1.10 are two.
    are_labels = column.role in (Role.TARGET, Role.GROUP, Role.IDENTIFIER, Role.ENTITY)
    would_merge = are_labels and len(np.unique(column.read(text))) < len(text)
    return None if would_merge or holds(_MORE_THAN_A_NUMBER) else pa.float64()

"""Columns as a split sees them: features or not, and the levels of a pandas index among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from repset.arrays import Floats
from repset.tables.cells import FEW_CELLS, Cells, decoded, is_text, to_cells
from repset.tables.kinds import read_column
from repset.tables.naming import find_column, find_name
from repset.tables.roles import Overrides, Profile, is_named_like_id, with_roles
from repset.tables.schema import Column, Kind, Role
from repset.tables.table import Table


@dataclass(frozen=True)
class SideColumn:
    """A column that is read only if it is asked about. `known` is what the schema has on it."""

    name: str
    table: Table
    load: Callable[[], Cells]
    known: Column | None = None

    @cached_property
    def cells(self) -> Cells:
        return self.load()

    @cached_property
    def reading(self) -> tuple[Column, Floats]:
        """What the column holds, and its values."""
        known, table = self.known, self.table
        if known is None or known.fault or known.kind not in (Kind.DATE, Kind.NUMBER):
            return self._read(self.cells)
        if known.role is Role.FEATURE:
            values = table.source.column(table.features.index(known))
            return known, values if table.is_whole else values.take(table.origin)
        return (
            (known, known.read(self.cells)) if known.kind is Kind.DATE else self._read(self.cells)
        )

    @property
    def is_date(self) -> bool:
        """The first few cells decide, which spares most text from being parsed."""
        if self.known is not None and self.known.kind not in (Kind.UNREAD, Kind.CATEGORY):
            return self.known.kind is Kind.DATE
        if self.known is not None and self.known.levels:  # a frame may keep dates as categories
            first = pa.array(self.known.levels[:FEW_CELLS])
        else:
            first = decoded(self.cells.drop_null()[:FEW_CELLS])
        may_be = pa.types.is_temporal(first.type) or is_text(first)
        return bool(may_be) and self._read(first)[0].kind is Kind.DATE

    @property
    def is_entity(self) -> bool:
        """Whether the column is an entity, or would be if the user had not ignored it."""
        if self.known is not None and self.known.role not in (Role.IGNORED, Role.IDENTIFIER):
            return self.known.role is Role.ENTITY
        is_settled = self.known is not None and self.known.kind is not Kind.UNREAD
        if is_settled or not is_named_like_id(self.name):
            return False
        column, values = self.reading
        profiles = {column.position: Profile(column, self.cells, values)}
        decided = with_roles([column, *self.table.features], profiles, Overrides())
        return decided[0].role is Role.ENTITY

    def _read(self, cells: Cells) -> tuple[Column, Floats]:
        return read_column(self.name, decoded(cells), self.table.schema.conventions)


def side_columns(table: Table) -> list[SideColumn]:
    """The table's columns, and then the levels of its index."""

    def cells(position: int) -> Cells:
        if table.container.vectors(position):  # spelling them out is slow, and they name nothing
            return pa.nulls(len(table), pa.float64())
        cells = table.container.cells(position)
        return cells if table.is_whole else cells.take(table.origin)

    def level(number: int) -> Cells:
        return level_cells(index, number).take(table.origin)

    index = table.container.index
    names = [] if type(index).__name__ == "RangeIndex" else level_names(index)
    return [
        *(SideColumn(c.name, table, partial(cells, c.position), c) for c in table.columns),
        *(SideColumn(name, table, partial(level, number)) for number, name in enumerate(names)),
    ]


def find_side_column(key: str | int, table: Table) -> SideColumn:
    """The column, or else the level of the index, that a user means. Any index is "index"."""
    columns = side_columns(table)
    names = [column.name for column in columns]
    if isinstance(key, str) and (position := find_name(key, names)) is not None:
        return columns[position]
    indexes = [c for c in columns if c.known is None or c.name.startswith("__index_level_")]
    if key == "index" and indexes:
        return indexes[0]
    return columns[find_column(key, names[: len(table.columns)])]


def level_names(index: Any) -> list[str]:
    """What messages and options call the levels of a pandas index, if there is one."""
    names = () if index is None else index.names
    return ["the index" if name is None else str(name) for name in names]


def level_cells(index: Any, number: int) -> Cells:
    values = index.get_level_values(number)
    return to_cells(values.to_timestamp() if hasattr(values, "to_timestamp") else values)

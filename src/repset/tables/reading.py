"""Reading a table: from the user's object to a `Table`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from repset.options import AS_FOUND, ReadOptions
from repset.tables.cells import Cells
from repset.tables.containers import Container
from repset.tables.kinds import (
    InferredColumn,
    infer_column,
    is_free_text,
    resolve,
    with_shown_conventions,
)
from repset.tables.number_formats import TypedNumbers
from repset.tables.opening import open_container
from repset.tables.roles import Overrides, Profile, unread, with_roles
from repset.tables.schema import ONE_DIMENSION, Column, Kind, Role, Schema
from repset.tables.table import Table
from repset.tables.vectors import vector_values, written_vectors


def read_table(X: Any, options: ReadOptions = AS_FOUND) -> Table:
    """Decide what each column of X holds and which part it plays.

    X is an array, a list of rows, a sparse matrix, or a pandas, polars or Arrow table. A `Table`
    keeps its columns as they were read, except those that `options` name.
    """
    if isinstance(X, Table):
        return X if options == AS_FOUND else _read_again(X, options)
    container = open_container(X)
    return read_container(container, Overrides.of(options, container.labels), options)


def read_container(container: Container, overrides: Overrides, options: ReadOptions) -> Table:
    if container.is_flat or not container.is_matrix:
        return _read(container, (), range(container.n_columns), overrides, options)
    schema = _matrix_schema(container.n_columns, container.data.dtype)
    if not overrides:
        return Table.read(container, schema)
    return _read(container, schema.columns, overrides.roles, overrides, options)


def _read(
    container: Container,
    known: Iterable[Column],
    positions: Iterable[int],
    overrides: Overrides,
    options: ReadOptions,
) -> Table:
    """Read the columns at these positions, and keep the other known ones as they are."""
    columns = {column.position: column for column in known}
    opened, values, profiles, names = {}, {}, {}, container.labels
    for at in positions:
        if overrides.may_be_feature(at):
            opened[at] = OpenColumn.of(container, at, overrides.kinds.get(at))
        else:
            columns[at] = unread(names[at], at, overrides)
    # Taking all columns through one step, and then the next, keeps that step's code in the cache.
    inferred = [each.infer(names[at], at) for at, each in opened.items()]
    options = with_shown_conventions(options, inferred)
    for each in inferred:
        at = each.column.position
        columns[at], values[at] = resolve(each, options)
        if each.column.kind is Kind.VECTOR:
            continue
        if is_free_text(columns[at].levels, values[at]) and may_be_text(each, overrides):
            columns[at] = replace(columns[at], kind=Kind.TEXT)
        if container.is_flat and not _is_plainly_one_column(container):
            columns[at] = replace(columns[at], fault=ONE_DIMENSION)
        if container.names:  # nothing tells a bare array's identifiers from its features
            profiles[at] = Profile(columns[at], each.cells, values[at])
    in_order = [columns[at] for at in range(container.n_columns)]
    schema = Schema(with_roles(in_order, profiles, overrides), options)
    return Table.read(container, schema, values)


class OpenColumn(NamedTuple):
    """A column's cells, which are nested only if they are vectors, and any kind it was given."""

    cells: Cells
    wanted: Kind | None
    style: TypedNumbers | None = None  # of vectors that were not written as text

    @classmethod
    def of(cls, container: Container, at: int, wanted: Kind | None) -> Self:
        if wanted is Kind.CATEGORY:
            return cls(container.cells(at), wanted)
        if vectors := container.vectors(at):
            return cls(vectors, wanted, TypedNumbers(vectors.type.value_type))
        cells = container.cells(at)
        return cls(written_vectors(cells) or cells, wanted)

    def infer(self, name: str, position: int) -> InferredColumn:
        if not pa.types.is_nested(self.cells.type):
            return infer_column(name, position, self.cells, self.wanted)
        values = vector_values(self.cells)
        column = Column(name, position, Kind.VECTOR, format=self.style, width=values.shape[1])
        return InferredColumn.certain(column, self.cells, values)


def may_be_text(inferred: InferredColumn, overrides: Overrides) -> bool:
    """Not if the user, or the column's type, says that it is categories."""
    is_typed = pa.types.is_dictionary(inferred.cells.type)
    return not is_typed and inferred.column.position not in overrides.roles


def _is_plainly_one_column(container: Container) -> bool:
    """Texts are, and so is a series. Other values in one dimension may as well be one row."""
    return not isinstance(container.data, np.ndarray) or isinstance(container.data[0, 0], str)


def _read_again(table: Table, options: ReadOptions) -> Table:
    """The table, with those columns read anew that are not yet as the options say."""
    overrides = Overrides.of(options, table.container.labels)

    def is_as_told(column: Column) -> bool:
        if column.role.is_ruled_out or not overrides.may_be_feature(column.position):
            return column.role.is_ruled_out
        if column.role not in (Role.FEATURE, Role.CONSTANT) or column.is_code or column.fault:
            return False
        return (column.kind is Kind.CATEGORY) == (overrides.kinds[column.position] is Kind.CATEGORY)

    told = [column for column in table.columns if column.position in overrides.roles]
    if not (positions := [column.position for column in told if not is_as_told(column)]):
        return table
    fresh = _read(table.container, table.columns, positions, overrides, table.schema.conventions)
    rows, is_synthetic, new = table.rows.copy(), table.is_synthetic, fresh.new
    if is_synthetic.any():
        new = fresh.read_like(table.take(is_synthetic).to_native()).stored
        rows[is_synthetic] = table.container.n_rows + np.arange(new.shape[0])
    return replace(fresh, new=new, rows=rows, origin=table.origin)


@lru_cache(maxsize=4)
def _matrix_schema(n_columns: int, dtype: np.dtype[Any]) -> Schema:
    """The columns of a matrix, which need no look at its cells."""
    kind = Kind.BOOLEAN if dtype.kind == "b" else Kind.NUMBER
    plain = dtype.newbyteorder("=") if dtype.itemsize <= 8 else np.float64
    style = TypedNumbers(pa.from_numpy_dtype(plain))
    return Schema(Column(str(at), at, kind, format=style) for at in range(n_columns))

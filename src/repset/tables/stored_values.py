"""The features' values in every row of a container, which all views on it share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from repset.arrays import BLOCK_CELLS, Floats, Ints, blocks
from repset.errors import InputError
from repset.tables.containers import Container, SparseContainer
from repset.tables.hashing import Hashes, hash_columns, hash_rows
from repset.tables.number_formats import TypedNumbers
from repset.tables.schema import Column, Kind, Role, Schema
from repset.tables.vectors import vector_values, written_vectors

LARGEST = 1e307  # beyond it, a difference of two values may overflow
BLOCK_ROWS = 4096  # of columns to interleave at a time, to stay in the cache


class StoredValues:
    """A matrix, dense or CSR, or else columns, some of which may be vectors.

    Long columns are joined only if a method measures the rows; a random one needs just hashes.
    """

    def __init__(self, values: Any) -> None:
        self._values = values
        if isinstance(values, list) and len(values) == 1 and values[0].ndim == 2:
            self._values = values[0]
        elif isinstance(values, list) and len(values[0]) < BLOCK_ROWS:
            self._values = np.column_stack(values)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self._values, list | np.ndarray)

    @property
    def matrix(self) -> Any:
        if isinstance(columns := self._values, list):
            matrix = np.empty((len(columns[0]), sum(column[0].size for column in columns)))
            for block in blocks(len(matrix), BLOCK_ROWS):
                parts = [column[block].reshape(len(matrix[block]), -1) for column in columns]
                np.concatenate(parts, axis=1, out=matrix[block])
            self._values = matrix
        return self._values

    @cached_property
    def rows(self) -> Ints:
        """Every row's position. A view that has this very array is the whole table."""
        values = self._values
        return np.arange((values[0] if isinstance(values, list) else values).shape[0])

    @cached_property
    def hashes(self) -> Hashes:
        hashes = hash_columns(self._values) if self._are_plain_columns else hash_rows(self.matrix)
        hashes.flags.writeable = False
        return hashes

    def column(self, place: int) -> Floats:
        """The values of one feature."""
        if self._are_plain_columns:
            return np.asarray(self._values[place])
        values = self.matrix[:, [place]]
        return np.ravel(values.toarray() if self.is_sparse else values)

    def select(self, places: Ints) -> "StoredValues":
        """The values of some features."""
        if self._are_plain_columns:
            return StoredValues([self._values[place] for place in places])
        matrix = self.matrix
        return StoredValues(matrix[:, places] if self.is_sparse else matrix.take(places, axis=1))

    def are_measurable(self, features: Sequence[Column]) -> bool:
        """Whether no value is larger than `LARGEST`."""
        if self._are_plain_columns:
            arrays = list(compress(self._values, map(_is_unbounded, features)))
        else:
            arrays = [self.matrix.data if self.is_sparse else self.matrix]
        parts = (
            flat[at] for flat in map(np.ravel, arrays) for at in blocks(flat.size, BLOCK_CELLS)
        )
        extremes = (f.reduce(part) for part in parts for f in (np.fmin, np.fmax))
        return not any(abs(extreme) > LARGEST for extreme in extremes)

    @property
    def _are_plain_columns(self) -> bool:
        return isinstance(self._values, list) and all(column.ndim == 1 for column in self._values)


def read_values(schema: Schema, container: Container, known: Mapping[int, Floats]) -> StoredValues:
    """The features' values, sparse if the container is. `known` has those already read."""

    def read(column: Column) -> Floats:
        if column.position in known:
            return known[column.position]
        if column.kind is Kind.VECTOR:
            return _read_vectors(column, container)
        return column.read(container.cells(column.position))

    if not container.is_matrix:
        return StoredValues([read(column) for column in schema.with_role(Role.FEATURE)])
    matrix = container.data
    if len(schema.features) < container.n_columns:
        matrix = matrix[:, schema.positions]
    recoded = np.flatnonzero(schema.is_category)
    if isinstance(container, SparseContainer):
        matrix = matrix.astype(np.float64)
        matrix.sum_duplicates()
        if len(recoded):
            matrix = matrix.tolil()
    else:
        matrix = np.array(matrix, np.float64, order="C", copy=bool(len(recoded)) or None)
    for place in recoded:
        matrix[:, [place]] = read(schema.features[place])[:, None]
    return StoredValues(matrix.view() if isinstance(matrix, np.ndarray) else matrix.tocsr())


def with_infinity_faults(schema: Schema, source: StoredValues) -> Schema:
    """The schema, with a fault on each feature that has a value too large to measure."""
    if source.are_measurable(schema.features):
        return schema
    matrix = source.matrix
    rows, places = (abs(matrix) > LARGEST).nonzero()
    places, firsts = np.unique(places, return_index=True)
    by_position = {column.position: column for column in schema.columns}
    return schema.replacing(
        _too_large(by_position[int(schema.positions[place])], row, matrix[row, place])
        for row, place in zip(rows[firsts], places, strict=True)
    )


def _read_vectors(column: Column, container: Container) -> Floats:
    at = column.position
    if cells := container.vectors(at) or written_vectors(container.cells(at)):
        if (values := vector_values(cells)).shape[1] == column.width:
            return values
    elif container.cells(at).null_count == container.n_rows:
        return np.full((container.n_rows, column.width), np.nan)
    raise InputError(f"Each cell of column {column.name!r} must have {column.width:,} numbers.")


def _is_unbounded(column: Column) -> bool:
    is_whole = isinstance(column.format, TypedNumbers) and pa.types.is_integer(column.format.type)
    return column.kind is Kind.NUMBER and not is_whole


def _too_large(column: Column, row: int, value: float) -> Column:
    what = "infinity" if np.isinf(value) else f"{value:.3g}, past the limit of {LARGEST},"
    fault = (
        f"Column {column.name!r} has {what} in row {row} (counting from 0). Replace it with a "
        "number or leave the cell empty, or name the column in ignore (--ignore)."
    )
    return replace(column, fault=fault)

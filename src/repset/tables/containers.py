"""The containers that users pass: getting cells out of them, and rows back into their type."""

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from repset.arrays import Floats, Ints
from repset.tables.cells import Cells, in_one_piece, polars_cells, to_cells, without_views
from repset.tables.naming import distinct_names
from repset.tables.vectors import as_objects, vector_cells


class Patch(NamedTuple):
    """Changes to one column of the rows taken: new cells, cells of other rows, or else missing."""

    position: int
    rows: Ints
    cells: Cells | None = None
    donors: Ints | None = None


class Container(ABC):
    """The user's object, which is never written to."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]
        self.names: list[str] | None = None
        self.index: Any = None  # pandas only
        self.number_type: np.dtype[Any] | None = None  # if all cells are numbers of one type
        self.is_flat = False  # given with one dimension

    @property
    def is_matrix(self) -> bool:
        """Whether this is an array or a sparse matrix of numbers."""
        return self.number_type is not None and self.index is None

    @property
    def labels(self) -> Sequence[str]:
        """What messages and options call the columns: their names, or else their positions."""
        return self.names or _positions_as_text(self.n_columns)

    @abstractmethod
    def cells(self, position: int) -> Cells: ...

    @abstractmethod
    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        """These rows, patched, in a new container of the same type."""

    def vectors(self, position: int) -> Cells | None:
        """A column's cells, if they are vectors."""
        return None

    def select(self, taken: Any, positions: list[int]) -> Any:
        """Some columns of what `take` gave."""
        return taken[:, positions]

    def take_with(self, rows: Ints, at: Ints | slice, values: Floats) -> Any:
        """These rows of numbers of one type, with `values` in place of the ones `at`."""
        taken = self.take(rows, [])
        taken[at] = values
        return taken


class Reshaped(Container):
    """A series, or an array with more or fewer than two dimensions, seen as a table."""

    def __init__(self, table: Container, restore: Callable[[Any], Any], is_flat: bool) -> None:
        super().__init__(table.data)
        self.index, self.number_type, self.is_flat = table.index, table.number_type, is_flat
        self._table, self._restore = table, restore

    def cells(self, position: int) -> Cells:
        return self._table.cells(position)

    def vectors(self, position: int) -> Cells | None:
        return self._table.vectors(position)

    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        return self._restore(self._table.take(rows, patches))

    def take_with(self, rows: Ints, at: Ints | slice, values: Floats) -> Any:
        return self._restore(self._table.take_with(rows, at, values))

    def select(self, taken: Any, positions: list[int]) -> Any:
        return np.reshape(taken, (len(taken), -1))[:, positions]


class ArrayContainer(Container):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        if _is_numpy_number(data.dtype) and not np.ma.isMaskedArray(data):
            self.number_type = data.dtype

    def cells(self, position: int) -> Cells:
        return to_cells(self.data[:, position])

    def vectors(self, position: int) -> Cells | None:
        return vector_cells(self.data[:, position])

    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        dtype = self.data.dtype
        # Text of fixed width would cut longer cells short.
        widen = dtype.kind in "US" and bool(patches)
        taken = self.data.take(rows, axis=0).astype(object if widen else dtype, copy=False)
        for position, at, cells, donors in patches:
            if donors is not None:
                taken[at, position] = self.data[donors, position]
            elif cells is not None:
                are_objects = taken.dtype == object
                taken[at, position] = (
                    as_objects(cells, taken[:, position]) if are_objects else cells
                )
            elif np.ma.isMaskedArray(taken):
                taken[at, position] = np.ma.masked
            else:
                taken[at, position] = "" if dtype.kind in "UST" else None
        return taken.astype(dtype.kind) if widen else taken


class ListContainer(ArrayContainer):
    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        return super().take(rows, patches).tolist()

    def select(self, taken: Any, positions: list[int]) -> Any:
        return [[row[position] for position in positions] for row in taken]


class SparseContainer(Container):
    def __init__(self, data: Any) -> None:
        super().__init__(data.tocsr())
        self.format, self.number_type = data.format, data.dtype

    @cached_property
    def _by_column(self) -> Any:
        return self.data.tocsc()

    def cells(self, position: int) -> Cells:
        return to_cells(self._by_column[:, [position]].toarray().ravel())

    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        taken = self.data[rows]
        if patches:
            at = np.concatenate([patch.rows for patch in patches])
            positions = np.concatenate([np.full(len(p.rows), p.position) for p in patches])
            with warnings.catch_warnings(action="ignore"):  # one bulk insertion is cheap
                taken[at, positions] = np.concatenate([self._new_cells(p) for p in patches])
            taken.eliminate_zeros()
        return taken.asformat(self.format)

    def select(self, taken: Any, positions: list[int]) -> Any:
        return taken.tocsr()[:, positions].asformat(self.format)

    def take_with(self, rows: Ints, at: Ints | slice, values: Floats) -> Any:
        from scipy import sparse

        picks = rows.copy()
        picks[at] = self.n_rows + np.arange(values.shape[0])
        new = type(self.data)(values, dtype=self.data.dtype)
        both = sparse.vstack([self.data, new], "csr")
        is_in_order = np.array_equal(picks, np.arange(both.shape[0]))
        return (both if is_in_order else both[picks]).asformat(self.format)

    def _new_cells(self, patch: Patch) -> Any:
        if patch.donors is not None:
            return self.cells(patch.position).take(patch.donors)
        return np.full(len(patch.rows), np.nan) if patch.cells is None else patch.cells


class ArrowContainer(Container):
    """Arrow tables and polars frames, which share a memory layout."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.is_arrow = isinstance(data, pa.Table | pa.RecordBatch)
        self.names = distinct_names(data.schema.names if self.is_arrow else data.columns)

    def cells(self, position: int) -> Cells:
        return to_cells(self._column(self.data, position))

    def vectors(self, position: int) -> Cells | None:
        if self.is_arrow:
            return vector_cells(self.data.column(position))
        series = self.data.to_series(position)
        return vector_cells(series.to_arrow()) if series.dtype.is_nested() else None

    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        if self.is_arrow:
            schema = self.data.schema
            plain = pa.schema(map(without_views, schema))
            if plain != schema:
                return ArrowContainer(self.data.cast(plain)).take(rows, patches).cast(schema)
        taken = self.data.take(rows) if self.is_arrow else self.data[rows]
        for patch in patches:
            position, at, cells, donors = patch
            if not self.is_arrow and str(taken.dtypes[position]) == "Object":
                taken = taken.with_columns(self._patched_objects(taken[:, position], patch))
                continue
            column, picks = self._column(taken, position), np.arange(len(rows))
            if donors is not None:
                cells = self._column(self.data, position).take(donors)
            if cells is None:
                picks[at] = -1
            else:
                picks[at] = len(rows) + np.arange(len(at))
                column = pa.concat_arrays([column, cells.cast(column.type)])
            column = column.take(pa.array(picks, mask=picks < 0))
            if self.is_arrow:
                field = taken.field(position)
                field = field.with_nullable(field.nullable or column.null_count > 0)
                taken = taken.set_column(position, field, column)
            else:
                old = taken.to_series(position)
                taken = taken.with_columns(type(old)(old.name, column).cast(old.dtype))
        return taken

    def select(self, taken: Any, positions: list[int]) -> Any:
        return taken.select(positions) if self.is_arrow else taken[:, positions]

    def _patched_objects(self, series: Any, patch: Patch) -> Any:
        """Arrow cannot hold Python objects, so these are patched as they are."""
        objects, new = np.fromiter(series, object), patch.cells and patch.cells.to_pylist()
        if patch.donors is not None:
            new = np.fromiter(self.data[patch.donors, patch.position], object)
        objects[patch.rows] = new
        return type(series)(series.name, objects.tolist(), dtype=series.dtype)

    def _column(self, frame: Any, position: int) -> Cells:
        return in_one_piece(frame[position] if self.is_arrow else polars_cells(frame[:, position]))


class PandasContainer(Container):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.index, self._dtypes = data.index, data.dtypes.tolist()
        if data.columns.inferred_type != "integer":  # pandas numbers the columns of a bare array
            self.names = distinct_names([str(name) for name in data.columns.tolist()])
        # pandas is slow to set columns one by one, so a plain frame of numbers is built anew.
        is_plain = type(data) is sys.modules["pandas"].DataFrame
        self._are_numbers = is_plain and all(map(_is_numpy_number, self._dtypes))
        if self._are_numbers and len(set(self._dtypes)) == 1:
            self.number_type = self._dtypes[0]

    @cached_property
    def _columns(self) -> list[Any]:
        """NumPy's numbers as arrays, and others as series. pandas is slow to give them singly."""
        if self.number_type is not None:
            return list(self.data.to_numpy().T)
        return [
            column.to_numpy() if _is_numpy_number(dtype) else column
            for (_, column), dtype in zip(self.data.items(), self._dtypes, strict=True)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def cells(self, position: int) -> Cells:
        column, dtype = self._columns[position], self._dtypes[position]
        if hasattr(dtype, "fill_value"):  # sparse
            return to_cells(column.sparse.to_dense())
        return to_cells(column if isinstance(dtype, np.dtype) else column.array)

    def vectors(self, position: int) -> Cells | None:
        if hasattr(dtype := self._dtypes[position], "pyarrow_dtype"):
            return vector_cells(pa.array(self._columns[position]))
        are_objects = isinstance(dtype, np.dtype) and dtype.kind == "O"
        return vector_cells(self._columns[position].to_numpy()) if are_objects else None

    def select(self, taken: Any, positions: list[int]) -> Any:
        return taken.iloc[:, positions]

    def take_with(self, rows: Ints, at: Ints | slice, values: Floats) -> Any:
        return self._frame(ArrayContainer(self.data.to_numpy()).take_with(rows, at, values), rows)

    def take(self, rows: Ints, patches: list[Patch]) -> Any:
        empties = (patch.cells is None and patch.donors is None for patch in patches)
        if patches and self._are_numbers and not any(empties):
            arrays = {position: array.take(rows) for position, array in enumerate(self._columns)}
            for position, at, cells, donors in patches:
                arrays[position][at] = cells if donors is None else self._columns[position][donors]
            return self._frame(arrays, rows)
        taken = self.data.take(rows)
        for patch in patches:
            column = self._patched(taken.iloc[:, patch.position], patch)
            taken.isetitem(patch.position, column)
        return taken.copy() if len(patches) > 50 else taken  # the copy defragments it

    def _frame(self, columns: Any, rows: Ints) -> Any:
        frame = type(self.data)(columns, self.index.take(rows))
        frame.columns = self.data.columns.view()
        return frame.__finalize__(self.data)

    def _patched(self, old: Any, patch: Patch) -> Any:
        import pandas as pd

        (position, at, cells, donors), dtype, new = patch, old.dtype, None
        if donors is not None:
            new = self.data.iloc[donors, position].array
        elif cells is None:
            if isinstance(dtype, np.dtype) and dtype.kind in "biu":
                dtype = pd.array(old.to_numpy()).dtype  # nullable, and still exact
        elif isinstance(dtype, np.dtype) and dtype.kind != "O":
            array = old.to_numpy(copy=True)
            array[at] = cells
            return array
        else:
            if isinstance(dtype, pd.CategoricalDtype):
                dtype = dtype.categories.dtype
            objects = as_objects(cells, old) if dtype == np.dtype(object) else cells.to_pylist()
            new = pd.array(objects, dtype=dtype)
        column = old.astype(dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype).copy()
        column.iloc[at] = new
        return column.astype(dtype)


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


@lru_cache(maxsize=4)
def _positions_as_text(n_columns: int) -> tuple[str, ...]:
    return tuple(map(str, range(n_columns)))

"""Telling which container the user has passed, and refusing what is no table."""

import sys
from functools import partial
from math import prod
from operator import methodcaller
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from repset.errors import InputError
from repset.registry import partitions_hint
from repset.tables.cells import in_one_piece
from repset.tables.containers import (
    ArrayContainer,
    ArrowContainer,
    Container,
    ListContainer,
    PandasContainer,
    Reshaped,
    SparseContainer,
)


def open_container(X: Any) -> Container:
    container: Container
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        container = SparseContainer(_checked(X, is_sparse=True))
    elif nw.dependencies.is_pandas_dataframe(X):
        container = PandasContainer(X)
    elif isinstance(X, pa.Table | pa.RecordBatch) or nw.dependencies.is_polars_dataframe(X):
        container = ArrowContainer(X)
    elif nw.dependencies.is_dask_dataframe(X):
        raise InputError(
            f"This takes a table in memory, not a Dask data frame. {partitions_hint()} Give it "
            "to repset.distributed.resample or .split; or, if it fits in memory, call its "
            "compute()."
        )
    elif nw.dependencies.is_polars_lazyframe(X):
        raise InputError("X is a lazy frame, which holds no rows yet. Give X.collect().")
    elif nw.dependencies.is_pandas_series(X):
        container = Reshaped(PandasContainer(X.to_frame()), partial(_as_series, X.name), True)
    elif nw.dependencies.is_polars_series(X):
        container = Reshaped(ArrowContainer(X.to_frame()), methodcaller("to_series"), True)
    elif isinstance(X, pa.Array | pa.ChunkedArray):
        restore = partial(_as_arrow_column, isinstance(X, pa.ChunkedArray))
        container = Reshaped(ArrowContainer(pa.table([X], ["0"])), restore, True)
    else:
        container = _open_array(X)
    for count, unit in ((container.n_rows, "row"), (container.n_columns, "feature")):
        if not count:
            raise InputError(
                f"The table is empty: it has 0 {unit}(s) (shape={container.data.shape}) "
                "while a minimum of 1 is required."
            )
    return container


def _open_array(X: Any) -> Container:
    is_list = isinstance(X, list | tuple)
    if is_list and not (len(X) and np.ndim(X[0]) > 1):
        array = np.array(X, dtype=object)
    else:
        array = X if np.ma.isMaskedArray(X) else np.asarray(X)
    if _checked(array).ndim == 2:
        return ListContainer(array) if is_list else ArrayContainer(array)
    table = ArrayContainer(array.reshape(len(array), prod(array.shape[1:])))
    return Reshaped(table, partial(_in_shape, array.shape[1:], is_list), array.ndim == 1)


def _in_shape(row_shape: tuple[int, ...], is_list: bool, table: Any) -> Any:
    array = table.reshape(len(table), *row_shape)
    return list(array) if is_list else array


def _as_series(name: Any, frame: Any) -> Any:
    return frame.iloc[:, 0].rename(name)


def _as_arrow_column(is_chunked: bool, table: pa.Table) -> Any:
    return table.column(0) if is_chunked else in_one_piece(table.column(0))


def _checked(array: Any, is_sparse: bool = False) -> Any:
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real and imaginary parts as columns.")
    if array.dtype.names or array.ndim == 0 or (is_sparse and array.ndim != 2):
        raise InputError(
            "X must be an array, a list of rows, a 2-D sparse matrix, or a pandas, polars or "
            "Arrow table held in memory. Convert it to one of these."
        )
    return array

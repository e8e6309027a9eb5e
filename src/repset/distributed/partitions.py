"""A table in pieces, each of which fits in a worker's memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_string_dtype

from repset.arrays import Ints
from repset.distributed.tasks import Piece, Task, each, fetch, keep, pieces, shared, shuffle
from repset.errors import InputError
from repset.tables import Kind, Role
from repset.tables.cells import Cells
from repset.tables.containers import ArrowContainer, Container, PandasContainer
from repset.tables.side_columns import level_cells, level_names
from repset.tables.synthetic import extend_index

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 4_000_000


class Partitions(ABC):
    """Pandas frames or Arrow tables, which are read anew for each pass.

    A row's id is its position in the whole table.

    Attributes:
        empty: A partition without rows.
        titles: What a message calls each partition.
        sizes: The rows in each; and `firsts`, the id of its first row.
        declared: What the source says of its own columns, by position.
    """

    def __init__(self, empty: Any, titles: Sequence[str], sizes: Sequence[int]) -> None:
        self.empty, self.titles, self.sizes = empty, list(titles), list(sizes)
        self.firsts: list[int] = np.cumsum([0, *sizes[:-1]]).tolist()
        self.n_rows = sum(sizes)
        self.names = list(container_of(empty).labels)
        self.declared: dict[int, Kind | Role] = {}

    @property
    def index_levels(self) -> list[str]:
        return level_names(container_of(self.empty).index)

    def __len__(self) -> int:
        return len(self.titles)

    @abstractmethod
    def _map(self, columns: tuple[str, ...], *call: Any) -> list[Task]:
        """`call` is a function and its arguments, which follow each frame or table."""

    def map(
        self, function: Callable[..., Any], *arguments: Any, columns: Sequence[str] = ()
    ) -> list[Task]:
        """`function(container, *arguments)` for each. A list has one argument per partition.

        The container has at least the `columns` named; by default, all.
        """
        return self._map(tuple(columns), _call, self.titles, function, *arguments)

    def positions(self, ids: Ints) -> list[Ints]:
        """For each partition, where in it the rows of these ascending ids are."""
        own = np.split(ids, np.searchsorted(ids, self.firsts[1:]))
        return [
            (part - first).astype(np.int32) for part, first in zip(own, self.firsts, strict=True)
        ]

    def take(self, ids: Ints, columns: Sequence[str] = ()) -> Container:
        """The rows of these ascending ids, in this process, with `columns` as in `map`."""
        positions = self.positions(ids)
        parts = zip(self.map(_rows_at, positions, columns=columns), positions, strict=True)
        return concatenated(fetch([part for part, own in parts if len(own)], "Gathering rows"))

    def regrouped(self, tables: list[Task]) -> list[Task]:
        """Tables that have ids in a column `row`, as one for each partition, sorted by those."""
        sent = each(_by_partition, tables, shared(np.array(self.firsts)))
        return each(_in_order, shuffle(sent, len(self)))

    def marks(self, regrouped: list[Task]) -> list[Task]:
        """For each partition, 0 for the rows that its table lists, and -1 for the others."""
        return each(_marks, regrouped, self.firsts, self.sizes)

    @property
    def sample_size(self) -> int:
        return min(self.n_rows, SAMPLE_ROWS, SAMPLE_CELLS // len(self.names))

    def sample(self, most: int = SAMPLE_ROWS, columns: Sequence[str] = ()) -> Container:
        """Random rows, which are the same in every run. A small table is its own sample."""
        size = min(most, self.sample_size)
        ids = np.random.default_rng(0).choice(self.n_rows, size, replace=False)
        return self.take(np.sort(ids), columns)


class HeldPartitions(Partitions):
    """Some columns of other partitions, which stay on the workers for a method of many passes."""

    def __init__(self, source: Partitions, columns: list[str]) -> None:
        super().__init__(_columns(container_of(source.empty), columns), source.titles, source.sizes)
        self._parts = keep(source.map(_columns, tuple(columns), columns=columns))

    def _map(self, columns: tuple[str, ...], *call: Any) -> list[Task]:
        return each(call[0], self._parts, *call[1:])


def container_of(rows: Any) -> Container:
    return PandasContainer(rows) if isinstance(rows, pd.DataFrame) else ArrowContainer(rows)


def cells_of(partition: Container, name: str) -> Cells:
    """The cells of a column, or of a level of a frame's index."""
    if name in partition.labels:
        return partition.cells(partition.labels.index(name))
    return level_cells(partition.index, level_names(partition.index).index(name))


def concatenated(parts: Sequence[Any]) -> Container:
    """Frames or tables, one after another."""
    if isinstance(parts[0], pa.Table):
        return ArrowContainer(pa.concat_tables(parts).combine_chunks())
    from dask.dataframe.dispatch import concat  # slow to import, and not needed for files

    return PandasContainer(concat(list(parts), ignore_order=True))


def rows_marked(partition: Container, marks: Ints, mark: int | None = None) -> Any:
    """The rows that have this mark or, by default, any but -1."""
    return partition.take(np.flatnonzero(marks >= 0 if mark is None else marks == mark), [])


def first_free_label(index: Any) -> int:
    """The number from which synthetic rows can be labelled without repeating this index."""
    if index.inferred_type == "string":
        numbers = index[index.str.fullmatch(r"made-\d+", na=False)].str.removeprefix("made-")
        index = numbers.astype("int64")
    has_numbers = index.dtype.kind in "iuf" and index.notna().any()
    return int(index.max()) + 1 if has_numbers else 0


def synthetic_labels(index: Any, start: int, count: int) -> Any:
    """Labels of the type of `index`: numbers from `start`, or text with them, or else missing."""
    if index.dtype.kind in "iuf":
        return pd.Index(np.arange(count, dtype=f"{index.dtype.kind}8") + start, name=index.name)
    if is_string_dtype(index.dtype):
        return extend_index(index[:0], np.zeros(count, np.intp), np.ones(count, bool), start)
    return pd.Index(pd.Series(index[:0]).reindex(range(count)))


def _rows_at(partition: Container, positions: Ints) -> Any:
    return partition.take(positions, [])


def _by_partition(table: pa.Table, firsts: Ints) -> list[Piece]:
    return pieces(np.searchsorted(firsts, table["row"], side="right") - 1, 0, table.take)


def _in_order(received: list[Piece]) -> pa.Table:
    parts = [piece.content for piece in received] or [pa.table({"row": np.arange(0)})]
    return pa.concat_tables(parts, promote_options="default").sort_by("row")


def _marks(table: pa.Table, first: int, n_rows: int) -> Ints:
    marks = np.full(n_rows, -1, np.int8)
    marks[table["row"].to_numpy() - first] = 0
    return marks


def _columns(partition: Container, names: Sequence[str]) -> Any:
    rows = partition.select(partition.data, [partition.labels.index(name) for name in names])
    return rows if isinstance(rows, pa.Table) else rows.set_axis(list(names), axis=1)


def _call(rows: Any, title: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(container_of(rows), *arguments)
    except InputError as error:
        raise InputError(f"In {title}: {error}") from None

"""What a sampler on partitions decides. Its arrays stay on the workers, one for each partition."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from repset.arrays import Array, Floats, Ints
from repset.distributed.partitions import Partitions, rows_marked
from repset.distributed.tasks import Task, each
from repset.sampler import Choice
from repset.tables import Data, Role
from repset.tables.cells import decoded, is_text
from repset.tables.containers import Container
from repset.tables.dataset import WEIGHT_MARK

ROW_NUMBERS = ("row", "neighbor", "parent", "other_parent")


class SyntheticBlock(NamedTuple):
    """A frame or table of synthetic rows, with their lines of the record."""

    rows: Task
    record: Task
    counts: Ints  # by class


class Weights(NamedTuple):
    """New weights for each partition's kept rows, and the column that they go in."""

    name: str
    parts: list[Task]


class PartitionedChoice(NamedTuple):
    """A sampler's result.

    Attributes:
        marks: For each partition, a number for each row, which is -1 for those that go.
        records: For each partition, its lines of the record. They are made only if asked for.
        kept: The real rows of each class.
    """

    marks: list[Task]
    records: list[Task]
    kept: Ints
    synthetic: Sequence[SyntheticBlock] = ()
    weights: Weights | None = None
    details: Mapping[str, Any] = {}

    @property
    def sizes(self) -> Ints:
        """The rows that each class ends with."""
        return sum((block.counts for block in self.synthetic), self.kept)

    @property
    def synthetic_rows(self) -> list[Task]:
        return [block.rows for block in self.synthetic]

    def synthetic_starts(self, first: int) -> list[int]:
        """The number of each block's first row, counting from `first`."""
        sizes = (int(block.counts.sum()) for block in self.synthetic[:-1])
        return list(accumulate(sizes, initial=first))

    def each_kept(self, partitions: Partitions, function: Any, *arguments: Any) -> list[Task]:
        """`function(kept rows, *arguments)`, as `Partitions.map` calls it."""
        name, weights = self.weights or (None, None)
        return partitions.map(_on_kept, self.marks, name, weights, function, *arguments)


class SyntheticRows(NamedTuple):
    """The synthetic rows of a choice, on a worker."""

    rows: Any
    weights: Floats | None
    record: pa.Table

    @classmethod
    def of(cls, choice: Choice, data: Data, ids: Ints) -> "SyntheticRows":
        """`ids` are those of the rows of `data`."""
        only_new = Choice(np.arange(0), synthetic=choice.synthetic, weights=choice.weights)
        result = only_new.apply(data)
        rows = result.table.to_native()
        for column in data.table.schema.with_role(Role.WEIGHT):
            # Weights in text stay text, so they are only copied.
            if not is_text(decoded(data.table.container.cells(column.position))):
                rows = with_weights(rows, column.name, result.row_weights)
        record = choice.record(len(data))
        own_lines = record.take(np.arange(len(data), len(record)))  # a slice would hold on to all
        return cls(rows, result.weights, renumbered(own_lines, ids))


def records_of(partitions: Partitions, marks: list[Task], why: str | list[Task] = "") -> list[Task]:
    """The record of a method that gives only a reason, or one for each row, for those that go."""
    return each(_plain_record, marks, partitions.firsts, why)


def partition_record(choice: Choice, first: int, n_rows: int) -> pa.Table:
    return renumbered(choice.record(n_rows), first + np.arange(n_rows))


def renumbered(record: pa.Table, ids: Ints) -> pa.Table:
    """A record of some rows, with their numbers in the whole table."""
    for name in ROW_NUMBERS:
        at = record.column_names.index(name)
        record = record.set_column(at, name, pa.array(ids).take(record[name]))
    return record


def with_weights(rows: Any, name: str, weights: Floats) -> Any:
    """A frame or table with these weights in the column `name`, which may be new."""
    if not isinstance(rows, pa.Table):
        return rows.assign(**{name: weights})
    if name not in rows.column_names:
        return rows.append_column(pa.field(name, pa.float64(), metadata=WEIGHT_MARK), [weights])
    at = rows.column_names.index(name)
    return rows.set_column(at, rows.field(at).with_type(pa.float64()), [weights])


def _plain_record(marks: Ints, first: int, why_removed: str | Array) -> pa.Table:
    return partition_record(Choice(marks >= 0, why_removed), first, len(marks))


def _on_kept(
    partition: Container, marks: Ints, name: str, weights: Floats | None, function: Any, *rest: Any
) -> Any:
    rows = rows_marked(partition, marks)
    return function(rows if weights is None else with_weights(rows, name, weights), *rest)

"""What a method gets to work on, when the rows stay on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Array, Floats, Ints
from repset.distributed.partitions import Partitions, cells_of, concatenated
from repset.distributed.survey import (
    MAX_DISTINCT,
    Tally,
    compact,
    merge_tallies,
    survey,
    tally_cells,
)
from repset.distributed.tasks import Task, each, fetch, keep, merged, shared
from repset.errors import InputError, unnumbered_rows
from repset.options import AS_FOUND, ReadOptions
from repset.parameters import DistanceParameters, TableParameters, joined_options
from repset.sampler import ClassCounts
from repset.space import Points, Space
from repset.space.sums import Statistic
from repset.tables import (
    Column,
    Data,
    Kind,
    Role,
    Table,
    Target,
    TargetKind,
    read_table,
    read_target,
)
from repset.tables.cells import Cells, comparable, decoded
from repset.tables.containers import Container
from repset.tables.naming import find_column, split_at_commas
from repset.tables.number_formats import TypedNumbers
from repset.tables.reading import read_container
from repset.tables.roles import WEIGHT_NAME, Overrides
from repset.tables.row_values import read_weights
from repset.tables.schema import Schema
from repset.tables.target import MANY_CLASSES

NEEDS_TARGET = "This method needs a target. Name its column (--target)."
FLOATS = TypedNumbers(pa.float64())


class PartitionedRows(ClassCounts):
    """The counterpart of `Rows`. Only the target is read at once; the rest, if a method asks.

    Args:
        positive: Classes to set against the rest.
        options: How to read the table, besides what `method` says.

    Attributes:
        labels: For each partition, its rows' classes. A table without classes has only class 0.
        known_target: `target`, or None if there is none.
        target_values: For each partition, its rows' classes or numbers; or None.
        tally: Partitions × classes: how many rows each has.
        columns: How the other columns were read, if they were.
        notes: Sentences for the summary.
        weight_name: The column for any weights that a method gives.
    """

    def __init__(
        self,
        partitions: Partitions,
        method: TableParameters,
        target: str | None,
        positive: Sequence[str] = (),
        options: ReadOptions = AS_FOUND,
    ) -> None:
        self.partitions = partitions
        self.columns: tuple[Column, ...] = ()
        self.notes: list[str] = []
        self._distances = method if isinstance(method, DistanceParameters) else DistanceParameters()
        self._options = joined_options(options, method.read_options())
        self.overrides = Overrides.of(self._options, partitions.names, partitions.declared)
        weights = [at for at, role in self.overrides.roles.items() if role is Role.WEIGHT]
        self.weight_name = partitions.names[weights[0]] if weights else WEIGHT_NAME
        self.known_target: Target | None = None
        self.target_name: str | None = None
        self.target_values: list[Task] | None = None
        accepted = kinds_on_partitions(method)
        if not len(self):
            raise InputError("The table has no rows.")
        if target is not None:
            self._read_target(target, TargetKind.CLASSES if positive else accepted, positive)
        if self.has_classes and self.target_values is not None:
            self.labels: list[Task] = self.target_values
            self.tally: Ints = self.count(self.labels)
        else:
            self.labels = each(np.zeros, partitions.sizes, np.int32)
            self.tally = np.array(partitions.sizes)[:, None]

    def _read_target(self, key: str, accepted: TargetKind, positive: Sequence[str]) -> None:
        position = find_column(key, self.partitions.names)
        self.overrides.roles[position] = Role.TARGET
        self.target_name = name = self.partitions.names[position]
        cells = keep(self.partitions.map(_column, name, columns=[name]))
        tally = merged(merge_tallies, each(tally_cells, cells, name, True), "Reading the target")
        if (kind := self.overrides.kinds.get(position)) is Kind.CATEGORY:
            tally = tally._replace(declared=True)
        target = _target_of(tally.sample(), accepted, self._options)
        if TargetKind.NUMBER in accepted and not (target.is_numeric or tally.declared):
            # Only the features tell many whole numbers that are measured from the codes of classes.
            is_open = len(target.classes) > MANY_CLASSES and pa.types.is_integer(tally.cells.type)
            if kind is Kind.NUMBER or (is_open and self._looks_measured(name, accepted)):
                target = _target_of(tally.cells, TargetKind.NUMBER, self._options)
        self._read_cells: Callable[[Cells], Array] = partial(_numbers, options=self._options)
        if not target.is_numeric:
            target = _classes(target, tally, positive)
            codes = target.values[np.cumsum(tally.repeats()) - 1].astype(np.int32)
            self._read_cells = partial(_labels, distinct=tally.cells, codes=codes)
        self.known_target = target_with(target, target.values[:0].copy())
        self.target_values = keep(each(call, shared(self._read_cells), cells))

    def _looks_measured(self, name: str, accepted: TargetKind) -> bool:
        table = read_container(self.partitions.sample(), self.overrides, self._options)
        return read_target(cells_of(table.container, name), table, accepted).is_numeric

    def __len__(self) -> int:
        return self.partitions.n_rows

    @property
    def has_classes(self) -> bool:
        return self.known_target is not None and not self.known_target.is_numeric

    @property
    def is_numeric(self) -> bool:
        return self.known_target is not None and self.known_target.is_numeric

    @property
    def n_columns(self) -> int:
        return len(self.partitions.names)

    @property
    def target(self) -> Target:
        """The target's classes, without its rows."""
        if self.known_target is None:
            raise InputError(NEEDS_TARGET)
        return self.known_target

    @property
    def counts(self) -> Ints:
        return self.tally.sum(axis=0)

    def count(self, labels: list[Task], n_classes: int | None = None) -> Ints:
        """Partitions × classes: how many rows have each label. Those labelled -1 do not count."""
        n_classes = n_classes or (len(self.target.classes) if self.has_classes else 1)
        return np.array(fetch(each(_count, labels, n_classes), "Counting rows"))

    def read(self, rows: Container, like: Table | None = None) -> Data:
        """Rows that were gathered, such as a sample, read on their own or `like` others."""
        with unnumbered_rows():
            if like is None:
                table = read_container(rows, self._overrides_in(rows), self._options)
            else:
                table = like.read_like(rows.data)
            if self.target_name is None:
                return Data(table)
            values = self._read_cells(cells_of(rows, self.target_name))
        return Data(table, target_with(self.target, values))

    def _overrides_in(self, rows: Container) -> Overrides:
        """By the positions of the columns that were gathered."""
        places = {name: at for at, name in enumerate(rows.labels)}
        moved = {at: places[n] for at, n in enumerate(self.partitions.names) if n in places}
        return Overrides(
            {moved[at]: kind for at, kind in self.overrides.kinds.items() if at in moved},
            {moved[at]: role for at, role in self.overrides.roles.items() if at in moved},
        )

    @property
    def reading(self) -> "Reading":
        return Reading(self.schema, self.known_target)

    @property
    def schema(self) -> Schema:
        return self._extremes.schema

    def values(self) -> list[Task]:
        """Read each partition's features. The workers hold them for as long as the caller does."""
        used = [column.name for column in self.schema.features]
        return keep(self.partitions.map(_values, shared(self.schema), columns=used))

    def fit_space(self, values: list[Task]) -> Task:
        """The distance of the whole table."""

        def aggregate(measure: Statistic, merge: Callable[[list[Array]], Array]) -> Array:
            return merged(merge, each(call, shared(measure), values), "Scaling columns")

        metric, scale = self._distances.metric, self._distances.scale
        space = Space(self._extremes, metric, scale, aggregate=aggregate)
        self.notes += space.notes
        return shared(space)

    def space_and_points(self) -> tuple[Task, list[Task]]:
        space = self.fit_space(values := self.values())
        return space, keep(each(encode, space, values))

    @cached_property
    def _extremes(self) -> Table:
        table = survey(self.partitions, self.overrides, self._options)
        self.columns = tuple(c for c in table.columns if c.role not in (Role.TARGET, Role.WEIGHT))
        return table


class Reading(NamedTuple):
    """What a worker needs to know of the whole table, to read some of its rows."""

    schema: Schema
    target: Target | None

    def data(self, rows: Container, target_values: Array | None) -> Data:
        """`rows` need only have the features and any weights."""
        table, target, weights = _table_of(rows, self.schema), self.target, None
        for column in table.schema.with_role(Role.WEIGHT):
            with unnumbered_rows():
                weights = read_weights(decoded(rows.cells(column.position)), table)
        if target is None or target_values is None:
            return Data(table, weights=weights)
        return Data(table, target_with(target, target_values), weights)


def kinds_on_partitions(method: object) -> TargetKind:
    """Those that a method takes on partitions: one column, and only classes for balancing."""
    kinds = getattr(method, "target_kinds", TargetKind.ANY)
    return TargetKind.CLASSES if TargetKind.CLASSES_FIRST in kinds else kinds & TargetKind.ANY


def target_with(target: Target, values: Array) -> Target:
    """The same target, for rows that have these classes or numbers."""
    if target.is_numeric:
        return replace(target, values=values, given=values, origin=np.arange(len(values)))
    codes = values.astype(np.intp)
    return replace(target, values=codes, given=target.classes, origin=codes)


def as_whole_table(pieces: Sequence[Any], schema: Schema) -> Any:
    """Rows from several partitions as one frame or table, in the types of the whole."""
    if isinstance(rows := concatenated(pieces).data, pa.Table):
        return rows
    rows = rows.reset_index(drop=True)
    # Columns of floats may have been whole numbers in all of these partitions.
    for at in (column.position for column in schema.features if column.format == FLOATS):
        if (column := rows.iloc[:, at]).dtype.kind in "iu":
            rows.isetitem(at, column.astype(float))
    return rows


def _table_of(partition: Container, schema: Schema) -> Table:
    """A partition with the columns of the whole table, of which it needs only the features."""
    return Table.read(partition, schema.matched(partition, partition))


def encode(space: Space, values: Floats) -> Points:
    # With or without missing values of its own, every partition must add up distances alike.
    return space.encode(values)._replace(has_nan=space.points.has_nan)


def _column(partition: Container, name: str) -> Cells:
    return compact(cells_of(partition, name))


def _values(partition: Container, schema: Schema) -> Floats:
    return _table_of(partition, schema).values


def _labels(cells: Cells, distinct: Cells, codes: Ints) -> Ints:
    if not len(cells):
        return codes[:0]
    return codes[pc.index_in(comparable(cells).cast(distinct.type), distinct).to_numpy()]


def _count(labels: Ints, n_classes: int) -> Ints:
    return np.bincount(labels[labels >= 0], minlength=n_classes)


def _numbers(cells: Cells, options: ReadOptions) -> Floats:
    return _target_of(cells, TargetKind.NUMBER, options).values if len(cells) else np.empty(0)


def _target_of(cells: Cells, accepted: TargetKind, options: ReadOptions) -> Target:
    table = read_table(np.zeros((len(cells), 1)))
    with unnumbered_rows():
        return read_target(cells, replace(table, schema=Schema(table.columns, options)), accepted)


def _classes(target: Target, tally: Tally, positive: Sequence[str]) -> Target:
    if not tally.complete:
        raise InputError(
            f"The target has over {MAX_DISTINCT:,} classes, the limit for a table in partitions. "
            "Choose another target, or bin this one."
        )
    if not positive:
        return target
    return target.against_rest(split_at_commas(positive, list(map(str, target.classes))))

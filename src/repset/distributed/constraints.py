"""The groups and the time that a split must mind: those named, and those that the rule finds.

The rule is that of one machine. It looks at a sample, and what it finds is then read for all rows.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from repset.arrays import Floats, Ints
from repset.counting import are_distinct, copy_numbers
from repset.distributed.folders import ParquetPartitions
from repset.distributed.groups import Grouping, column_keys, row_keys
from repset.distributed.partitions import cells_of
from repset.distributed.rows import PartitionedRows
from repset.distributed.tasks import Task, count_equal, each, fetch, keep, shared
from repset.errors import InputError, unnumbered_rows
from repset.options import Names
from repset.splitting import Splitter
from repset.splitting.base import guard_split
from repset.splitting.copies import copy_codes
from repset.splitting.leaks import Leak, group_leak, is_named_like_time, may_join, time_leak
from repset.tables import Column, Data, Kind, Role, Table, TargetKind
from repset.tables.containers import Container
from repset.tables.data import is_declined, read_data
from repset.tables.files.parquet import UNNAMED_INDEX
from repset.tables.grouping import are_crossed, warn_of_crossing
from repset.tables.hashing import Hashes
from repset.tables.naming import as_list, find_column, split_at_commas
from repset.tables.number_formats import TypedNumbers
from repset.tables.roles import is_named_like_id
from repset.tables.side_columns import find_side_column, side_columns
from repset.tables.time import Gap, Time

PILE_SHARE, PILE_ROWS = 0.02, 100  # a row with more copies than both is an ordinary case

Item = TypeVar("Item")


class SplitRequest(NamedTuple):
    """What the user asked of a split. It `guards` where they named no method."""

    guards: bool = False
    groups: Names = None
    time: str | None = None
    gap: Gap = None
    group_copies: bool | None = None

    def group_names(self, known: list[str]) -> list[str]:
        keys = [] if is_declined(self.groups) else split_at_commas(as_list(self.groups), known)
        return [known[find_column(key, known)] for key in keys]


class Constraints(NamedTuple):
    """What a split must mind. The `Time` is the sample's, and the tasks give every row's."""

    groups: Grouping | None = None
    time: tuple[Time, list[Task]] | None = None
    leaks: Sequence[Leak] = ()


def find_constraints(
    splitter: Splitter, rows: PartitionedRows, request: SplitRequest
) -> Constraints:
    if request == SplitRequest() and not splitter.group_copies:
        return Constraints()
    partitions, leaks = rows.partitions, list[Leak]()
    names = request.group_names(partitions.names + partitions.index_levels)
    positions = (partitions.names.index(name) for name in names if name in partitions.names)
    rows.overrides.roles.update(dict.fromkeys(positions, Role.GROUP))
    sample = rows.read(partitions.sample(columns=_columns_to_sample(rows, request)))
    with unnumbered_rows():
        named = names or request.groups
        sample = read_data(
            sample.table, sample.target, None, named, time=request.time, accepted=TargetKind.ANY
        )
    seeks_groups = request.guards and not is_declined(request.groups)
    copies = _copies(rows, sample) if seeks_groups and request.group_copies is None else None
    method = None if request.guards else splitter
    found = guard_split(sample if copies else sample.skipping_checks("copies"), method, request.gap)

    groups = _named_groups(rows, names)
    for name in _entities(rows, sample, found.leaks) if seeks_groups else ():
        entities = Grouping.of(column_keys(partitions, name, may_be_missing=True))
        groups = _joined(groups, entities, name, len(rows), leaks)
    if copies:
        groups = _joined(groups, copies, None, len(rows), leaks)
    if splitter.group_copies:
        copies = Grouping.of(row_keys(partitions, _features(rows, sample)))
        groups = copies if groups is None else _linked(groups, copies)
    if (time := found.data.time) is None:
        return Constraints(groups, None, tuple(leaks))

    column = find_side_column(str(time.name), sample.table).reading[0]
    may_be_missing = sample.time is None
    times = keep(partitions.map(_times, shared(column), may_be_missing, columns=[column.name]))
    if any(leak.kind == "time" for leak in found.leaks):
        undated = count_equal(times, -np.inf)
        leaks.append(time_leak(column.name, len(rows) - undated, undated))
    return Constraints(groups, (time, times), tuple(leaks))


def _columns_to_sample(rows: PartitionedRows, request: SplitRequest) -> list[str]:
    """In large files, only two of the floats that can be neither an entity nor the time."""
    partitions = rows.partitions
    is_large = isinstance(partitions, ParquetPartitions) and partitions.sample_size < len(rows)
    if not is_large or not (request.time is None or is_declined(request.time)):
        return []
    plain = [
        field.name
        for at, field in enumerate(partitions.empty.schema)
        if pa.types.is_floating(field.type) and at not in rows.overrides.roles
        if not is_named_like_id(field.name) and not is_named_like_time(field.name)
    ]
    skipped = set(plain) - set(_two_of(plain))
    return [name for name in partitions.names if name not in skipped]


def _features(rows: PartitionedRows, sample: Data) -> tuple[Column, ...]:
    """Those of the whole table, though the sample may have only some of its columns."""
    if sample.table.container.n_columns < rows.n_columns:
        sample = rows.read(rows.partitions.sample())
    return sample.table.schema.with_role(Role.FEATURE)


def _named_groups(rows: PartitionedRows, names: list[str]) -> Grouping | None:
    """As `read_grouping` has them."""
    columns = [Grouping.of(column_keys(rows.partitions, name, False)) for name in names]
    if len(columns) < 2:
        return columns[0] if columns else None
    joined = reduce(_linked, columns)
    if not are_crossed(len(rows), joined.largest, max(own.largest for own in columns)):
        return joined
    warn_of_crossing()
    return reduce(Grouping.crossed, columns)


def _linked(one: Grouping, other: Grouping) -> Grouping:
    if (joined := one.linked(other)) is None:
        raise InputError(
            "The groups link up in chains too long to follow on a table in partitions. Name one "
            "column in groups (--groups)."
        )
    return joined


def _entities(rows: PartitionedRows, sample: Data, leaks: tuple[Leak, ...]) -> list[str]:
    """The columns that may be entities, the likeliest to leak first."""
    names = [leak.columns[0] for leak in leaks if leak.kind == "entity"]
    for column in side_columns(sample.table):
        # An ID that has no repeats in the sample may have them in the table.
        is_id = column.known is not None and column.known.identifies
        if column.is_entity or (is_id and len(sample) < len(rows)):
            names.append(column.name)
    # Each file may number its rows from the start.
    return [name for name in dict.fromkeys(names) if name != UNNAMED_INDEX]


def _joined(
    groups: Grouping | None, more: Grouping, name: str | None, n_rows: int, leaks: list[Leak]
) -> Grouping | None:
    """The groups, and those that were found as well unless that ties too many together."""
    if not more.n_shared or (joined := more if groups is None else groups.linked(more)) is groups:
        return groups
    fits = joined is not None and joined.n_groups > 1
    if fits and groups is not None and joined is not None:
        fits = may_join(n_rows, groups.largest, joined.largest)
    leaks.append(group_leak(more.n_shared, name, fits))
    return joined if fits else groups


def _copies(rows: PartitionedRows, sample: Data) -> Grouping | None:
    """Identical rows, or rows that differ only in dates, if chance does not explain them."""
    partitions = rows.partitions
    # In most tables two floats tell all rows apart, so that the other columns need not be read.
    floats = _two_of([c for c in sample.table.schema.with_role(Role.FEATURE) if _is_float(c)])
    if floats and _sample_of_repeats(row_keys(partitions, floats), rows) is None:
        return None
    features = _features(rows, sample)
    undated = [column for column in features if column.kind is not Kind.DATE]
    for columns in [undated, features] if 0 < len(undated) < len(features) else [features]:
        keys = keep(row_keys(partitions, columns))
        if (ids := _sample_of_repeats(keys, rows)) is None:
            return None
        if not len(ids):
            continue
        table = (sample if len(sample) == len(rows) else rows.read(partitions.take(ids))).table
        codes = copy_codes(table, len(rows))
        if codes is not None and (columns is features or not _are_exact(codes, table)):
            common = max(PILE_SHARE * len(rows), PILE_ROWS)
            return Grouping.of(keys).without_groups_over(common, partitions.firsts)
    return None


def _is_float(column: Column) -> bool:
    return isinstance(column.format, TypedNumbers) and pa.types.is_floating(column.format.type)


def _two_of(columns: list[Item]) -> list[Item]:
    """The first and a middle one, as columns side by side are often alike."""
    return columns[:: len(columns) // 2 + 1] if len(columns) > 2 else columns


def _sample_of_repeats(keys: list[Task], rows: PartitionedRows) -> Ints | None:
    """The ids of a sample by hash, which has each row's copies too; or None if keys all differ."""
    expected = rows.partitions.sample_size
    lowest = each(_lowest, keys, rows.partitions.firsts, expected / len(rows))
    ids, hashes = map(np.concatenate, zip(*fetch(lowest, "Looking for copies"), strict=True))
    # A sample that falls short has missed some keys that many rows share.
    is_full = len(ids) >= expected - 4 * expected**0.5
    return None if is_full and are_distinct(hashes) else ids


def _are_exact(codes: Ints, table: Table) -> bool:
    """Whether the rows that share a code are identical."""
    firsts, hashes = np.unique(codes, return_index=True)[1], table.hashes()
    return bool((hashes == hashes[firsts[codes]]).all())


def _lowest(keys: Hashes, first: int, share: float) -> tuple[Ints, Hashes]:
    """The rows whose keys are in the lowest `share` of all; but only some of a pile of copies."""
    rows = np.flatnonzero(keys <= share * 2.0**64)
    rows = rows[copy_numbers(keys[rows]) <= share * len(keys) + 1]
    return first + rows, keys[rows]


def _times(partition: Container, column: Column, may_be_missing: bool) -> Floats:
    """Each row's instant, or minus infinity for an undated row."""
    cells = cells_of(partition, column.name)
    with unnumbered_rows():
        times = column.read(cells) if cells.null_count < len(cells) else np.full(len(cells), np.nan)
    if not may_be_missing and not np.isfinite(times).all():
        raise InputError("The time is missing. Fill or remove such rows.")
    return np.where(np.isnan(times), -np.inf, times)

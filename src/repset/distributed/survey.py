"""Deciding what each column holds and whether it is used, as if the table were in one piece.

A tally of a column's distinct cells settles its kind, and then the extent of its values its role.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from repset.arrays import Ints
from repset.distributed.partitions import Partitions, cells_of
from repset.distributed.tasks import merged, shared
from repset.errors import InputError, listing, unnumbered_rows, warn
from repset.options import ReadOptions
from repset.tables import Column, Kind, Role, Table
from repset.tables.cells import Cells, comparable, is_text, level_text, tidy
from repset.tables.containers import Container
from repset.tables.date_formats import TypedTimes, time_step
from repset.tables.kinds import infer_column, is_free_text, resolve, with_shown_conventions
from repset.tables.roles import Overrides, Profile, unread, with_roles
from repset.tables.schema import Schema
from repset.tables.target import MIN_CLASS_ROWS

MAX_DISTINCT = 100_000
SAMPLE_ROWS = 100_000


class Tally(NamedTuple):
    """A column's distinct cells with their counts. Unless `complete`, only the first few."""

    name: str
    cells: Cells
    counts: Ints
    complete: bool
    declared: bool  # as categories
    are_vectors: bool = False

    def repeats(self) -> Ints:
        """How often each cell occurs in the sample. Small counts tell classes from measurements."""
        shrunk = np.ceil(self.counts / max(1, self.counts.sum() / SAMPLE_ROWS)).astype(np.int64)
        return np.maximum(shrunk, self.counts.clip(max=MIN_CLASS_ROWS))

    def sample(self) -> Cells:
        """A short column with every distinct cell, each about as common as it really is."""
        cells = self.cells.take(np.repeat(np.arange(len(self.cells)), self.repeats()))
        return cells.dictionary_encode() if self.declared else cells


class Extent(NamedTuple):
    """A summary of one column's values."""

    rows: int
    filled: int
    low: float
    high: float
    step: float  # of times
    whole: bool
    distinct: bool  # known to be so without a comparison across partitions


class PartitionedProfile(Profile):
    """A column's profile from its extent and its tally."""

    # Known from the start, where a `Profile` works them out.
    n_rows: int = 0
    n_filled: int = 0
    is_constant: bool = False
    is_whole: bool = False
    extremes: tuple[float, float] = (np.nan, np.nan)

    def __init__(
        self, partitions: Partitions, column: Column, extent: Extent, tally: Tally
    ) -> None:
        self.partitions, self.column, self.extent, self.tally = partitions, column, extent, tally
        self.n_rows, self.n_filled, self.is_whole = extent.rows, extent.filled, extent.whole
        self.extremes = low, high = extent.low, extent.high
        self.is_constant = not extent.filled or (extent.filled == extent.rows and low == high)

    @cached_property
    def n_distinct(self) -> int:
        if self.column.kind is Kind.CATEGORY and self.tally.complete:
            return len(self.column.levels)
        if self.extent.distinct:
            return self.n_filled
        import dask.dataframe as dd

        keys = self.partitions.map(_keys, shared(self.column), columns=[self.column.name])
        series = dd.from_delayed(keys, meta=pd.Series(dtype="string[pyarrow]"), verify_meta=False)
        return len(series.drop_duplicates(split_out=True, shuffle_method="tasks"))


def survey(partitions: Partitions, overrides: Overrides, options: ReadOptions) -> Table:
    """The table's schema, on three rows: the lowest values, the highest, and any missing ones."""
    names = dict(enumerate(partitions.names))
    columns = {
        at: unread(name, at, overrides)
        for at, name in names.items()
        if not overrides.may_be_feature(at)
    }
    kinds = {at: overrides.kinds.get(at) for at in names if at not in columns}
    if not (wanted := [names[at] for at in kinds]):
        raise InputError("No column is left to use, besides the target and those ignored.")

    are_classes = shared({names[at]: kind is Kind.CATEGORY for at, kind in kinds.items()})
    parts = partitions.map(_tallies, are_classes, columns=wanted)
    tallies = merged(partial(_by_column, merge_tallies), parts, "Reading columns")
    with unnumbered_rows():
        inferred = [
            infer_column(tally.name, at, tally.sample(), kind)
            for (at, kind), tally in zip(kinds.items(), tallies, strict=True)
        ]
        options = with_shown_conventions(options, inferred)
        read = [resolve(each, options)[0] for each in inferred]

    by_position = dict(zip(kinds, tallies, strict=True))
    for column in read:
        if _is_unusable(column, by_position[at := column.position], at in overrides.roles):
            warn(f"Column {column.name!r} is not used: partitions take no vectors or free text.")
            columns[at] = Column(column.name, at, Kind.UNREAD, Role.IGNORED)
    read = [column for column in read if column.position not in columns]

    parts = partitions.map(_extents, shared(read), columns=[column.name for column in read])
    extents, profiles = merged(partial(_by_column, _merge_extents), parts, "Measuring columns"), {}
    for column, extent in zip(read, extents, strict=True):
        tally = by_position[column.position]
        if isinstance(column.format, TypedTimes):
            column = replace(column, format=replace(column.format, step=extent.step))
        columns[column.position] = column
        profiles[column.position] = PartitionedProfile(partitions, column, extent, tally)
    decided = with_roles([columns[at] for at in names], profiles, overrides)
    schema = Schema(
        (c if c.role is Role.FEATURE else replace(c, levels=()) for c in decided), options
    )
    values = np.array([_extremes(profiles[c.position]) for c in schema.features]).T.copy()
    return Table.of_values(values, schema)


def _is_unusable(column: Column, tally: Tally, is_told: bool) -> bool:
    may_be_text = not (is_told or tally.declared)
    codes = np.zeros(tally.repeats().sum())
    return tally.are_vectors or (may_be_text and is_free_text(column.levels, codes))


def _extremes(feature: PartitionedProfile) -> list[float]:
    """A feature's three values, unless it cannot be measured."""
    column, (low, high) = feature.column, feature.extremes
    if column.fault:
        raise InputError(column.fault)
    if column.kind is Kind.CATEGORY and not feature.tally.complete:
        raise InputError(
            f"Column {column.name!r} has over {MAX_DISTINCT:,} categories, the limit for a table "
            "in partitions. Name it in ignore (--ignore)."
        )
    if np.isinf([low, high]).any():
        raise InputError(
            f"Column {column.name!r} has infinity. Replace it with a number or leave the cell "
            "empty, or name the column in ignore (--ignore)."
        )
    return [low, high, np.nan if feature.n_filled < feature.n_rows else low]


def _by_column(merge: Callable[[list[Any]], Any], parts: list[list[Any]]) -> list[Any]:
    return [merge(list(column)) for column in zip(*parts, strict=True)]


def _tallies(partition: Container, are_classes: dict[str, bool]) -> list[Tally]:
    def tally(name: str, are: bool) -> Tally:
        if not are and partition.vectors(partition.labels.index(name)):
            return Tally(name, pa.array([0.0]), np.ones(1, np.int64), False, False, True)
        return tally_cells(cells_of(partition, name), name, are)

    return [tally(*column) for column in are_classes.items()]


def tally_cells(cells: Cells, name: str, are_classes: bool) -> Tally:
    """Tally text, categories and classes. Of other columns, one cell shows the type."""
    declared = pa.types.is_dictionary(cells.type)
    if not (declared or are_classes or is_text(cells)):
        first = compact(cells.drop_null()[:1])
        return Tally(name, first, np.ones(len(first), np.int64), False, False)
    cells = comparable(cells)
    cells = cells.cast(pa.large_string()) if is_text(cells) else cells
    distinct, counts = cells.value_counts().flatten()
    return _capped(Tally(name, distinct, counts.to_numpy(), True, declared))


def merge_tallies(tallies: list[Tally]) -> Tally:
    # A partition that has only missing values may give them any type.
    filled = [t for t in tallies if t.cells.null_count < len(t.cells)] or tallies[:1]
    first, types = filled[0], {tally.cells.type for tally in filled}
    # In pandas, whole numbers turn into floats in just those partitions that lack some.
    if all(map(pa.types.is_integer, types - {pa.float64()})) and not first.complete:
        return max(filled, key=lambda tally: tally.cells.type == pa.float64())
    if len(types) > 1:
        raise InputError(
            f"Column {first.name!r} has several types in its partitions: "
            f"{listing(sorted(map(str, types)))}. Convert it to one."
        )
    if not any(tally.complete for tally in filled) and not is_text(first.cells):
        return first
    [kind] = types
    cells = [t.cells if t.cells.type == kind else pa.nulls(len(t.cells), kind) for t in tallies]
    coded = pa.concat_arrays(cells).dictionary_encode(null_encoding="encode")
    counts = np.zeros(len(coded.dictionary), np.int64)
    np.add.at(counts, coded.indices.to_numpy(), np.concatenate([t.counts for t in tallies]))
    complete = all(tally.complete for tally in filled)
    return _capped(first._replace(cells=coded.dictionary, counts=counts, complete=complete))


def compact(cells: Cells) -> Cells:
    """A copy of cells, which would otherwise hold on to all that they were cut from."""
    return pa.concat_arrays([cells])


def _capped(tally: Tally) -> Tally:
    if len(tally.cells) <= MAX_DISTINCT:
        return tally
    cells, counts = compact(tally.cells[:MAX_DISTINCT]), tally.counts[:MAX_DISTINCT].copy()
    return tally._replace(cells=cells, counts=counts, complete=False)


def _extents(partition: Container, columns: list[Column]) -> list[Extent]:
    extents = []
    for column in columns:
        cells = cells_of(partition, column.name)
        values = column.read(cells) if cells.null_count < len(cells) else np.empty(0)
        filled, profile = values[~np.isnan(values)], Profile(column, cells, values)
        low, high = (extreme.reduce(filled, initial=np.nan) for extreme in (np.fmin, np.fmax))
        step = time_step(filled) if isinstance(column.format, TypedTimes) else 0
        whole = column.kind is Kind.NUMBER and bool(len(filled)) and profile.is_whole
        distinct = whole and profile.n_distinct == len(filled)
        extents.append(Extent(len(cells), len(filled), low, high, step, whole, distinct))
    return extents


def _merge_extents(extents: list[Extent]) -> Extent:
    rows, filled = sum(extent.rows for extent in extents), [e for e in extents if e.filled]
    if len(filled) < 2:
        return (filled or extents)[0]._replace(rows=rows)
    _, counts, lows, highs, steps, whole, distinct = zip(*filled, strict=True)
    starts, ends = zip(*sorted(zip(lows, highs, strict=True)), strict=True)
    apart = all(end < start for end, start in zip(ends, starts[1:], strict=False))
    return Extent(
        rows, sum(counts), min(lows), max(highs), min(steps), all(whole), apart and all(distinct)
    )


def _keys(partition: Container, column: Column) -> Any:
    cells = cells_of(partition, column.name)
    text = level_text(cells) if column.kind is Kind.CATEGORY else tidy(cells)
    return pd.Series(text.drop_null().unique(), dtype="string[pyarrow]")

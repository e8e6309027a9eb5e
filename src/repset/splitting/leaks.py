"""The one rule for what a random split would leak: entities, copies and time. It fits no model."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Ints
from repset.errors import InputError, counted, listing, warn
from repset.splitting.by_time import group_parts, parts_at, time_cuts
from repset.splitting.copies import copy_codes
from repset.splitting.drift import decides_class, drift_chance, likeness, says_little
from repset.splitting.partition import DEFAULT_SIZES
from repset.tables import Data, Kind, Role, Table, target_of
from repset.tables.grouping import as_groups, entity_codes, largest, linked
from repset.tables.row_values import group_names
from repset.tables.side_columns import SideColumn, side_columns
from repset.tables.time import Gap, Time

DRIFT_LEVEL = 0.001
MIN_INSTANTS = 6  # as five forward folds need
MIN_DATE_NUMBER = 20_000  # 1954 in a spreadsheet; durations and days of a month start lower
# Dates as a spreadsheet's day numbers, as 202403, as 20240305, and as Unix times in any unit.
DATE_RANGES = (MIN_DATE_NUMBER, 60_000), (190_001, 210_012), (19e6, 21e6), (1e8, np.inf)
MIN_DATED = 0.5
MAX_TIED = 0.25  # the share of the rows that joining two groupings may tie into one group
MAX_LOST = 0.25  # of the rows, to a guard against a slight leak
STRETCH_ROWS = 8

_CLOCK_NAME = re.compile(r"(?i)(^|[^a-z])(datetime|time_?stamp|ts|unix|at)$|^unix")
_DATE_NAME = re.compile(r"(?i)(^|[^a-z])(date|datum|(?P<day>day))$")
_AMOUNT_NAME = re.compile(r"(?i)((^|[^a-z])per|[^a-z]to)[^a-z]+(day|date)$")
# Such a date tells what became of a row, and not when the row was made.
_OUTCOME_NAME = re.compile(r"(?i)(^|[^a-z])(last|latest|expir|cancel|churn)(?!.?(updat|modif))")
_BIRTH_NAME = re.compile(
    r"(?i)birth|(^|[^a-z])(dob|d\.o\.b|born|b_?day|bdate|geb)([^a-z]|$)"
    r"|geburt|geboren|geboorte|naissance|nacimiento|nascimento|nascita|narozen|urodzen"
)


@dataclass(frozen=True)
class Leak:
    """A way in which a random split would flatter a model.

    Attributes:
        columns: The entity's or the time's. Copies have none.
        rows: How many rows share an entity, have a copy, or have a time.
        finding: What was found, as a sentence.
        action: What the split does about it, and how to overrule that.
    """

    kind: Literal["entity", "copies", "time"]
    columns: tuple[str, ...]
    rows: int
    finding: str
    action: str

    def __str__(self) -> str:
        return f"{self.finding} {self.action}"


@dataclass(frozen=True)
class Guarded:
    """Data with the groups and the time that its splits must mind, and what the rule found."""

    data: Data
    leaks: tuple[Leak, ...] = ()

    @property
    def notes(self) -> list[str]:
        return [str(leak) for leak in self.leaks]

    def warn(self) -> Data:
        """Tell a caller in Python what was chosen, and return the data."""
        for note in self.notes:
            warn(note)
        return self.data


def guard(data: Data, gap: Gap = None) -> Guarded:
    """Find what a random split would leak, and give the data the groups and time that prevent it.

    What the user has given or declined stands. Guarding the result again, or any rows of it,
    changes nothing. A `gap` asks for a split by time, even where the labels do not drift.

    >>> from repset.tables import read_data
    >>> rows = np.random.default_rng(0).normal(size=(50, 3))
    >>> [(leak.kind, leak.rows) for leak in guard(read_data(np.r_[rows, rows[:4]])).leaks]
    [('copies', 8)]
    """
    leaks: list[Leak] = []
    given = data
    if "groups" not in data.skipped_checks:
        data = _with_groups(data, leaks)
    if data.time is None and "time" not in data.skipped_checks:
        data = _with_time(data, leaks)
    if gap is None and given.groups is None and {"entity", "time"} <= {k.kind for k in leaks}:
        data, leaks = _sparing_rows(given, data, leaks)
    if gap is not None:
        time = data.time or (None if "time" in data.skipped_checks else only_date(data.table))
        if time is None:
            raise InputError("A gap is a span of time, so name the time: time= (--time).")
        data = replace(data, time=time.with_gap(gap))
    return Guarded(data.skipping_checks("groups", "time"), tuple(leaks))


def only_date(table: Table) -> Time | None:
    """The time for a caller who asked for one and named none: the one date that can be it."""
    dates = _dates(table)
    if len(dates) > 1:
        names = listing(column.name for column in dates)
        raise InputError(f"Any of {names} could be the time. Name one: time= (--time).")
    return Time.of(dates[0]) if dates else None


def _with_groups(data: Data, leaks: list[Leak], entities: bool = True) -> Data:
    table, given = data.table, None if data.groups is None else data.groups.values
    found: list[tuple[Ints, SideColumn | None]] = [
        (entity_codes(c.cells, table), c) for c in side_columns(table) if entities and c.is_entity
    ]
    found.sort(key=lambda pair: -_leakiness(data, pair[0]))
    if "copies" not in data.skipped_checks and (copies := copy_codes(table)) is not None:
        found.append((copies, None))
    groups = given
    for codes, column in found:
        joined = codes if groups is None else linked(groups, codes)
        if not _shared(codes) or (
            groups is not None and joined.max() + 1 == len(np.unique(groups))
        ):
            continue  # they are whole already
        fits = groups is None or may_join(len(data), largest(groups), largest(joined))
        fits = fits and bool(joined.any())
        leaks.append(group_leak(_shared(codes), None if column is None else column.name, fits))
        groups = joined if fits else groups
    if groups is given or groups is None:
        return data
    return replace(data, groups=as_groups(groups), groups_are_found=given is None)


def may_join(n_rows: int, largest_before: int, largest_after: int) -> bool:
    """Whether joining one more grouping leaves the groups small enough to deal."""
    return largest_after <= max(MAX_TIED * n_rows, 2 * largest_before)


def group_leak(rows: int, name: str | None, is_kept_whole: bool) -> Leak:
    """The leak of so many rows that share an entity of this name or, without one, are copies."""
    action = "stay in one part; groups='none' (--groups none) overrules this."
    if not is_kept_whole:
        action = (
            "cannot stay in one part, as that would tie too many groups together, so scores may "
            "be too high. Choose what to keep whole with groups= (--groups)."
        )
    if name is None:
        finding = f"{rows:,} rows have a copy, more than chance explains."
        return Leak("copies", (), rows, finding, f"Copies {action}")
    finding = f"{name!r} is named like an ID, and {rows:,} rows share theirs with another."
    return Leak("entity", (name,), rows, finding, f"Rows with the same ID {action}")


def count_shared(name: str, train: Table, test: Table) -> int:
    """How many test rows have a value in the column `name` that some training row has too."""
    sides = [
        group_names(column.cells)
        for table in (test, train)
        for column in side_columns(table)
        if column.name == name
    ]
    if len(sides) != 2:
        return 0
    tested, trained = (side.cast(pa.large_string()) for side in sides)
    return int(pc.is_in(tested, trained, skip_nulls=True).true_count)


def _shared(codes: Ints) -> int:
    """The number of rows that are not alone in their group."""
    return int((np.bincount(codes)[codes] > 1).sum())


def _leakiness(data: Data, codes: Ints) -> float:
    """How well other rows of its group foretell a row's target, and so how much would leak."""
    if data.target is None or data.target.values.ndim > 1:
        return float(codes.max())
    return likeness(data.target.values - data.target.values.mean(), codes)


def _with_time(data: Data, leaks: list[Leak]) -> Data:
    if data.target is None:
        return data
    dates = [
        column
        for column in _dates(data.table)
        if not _OUTCOME_NAME.search(_words(column.name)) and _can_divide(column)
    ]
    chances = [drift_chance(data, column.reading[1]) for column in dates]
    for chance, column in sorted(zip(chances, dates, strict=True), key=lambda pair: pair[0]):
        if chance * len(dates) > DRIFT_LEVEL:
            break
        time = Time.of(column)
        if not decides_class(data.target, time):
            dated = int(np.isfinite(time.values).sum())
            leaks.append(time_leak(column.name, dated, len(data) - dated))
            return replace(data, time=time)
        warn(
            f"The date {column.name!r} nearly decides the label, and a split by it would leave a "
            "part short of a class. So it is the time only if you ask for that: time= (--time). "
            "If it is not known before the label is, ignore it."
        )
    return data


def _sparing_rows(given: Data, data: Data, leaks: list[Leak]) -> tuple[Data, list[Leak]]:
    """Where minding both entities and time costs many rows, give up one that leaks little."""
    if (time := data.time) is None or data.groups is None:
        return data, leaks
    groups, target = data.groups.values, target_of(data)
    parts = parts_at(time.values, time_cuts(*time.instants, np.array(DEFAULT_SIZES) * len(data)))
    if (lost := np.mean(group_parts(parts, groups) != parts)) <= MAX_LOST:
        return data, leaks

    def also(leak: Leak, other: Leak, option: str) -> Leak:
        remark = (
            f"{other.columns[0]!r} says little about the labels, and minding it too would leave "
            f"out {lost:.0%} of the rows. To mind it, name it: {option}= (--{option})."
        )
        return replace(leak, action=f"{leak.action} {remark}")

    *by_groups, by_time = leaks
    entity = next(leak for leak in by_groups if leak.kind == "entity")
    stretches = np.searchsorted(np.sort(time.values), time.values) // STRETCH_ROWS
    if says_little(target, stretches):
        by_groups[by_groups.index(entity)] = also(entity, by_time, "time")
        return replace(data, time=None), by_groups
    if says_little(target, groups):
        data = _with_groups(replace(given, time=time), copies := list[Leak](), entities=False)
        return data, [*copies, also(by_time, entity, "groups")]
    return data, leaks


def time_leak(name: str, dated: int, undated: int) -> Leak:
    finding = f"Rows that are close in {name!r} have alike labels, more than chance explains."
    action = "So rows are split by time; time='none' (--time none) overrules this."
    if undated:
        action += f" The {counted(undated, 'row')} without a time count as the earliest."
    return Leak("time", (name,), dated, finding, action)


def _dates(table: Table) -> list[SideColumn]:
    """The columns that could be the time."""
    return [
        column
        for column in ([] if table.container.is_matrix else side_columns(table))
        if column.known is None or column.known.role not in (Role.TARGET, Role.GROUP, Role.CONSTANT)
        if not _BIRTH_NAME.search(_words(column.name))
        if column.is_date or _is_date_as_number(column)
    ]


def is_named_like_time(name: str) -> bool:
    return bool(_CLOCK_NAME.search(_words(name)) or _DATE_NAME.search(_words(name)))


def _is_date_as_number(column: SideColumn) -> bool:
    """Whether these are such as Unix times, a spreadsheet's day numbers, or 20240305."""
    name = _words(column.name)
    as_date = None if _AMOUNT_NAME.search(name) else _DATE_NAME.search(name)
    if not as_date and not _CLOCK_NAME.search(name):
        return False
    read, values = column.reading
    if read.kind is not Kind.NUMBER or read.fault:
        return False
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    if not as_date:  # a clock may count from any moment
        return bool(lowest > MIN_DATE_NUMBER)
    if not any(low <= lowest and highest <= high for low, high in DATE_RANGES):
        return False
    return not (as_date["day"] and (values % 1 > 0).any())  # a "date" may have its time of day


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def _can_divide(column: SideColumn) -> bool:
    values = column.reading[1]
    is_dated = np.isfinite(values)
    dated = values if is_dated.all() else values[is_dated]
    some = dated[:: len(dated) // 1000 + 1]  # which settle nearly every column
    is_fine = any(len(np.unique(part)) >= MIN_INSTANTS for part in (some, dated))
    return is_fine and len(dated) >= MIN_DATED * len(values)

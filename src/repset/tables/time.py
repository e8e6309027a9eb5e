"""When each row happened."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints
from repset.errors import InputError
from repset.tables.date_formats import DAY
from repset.tables.row_values import refuse_rows, row_cells
from repset.tables.schema import Kind
from repset.tables.side_columns import SideColumn, find_side_column
from repset.tables.table import Table

Gap: TypeAlias = float | str | timedelta | np.timedelta64 | None
"""A span such as "7d" or, where time is a number, a number."""

_SECONDS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hours?": 3_600,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
}


@dataclass(frozen=True, eq=False)
class Time:
    """Each row's instant.

    Attributes:
        values: Seconds since 1970, or the user's own numbers. An undated row has minus infinity.
        name: That of the column, if there is one.
        gap: How long before a held-out part the rows are left out, in the units of `values`.
    """

    values: Floats
    name: str | None = None
    is_date: bool = False
    gap: float = 0.0

    @classmethod
    def of(cls, column: SideColumn) -> Self:
        """The instants in a column of dates or numbers."""
        read, values = column.reading
        if read.fault:
            raise InputError(read.fault)
        if read.kind not in (Kind.DATE, Kind.NUMBER):
            raise InputError(f"The time must be dates or numbers, but {read.name!r} holds neither.")
        return cls(np.where(np.isnan(values), -np.inf, values), column.name, read.kind is Kind.DATE)

    @cached_property
    def instants(self) -> tuple[Floats, Ints]:
        """The distinct instants, ascending, and the number of rows at each."""
        return np.unique(self.values, return_counts=True)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])

    def with_gap(self, gap: Gap) -> Self:
        return self if gap is None else replace(self, gap=parse_gap(gap, self.is_date))

    def show(self, value: float) -> str:
        """An instant as text: a date, with its time of day if it has one, or a number."""
        if not self.is_date:
            return f"{value:.15g}"
        unit = "s" if value % 60 else "m" if value % DAY else "D"
        return str(np.datetime64(int(value), "s").astype(f"M8[{unit}]")).replace("T", " ")


def read_time(time: Any, table: Table) -> Time:
    """The time, from the name of a column or an index, or from a value for each row."""
    if isinstance(time, Time):
        return time
    if isinstance(time, str | int):
        read = Time.of(find_side_column(time, table))
    else:
        cells = row_cells(time, table, "time")
        read = replace(Time.of(SideColumn("time", table, lambda: cells)), name=None)
    refuse_rows(np.isinf(read.values), "time")
    return read


def parse_gap(gap: Gap, is_date: bool) -> float:
    """A gap in seconds or, where the time is not a date, in its own units."""
    amount, is_span = np.nan, True
    if isinstance(gap, timedelta | np.timedelta64):
        amount = float(np.timedelta64(gap) / np.timedelta64(1, "s"))
    elif isinstance(gap, Real):
        amount, is_span = float(gap), False
    elif match := re.fullmatch(r"(\d*\.?\d+) *([a-z]*)", str(gap).strip().lower()):
        units = (size for names, size in _SECONDS.items() if re.fullmatch(names, match[2]))
        is_span = bool(match[2])
        amount = float(match[1]) * (next(units, np.nan) if is_span else 1)
    if amount == 0 or (0 < amount < np.inf and is_span == is_date):
        return amount
    if is_date:
        raise InputError(f"gap is a span such as 90s, 30min, 12h, 7d or 2w; not {gap!r}.")
    raise InputError(f"The time is not a date, so gap is a plain number from 0 up; not {gap!r}.")

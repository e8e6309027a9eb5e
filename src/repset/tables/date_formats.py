"""Dates and times, typed or written as text: to seconds and back."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Mask, blocks
from repset.tables.cells import Cells, Distinct, count_matches, floats, only_matches, tidy

DAY = 86_400
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_MONTH = "|".join(f"{name}|{name[:3]}" for name in _MONTHS) + "|Sept"
# Python and Arrow both read this pattern: Arrow to find the values, Python to copy the style.
_DATE = (
    rf"(?i)^(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:[-/ ]|\. ?)(?P<second>\d\d?|{_MONTH})"
    r"(?:[-/ ]|[.,] ?)(?P<third>\d{4}|\d\d?)"
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<seconds>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
_NOT_DATE = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d?$"  # version numbers
_EPOCH = datetime(1970, 1, 1)

_YEAR_MONTH = r"^(19|20)\d\d-(0[1-9]|1[0-2])$"
_CLOCK = r"^(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?$"


@dataclass(frozen=True)
class TypedTimes:
    """Dates, times of day or durations, as seconds."""

    type: pa.DataType
    step: float = 1.0

    def read(self, cells: Cells) -> Floats:
        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("ms"))
        rate = _TICKS_PER_SECOND[cells.type.unit]
        ticks = cells.view(pa.int64() if cells.type.bit_width == 64 else pa.int32())
        # Dividing the fraction alone gives the same float in every unit.
        counts = (ticks.fill_null(0) if ticks.null_count else ticks).to_numpy()
        seconds = np.empty(len(counts))
        for block in blocks(len(counts)):
            whole = counts[block] // rate
            seconds[block] = whole + (counts[block] - whole * rate) / rate
        if ticks.null_count:
            seconds[ticks.is_null().to_numpy(zero_copy_only=False)] = np.nan
        return seconds

    def write(self, values: Floats) -> Cells:
        clock = pa.timestamp("ms") if pa.types.is_date(self.type) else self.type
        rate = _TICKS_PER_SECOND[clock.unit]
        ticks = np.rint(values / self.step).astype(np.int64) * round(self.step * rate)
        return pa.array(ticks.astype(f"i{clock.bit_width // 8}")).view(clock).cast(self.type)


def time_step(seconds: Floats) -> float:
    """The resolution that times show: a day, an hour, a minute, a second, or a part of one."""
    if (missing := np.isnan(seconds)).any():
        seconds = seconds[~missing]
    for step in (DAY, 3600, 60, 1):
        parts = (seconds[block] for block in blocks(len(seconds)))
        if all((np.rint(part / step) * step == part).all() for part in parts):
            return step
    return 1e-3 if np.allclose(seconds, seconds.round(3), rtol=0, atol=5e-7) else 1e-6


@dataclass(frozen=True)
class DateText:
    """A column's way of writing dates. Values are seconds since 1970, in UTC if zoned."""

    day_first: bool = False
    example: str = "1970-01-01"  # a cell whose style new cells follow
    step: float = DAY
    padded: bool = True  # 01/02 rather than 1/2

    def read(self, cells: Cells) -> Floats:
        text = tidy(cells)
        try:
            for part in (text[:100], text):  # a cast that fails is slow, so try a few first
                stamps = part.cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            distinct = Distinct.of(text)
            return distinct.spread(_seconds(distinct.cells, self.day_first))
        return TypedTimes(stamps.type).read(stamps)

    def write(self, values: Floats) -> Cells:
        example = re.match(_DATE, self.example)
        assert example is not None
        hours, minutes = example["zone"] or "+0", example["zone_minutes"] or "0"
        local = _EPOCH + timedelta(hours=int(hours), minutes=int(hours[0] + minutes))
        template = self._template(example)
        cells = []
        for steps in np.rint(values / self.step).tolist():
            time = local + timedelta(microseconds=int(steps) * round(self.step * 1e6))
            fields = {
                "month": _MONTHS[time.month - 1],
                "year": time.year % 100,
                "hour": (time.hour - 1) % 12 + 1 if example["half"] else time.hour,
                "half": "AM" if time.hour < 12 else "PM",
                "fraction": f"{time.microsecond:06}000",
            }
            cells.append(template.format(t=time, **fields))
        return pa.array(cells, pa.string())

    def _template(self, example: re.Match[str]) -> str:
        """The example with each field replaced by its placeholder."""
        first, second, third = example.group("first", "second", "third")
        pad = ":02" if self.padded else ""
        day, month = f"{{t.day{pad}}}", f"{{t.month{pad}}}"
        if name := next(filter(str.isalpha, (first, second)), None):
            month = "{month}" if name.title() in _MONTHS and len(name) > 3 else "{month:.3}"
        if first.isdigit() and len(first) == 4:
            date = "{t.year:04}", month, day
        else:
            day_first = second.isalpha() or (self.day_first and first.isdigit())
            year = "{t.year:04}" if len(third) == 4 else "{year:02}"
            date = (day, month, year) if day_first else (month, day, year)
        places = dict(zip(("first", "second", "third"), date, strict=True)) | {
            "hour": f"{{hour{pad}}}",
            "minute": "{t.minute:02}",
            "seconds": "{t.second:02}",
            "fraction": f"{{fraction:.{len(example['fraction'] or '')}}}",
            "half": "{half}",
        }
        template = self.example
        for field, place in reversed(places.items()):
            if example[field]:
                template = template[: example.start(field)] + place + template[example.end(field) :]
        return template


def dates_among(text: Cells) -> Cells:
    """The cells that are shaped like a date."""
    dates = text.filter(pc.match_substring_regex(text, _DATE))
    return dates.filter(pc.invert(pc.match_substring_regex(dates, _NOT_DATE)))


def date_readings(cells: Cells) -> dict[bool, tuple[DateText, Floats]]:
    """The cells read month first and day first."""
    text = tidy(cells)
    dates = dates_among(text)
    lengths = pc.binary_length(dates)  # the longest cell shows every field
    example = pc.min(dates.filter(pc.equal(lengths, pc.max(lengths)))).as_py()
    padded = not count_matches(dates, r"^(\w+[-/. ]+){0,2}\d[-/., ]")
    readings = {}
    for day_first in (False, True):
        values = DateText(day_first).read(text)
        readings[day_first] = DateText(day_first, example, time_step(values), padded), values
    return readings


def _seconds(text: Cells, day_first: bool) -> Floats:
    fields = pc.extract_regex(text, _DATE)

    def field(name: str) -> Cells:
        return pc.struct_field(fields, name).fill_null("")

    def number(name: str) -> Floats:
        return floats(only_matches(field(name), r"\d"))

    def month_named(name: str) -> Floats:
        start = pc.ascii_title(pc.utf8_slice_codeunits(field(name), 0, 3))
        return floats(pc.index_in(start, pa.array([month[:3] for month in _MONTHS]))) + 1

    def length(name: str) -> Floats:
        return floats(pc.binary_length(field(name)))

    def starts(name: str, letter: str) -> Mask:
        return np.asarray(pc.starts_with(pc.ascii_upper(field(name)), letter))

    first, second, third = number("first"), number("second"), number("third")
    month_second = month_named("second")
    year_leads = (length("first") == 4) & ~np.isnan(first)
    day_leads = ~np.isnan(first) & (day_first | ~np.isnan(month_second))
    first, second = np.fmax(first, month_named("first")), np.fmax(second, month_second)
    century = np.select([length("third") == 4, length("third") == 1], [0, np.nan], 1900)
    century[(century == 1900) & (third < 69)] = 2000  # as POSIX reads a year of two digits
    year, month, day = np.select(
        [year_leads, day_leads],
        [(first, second, third), (third + century, second, first)],
        np.array([third + century, first, second]),
    )
    hour, minute, seconds, fraction, zone, zone_minutes = (
        np.nan_to_num(number(name))
        for name in ("hour", "minute", "seconds", "fraction", "zone", "zone_minutes")
    )
    hour = np.where(length("half") > 0, hour % 12 + 12 * starts("half", "P"), hour)
    offset = zone * 60 + np.where(starts("zone", "-"), -zone_minutes, zone_minutes)

    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    start, end = np.array([months, months + 1]).astype("M8[D]").astype(float)
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    valid &= (hour <= 24) & (minute < 60) & (seconds <= 60)
    whole = (start + day - 1) * DAY + (hour * 60 + minute - offset) * 60 + seconds
    return np.where(valid, whole + fraction / 10 ** length("fraction"), np.nan)


@dataclass(frozen=True)
class MonthText:
    """`2024-03`, as the seconds from 1970 to the month's start."""

    def read(self, cells: Cells) -> Floats:
        months = only_matches(tidy(cells), _YEAR_MONTH)
        return floats(pc.strptime(months, "%Y-%m", "s").cast(pa.int64()))

    def write(self, values: Floats) -> Cells:
        return pa.array((values + 15 * DAY).astype("M8[s]").astype("M8[M]").astype(str))


@dataclass(frozen=True)
class ClockText:
    """`14:30`, `14:30:05` or a duration such as `100:00:00`, as seconds."""

    has_seconds: bool
    hour_digits: int

    def read(self, cells: Cells) -> Floats:
        fields = pc.extract_regex(tidy(cells), _CLOCK)
        hour, minute, second = (floats(pc.utf8_lpad(field, 1, "0")) for field in fields.flatten())
        return (hour * 60 + minute) * 60 + second

    def write(self, values: Floats) -> Cells:
        step = 1 if self.has_seconds else 60
        cells = []
        for seconds in (np.rint(values / step).astype(int) * step).tolist():
            clock = f"{seconds // 3600:0{self.hour_digits}}:{seconds // 60 % 60:02}"
            cells.append(f"{clock}:{seconds % 60:02}" if self.has_seconds else clock)
        return pa.array(cells, pa.string())


def partial_date_format(words: Cells) -> MonthText | ClockText | None:
    """The format that all of a column's words fit, if any. A ratio such as `1:10` is no time."""
    count = partial(count_matches, words)
    if len(words) and count(_YEAR_MONTH) == len(words):
        return MonthText()
    if count(_CLOCK) == len(words) > count(r"^1:\d\d$") and not count(r"^\d{3,}:\d\d$"):
        return ClockText(count(":.*:") > 0, 1 if count(r"^\d:") else 2)
    return None

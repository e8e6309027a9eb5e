"""Dates and times written as text."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Mask
from repset.tables.cells import Cells, blank, floats, tidy
from repset.tables.formats import DAY, TypedTimes, time_step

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
            encoded = text.dictionary_encode()
            seconds = np.append(_seconds(encoded.dictionary, self.day_first), np.nan)
            values: Floats = seconds[encoded.indices.fill_null(-1).to_numpy()]
            return values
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
    padded = not pc.match_substring_regex(dates, r"^(\w+[-/. ]+){0,2}\d[-/., ]").true_count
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
        digits = field(name)
        return floats(blank(digits, pc.invert(pc.match_substring_regex(digits, r"\d"))))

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

"""Numbers and booleans, typed or written as text: to floats and back."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Array, Floats
from repset.tables.cells import Cells, count_matches, floats, only_matches, tidy, without_empties
from repset.tables.long_columns import read_decimals

BOOLEAN_WORDS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))

_SPACES = " \u00a0\u202f\u2009"
_SEPARATORS = {".": f",'\u2019{_SPACES}", ",": f".'\u2019{_SPACES}"}
_CURRENCY = "(?:[A-Z]{0,2}[$£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF)"
_UNITS = re.compile(
    rf"[-+−(]?({_CURRENCY}\s?)?[-−]?[\d.,](?:[\d.,'\u2019\s]*\d)?"
    rf"(\s?(?:[%‰]|°[CF]?|{_CURRENCY})|\s[^\W\d][\w/]{{0,7}})?\)?"
)
_SAMPLE = 200


@dataclass(frozen=True)
class TypedNumbers:
    """Integers, floats, decimals or booleans."""

    type: pa.DataType

    def read(self, cells: Cells) -> Floats:
        # Through text, a decimal gets the nearest float; Arrow's direct cast can miss it.
        return floats(cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells)

    def write(self, values: Floats) -> Cells:
        if pa.types.is_decimal(self.type):
            return pa.array([Decimal(f"{v:.{self.type.scale}f}") for v in values], self.type)
        return pa.array(nearest(values, np.dtype(self.type.to_pandas_dtype())))


def nearest(values: Floats, dtype: np.dtype[np.generic]) -> Array:
    """The nearest values that a NumPy type can hold."""
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.name)
        # As a float, the largest 64-bit integer rounds up and out of range.
        values = np.rint(values).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
    return values.astype(dtype)


@dataclass(frozen=True)
class BooleanText:
    """Yes and no, true and false, or their initials, in any case."""

    def read(self, cells: Cells) -> Floats:
        words = pa.array([word for pair in BOOLEAN_WORDS for word in pair])
        return floats(pc.index_in(pc.ascii_lower(tidy(cells)), words)) % 2

    def write(self, values: Floats) -> Cells:
        return pa.array(np.where(values > 0.5, "true", "false"))


def are_boolean(words: set[str]) -> bool:
    return len(words) <= 2 and any(words <= set(pair) for pair in BOOLEAN_WORDS)


@dataclass(frozen=True)
class NumberText:
    """A column's way of writing numbers, such as `1.234,50 €`."""

    mark: str = "."
    prefix: str = ""
    suffix: str = ""
    separator: str = ""  # between groups of digits
    decimals: int | None = None  # None: as many as the value needs
    width: int = 0  # that leading zeros fill

    def read(self, cells: Cells) -> Floats:
        values = plain_numbers(cells) if self.mark == "." else None
        return floats(self._plain(cells)) if values is None else values

    def write(self, values: Floats) -> Cells:
        spec = "_" if self.decimals is None else f"_.{self.decimals}f"
        marks = str.maketrans({".": self.mark, "_": self.separator})
        cells = []
        for value in values.tolist():
            digits = format(abs(value), spec)
            sign = "-" if value < 0 and digits.strip("0.") else ""
            digits = digits.translate(marks).zfill(self.width)
            cells.append(f"{sign}{self.prefix}{digits}{self.suffix}")
        return pa.array(cells, pa.string())

    def _plain(self, cells: Cells) -> Cells:
        """The cells as a program would write them; null for those that are not numbers."""
        text = pc.replace_substring(tidy(cells), "−", "-")
        for unit in filter(None, (self.prefix.strip(), self.suffix.strip())):
            text = pc.utf8_trim_whitespace(pc.replace_substring(text, unit, "", max_replacements=1))
        text = pc.replace_substring_regex(text, rf"^(?:\((.*)\)$|-[{_SPACES}])", r"-\1")
        mark, separator = re.escape(self.mark), f"[{_SEPARATORS[self.mark]}]"
        lakhs = r"|(,\d\d)+,\d{3}" if self.mark == "." else ""  # as in 12,34,567
        whole = rf"\d+|[1-9]\d{{0,2}}(({separator}\d{{3}})+{lakhs})"
        number = rf"(?i)^[-+]?((({whole})({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"
        text = only_matches(text, number)
        return pc.replace_substring(pc.replace_substring_regex(text, separator, ""), ",", ".")


_Readings: TypeAlias = dict[str | None, tuple[NumberText, Floats]]


def plain_numbers(cells: Cells) -> Floats | None:
    """The values, if every cell is empty or a number as programs write them."""
    try:
        for part in (cells[:_SAMPLE], cells):  # a cast that fails is slow, so try a few first
            values = floats(without_empties(part))
    except pa.ArrowInvalid:
        return None
    return values


def starts_with_plain_numbers(cells: Cells) -> bool:
    try:
        float(next(filter(None, cells[:5].to_pylist()), 0))  # Arrow is slow to fail
    except ValueError:
        return False
    return plain_numbers(cells[:1000]) is not None


def number_readings(cells: Cells) -> _Readings:
    """The cells read with each decimal mark that may be theirs; None where they show no mark."""
    if readings := _ungrouped(cells, "."):
        return readings
    text = tidy(cells)
    return _ungrouped(text, ".") or _ungrouped(text, ",") or _formatted(text)


def _ungrouped(cells: Cells, mark: str) -> _Readings:
    """The quick way, for numbers without groups or units whose decimal mark is beyond doubt."""
    if mark == "," and pc.match_substring(cells, ".").true_count:
        return {}
    plain = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    if not (read := _plain_with_decimals(plain)):
        return {}
    values, style = read[0], NumberText(mark, decimals=read[1])
    parts = values[:_SAMPLE], values
    are_whole = (not ((abs(part) > 1e15) | (part > np.floor(part))).any() for part in parts)
    if style.decimals is None and all(are_whole):
        style = replace(style, decimals=0)  # R writes 100000 as 1e+05
    if style.decimals == 0:
        return {None: (replace(style, width=_padded_width(plain)), values)}
    if style.decimals == 3:  # in 1.234 the mark may group digits, unless some cell rules that out
        grouped = NumberText("," if mark == "." else ".").read(cells[:_SAMPLE])
        if np.array_equal(np.isnan(grouped), np.isnan(values[:_SAMPLE])):
            return {}
    points = (pc.match_substring(part, ".").true_count for part in (plain[:_SAMPLE], plain))
    shown = style.decimals or any(points)
    return {mark if shown else None: (style, values)}


def _plain_with_decimals(cells: Cells) -> tuple[Floats, int | None] | None:
    """`plain_numbers` and `_decimals` together. Of a long column, they read only the odd cells."""
    if not (quick := read_decimals(cells)):
        values = plain_numbers(cells)
        return None if values is None else (values, _decimals(cells))
    values, decimals = quick
    if not len(rows := np.flatnonzero(np.isinf(values))):
        return quick
    if (rest := plain_numbers(others := cells.take(rows))) is None:
        return None
    values[rows], more = rest, _decimals(others)
    return values, None if more is None else max(decimals, more)


def _formatted(cells: Cells) -> _Readings:
    """A reading for each decimal mark, with the commonest unit and the commonest grouping."""
    sample = _sample(cells)
    units = Counter(match.groups("") for match in map(_UNITS.fullmatch, sample) if match)
    del units["", ""]
    prefix, suffix = max(sorted(units), key=units.__getitem__, default=("", ""))
    readings: _Readings = {}
    for mark, separators in _SEPARATORS.items():
        inner = Counter(re.findall(rf"\d([{separators}])\d{{3}}", "\n".join(sample)))
        style = NumberText(mark, prefix, suffix, max(inner, key=inner.__getitem__, default=""))
        plain = style._plain(cells)
        readings[mark] = replace(style, decimals=_decimals(plain)), floats(plain)
    return readings


def _sample(text: Cells) -> list[str]:
    """Some cells from the whole range, the same in any row order."""
    distinct = text.unique().drop_null().sort()
    sample: list[str] = distinct[:: len(distinct) // _SAMPLE + 1].to_pylist()
    return sample


def _padded_width(whole: Cells) -> int:
    padded = whole.filter(pc.starts_with(whole, "0"))
    return pc.max(pc.binary_length(padded)).as_py() or 0


def _decimals(plain: Cells) -> int | None:
    """The most decimals in any cell; None for exponents and for all the digits of a float."""
    if len(plain) > _SAMPLE and _decimals(plain.take(np.arange(_SAMPLE))) is None:
        return None
    raw = bytes(plain.buffers()[2] or b"")  # searched far faster, but may hold other cells too
    if (b"e" in raw or b"E" in raw) and count_matches(plain, "[eE]"):
        return None
    points = pc.find_substring(plain, ".").fill_null(-1).to_numpy()
    lengths = pc.binary_length(plain).fill_null(0).to_numpy()
    decimals = int(((lengths - points - 1) * (points >= 0)).max(initial=0))
    return decimals if decimals < 15 else None

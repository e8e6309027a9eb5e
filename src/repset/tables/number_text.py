"""Numbers written as text."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats
from repset.tables.cells import Cells, blank, floats, tidy

_SPACES = " \u00a0\u202f\u2009"
_SEPARATORS = {".": f",'\u2019{_SPACES}", ",": f".'\u2019{_SPACES}"}
_CURRENCY = "(?:[A-Z]{0,2}[$£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF)"
_UNITS = re.compile(
    rf"[-+−(]?({_CURRENCY}\s?)?[-−]?[\d.,](?:[\d.,'\u2019\s]*\d)?"
    rf"(\s?(?:[%‰]|°[CF]?|{_CURRENCY})|\s[^\W\d][\w/]{{0,7}})?\)?"
)
_SAMPLE = 200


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
        text = blank(text, pc.invert(pc.match_substring_regex(text, number)))
        return pc.replace_substring(pc.replace_substring_regex(text, separator, ""), ",", ".")


_COMMA = NumberText(",")


def plain_numbers(cells: Cells) -> Floats | None:
    """The values, if every cell is empty or a number as programs write them."""
    try:
        for part in (cells[:_SAMPLE], cells):  # a cast that fails is slow, so try a few first
            empty = pc.equal(pc.binary_length(part), 0)
            values = floats(blank(part, empty) if empty.true_count else part)
    except pa.ArrowInvalid:
        return None
    return values


def number_readings(cells: Cells) -> dict[str | None, tuple[NumberText, Floats]]:
    """The cells read with each decimal mark that may be theirs; None where they show no mark."""
    if (values := plain_numbers(cells)) is None:
        values = plain_numbers(cells := tidy(cells))
    if values is not None:
        style = NumberText(decimals=_decimals(cells))
        if style.decimals == 0:
            return {None: (replace(style, width=_padded_width(cells)), values)}
        if style.decimals is None:
            return {"." if pc.match_substring(cells, ".").true_count else None: (style, values)}
        # In 1.234 the point may group digits, unless some cell cannot be read that way.
        head = cells[:_SAMPLE]
        if style.decimals != 3 or (np.isnan(style.read(head)) != np.isnan(_COMMA.read(head))).any():
            return {".": (style, values)}

    sample = _sample(tidy(cells))
    units = Counter(match.groups("") for match in map(_UNITS.fullmatch, sample) if match)
    del units["", ""]
    prefix, suffix = max(sorted(units), key=units.__getitem__, default=("", ""))
    readings: dict[str | None, tuple[NumberText, Floats]] = {}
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
    if pc.match_substring_regex(plain, "[eE]").true_count:
        return None
    point = pc.find_substring(plain, ".")
    digits = pc.subtract(pc.binary_length(plain), point).filter(pc.greater_equal(point, 0))
    decimals: int = (pc.max(digits).as_py() or 1) - 1
    return decimals if decimals < 15 else None

"""Deciding what each column holds: numbers, dates, booleans, categories or free text."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError, RepsetWarning, more_cells, warn
from repset.options import ReadOptions
from repset.tables.cells import (
    MISSING_WORDS,
    Cells,
    Distinct,
    count_matches,
    decoded,
    few_texts,
    is_text,
    level_codes,
    tidy,
)
from repset.tables.date_formats import (
    MonthText,
    TypedTimes,
    date_readings,
    dates_among,
    partial_date_format,
    time_step,
)
from repset.tables.number_formats import (
    BooleanText,
    TypedNumbers,
    are_boolean,
    number_readings,
    starts_with_plain_numbers,
)
from repset.tables.schema import Column, Format, Kind, cell_at, strays

Readings: TypeAlias = dict[Any, tuple[Format | None, Floats]]

FEW_LEVELS = 10
# Such as PC 17599, C536379 or 85123A; but not USD 500, 1200kg or 2500K.
_CODE = r"^(?:[A-Z].*\d{3}|\d{5,}[A-Z]{1,2})$"
_AMOUNT = r"[$£¥€<>]|^(?:USD|EUR|GBP|CHF|Rs|Ca\.|Approx|About|Over|Under)"
# Every number and date has a digit that follows at most signs, a currency or a month.
_VALUE_START = re.compile(r"(?i)^[^a-z]*([a-z]{1,2}\$|[a-z]{3,9})?[^a-z]*\d")

MIN_DISTINCT_TEXTS, MAX_CATEGORIES = 10, 500
TEXT_SAMPLE = 200
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese

_WORD = re.compile(r"""(?<!\S)["'(¿¡]*([^\W\d_]+(?:['\u2019-][^\W\d_]+)*)["'.,;:!?)]*(?!\S)""")
_PATH = re.compile(r"(\w+:|\.{0,2}|~)[\\/].*|.*[\\/].*\.\w{2,4}|[^.]*\.[a-z]\w{1,3}")


@dataclass
class InferredColumn:
    """A column's possible readings. There are two where its cells, like `1,234`, leave a choice.

    A reading's key is the convention that it assumes: a decimal mark, or whether days come
    first. It is None where the cells show no convention.
    """

    column: Column
    cells: Cells
    readings: Readings

    @classmethod
    def certain(cls, column: Column, cells: Cells, values: Floats) -> Self:
        """A column with one reading, in its own format."""
        return cls(column, cells, {None: (column.format, values)})


def infer_column(
    name: str, position: int, cells: Cells, wanted: Kind | None = None
) -> InferredColumn:
    """Read one column on its own. `wanted` is the kind that it was given, if any.

    A column that cannot be read beyond doubt gets a `fault`, which stops only what measures it.
    """
    if wanted is Kind.CATEGORY or (pa.types.is_dictionary(cells.type) and wanted is None):
        return _categories(name, position, cells, *level_codes(cells))
    cells = decoded(cells)
    if is_text(cells):
        return _text(name, position, cells, wanted)
    style: Format
    if pa.types.is_temporal(cells.type):
        values = TypedTimes(cells.type).read(cells)
        style = TypedTimes(cells.type, time_step(values))
        is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
        kind = Kind.DATE if is_date else Kind.NUMBER
    else:
        style = TypedNumbers(cells.type)
        values = style.read(cells)
        kind = Kind.BOOLEAN if pa.types.is_boolean(cells.type) else Kind.NUMBER
    return InferredColumn.certain(Column(name, position, kind, format=style), cells, values)


def with_shown_conventions(options: ReadOptions, inferred: Iterable[InferredColumn]) -> ReadOptions:
    """Fill in the decimal mark and the order of dates, where the columns that show one agree."""
    shown = {key for each in inferred if len(each.readings) == 1 for key in each.readings}

    def agreed(given: Any, *choices: Any) -> Any:
        found = shown.intersection(choices)
        return found.pop() if given is None and len(found) == 1 else given

    decimal, day_first = agreed(options.decimal, ".", ","), agreed(options.day_first, True, False)
    return replace(options, decimal=decimal, day_first=day_first)


def resolve(inferred: InferredColumn, conventions: ReadOptions) -> tuple[Column, Floats]:
    """Give a column one reading: its only one, or the one that the conventions choose."""
    column, keys = inferred.column, list(inferred.readings)
    if len(keys) > 1:
        if chosen := {conventions.decimal, conventions.day_first}.intersection(keys):
            keys = list(chosen)
        else:
            keys = [True if column.kind is Kind.DATE else "."]
            column = replace(column, fault=column.fault or _ambiguity(inferred, conventions))
    style, values = inferred.readings[keys[0]]
    return (column if column.format is style else replace(column, format=style)), values


def read_column(
    name: str, cells: Cells, conventions: ReadOptions, wanted: Kind | None = None
) -> tuple[Column, Floats]:
    """Read a target, a time or the like by a table's conventions, with no advice on features."""
    with warnings.catch_warnings(action="ignore", category=RepsetWarning):
        return resolve(infer_column(name, -1, cells, wanted), conventions)


def _ambiguity(inferred: InferredColumn, conventions: ReadOptions) -> str | None:
    """What to ask the user, unless custom settles it, as for `1.234` and `01.02.2024`."""
    name, cells = inferred.column.name, inferred.cells
    (_, one), (_, other) = inferred.readings.values()
    clashes = _clashes(one, other)
    rows = np.flatnonzero(clashes)
    if inferred.column.kind is Kind.DATE:
        if not pc.match_substring_regex(cells.take(rows), r"^\s*\d+\.").false_count:
            return None
        return (
            f"{cell_at(name, cells, rows[0])}, and nothing in the table shows whether the day or "
            "the month comes first. Say which with day_first=True or False (--day-first or "
            "--month-first)."
        )
    commas = pc.match_substring(cells.take(rows), ",")
    if commas.true_count:
        row, mark = rows[commas.index(True).as_py()], "comma"
    else:
        # Semicolons part cells where points group digits; and beside 964, 2.818 is hardly under 3.
        sizes = np.abs(inferred.readings["."][1])
        if conventions.separator != ";" and not (sizes[~clashes] > 10 * sizes[rows].min()).any():
            return None
        row, mark = rows[0], "point"
    return (
        f"{cell_at(name, cells, row)}, and nothing in the table shows whether that {mark} marks "
        "decimals or thousands. Give the decimal mark with decimal=',' or '.' (--decimal)."
    )


def _categories(
    name: str, position: int, cells: Cells, levels: list[str], codes: Floats
) -> InferredColumn:
    column = Column(name, position, Kind.CATEGORY, levels=tuple(levels))
    return InferredColumn.certain(column, cells, codes)


def _text(name: str, position: int, cells: Cells, wanted: Kind | None) -> InferredColumn:
    is_plain = starts_with_plain_numbers(cells)
    distinct = Distinct.if_repeating(cells) if is_plain else Distinct.of(cells)

    def read_as(kind: Kind, style: Format) -> InferredColumn:
        values = distinct.spread(style.read(distinct.cells))
        return InferredColumn.certain(Column(name, position, kind, format=style), cells, values)

    inferred = None
    if is_plain:
        inferred = _values(Column(name, position, Kind.NUMBER), cells, distinct, wanted)
    elif (words := _only_words(distinct.cells)) and are_boolean(words):
        inferred = read_as(Kind.BOOLEAN, BooleanText())
    elif not words or wanted is Kind.NUMBER:
        text = tidy(distinct.cells).drop_null()
        if style := partial_date_format(text):
            return read_as(Kind.DATE if style == MonthText() else Kind.NUMBER, style)
        kind = Kind.DATE if len(dates_among(text)) > max(len(text) - 1, 0) / 2 else Kind.NUMBER
        inferred = _values(Column(name, position, kind), cells, distinct, wanted)
    return inferred or _categories(name, position, cells, *distinct.level_codes())


def _only_words(cells: Cells) -> set[str]:
    """At least three of the words, in lower case; but none if a cell may be a number or a date."""
    if (texts := few_texts(cells)) is not None:
        words = {text.lower() for text in texts}.difference(MISSING_WORDS)
        return set() if any(map(_VALUE_START.match, words)) else words
    text = tidy(cells).drop_null()
    if count_matches(text, _VALUE_START.pattern):
        return set()
    return set(pc.ascii_lower(text).unique()[:3].to_pylist())


def _values(
    column: Column, cells: Cells, distinct: Distinct, wanted: Kind | None
) -> InferredColumn | None:
    """Text as the column's kind, numbers or dates; or None if it is rather categories."""
    read = date_readings if column.kind is Kind.DATE else number_readings
    found: Mapping[Any, tuple[Format, Floats]] = read(distinct.cells)
    readings = _best({key: (style, distinct.spread(of)) for key, (style, of) in found.items()})
    best, values = next(iter(readings.values()))
    unread = strays(distinct.cells, next(of for each, of in found.values() if each is best))
    if not len(unread):
        return InferredColumn(column, cells, readings)
    if np.isnan(values).all():
        if wanted is Kind.NUMBER:
            raise InputError(f"Column {column.name!r} is named as numeric, but holds no number.")
        return None
    column = replace(column, lenient=True)
    if wanted is Kind.NUMBER:
        return InferredColumn(column, cells, readings)
    bad = distinct.rows_with(unread)
    if _are_categories(column, cells, values, bad, tidy(distinct.cells.take(unread)).unique()):
        return None
    more = more_cells(len(bad) - 1)
    fault = (
        f"{cell_at(column.name, cells, bad[0])} among {column.kind}s{more}. Correct that, or name "
        "the column in numeric (--numeric) to read such cells as missing, or in categorical "
        "(--categorical) if it holds categories."
    )
    return InferredColumn(replace(column, fault=fault), cells, readings)


def _best(readings: Mapping[Any, tuple[Format, Floats]]) -> Readings:
    """The readings that leave the fewest cells unread; just one where they agree."""
    if len(readings) == 1:
        return dict(readings)
    unread = {key: np.isnan(values).sum() for key, (_, values) in readings.items()}
    best: Readings = {key: readings[key] for key in readings if unread[key] == min(unread.values())}
    first, *others = best.values()
    if others and not _clashes(first[1], others[0][1]).any():
        return {None: first}
    return best


def _clashes(one: Floats, other: Floats) -> Mask:
    return (one < other) | (one > other)


def _are_categories(column: Column, cells: Cells, values: Floats, bad: Ints, others: Cells) -> bool:
    """Whether text with some numbers in it plainly is categories. The `bad` rows hold `others`."""
    good = values[~np.isnan(values)]
    numbers, words = len(np.unique(good)), len(others)
    if len(good) < len(bad) and numbers <= max(words, 2):
        return True
    # Grades such as 2, 3, 4, "5 or more": few of them, and the words are no rarity.
    are_grades = numbers + words <= FEW_LEVELS and len(bad) >= max(3 * words, len(good) / 10)
    if not are_grades and not _are_codes(good, others):
        return False
    sign = f"only {numbers + words} distinct values" if are_grades else "many more such codes"
    warn(
        f"{cell_at(column.name, cells, bad[0])} among {column.kind}s, and {sign}, so it is read "
        "as categories. To read such cells as missing, name the column in numeric (--numeric)."
    )
    return True


def _are_codes(numbers: Floats, words: Cells) -> bool:
    """Whether these are such as ticket numbers: long and whole, and many with letters attached."""
    is_code, is_amount = (pc.match_substring_regex(words, shape) for shape in (_CODE, _AMOUNT))
    many = pc.and_not(is_code, is_amount).true_count > max(FEW_LEVELS, len(words) / 2)
    return bool(many and (numbers == np.abs(numbers.round())).all() and np.median(numbers) >= 1000)


def is_free_text(levels: Sequence[str], codes: Floats) -> bool:
    """Whether a column's distinct cells are too many for categories, and mostly sentences."""
    if len(levels) < MIN_DISTINCT_TEXTS:
        return False
    sample = levels[:: len(levels) // TEXT_SAMPLE + 1]
    if 2 * sum(_is_sentence(text[:1000]) for text in sample) < len(sample):
        return False
    return len(levels) >= min(np.count_nonzero(codes >= 0) / 4, MAX_CATEGORIES)


def _is_sentence(text: str) -> bool:
    """Names and addresses have a few words too, but capitalise them."""
    if " " not in text and text.isascii():
        return False
    words = _WORD.findall(text)
    is_phrase = len(words) >= 3 and sum(not word[0].isupper() for word in words) >= 2
    is_long = len(words) >= 7 or len(re.findall(f"[{UNSPACED}]", text)) >= 8
    return (is_phrase or is_long) and not _PATH.fullmatch(text)

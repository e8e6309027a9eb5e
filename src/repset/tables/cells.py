"""One column's cells as an Arrow array, whatever container they came in."""

from datetime import timedelta
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Ints
from repset.tables.long_columns import number_short_texts

Cells: TypeAlias = pa.Array

SAMPLE = 2000
FEW_CELLS = 100
# NumPy is quicker to call, but from this length on Arrow gains by reusing its memory.
SHORT = 10_000

# What marks a missing value in any text, and what does so only among numbers, dates and booleans.
BLANKS = ("", "?")
MISSING_WORDS = (
    *BLANKS,
    *("-", "--", "---", "–", "—", ".", "..", "na", "n/a", "n.a.", "#n/a", "<na>", "\\n"),
    *("nan", "nat", "null", "<null>", "none", "nil", "missing", "k.a."),
    *("#div/0!", "#value!", "#num!", "#null!", "#name?", "#ref!"),  # as in an Excel file itself
    *("#nv", "#wert!"),
)
_TEXT_TYPES = pa.string().id, pa.large_string().id
_PLAIN_TYPES = frozenset(map(np.dtype, "?bBhHiIqQfd"))


def to_cells(column: Any) -> Cells:
    """The cells of a series, array or list. What Arrow has no plain type for becomes text."""
    if isinstance(column, np.ndarray) and column.dtype in _PLAIN_TYPES:
        return pa.array(column, from_pandas=True)
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        column = column.astype(np.promote_types(column.dtype, f"{column.dtype.kind}8[s]"))
    if hasattr(getattr(column, "dtype", None), "categories"):  # pandas
        codes, categories = getattr(column, "array", column).codes, column.dtype.categories
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), to_cells(categories))
    if is_arrow := isinstance(column, pa.Array | pa.ChunkedArray):
        cells = column
    else:
        try:
            cells = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            cells = _spelled(column)
    cells = in_one_piece(cells)
    if is_text(cells):
        return cells
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(cells.indices, to_cells(cells.dictionary))
    if pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type):
        return cells
    return _spelled(cells.to_pylist() if is_arrow else column)


def polars_cells(series: Any) -> Cells:
    """A polars series in Arrow, which has neither Python objects nor integers of 128 bits."""
    if str(series.dtype) == "Object":
        return to_cells(np.fromiter(series, object))
    return (series.cast(str) if str(series.dtype).endswith("128") else series).to_arrow()


def in_one_piece(column: Cells | pa.ChunkedArray) -> Cells:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.nbytes >= 2**31:  # more than the offsets of plain text can address
        large = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
        column = column.cast(large.get(column.type, column.type))
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def without_views(field: pa.Field) -> pa.Field:
    """The field with ordinary text or bytes in place of views, which few Arrow functions take."""
    kind = field.type
    if pa.types.is_string_view(kind):
        kind = pa.large_string()
    elif pa.types.is_binary_view(kind):
        kind = pa.large_binary()
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(without_views, kind))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        make = pa.list_ if pa.types.is_list(kind) else pa.large_list
        kind = make(without_views(kind.value_field))
    elif pa.types.is_dictionary(kind):
        values = without_views(field.with_type(kind.value_type)).type
        kind = pa.dictionary(kind.index_type, values, kind.ordered)
    return field.with_type(kind)


def _spelled(items: Any) -> Cells:
    def spell(item: object) -> str | None:
        text = item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        return None if text in ("None", "nan", "<NA>", "NaT") and text is not item else text

    return pa.array(map(spell, items), pa.large_string())


def is_text(cells: Cells) -> bool:
    return cells.type.id in _TEXT_TYPES


def decoded(cells: Cells) -> Cells:
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def floats(cells: Cells) -> Floats:
    """Numbers, or text that is plainly numbers, with NaN for null."""
    is_short = pa.types.is_integer(cells.type) and len(cells) < SHORT
    if not (is_short or pa.types.is_float64(cells.type)):
        cells = cells.cast(pa.float64(), safe=False)
    values: Floats = cells.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    return values


def blank(cells: Cells, where: Cells) -> Cells:
    return pc.if_else(where, pa.scalar(None, cells.type), cells)


def without_empties(text: Cells) -> Cells:
    """Null in place of each empty text."""
    empty = pc.equal(pc.binary_length(text), 0)
    return blank(text, empty) if pc.any(empty).as_py() else text


def count_matches(text: Cells, pattern: str) -> int:
    return int(pc.match_substring_regex(text, pattern).true_count)


def only_matches(text: Cells, pattern: str) -> Cells:
    """Null in place of each text that the pattern is not found in."""
    return blank(text, pc.invert(pc.match_substring_regex(text, pattern)))


def comparable(cells: Cells) -> Cells:
    """The cells with one form for each value: no dictionary, NaN as null, and -0.0 as 0.0."""
    cells = decoded(cells)
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float32()) if cells.type.bit_width < 32 else cells
        return pc.add(blank(cells, pc.is_nan(cells)), pa.scalar(0, cells.type))
    return cells


def tidy(cells: Cells, missing: tuple[str, ...] = MISSING_WORDS) -> Cells:
    """The cells as text without surrounding space, with null for a missing value."""
    cells = comparable(cells)
    text = pc.utf8_trim_whitespace(cells if is_text(cells) else cells.cast(pa.string()))
    is_missing = pc.is_in(pc.ascii_lower(text), pa.array(missing, text.type))
    return blank(text, is_missing) if is_missing.true_count else text


def few_texts(cells: Cells) -> list[str] | None:
    """The cells without surrounding space, if they are a few texts in plain ASCII.

    Python deals with those in less time than one call to Arrow takes.
    """
    if len(cells) > FEW_CELLS or cells.null_count or not is_text(cells):
        return None
    texts = cells.to_pylist()
    joined = "".join(texts)
    return [text.strip() for text in texts] if joined.isascii() and joined.isprintable() else None


def level_text(cells: Cells) -> Cells:
    """The cells as names of categories. An accent is the same in one code point or in two."""
    text = tidy(cells, BLANKS)
    return pc.utf8_normalize(text, "NFC") if pc.string_is_ascii(text).false_count else text


def level_codes(cells: Cells) -> tuple[list[str], Floats]:
    """The sorted names of the categories that occur, and each cell's place among them, or NaN."""
    if not pa.types.is_dictionary(cells.type):
        return Distinct.of(comparable(cells)).level_codes()
    occurring = cells.indices.dictionary_encode()
    return Distinct(cells.dictionary.take(occurring.dictionary), occurring.indices).level_codes()


class Distinct(NamedTuple):
    """A column as its distinct cells, so that each is read once, and each row's place in them."""

    cells: Cells
    places: Cells | None = None  # None where the cells are simply the rows

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if numbered := number_short_texts(cells):
            return cls(cells.take(numbered[0]), pa.array(numbered[1]))
        encoded = cells.dictionary_encode()
        return cls(encoded.dictionary, encoded.indices)

    @classmethod
    def if_repeating(cls, cells: Cells) -> Self:
        """For cells that are quick to read, where looking for repeats must pay."""
        if len(cells) < 2 * SAMPLE:
            return cls(cells)
        sample = cells.take(np.arange(0, len(cells), len(cells) // SAMPLE))
        return cls.of(cells) if len(sample.unique()) < 0.9 * len(sample) else cls(cells)

    def spread(self, values: Floats) -> Floats:
        """From a value for each distinct cell to one for each row."""
        if self.places is None:
            return values
        if len(self.places) < SHORT and not self.places.null_count:
            return values.take(self.places.to_numpy())
        return floats(pc.take(values, self.places, boundscheck=False))

    def rows_with(self, places: Ints) -> Ints:
        """The rows that hold the distinct cells at these places."""
        marks = np.zeros(len(self.cells))
        marks[places] = 1
        return np.flatnonzero(self.spread(marks) == 1)

    def level_codes(self) -> tuple[list[str], Floats]:
        if (texts := few_texts(self.cells)) is not None:
            code_of = {name: code for code, name in enumerate(sorted({*texts} - {*BLANKS}))}
            values = np.array([code_of.get(text, np.nan) for text in texts], float)
            return list(code_of), self.spread(values)
        levels, codes = factorize(level_text(self.cells))
        return levels.to_pylist(), self.spread(np.where(codes < 0, np.nan, codes))


def factorize(cells: Cells) -> tuple[Cells, Ints]:
    """The distinct cells, sorted, and each cell's place among them; -1 if it is missing."""
    if pa.types.is_integer(cells.type) and len(cells) and not cells.null_count:
        numbers = cells.to_numpy()
        if numbers.min() >= 0 and numbers.max() < len(numbers):  # marking is quicker than hashing
            numbers = numbers.astype(np.intp, copy=False)
            occurs = np.zeros(numbers.max() + 1, bool)
            occurs[numbers] = True
            places = numbers.copy() if occurs.all() else (occurs.cumsum() - 1).take(numbers)
            return pa.array(np.flatnonzero(occurs), cells.type), places
    distinct, in_rows = Distinct.of(cells)
    order = pc.sort_indices(distinct)
    places = np.full(len(order) + 1, -1)
    places[order.to_numpy()] = np.arange(len(order))
    return distinct.take(order), places.take(pc.fill_null(in_rows, -1).to_numpy())


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as strings. Missing values stay null."""
    column = decoded(column)
    if pa.types.is_large_string(column.type):
        # A slice keeps the offsets of its whole, which may be too large for the plain type.
        column = pa.chunked_array(
            [pa.concat_arrays([chunk]) for chunk in column.chunks], column.type
        )
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_duration(column.type):
        spans = column.cast(pa.duration("us"), safe=False).to_pylist()
        texts = [None if span is None else spell_duration(span) for span in spans]
        return pa.chunked_array([texts], pa.string())
    try:
        text = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if is_text(column):  # too long for the plain type
            return column
        values = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([values], pa.string())
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def spell_duration(span: timedelta) -> str:
    """Such as 26:30:00, which a spreadsheet reads as a duration."""
    hours, rest = divmod(abs(span), timedelta(hours=1))
    sign = "-" if span.days < 0 else ""
    return f"{sign}{hours:02}{str(rest).removeprefix('0')}"

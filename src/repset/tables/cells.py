"""One column's cells as an Arrow array, whatever container they came in."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Ints

Cells: TypeAlias = pa.Array

# What marks a gap in any text, and what does so only among numbers, dates and booleans.
TEXT_GAPS = ("", "?")
VALUE_GAPS = (
    *TEXT_GAPS,
    *("-", "--", "---", "–", "—", ".", "..", "na", "n/a", "n.a.", "#n/a", "<na>", "\\n"),
    *("nan", "nat", "null", "<null>", "none", "nil", "missing", "k.a."),
    *("#div/0!", "#value!", "#num!", "#null!", "#nv", "#wert!"),  # as in an Excel file itself
)


def to_cells(column: Any) -> Cells:
    """The cells of a series, array or list. What Arrow has no plain type for becomes text."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        column = column.astype(np.promote_types(column.dtype, f"{column.dtype.kind}8[s]"))
    if is_arrow := isinstance(column, pa.Array | pa.ChunkedArray):
        cells = column
    else:
        try:
            cells = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            cells = _spelled(column)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(cells.indices, to_cells(cells.dictionary))
    if pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if is_text(cells) or pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type):
        return cells
    return _spelled(cells.to_pylist() if is_arrow else column)


def _spelled(items: Any) -> Cells:
    def spell(item: object) -> str | None:
        text = item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        return None if text in ("None", "nan", "<NA>", "NaT") and text is not item else text

    return pa.array(map(spell, items), pa.large_string())


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def decoded(cells: Cells) -> Cells:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def floats(cells: Cells) -> Floats:
    """Numbers, or text that is plainly numbers, with NaN for null."""
    values: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def blank(cells: Cells, where: Cells) -> Cells:
    return pc.if_else(where, pa.scalar(None, cells.type), cells)


def comparable(cells: Cells) -> Cells:
    """The cells with one form for each value: no dictionary, NaN as null, and -0.0 as 0.0."""
    cells = decoded(cells)
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float32()) if cells.type.bit_width < 32 else cells
        return pc.add(blank(cells, pc.is_nan(cells)), pa.scalar(0, cells.type))
    return cells


def tidy(cells: Cells, gaps: tuple[str, ...] = VALUE_GAPS) -> Cells:
    """The cells as text without surrounding space, with null for a gap."""
    cells = comparable(cells)
    text = pc.utf8_trim_whitespace(cells if is_text(cells) else cells.cast(pa.string()))
    return blank(text, pc.is_in(pc.ascii_lower(text), pa.array(gaps, text.type)))


def level_text(cells: Cells) -> Cells:
    """The cells as names of categories. An accent is the same in one code point or in two."""
    text = tidy(cells, TEXT_GAPS)
    return pc.utf8_normalize(text, "NFC") if pc.string_is_ascii(text).false_count else text


def factorize(cells: Cells) -> tuple[Cells, Ints]:
    """The distinct cells, sorted, and each cell's place among them; -1 for a gap."""
    distinct = cells.unique().drop_null().sort()
    return distinct, pc.index_in(cells, distinct).fill_null(-1).to_numpy().astype(np.intp)

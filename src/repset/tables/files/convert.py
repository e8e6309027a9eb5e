"""Columns as text for formats without types, and with types for those that have them."""

from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.tables.cells import Cells, count_matches, decoded, is_text, tidy
from repset.tables.date_formats import DAY, MonthText
from repset.tables.schema import Column, Kind, Role

# Leading zeros and plus signs mark codes, and a float would round a long ID or drop a unit.
_MORE_THAN_A_NUMBER = r"^-?0\d|^\+\d+$|^-?\d{16,}$|[^-−+\d\s.,'eE\x{a0}\x{202f}]"
_MORE_THAN_A_MOMENT = r":\d\d([.,]\d+)?\s*([-+Z]|UTC|GMT)|:\d\d[.,]\d{7}"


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


def lossless_type(column: Column, cells: Cells) -> pa.DataType | None:
    """The type that holds all that a column's text says, or None if only text does."""
    if column.kind in (Kind.CATEGORY, Kind.TEXT, Kind.VECTOR) or column.fault or column.lenient:
        return None
    text = tidy(cells).unique().drop_null()
    holds = partial(count_matches, text)
    if not len(text) or column.format == MonthText():
        return None
    if column.kind is Kind.BOOLEAN:
        return None if holds("^[^tfTF]|^.$") else pa.bool_()
    if column.kind is Kind.DATE:
        if holds(_MORE_THAN_A_MOMENT):
            return None
        return pa.timestamp("us") if (column.read(text) % DAY).any() else pa.date32()
    if not holds(r"[^-\d]|^-?0\d"):
        return pa.int64() if np.abs(column.read(text)).max() < 2**63 else None
    # As labels, 1.1 and 1.10 are two.
    are_labels = column.role in (Role.TARGET, Role.GROUP, Role.IDENTIFIER, Role.ENTITY)
    would_merge = are_labels and len(np.unique(column.read(text))) < len(text)
    return None if would_merge or holds(_MORE_THAN_A_NUMBER) else pa.float64()

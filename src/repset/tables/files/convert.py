"""Columns as text for formats without types, and with types for those that have them."""

import pyarrow as pa
import pyarrow.compute as pc

from repset.tables.files.table_file import TableFile

_GAPS = pa.array(["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"])
# No leading zeros and no plus sign: those mark codes and telephone numbers.
_WHOLE = r"-?(0|[1-9]\d*)"
_DAY = r"\d{4}-\d\d-\d\d"
_SPELLINGS = (
    (_WHOLE, pa.int64()),
    (r"-?(0|[1-9]\d{0,14}|(0|[1-9]\d*)?\.\d+)([eE][-+]?\d\d?)?", pa.float64()),
    (r"(?i:true|false)", pa.bool_()),
    (_DAY, pa.date32()),
    (_DAY + r"([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", pa.timestamp("us")),
)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as strings. Gaps stay null."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        text = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([values], pa.string())
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def with_types(cells: pa.Table, like: TableFile) -> pa.Table:
    """Give a text file's columns the types that lose nothing.

    The whole of `like` decides, so that the parts of a split agree.
    """
    if like.typed:
        return cells
    source = dict(zip(like.cells.column_names, like.cells.columns, strict=True))
    columns = []
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if name in source and pa.types.is_string(source[name].type):
            both = pa.chunked_array([*as_text(column).chunks, *source[name].chunks], pa.string())
            typed = _text(both) if name in like.categorical else _typed(both)
            column = typed[: len(column)]
        columns.append(column)
    return pa.Table.from_arrays(columns, cells.column_names)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    values = pc.utf8_trim_whitespace(column)
    values = pc.if_else(pc.is_in(values, _GAPS), None, values)
    for spelling, kind in _SPELLINGS:
        if all(_all_match(part, spelling) for part in (values[:100], values)):
            try:
                return values.cast(kind) if values.null_count < len(values) else _text(column)
            except pa.ArrowInvalid:  # past 64 bits, or no day of the calendar
                break
    return _text(column)


def _all_match(values: pa.ChunkedArray, spelling: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(values, f"^{spelling}$"), min_count=0).as_py())


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(column, ""), None, column)

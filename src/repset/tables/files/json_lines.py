"""JSON Lines: one object for each row."""

import base64
import json
import math
import re
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from repset.errors import InputError
from repset.options import ReadOptions
from repset.tables.cells import as_text
from repset.tables.files.table_file import TableFile
from repset.tables.files.text_file import TextStyle, read_text, write_text


def read(path: Path, options: ReadOptions, named: Collection[str]) -> TableFile:
    data, style = read_text(path, options.encoding)
    if b"NaN" in data:  # which is not JSON, but is how Python writes a missing number
        data = re.sub(rb'("(?:[^"\\]++|\\.)*+")|NaN', lambda match: match[1] or b"null", data)

    def load(schema: pa.Schema | None = None) -> pa.Table:
        blocks = pa.json.ReadOptions(block_size=2**24)
        return pa.json.read_json(pa.py_buffer(data), blocks, pa.json.ParseOptions(schema))

    try:
        cells = load()
        # Arrow turns text into timestamps, which would be written back in another spelling.
        if (schema := pa.schema(map(_without_timestamps, cells.schema))) != cells.schema:
            cells = load(schema)
    except pa.ArrowException as error:
        raise _find_fault(data, error) from None
    _check_exact(cells, data)
    return TableFile(cells, style, style.notes, typed=True)


def write(cells: pa.Table, path: Path, like: TableFile) -> None:
    cells = like.with_types(cells)

    def lines_of(rows: pa.Table) -> list[str]:
        plain = pa.table(list(map(_plain, rows.columns)), rows.column_names)
        return [json.dumps(_to_json(row), ensure_ascii=False) for row in plain.to_pylist()]

    style = like.layout if isinstance(like.layout, TextStyle) else TextStyle()
    write_text(path, style, [], cells, lines_of)


def _find_fault(data: bytes, error: Exception) -> InputError:
    """Arrow does not say on which line it stopped."""
    for number, line in enumerate(data.splitlines(), 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line, parse_constant=int), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            return InputError(f"Line {number:,} is not one JSON object. Mend or remove it.")
    cause = re.sub(r"^JSON parse error: | in row \d+$", "", str(error)).rstrip(".")
    return InputError(f"{cause}. Give each key one type of value, and null where it is missing.")


def _without_timestamps(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_without_timestamps, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_without_timestamps(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _check_exact(cells: pa.Table, data: bytes) -> None:
    """Arrow rounds integers past 64 bits to floats, which would merge long IDs."""
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        is_long = (
            pa.types.is_floating(column.type) and pc.any(pc.greater(pc.abs(column), 1e15)).as_py()
        )
        if is_long and re.search(rb'"%b"\s*:\s*-?\d{17,}\s*[,}]' % re.escape(name.encode()), data):
            raise InputError(
                f"Column {name!r} holds integers too long to keep exactly. Put them in quotes."
            )


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_float32(column.type):  # or 0.1 would be written with 17 digits
        return as_text(column).cast(pa.float64())
    return as_text(column) if pa.types.is_temporal(column.type) else column


def _to_json(value: Any) -> Any:
    """A value in the types that JSON has. It has no NaN, and no infinity."""
    if isinstance(value, dict):
        return {key: _to_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Decimal) and Decimal(str(float(value))) == value:
        return float(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if value is None or isinstance(value, str | int | float) else str(value)

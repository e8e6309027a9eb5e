"""Parquet and Feather, with their types, their metadata and the index that pandas stores."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

from repset.errors import InputError
from repset.options import ReadOptions
from repset.tables.cells import without_views
from repset.tables.files import limits
from repset.tables.files.table_file import TableFile
from repset.tables.naming import distinct_names
from repset.tables.schema import Role

_FEATHER = (".feather", ".arrow")

UNNAMED_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class ArrowLayout:
    """Each column's name and type in the file."""

    fields: dict[str, pa.Field]


def read(path: Path, options: ReadOptions, named: Collection[str]) -> TableFile:
    is_feather = path.suffix.lower() in _FEATHER
    with path.open("rb") as file:
        try:
            cells = pa.feather.read_table(file) if is_feather else pq.ParquetFile(file).read()
            cells.validate(full=True)
            cells = with_range_as_column(cells)
        except (pa.ArrowException, OSError, ValueError):
            raise InputError(
                f"It is not a whole {'Feather' if is_feather else 'Parquet'} file. Check that its "
                "extension fits its format, or export it again."
            ) from None
    stored = dict(zip(distinct_names(cells.column_names), cells.schema, strict=True))
    fields = [without_views(field).with_name(name) for name, field in stored.items()]
    cells = pa.Table.from_arrays(cells.columns, schema=pa.schema(fields, cells.schema.metadata))
    declared = dict.fromkeys(index_names(cells.schema), Role.IDENTIFIER)
    return TableFile(
        cells,
        ArrowLayout(stored),
        declared=declared,
        typed=True,
        headings={name: (field.name,) for name, field in stored.items()},
    )


def write(cells: pa.Table, path: Path, like: TableFile) -> None:
    cells = like.with_types(cells)
    schema = schema_for(cells, like.cells.schema)
    stored = like.layout.fields if isinstance(like.layout, ArrowLayout) else {}
    fields = []
    for field, column in zip(schema, cells.columns, strict=True):
        own = stored.get(field.name, field)
        fits = field.type == without_views(own).type and column.nbytes <= limits.PLAIN_TEXT_BYTES
        fields.append(field.with_name(own.name).with_type(own.type if fits else field.type))
    cells = pa.Table.from_arrays(cells.columns, schema=pa.schema(fields, schema.metadata))
    with path.open("wb") as file:
        if path.suffix.lower() in _FEATHER:
            pa.feather.write_feather(cells.unify_dictionaries(), file)
        else:
            pq.write_table(cells, file)


def schema_for(cells: pa.Table, source: pa.Schema) -> pa.Schema:
    """The schema of these cells, with the metadata of their source."""
    metadata = dict(source.metadata or {})
    if b"pandas" in metadata:
        metadata[b"pandas"] = _without_stale_types(metadata[b"pandas"], cells)
    # Synthetic rows may have missing values where the source allowed none.
    return pa.schema(
        [
            field.with_nullable(field.nullable or column.null_count > 0)
            for field, column in zip(cells.schema, cells.columns, strict=True)
        ],
        metadata,
    )


def _without_stale_types(description: bytes, cells: pa.Table) -> bytes:
    """Tell pandas of integers that gained nulls, or it would round 64-bit IDs to floats."""
    frame, names = json.loads(description), set(cells.column_names)
    for column in frame.get("columns", []):
        name, kind = column.get("field_name"), str(column.get("numpy_type"))
        if kind.startswith(("int", "uint")) and name in names:
            is_plain = pa.types.is_integer(cells[name].type) and "[" not in kind
            if is_plain and cells[name].null_count:
                column["numpy_type"] = kind.replace("uint", "UInt").replace("int", "Int")
    return json.dumps(frame).encode()


def index_names(schema: pa.Schema) -> list[str]:
    """The columns that hold an index, one for each level."""
    described = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in described if name in schema.names]


def with_range_as_column(cells: pa.Table) -> pa.Table:
    """Give a `RangeIndex` a column, as pandas stores only its ends. Row numbers need none."""
    frame = cells.schema.pandas_metadata or {}
    match frame.get("index_columns"):
        case [{"kind": "range", "name": title, "start": start, "stop": stop, "step": step}]:
            frame["index_columns"] = []
        case _:
            return cells
    if (title, start, step) != (None, 0, 1) and len(range(start, stop, step)) == len(cells):
        name = UNNAMED_INDEX if title is None or str(title) in cells.column_names else str(title)
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        frame["columns"].append({"name": title, "field_name": name, **types})
        frame["index_columns"] = [name]
        cells = cells.append_column(name, pa.array(np.arange(start, stop, step, dtype=np.int64)))
    return cells.replace_schema_metadata({**cells.schema.metadata, b"pandas": json.dumps(frame)})

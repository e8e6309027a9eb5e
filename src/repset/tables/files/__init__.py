"""Tables in files: read so that their rows can be written back as they were.

A format is a module with a `read` and a `write` function.
"""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import InputError, unknown
from repset.options import AS_FOUND, ReadOptions
from repset.tables.files import limits
from repset.tables.files.outputs import FolderOutputs, Outputs
from repset.tables.files.table_file import TableFile
from repset.tables.naming import as_list, split_at_commas

__all__ = [
    "FolderOutputs",
    "Outputs",
    "TableFile",
    "check_writable_format",
    "extension",
    "is_table_file",
    "read_file",
    "write_file",
]

_TEXT_FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".txt": "delimited",
    ".data": "delimited",
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".arff": "arff",
    ".dat": "arff",
}
_FORMATS = {
    **_TEXT_FORMATS,
    **{f"{suffix}.gz": module for suffix, module in _TEXT_FORMATS.items()},
    ".parquet": "parquet",
    ".pq": "parquet",
    ".feather": "parquet",
    ".arrow": "parquet",
    ".xlsx": "excel",
}


def read_file(
    path: str | Path, options: ReadOptions = AS_FOUND, named: Sequence[str] = ()
) -> TableFile:
    """Read a table in the format that its extension names.

    `named` has the column names that the user typed, beside those in `options`. They help to tell
    a header from data.
    """
    limits.check_local(path, "read")
    path = Path(path)
    lists = options.ignore, options.categorical, options.numeric, options.sample_weight
    keys = split_at_commas([key for names in lists for key in as_list(names)], ())
    named = [*named, *(key for key in keys if isinstance(key, str))]
    try:
        if not path.exists():
            beside = path.parent.iterdir() if path.parent.is_dir() else ()
            tables = sorted(other.name for other in beside if is_table_file(other))
            raise InputError(str(unknown("file", path.name, tables)))
        if path.is_dir():
            raise InputError("It is a folder. Name one file in it.")
        if path.is_file() and path.stat().st_size == 0:
            raise InputError("It is empty. Save or export it again.")
        table: TableFile = _format(path).read(path, options, named)
        limits.check_columns(table.cells.num_columns)
        if table.cells.num_rows == 0:
            raise InputError("It has column names but no rows. Check that it was saved whole.")
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
    return replace(table, cells=_widened(table.cells), extension=extension(path), options=options)


def write_file(cells: pa.Table, path: str | Path, like: TableFile | None = None) -> None:
    """Write a table in the format that the extension names.

    Args:
        cells: Rows of `like.cells`, perhaps with rows and columns added, or any table.
        path: The file. Take it from `Outputs`, so that it appears whole or not at all.
        like: The file that the rows came from. The output follows its manner, and all outputs
            from one file get the same column types.
    """
    path = Path(path)
    like = like or TableFile(cells, typed=True)
    if like.originals and path.suffix.lower() != ".xlsx":
        cells = _original_text(cells, like)
        like = replace(like, cells=_original_text(like.cells, like))
    try:
        _format(path).write(cells, path, like)
    except InputError as error:
        raise InputError(f"Cannot write {path.name}. {error}") from None


def check_writable_format(path: str | Path) -> None:
    """Refuse an output whose extension names no format, before any work is done."""
    if not is_table_file(path):
        raise InputError(f"Cannot write {path}. {_unknown_format()}")


def extension(path: str | Path) -> str:
    """The part of a file's name that gives its format, such as `.csv` or `.arff.gz`."""
    path = Path(path)
    return (Path(path.stem).suffix if path.suffix.lower() == ".gz" else "") + path.suffix


def is_table_file(path: str | Path) -> bool:
    """Whether the extension names a format that can be read and written."""
    return extension(path).lower() in _FORMATS


def _format(path: Path) -> ModuleType:
    if not is_table_file(path):
        raise _unknown_format()
    return import_module(f"{__package__}.{_FORMATS[extension(path).lower()]}")


def _unknown_format() -> InputError:
    plain = ", ".join(suffix for suffix in _FORMATS if not suffix.endswith(".gz"))
    return InputError(
        f"Its extension names no known format. Use one of {plain}; text formats may add .gz."
    )


def _widened(cells: pa.Table) -> pa.Table:
    """The table, with the large type for each column of text or bytes that needs it."""
    for place, field in enumerate(cells.schema):
        is_plain = pa.types.is_string(field.type) or pa.types.is_binary(field.type)
        if is_plain and cells[place].nbytes > limits.PLAIN_TEXT_BYTES:
            large = pa.large_string() if pa.types.is_string(field.type) else pa.large_binary()
            cells = cells.set_column(place, field.with_type(large), cells[place].cast(large))
    return cells


def _original_text(cells: pa.Table, like: TableFile) -> pa.Table:
    """The cells without the space that told a workbook's text 5 from its number 5."""
    for place, name in enumerate(cells.column_names):
        originals = like.originals.get(name, {})
        if spaced := [text for text, value in originals.items() if isinstance(value, str)]:
            is_spaced = pc.is_in(cells[place], pa.array(spaced))
            plain = pc.if_else(is_spaced, pc.utf8_rtrim(cells[place], " "), cells[place])
            cells = cells.set_column(place, name, plain)
    return cells

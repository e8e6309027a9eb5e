"""A folder of Parquet files, as partitions."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.fs import FileType

from repset.distributed.partitions import Partitions
from repset.distributed.tasks import Task, each, shared
from repset.distributed.urls import FAILURES, REQUESTS_AT_ONCE, UNFINISHED, Place, Url, open_parquet
from repset.errors import InputError, listing, warn
from repset.tables import Role
from repset.tables.cells import without_views
from repset.tables.dataset import declared_columns
from repset.tables.files import TableFile
from repset.tables.files.parquet import UNNAMED_INDEX, index_names, with_range_as_column
from repset.tables.naming import distinct_names

PARTITION_BYTES = 64_000_000
SUFFIXES = (".parquet", ".pq", ".parq")
SAME_PLACE = "All workers must reach the input and the output folder, at the same paths or URLs."
MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"
HAS_REMOVED_ROWS = (
    "It belongs to a table in the {} format, whose files also hold removed rows. Export its "
    "current rows to a folder of plain Parquet files."
)
UNREADABLE = {
    "_delta_log": HAS_REMOVED_ROWS.format("Delta"),
    ".hoodie": HAS_REMOVED_ROWS.format("Hudi"),
    "metadata/*.metadata.json": HAS_REMOVED_ROWS.format("Iceberg"),
    UNFINISHED: "The run that wrote it has not finished. Wait for it, or repeat it with --force.",
}
"""What marks a folder whose files are not just the table's rows."""


class RowGroups(NamedTuple):
    """One partition, and the columns that its file does not store."""

    path: Place
    numbers: list[int]
    n_rows: int
    keys: dict[str, str | None]  # from folders named like year=2024
    labels: range | None  # pandas stores only the ends of a RangeIndex

    @property
    def title(self) -> str:
        first = self.numbers[0]
        return f"{self.path}, from row group {first}" if first else str(self.path)


class ParquetPartitions(Partitions):
    """Runs of row groups, from the files under a folder in the order of their names.

    Attributes:
        schema: The columns of all files, under distinct names; `headings` has the stored ones.
    """

    def __init__(self, path: Place) -> None:
        try:
            self._open(path if isinstance(path, Url) else path.resolve())
        except (InputError, *FAILURES) as error:
            raise InputError(f"Cannot read {path}. {error}") from None
        titles, sizes = zip(*((run.title, run.n_rows) for run in self._runs), strict=True)
        super().__init__(self.schema.empty_table(), titles, sizes)
        index = dict.fromkeys(index_names(self.schema), Role.IDENTIFIER)
        declared = declared_columns(TableFile(self.empty)) | index
        self.declared = {self.names.index(name): what for name, what in declared.items()}

    def _open(self, root: Place) -> None:
        self._runs: list[RowGroups] = []
        schemas, numbered, stored = {}, set(), dict[str, str]()
        for name, (own, metadata) in _footers(root):
            file = root / str(name)
            stored |= dict(zip(distinct_names(own.names), own.names, strict=True))
            schemas[file], index = _with_index(own, metadata.num_rows)
            if index is not None:
                numbered.add(file)
            self._runs += _runs(file, metadata, _keys(name), index)
        if not self._runs:
            raise InputError("Its Parquet files have no rows.")
        self.schema = _with_keys(_common_schema(schemas, numbered), self._runs)
        self.headings = [stored.get(name, name) for name in self.schema.names]

    def _map(self, columns: tuple[str, ...], *call: Any) -> list[Task]:
        return each(_on_run, list(map(shared, self._runs)), shared(self.schema), columns, *call)


def _footers(root: Place) -> Iterator[tuple[PurePath, tuple[pa.Schema, Any]]]:
    """Each file's name below `root`, with its schema and its metadata."""

    def footer(name: PurePath) -> tuple[pa.Schema, Any]:
        try:
            with open_parquet(root / str(name)) as opened:
                return opened.schema_arrow, opened.metadata
        except FAILURES as error:
            raise InputError(f"Mend or remove {root / str(name)}. {error}") from None

    names = _parquet_files(root)
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        for at in range(0, len(names), REQUESTS_AT_ONCE):
            some = names[at : at + REQUESTS_AT_ONCE]
            yield from zip(some, pool.map(footer, some), strict=True)


def _parquet_files(root: Place) -> list[PurePath]:
    """In the order of their numbers, so that `part.10` follows `part.9`."""

    def order(name: PurePath) -> list[str]:
        return [re.sub(r"\d+", lambda number: number[0].zfill(20), str(name)), str(name)]

    if (names := _entries(root)) is None:
        tables = [PurePath()] if root.suffix.lower() in SUFFIXES else []
    else:
        _check_is_plain(root, names)
        names = [name for name in names if not any(part[0] in "._" for part in name.parts)]
        tables = [name for name in names if name.suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError("A cluster takes a folder of .parquet files, or one.")
    if others := [name.name for name in names or () if name.suffix.lower() not in SUFFIXES]:
        warn(f"Only .parquet files are read, and not {listing(sorted(others))}.")
    return sorted(tables, key=order)


def _entries(root: Place) -> list[PurePath] | None:
    """The names of the files under a folder; or None if it is a file."""
    if not (root.exists() if isinstance(root, Path) else root.kind != FileType.NotFound):
        raise InputError("There is no such file or folder.")
    if isinstance(root, Url):
        return None if root.kind == FileType.File else list(root.files())
    files = (file for file in root.rglob("*") if file.is_file() or file.is_symlink())
    return [file.relative_to(root) for file in files] if root.is_dir() else None


def _check_is_plain(root: Place, names: list[PurePath]) -> None:
    inside = {entry for name in names for entry in (name, *name.parents)}
    for pattern, fault in UNREADABLE.items():
        if isinstance(root, Url):
            is_above = root.has_above(pattern)
        else:
            is_above = any(any(folder.glob(pattern)) for folder in root.parents)
        if is_above or any(entry.match(pattern) for entry in inside):
            raise InputError(fault)


def _keys(file: PurePath) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in file.parts[:-1] if "=" in name)
    return {unquote(key): None if text == MISSING_KEY else unquote(text) for key, text in pairs}


def _with_index(stored: pa.Schema, n_rows: int) -> tuple[pa.Schema, range | None]:
    """A file's columns under distinct names, with any that its `RangeIndex` needs; and that."""
    names = distinct_names(stored.names)
    fields = [field.with_name(name) for field, name in zip(stored, names, strict=True)]
    blank = pa.table(dict.fromkeys(names, pa.nulls(n_rows)), metadata=stored.metadata)
    indexed = with_range_as_column(blank).schema
    schema = pa.schema([*fields, *list(indexed)[len(fields) :]], indexed.metadata)
    match (stored.pandas_metadata or {}).get("index_columns"):
        case [{"kind": "range", "start": start, "stop": stop, "step": step}]:
            return schema, index if len(index := range(start, stop, step)) == n_rows else None
    return schema, None


def _runs(
    file: Place, metadata: Any, keys: dict[str, str | None], index: range | None
) -> Iterator[RowGroups]:
    runs: list[list[int]] = []
    room, groups = 0, [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    for number, group in enumerate(groups):
        size = max(group.total_byte_size, 8 * group.num_columns * group.num_rows)
        if group.num_rows:
            if size > room:
                runs.append([])
                room = PARTITION_BYTES
            runs[-1].append(number)
            room -= size
    edges = np.cumsum([0, *(group.num_rows for group in groups)]).tolist()
    for run in runs:
        start, stop = edges[run[0]], edges[run[-1] + 1]
        yield RowGroups(file, run, stop - start, keys, index and index[start:stop])


def _common_schema(schemas: dict[Place, pa.Schema], numbered: set[Place]) -> pa.Schema:
    """Types that hold the cells of all files. The `numbered` ones can supply an unnamed index."""
    first = max(schemas, key=lambda file: len(index_names(schemas[file])))
    fields = (field for own in schemas.values() for field in own if field.type != pa.null())
    plain = {field.name for field in fields if not pa.types.is_dictionary(field.type)}

    def widened(field: pa.Field) -> pa.Field:
        field = without_views(field)
        if not pa.types.is_dictionary(kind := field.type):
            return field
        # Each file numbers its own categories, and all of them together need more bits.
        wide = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
        return field.with_type(kind.value_type if field.name in plain else wide)

    common = pa.schema(map(widened, schemas[first]), schemas[first].metadata)
    for file, own in schemas.items():
        unlike = f"All files need the same columns, of like types, but {file}"
        differing = set(own.names) ^ set(common.names)
        if differing and not (file in numbered and differing == {UNNAMED_INDEX}):
            raise InputError(f"{unlike} has other columns than {first}.")
        try:
            both = [common, pa.schema(map(widened, own))]
            common = pa.unify_schemas(both, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{unlike} differs. {error}") from None
    return common


def _with_keys(schema: pa.Schema, runs: list[RowGroups]) -> pa.Schema:
    """Add the keys that the files lack: as text, unless integers are spelled just the same."""
    for key in dict.fromkeys(key for run in runs for key in run.keys if key not in schema.names):
        texts = {text for run in runs if (text := run.keys.get(key)) is not None}
        are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,8}", text) for text in texts)
        schema = schema.append(pa.field(key, pa.int32() if are_integers else pa.string()))
    return schema


def _read(run: RowGroups, schema: pa.Schema, columns: list[str]) -> pa.Table:
    with open_parquet(run.path) as file:
        stored = file.schema_arrow.names
        has_repeats = len(set(stored)) < len(stored)
        table = file.read_row_groups(run.numbers, None if has_repeats else columns, False)
    cells = dict(zip(distinct_names(table.column_names), table.columns, strict=True))
    for name in set(columns) - set(cells):
        if run.labels is not None and name in index_names(schema):
            cells[name] = pa.array(np.arange(run.labels.start, run.labels.stop, run.labels.step))
        else:
            key = pa.scalar(run.keys.get(name), pa.string()).cast(schema.field(name).type)
            cells[name] = pa.repeat(key, run.n_rows)
    fields = [schema.field(name) for name in columns]
    return pa.Table.from_arrays([cells[name] for name in columns], schema=pa.schema(fields))


def _on_run(
    run: RowGroups,
    schema: pa.Schema,
    columns: tuple[str, ...],
    function: Callable[..., Any],
    *arguments: Any,
) -> Any:
    try:
        table = _read(run, schema, list(columns or schema.names))
    except FAILURES as error:
        is_unreachable = isinstance(error, FileNotFoundError) or isinstance(run.path, Url)
        hint = SAME_PLACE if is_unreachable else "Export it again."
        raise InputError(f"Cannot read {run.path}. {error} {hint}") from None
    result = function(table, *arguments)
    # Dask pauses a worker by the size of its process, which would count what Arrow keeps in hand.
    del table
    pa.default_memory_pool().release_unused()
    return result

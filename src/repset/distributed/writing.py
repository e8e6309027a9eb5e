"""Writing the chosen rows as folders of Parquet files, each file on a worker."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from repset.arrays import Ints
from repset.distributed.folders import SAME_PLACE, ParquetPartitions
from repset.distributed.partitions import first_free_label, rows_marked, synthetic_labels
from repset.distributed.results import PartitionedChoice, SyntheticBlock, with_weights
from repset.distributed.tasks import Task, each, fetch, merged, shared, task
from repset.distributed.urls import STAGED, Place, Url
from repset.errors import InputError
from repset.runtime.stopping import scratch_folder
from repset.tables.containers import ArrowContainer, Container
from repset.tables.files.parquet import index_names, schema_for
from repset.tables.naming import input_heading
from repset.tables.roles import is_named_like_id


def write_choice(choice: PartitionedChoice, partitions: ParquetPartitions, folder: Place) -> None:
    schema, synthetic = partitions.schema, choice.synthetic_rows
    if choice.weights is not None:
        schema = with_weights(partitions.empty, choice.weights.name, np.empty(0)).schema
    if synthetic and (index := index_names(schema)[:1]):
        free_labels = partitions.map(_first_free_label, index[0], columns=index)
        starts = choice.synthetic_starts(merged(max, free_labels, "Reading the index"))
        synthetic = each(_labelled, synthetic, partitions.names.index(index[0]), starts)
    if synthetic:
        [schema] = fetch([task(schema_for, synthetic[0], shared(schema))], "Making rows")
    stored, files = _as_stored(schema, partitions), _files(folder, len(partitions) + len(synthetic))
    writes = choice.each_kept(partitions, _write, stored, files[: len(partitions)])
    fetch(writes + each(_write, synthetic, stored, files[len(partitions) :]), "Writing")


def write_split(parts: list[Task], partitions: ParquetPartitions, folders: Sequence[Place]) -> None:
    files = list(zip(*(_files(folder, len(partitions)) for folder in folders), strict=True))
    stored = _as_stored(partitions.schema, partitions)
    fetch(partitions.map(_write_parts, parts, stored, files), "Writing")


def write_record(
    records: list[Task],
    synthetic: Sequence[SyntheticBlock],
    partitions: ParquetPartitions,
    keys: Sequence[str | None],
    folder: Place,
) -> None:
    """Write the record, with the columns `keys` and any IDs to know each row by."""
    index = index_names(partitions.schema)
    names = tuple(n for n in partitions.names if n in keys or n in index or is_named_like_id(n))
    files = _files(folder, len(partitions) + len(synthetic))
    writes = partitions.map(_write_record, records, names, files[: len(partitions)], columns=names)
    for block, file in zip(synthetic, files[len(partitions) :], strict=True):
        rows = task(ArrowContainer, block.rows)
        writes.append(task(_write_record, rows, block.record, names, file))
    fetch(writes, "Writing the record")


def _first_free_label(partition: Container, name: str) -> int:
    return first_free_label(pd.Index(partition.data[name].drop_null().to_pandas()))


def _labelled(block: pa.Table, position: int, start: int) -> pa.Table:
    """New labels in the index column, unless that is a feature or the target."""
    field, cells = block.field(position), block.column(position)
    if cells.null_count < len(cells):
        return block
    labels = synthetic_labels(pd.Index(cells[:0].to_pandas()), start, len(block))
    if labels.hasnans:
        return block
    column = pa.array(labels, None if labels.dtype.kind in "iuf" else field.type)
    return block.set_column(position, field.with_type(column.type), column)


def _as_stored(schema: pa.Schema, partitions: ParquetPartitions) -> Task:
    headings = [*partitions.headings, *schema.names[len(partitions.headings) :]]
    fields = map(pa.Field.with_name, schema, headings)
    return shared(pa.schema(fields, schema.metadata))


def _files(folder: Place, count: int) -> list[Place]:
    folder.mkdir(exist_ok=True)
    digits, ending = max(5, len(str(count))), STAGED if isinstance(folder, Url) else ""
    return [folder / f"part-{number:0{digits}}.parquet{ending}" for number in range(count)]


def _write_record(rows: Container, record: pa.Table, keys: Sequence[str], file: Place) -> None:
    for name in keys:
        record = record.append_column(input_heading(name, record.column_names), rows.data[name])
    _write(record, record.schema, file)


def _write_parts(
    partition: Container, parts: Ints, schema: pa.Schema, files: Sequence[Place]
) -> None:
    for part, file in enumerate(files):
        _write(rows_marked(partition, parts, part), schema, file)


def _write(cells: pa.Table, schema: pa.Schema, file: Place) -> None:
    """A task may be cut short, or run twice, so a file appears only when it is whole."""
    if not len(cells):
        return None
    # Trying a dictionary on floats, which seldom repeat, would take most of a run's time.
    coded = [field.name for field in schema if not pa.types.is_floating(field.type)]
    cells = pa.Table.from_arrays(cells.columns, schema=schema)
    if isinstance(file, Url):
        pq.write_table(cells, buffer := pa.BufferOutputStream(), use_dictionary=coded)
        return file.write_bytes(buffer.getvalue())
    if not file.parent.is_dir():
        raise InputError(f"A worker cannot find the output folder. {SAME_PLACE}")
    # Not `Outputs`, which would make the folder again after a failed run has removed it.
    with scratch_folder(file.parent) as scratch:
        with (scratch / file.name).open("wb") as stream:
            pq.write_table(cells, stream, use_dictionary=coded)
            stream.flush()
            os.fsync(stream.fileno())
        (scratch / file.name).replace(file)
    return None

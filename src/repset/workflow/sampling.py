"""Running a sampler from a file to a file."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from repset.report.document import Document
from repset.report.sampling import sampling_summary
from repset.sampler import Sampler
from repset.tables import Role
from repset.tables.files import Outputs, check_writable_format, write_file
from repset.workflow.source import Source


def sample_file(
    sampler: Sampler,
    path: Path,
    read: Callable[..., Source],
    out: Path,
    record: Path | None,
    force: bool,
) -> Document:
    """Write the rows that `sampler` chooses from `path`, which `read` reads, and summarise."""
    paths = [out] if record is None else [out, record]
    for table_path in paths:
        check_writable_format(table_path)
    outputs = Outputs(paths, inputs=[path], force=force)
    source = read(path, numeric_target=False if sampler.needs_classes else None)
    result = sampler.resample(source.data)
    with outputs as staged:
        source.write(result, staged[out])
        if record is not None:
            write_file(_record(sampler, source), staged[record], None)
    return sampling_summary(sampler, source.data, result, source.features, source.file.notes)


def _record(sampler: Sampler, source: Source) -> pa.Table:
    """The sampler's record, with each row's identifiers and label to know it by."""
    record = sampler.record_
    identifiers = [column.name for column in source.features if column.role is Role.IDENTIFIER]
    rows = dict.fromkeys(identifiers, record["row"])
    if source.target is not None:
        rows[source.target] = record["row"].fill_null(record["parent"])
    for name, positions in rows.items():
        heading = f"input_{name}" if name in record.column_names else name
        record = record.append_column(heading, source.file.cells[name].take(positions))
    return record

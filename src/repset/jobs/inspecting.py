"""Jobs that look at files and change none: auditing one, and comparing two."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from repset.auditing.audit import Audit
from repset.auditing.labels import label_cells
from repset.jobs.output_plan import OutputPlan
from repset.options import Names, ReadOptions
from repset.report.auditing import audit_summary
from repset.report.document import Document
from repset.tables import Kind
from repset.tables.dataset import declared_columns
from repset.tables.files import TableFile, read_file, write_file
from repset.tables.naming import as_list, find_name, input_heading, split_at_commas

SCORE_DIGITS = 6


def write_audit(result: Audit, outputs: OutputPlan, out: Path | None) -> Document:
    summary = audit_summary(result, out)
    return outputs.write(summary, {out: partial(_write_suspects, result)})


def _write_suspects(result: Audit, path: Path) -> None:
    """The rows to review: each one's number, suggested label and score, and then its own cells."""
    dataset, labels = result.dataset, result.labels
    assert dataset.file is not None
    rows = np.zeros(0, np.intp) if labels is None else labels.rows
    suggested = rows if labels is None else labels.suggested[rows]
    scores = rows if labels is None else labels.scores[rows].round(SCORE_DIGITS)
    added = {"row": pa.array(rows), "suggested": label_cells(suggested), "score": pa.array(scores)}
    cells = dataset.file.cells.take(rows)
    names = [input_heading(name, added) for name in cells.column_names]
    cells = cells.rename_columns(names)
    for place, (name, column) in enumerate(added.items()):
        cells = cells.add_column(place, name, dataset.spelled(column, path))
    has_header = any(dataset.file.headings.values())  # the list needs one in any case
    write_file(cells, path, dataset.file if has_header else replace(dataset.file, headings={}))


def compare_files(
    first: Path, second: Path, alpha: float, seed: int, options: ReadOptions
) -> Document:
    # Imported here, as an audit has no use for their statistics.
    from repset.comparing.compare import compare
    from repset.report.comparison import comparison_summary

    files = read_file(first, options), read_file(second, options)
    names = (first.name, second.name) if first.name != second.name else (str(first), str(second))
    numbers = _names(options.numeric, *files)
    categories = _names(options.categorical, *files)
    ignored = _names(options.ignore, *files) + _names(options.sample_weight, *files)
    for file in files:
        for name, what in declared_columns(file).items():
            if name not in numbers + categories:
                (categories if what is Kind.CATEGORY else ignored).append(name)
    result = compare(
        *(file.cells for file in files),
        alpha=alpha,
        ignore=ignored,
        categorical=categories,
        numeric=numbers,
        decimal=options.decimal,
        day_first=options.day_first,
        names=names,
        random_state=seed,
    )
    notes = [
        f"{name}: {note}" for name, file in zip(names, files, strict=True) for note in file.notes
    ]
    return comparison_summary(result, notes)


def _names(keys: Names, first: TableFile, second: TableFile) -> list[str]:
    """The columns that the user means, in the first file unless only the second has the name."""
    own, other = first.cells.column_names, second.cells.column_names
    return [
        str(key)
        if find_name(str(key), own) is None and find_name(str(key), other) is not None
        else own[first.column(key)]
        for key in split_at_commas(as_list(keys), own + other)
    ]

"""Balancing, selecting from or splitting one file, into others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from repset.errors import InputError, warn
from repset.jobs.output_plan import OutputPlan, Writer
from repset.options import AS_FOUND, ReadOptions
from repset.report.document import Document
from repset.report.sampling import sampling_summary
from repset.sampler import Sampler
from repset.splitting import Plan, Splitter
from repset.splitting.base import TARGET_KINDS, DesignedSplitter, check_makes_folds, guard_split
from repset.splitting.partition import parse_sizes, part_names
from repset.tables import Role, Target, TargetKind, target_of
from repset.tables.dataset import Dataset, read_dataset
from repset.tables.files import check_writable_format, extension, is_table_file, write_file
from repset.tables.naming import find_name, input_heading, unused_name
from repset.tables.roles import FOLD_NAME, WEIGHT_NAME

ENERGY_ROWS = 10_000  # a sample suffices where no rows were matched


@dataclass(frozen=True, kw_only=True)
class FileJob:
    """A command's input and outputs, as the user named them."""

    command: str
    path: Path
    out: Path
    target: str | None = None
    positive: Sequence[str] | None = None
    groups: str | None = None
    time: str | None = None
    gap: str | None = None
    stratify: str | None = None
    guards: bool = False  # whether the user left the scheme of a split open
    options: ReadOptions = AS_FOUND
    record: Path | None = None
    report: Path | None = None
    seed: int = 0
    force: bool = False

    def sample(
        self, sampler: Sampler, weights: str | None = None, model: str | None = None
    ) -> Document:
        """Write the rows that `sampler` chooses, and summarise them.

        `weights` names a new column for the weights that the sampler gives its rows, and `model`
        the estimator that it is to use.
        """
        check_writable_format(self.out)
        outputs = self._plan([self.out])
        # A sampler refuses several targets by its own name.
        dataset = self._read(sampler.target_kinds | TargetKind.SEVERAL)
        if model is not None:
            set_model(sampler, model, target_of(dataset.data).is_numeric)
        if weights is not None:
            _check_new_column(weights, dataset)
        result = sampler.resample(dataset.data, strict=True)
        if weights is not None and result.weights is None:
            remedy = "Leave out --weights, or use --keep alone."
            raise InputError(f"{sampler.name} gives its rows no weights. {remedy}")
        is_known = weights in (None, WEIGHT_NAME, *dataset.names(Role.WEIGHT))
        if not is_known and extension(self.out) != ".parquet":  # which marks the column
            warn(
                f"To read {weights!r} back as weights, give --sample-weight {weights}. A column "
                f"named {WEIGHT_NAME} needs no option."
            )
        return outputs.write(
            sampling_summary(sampler, dataset.data, result, dataset.columns, dataset.notes),
            {
                self.out: lambda to: dataset.write(result, to, weights=weights),
                self.record: lambda to: _write_record(sampler.record_, dataset, to, result.target),
            },
        )

    def split(
        self,
        splitter: Splitter,
        sizes: str | None,
        folds: int | None,
        group_copies: bool | None = None,
    ) -> Document:
        """Write the parts or folds of a file, and summarise them."""
        # These need scipy.spatial, which sampling should not wait for.
        from repset.comparing.energy import split_percentile
        from repset.report.splitting import split_summary

        asked, suffix = parse_sizes(sizes), extension(self.path)
        if folds is None:
            files = part_files(self.out, part_names(len(asked)), suffix)
        elif sizes is not None:
            raise InputError("Folds are of equal size. Give --sizes or --folds, not both.")
        elif self.gap is not None:
            raise InputError("Folds hold every row, so they have no gap. Give --gap with --sizes.")
        else:
            check_makes_folds(splitter)
            files = [self.out if is_table_file(self.out) else self.out / f"folds{suffix}"]
        outputs = self._plan(files)
        dataset = self._read(TARGET_KINDS)

        data, notes = dataset.data, list(dataset.notes)
        plan = Plan.of_sizes(asked, len(data)) if folds is None else Plan.of_folds(folds, len(data))
        named = None if self.guards else splitter
        found = guard_split(data, named, self.gap, self.stratify, group_copies)
        data = found.data
        partition = splitter.partition(data, plan)
        if not self.guards:
            partition.warn_of_copies(data)
        writers: dict[Path | None, Writer] = {
            self.record: lambda to: _write_record(partition.record(), dataset, to)
        }
        if folds is None:
            for file, rows in zip(files, partition.parts, strict=True):
                writers[file] = partial(dataset.write, data.take(rows))
        else:
            name = unused_name(FOLD_NAME, data.table.container.labels)
            added = {name: pa.array(partition.part_of + 1)}
            writers[files[0]] = partial(dataset.write, data, added=added)
            notes.append(f"The column {name!r} numbers the folds from 1. It is not a feature.")
        measured = data.measurable()
        energy = None
        if measured is not None:
            max_rows = None if isinstance(splitter, DesignedSplitter) else ENERGY_ROWS
            energy = split_percentile(measured, partition.parts, self.seed, max_rows)
        summary = split_summary(
            splitter, data, partition, energy, files, dataset.columns, notes, found.leaks
        )
        return outputs.write(summary, writers)

    def _plan(self, files: Sequence[Path]) -> OutputPlan:
        """Refuse, before any work, outputs that could not be written."""
        if self.record is not None:
            check_writable_format(self.record)
        outputs = [*files, self.record]
        return OutputPlan(self.command, [self.path], outputs, report=self.report, force=self.force)

    def _read(self, accepted: TargetKind) -> Dataset:
        return read_dataset(
            self.path,
            self.target,
            groups=self.groups,
            time=self.time,
            positive=self.positive,
            accepted=accepted,
            options=self.options,
        )


def set_model(sampler: Sampler, model: str, is_numeric: bool) -> None:
    """Give a sampler the estimator that `--model` names."""
    from repset.evaluation.candidates import make_model  # slow to import, and seldom needed

    sampler.set_params(estimator=make_model(model, is_numeric))


def _write_record(
    record: pa.Table, dataset: Dataset, path: Path, result: Target | None = None
) -> None:
    """Write a record of rows, with each one's identifiers, group and label to know it by.

    `result` is the target after sampling, in which synthetic rows may have values of their own.
    """
    assert dataset.file is not None
    rows = record["row"]
    # A synthetic row has no identifier, but its parent's group and label.
    inherited = rows.fill_null(record["parent"]) if "parent" in record.column_names else rows
    own = {} if result is None or result.own is None else dataset.target_columns(result)
    n_real = len(dataset.data)
    for role in (Role.IDENTIFIER, Role.ENTITY, Role.GROUP, Role.TARGET):
        for name in dataset.names(role):
            cells = dataset.file.cells[name].take(rows if role is Role.IDENTIFIER else inherited)
            if name in own:
                synthetic = own[name][len(own[name]) - (len(record) - n_real) :]
                cells = pa.chunked_array([*cells[:n_real].chunks, *synthetic.chunks], cells.type)
            record = record.append_column(input_heading(name, record.column_names), cells)
    write_file(record, path)


def _check_new_column(name: str, dataset: Dataset) -> None:
    if not name.strip():
        raise InputError(f"--weights takes the name of the column to add, such as {WEIGHT_NAME}.")
    others = [c.name for c in dataset.data.table.columns if c.role is not Role.WEIGHT]
    if find_name(name, others) is not None:
        raise InputError(f"The table already has a column {name!r}. Give --weights another name.")


def part_files(folder: Path, names: Sequence[str], suffix: str) -> list[Path]:
    """A file for each part, in a folder that holds no other part of an earlier split."""
    if is_table_file(folder) and not folder.is_dir():
        raise InputError(f"--out is a folder for the parts, but {folder} is named like a file.")
    files = [folder / f"{name}{suffix}" for name in names]
    for pattern in (*part_names(3), "part-[0-9]*"):
        if others := set(folder.glob(pattern + suffix)) - set(files):
            raise InputError(
                f"{min(others)} is not a part of this split, and would overlap with those that "
                "are. Remove it, or choose another folder."
            )
    return files

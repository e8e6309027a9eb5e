"""Cutting, balancing or splitting a folder of Parquet files, on a cluster."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from repset.distributed.cluster import connected, explained_failures, local_cluster
from repset.distributed.constraints import SplitRequest
from repset.distributed.folders import ParquetPartitions
from repset.distributed.methods import check_method, choose, unwrapped
from repset.distributed.rows import PartitionedRows
from repset.distributed.shards import Sharded
from repset.distributed.splits import divide
from repset.distributed.urls import Place, Url, UrlOutput, place_of
from repset.distributed.writing import write_choice, write_record, write_split
from repset.errors import InputError
from repset.jobs.file_job import FileJob, set_model
from repset.jobs.output_plan import OutputPlan
from repset.report.document import Document, Picture
from repset.report.plots.labels import class_pictures
from repset.report.sampling import counts_summary
from repset.report.splitting import part_pictures, parts_facts, parts_summary
from repset.sampler import Sampler
from repset.splitting import Plan, Splitter
from repset.splitting.partition import parse_sizes
from repset.tables.files import FolderOutputs, is_table_file
from repset.tables.naming import find_column, find_name, split_at_commas
from repset.tables.roles import Overrides

REPORT_ROWS = 20_000


class FolderPlan:
    """What a job on a folder will write. Making one refuses whatever could not be written."""

    def __init__(self, job: FileJob) -> None:
        self.out, self.record = place_of(job.out), job.record and place_of(job.record)
        source, folders = place_of(job.path), [self.out, *filter(None, [self.record])]
        for folder in folders:
            if is_table_file(Path(folder.name)) and folder.suffix.lower() != ".parquet":
                raise InputError(f"A cluster writes a folder of Parquet files, so not {folder}.")
        if self.out == self.record:
            raise InputError("--out and --record are each a folder. Give each its own name.")
        local = [folder for folder in folders if isinstance(folder, Path)]
        self._local = FolderOutputs(local, [source] if isinstance(source, Path) else [], job.force)
        self._remote = {
            url: UrlOutput(url, [source, *(other for other in folders if other != url)], job.force)
            for url in folders
            if isinstance(url, Url)
        }
        titled = [source if isinstance(source, Path) else Path(source.name)]
        self.report = OutputPlan(job.command, titled, report=job.report, force=job.force)

    @contextmanager
    def staging(self) -> Iterator[dict[Any, Place]]:
        """Where to write each folder. They appear if the block ends without an error."""
        with ExitStack() as stack:
            local = stack.enter_context(self._local)
            yield local | {url: stack.enter_context(o.staging()) for url, o in self._remote.items()}


@dataclass(frozen=True)
class FolderJob:
    """A job on a folder, with the number of workers to start or the scheduler to join."""

    job: FileJob
    workers: int | None
    scheduler: str | None
    shard_rows: int | None = None

    def sample(
        self, sampler: Sampler, weights: str | None = None, model: str | None = None
    ) -> Document:
        """As `FileJob.sample`."""
        if self.job.groups is not None:
            raise InputError("On a cluster, only split takes --groups. Leave it out.")
        method: Sampler | Sharded = sampler
        if self.shard_rows is not None:
            seed = getattr(sampler, "random_state", 0)
            method = Sharded(sampler, shard_rows=self.shard_rows, random_state=seed)
        with self._running(method) as (partitions, rows, outputs):
            if model is not None:
                set_model(sampler, model, rows.is_numeric)
            if weights not in (None, rows.weight_name):
                if not weights or find_name(weights, partitions.names) is not None:
                    raise InputError(f"--weights takes the name of a new column, not {weights!r}.")
                rows.weight_name = weights
            choice = choose(method, rows)
            if weights is not None and choice.weights is None:
                raise InputError(f"{sampler.name} gives its rows no weights. Leave out --weights.")
            with outputs.staging() as staged:
                write_choice(choice, partitions, staged[outputs.out])
                if outputs.record:
                    keys, to = [rows.target_name], staged[outputs.record]
                    write_record(choice.records, choice.synthetic, partitions, keys, to)
            maps = self._sample_pictures(rows, {"after": outputs.out}, ["before", "after"])
        target, counts = rows.known_target, {"before": rows.counts, "after": choice.sizes}
        n_rows = len(rows), int(choice.kept.sum()), int(choice.sizes.sum())
        pictures = class_pictures(target, counts) + maps
        summary = counts_summary(sampler, n_rows, target, counts, rows.columns, pictures)
        return outputs.report.write(summary)

    def split(
        self,
        splitter: Splitter,
        sizes: str | None,
        folds: int | None,
        group_copies: bool | None = None,
    ) -> Document:
        job = self.job
        for option, given in (("folds", folds), ("stratify", job.stratify)):
            if given is not None:
                raise InputError(f"--{option} does not work on a cluster. Leave it out.")
        request = SplitRequest(job.guards, job.groups, job.time, job.gap, group_copies)
        with self._running(splitter) as (partitions, rows, outputs):
            plan = Plan.of_sizes(parse_sizes(sizes), len(rows))
            split = divide(splitter, rows, plan, request)
            with outputs.staging() as staged:
                to = staged[outputs.out]
                write_split(split.parts, partitions, [to / name for name in plan.names])
                if outputs.record:
                    keys = [rows.target_name, *request.group_names(partitions.names)]
                    records = split.records(partitions.firsts, plan.names)
                    write_record(records, (), partitions, keys, staged[outputs.record])
            folders = {name: outputs.out / name for name in plan.names}
            maps = self._sample_pictures(rows, folders, plan.names)
        target, counts = rows.known_target, dict(zip(plan.names, split.counts.T, strict=True))
        parts = parts_facts(plan, split.counts.sum(axis=0).tolist(), target, counts)
        pictures = class_pictures(target, counts, as_shares=True) + maps
        files, notes = [str(folder) for folder in folders.values()], rows.notes
        summary = parts_summary(
            splitter, plan, parts, target, files, pictures, split.leaks, split.time_notes, notes
        )
        return outputs.report.write(summary)

    def _sample_pictures(
        self, rows: PartitionedRows, folders: Mapping[str, Place], shown: Sequence[str]
    ) -> list[Picture]:
        """For a report: of some rows of the input, "before", and of each folder as written."""
        if self.job.report is None:
            return []
        samples = {"before": (before := rows.read(rows.partitions.sample(REPORT_ROWS)))}
        for name, folder in folders.items():
            written = ParquetPartitions(folder).sample(REPORT_ROWS)
            try:
                samples[name] = rows.read(written, before.table)
            except InputError:  # a column that the job did not need has a stray cell
                return []
        if any(sample.table.schema.fault for sample in samples.values()):
            return []
        return part_pictures(before, shown, samples.__getitem__, are_samples=True)

    @contextmanager
    def _running(
        self, method: Any
    ) -> Iterator[tuple[ParquetPartitions, PartitionedRows, FolderPlan]]:
        """Check all that can be checked without a cluster, and then start or join one."""
        job = self.job
        check_method(method)
        if self.workers is not None and self.scheduler is not None:
            raise InputError("--workers starts a cluster; --scheduler joins one. Give only one.")
        if job.positive and job.target is None:
            raise InputError("--positive names classes, so it needs --target.")
        partitions, outputs = ParquetPartitions(place_of(job.path)), FolderPlan(job)
        if job.target is not None:
            if len(split_at_commas([job.target], partitions.names)) > 1:
                raise InputError("A cluster takes one target column. Name only one.")
            find_column(job.target, partitions.names)
        Overrides.of(job.options, partitions.names)
        cluster = connected(self.scheduler) if self.scheduler else local_cluster(self.workers or 1)
        with cluster, explained_failures():
            asked = job.target, job.positive or (), job.options
            yield partitions, PartitionedRows(partitions, unwrapped(method), *asked), outputs

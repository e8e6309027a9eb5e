"""The commands that choose among a table's rows: `balance`, `select` and `split`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from repset.cli.console import run
from repset.cli.options import (
    AS_FOUND,
    ReportFlag,
    TableFlags,
)
from repset.cli.startup import load_libraries
from repset.errors import InputError
from repset.specs import parse_pairs

if TYPE_CHECKING:
    from repset.jobs.file_job import FileJob
    from repset.jobs.partitioned import FolderJob

KEEP_OR_METHOD = (
    "Give --keep or --method. --keep 10% (or a count of rows) cuts the table to that size, for "
    "any model. --method NAME runs a classic method, which decides the size itself: enn removes "
    "noisy rows, and condensers such as cnn and drop3 remove redundant ones. The condensers suit "
    "k-NN, and can cost other models several points of accuracy. `repset methods` lists them all."
)

AtLeastOne = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]


@Parameter(name="*")
@dataclass(frozen=True)
class JobFlags(TableFlags):
    """The options of all three commands.

    Args:
        settings: A parameter of the method, as KEY=VALUE. See `repset methods`.
        record: Also write what became of each row to this file.
    """

    settings: Annotated[list[str] | None, Parameter(name="--set")] = None
    record: Path | None = None
    report: ReportFlag = None

    def parameters(self) -> dict[str, Any]:
        """Those of --set, with each value a Python literal or else a word."""
        parameters = parse_pairs(self.settings or ())
        if misplaced := sorted(parameters.keys() & vars(AS_FOUND)):
            key, flag = misplaced[0], misplaced[0].replace("_", "-")
            raise InputError(f"Give {key} as an option of its own: --{flag} {parameters[key]}.")
        return parameters

    def job(self, command: str, path: Path, out: Path, **columns: Any) -> "FileJob":
        from repset.jobs.file_job import FileJob

        return FileJob(
            command=command,
            path=path,
            out=out,
            positive=self.positive,
            options=self.reading,
            record=self.record,
            report=self.report,
            seed=self.seed,
            force=self.force,
            **columns,
        )


@Parameter(name="*", group="Beyond one machine")
@dataclass(frozen=True)
class Cluster:
    """Where to work on a folder of Parquet files.

    Args:
        workers: Start this many worker processes on this machine. 1 by default, for a folder.
        scheduler: Use the Dask scheduler at this address, and its workers.
    """

    workers: AtLeastOne = None
    scheduler: str | None = None

    def place(self, job: "FileJob") -> "FileJob | FolderJob":
        """The job as it is or, where its input or these options call for that, on a cluster."""
        if set(vars(self).values()) == {None} and not _is_partitioned(job.path):
            return job
        from repset.distributed import require_dask

        require_dask()
        from repset.jobs.partitioned import FolderJob

        return FolderJob(job, **vars(self))


@Parameter(name="*", group="Beyond one machine")
@dataclass(frozen=True)
class SamplingCluster(Cluster):
    """Where to work on a folder of Parquet files.

    Args:
        shard_rows: Run the method on random shards of up to so many rows, each on its own. Any
            method can run so, for an approximate result.
    """

    shard_rows: AtLeastOne = None


NO_JOB_FLAGS, NO_CLUSTER, NO_SAMPLING_CLUSTER = JobFlags(), Cluster(), SamplingCluster()


def balance(
    file: Path,
    /,
    *,
    target: str,
    out: Path,
    method: str = "guided-under",
    model: str | None = None,
    ratio: float | None = None,
    groups: str | None = None,
    flags: JobFlags = NO_JOB_FLAGS,
    cluster: SamplingCluster = NO_SAMPLING_CLUSTER,
) -> None:
    """Even out the classes of a training table.

    Balance only the rows that a model will train on, never those that will test it.

    Args:
        file: The table, or a folder of Parquet files, which may be a URL.
        target: The column that holds the classes.
        out: The file to write. Its extension picks the format. From a folder, a folder.
        method: One of `repset methods`.
        model: The model that guided-under is to choose rows for, named as in `repset evaluate`.
        ratio: Minority ÷ majority afterwards, for methods that take a size. 1 by default.
        groups: Columns, such as a patient, whose rows must not vouch for each other; or "none".
    """
    load_libraries()
    from repset.catalog import check_takes_model, make_for

    sampler = make_for("balance", method, flags.parameters(), flags.seed, ratio)
    check_takes_model(sampler, model)
    job = flags.job("balance", file, out, target=target, groups=groups)
    run(lambda: cluster.place(job).sample(sampler, model=model), flags.json)


def select(
    file: Path,
    /,
    *,
    out: Path,
    target: str | None = None,
    keep: str | None = None,
    tolerance: str | None = None,
    method: str | None = None,
    model: str | None = None,
    weights: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    flags: JobFlags = NO_JOB_FLAGS,
    cluster: SamplingCluster = NO_SAMPLING_CLUSTER,
) -> None:
    """Remove noisy or redundant rows, or cut a training table to a size.

    Select only from the rows that a model will train on, never from those that will test it.

    Args:
        file: The table, or a folder of Parquet files, which may be a URL.
        out: The file to write. Its extension picks the format. From a folder, a folder.
        target: The column to predict. Most methods need one that holds classes; --keep alone also
            takes a number, or none.
        keep: How much to keep: 10%, 0.1, a count of rows, or auto.
        tolerance: With --keep auto, how much of the whole table's score may be lost. 1% by default.
        method: One of `repset methods`. With --keep, guided by default; or representative, if
            there is no target or --weights is given.
        model: The model that guided is to choose rows for, named as in `repset evaluate`.
        weights: Add a column of this name, with the weight of the rows that each row stands for.
            Name it sample_weight, and later commands read it as weights with no option.
        groups: Columns, such as a patient, whose rows must not vouch for each other; or "none".
        time: With --keep auto, the column whose latest rows are held out; or "none".
    """
    if keep is None and method is None:
        raise InputError(KEEP_OR_METHOD)

    load_libraries()
    from repset.catalog import check_takes_model, default_cut, make_selector
    from repset.counting import parse_keep

    size = keep if keep in (None, "auto") else parse_keep(keep)
    parameters, weighted = flags.parameters(), weights is not None
    if tolerance is not None:
        parameters["tolerance"] = _parse_tolerance(tolerance, keep)
    method = method or default_cut(target is not None, weighted or "weighted" in parameters)
    sampler = make_selector(method, parameters, flags.seed, size, weighted)
    check_takes_model(sampler, model)
    job = flags.job("select", file, out, target=target, groups=groups, time=time)
    run(lambda: cluster.place(job).sample(sampler, weights, model), flags.json)


def split(
    file: Path,
    /,
    *,
    out: Path,
    target: str | None = None,
    method: str | None = None,
    sizes: str | None = None,
    folds: int | None = None,
    groups: str | None = None,
    time: str | None = None,
    gap: str | None = None,
    stratify: str | None = None,
    flags: JobFlags = NO_JOB_FLAGS,
    cluster: Cluster = NO_CLUSTER,
) -> None:
    """Divide a table into training, validation and test files, or into folds.

    Unless a method is named, entities and copies stay in one part, and if the labels drift with a
    date, the latest rows are held out.

    Args:
        file: The table, or a folder of Parquet files.
        out: The folder for the parts. With --folds, a file or a folder.
        target: The column to predict, of classes or numbers; or several, joined by commas.
        method: One of `repset methods`. By default stratified, or random without a target.
        sizes: Percentages, shares or row counts, of which one may be "rest". 70,15,15 by default.
        folds: Write one file in place of the parts, with each row's fold in a new column.
        groups: Columns, such as a patient, whose rows stay in one part; or "none".
        time: The column whose latest rows are held out; or "none".
        gap: How long before each held-out part the rows are left out, such as 7d or 12h.
        stratify: Columns to spread evenly over the parts, besides the target.
    """
    load_libraries()
    from repset.splitting import make_splitter

    parameters: dict[str, Any] = {"random_state": flags.seed} | flags.parameters()
    splitter = make_splitter(method, target is not None or stratify is not None, **parameters)
    columns = {"target": target, "groups": groups, "time": time, "stratify": stratify}
    job = flags.job("split", file, out, gap=gap, guards=method is None, **columns)
    group_copies = parameters.get("group_copies")
    run(lambda: cluster.place(job).split(splitter, sizes, folds, group_copies), flags.json)


def _is_partitioned(path: Path) -> bool:
    """Whether this is a folder of Parquet files, or a URL that may name some."""
    if re.match(r"[A-Za-z][\w+.-]+:/", path.as_posix()):
        from repset.tables.files import is_table_file

        return path.suffix.lower() == ".parquet" or not is_table_file(path)
    return path.is_dir() and any(path.rglob("*.parquet"))


def _parse_tolerance(text: str, keep: str | None) -> float:
    from repset.counting import size_value

    if keep != "auto":
        raise InputError("--tolerance says what --keep auto may lose. Give that, or leave it out.")
    with suppress(InputError):
        if (share := 0 if text in ("0", "0%") else size_value(text)) < 1:
            return float(share)
    raise InputError(f"--tolerance is a share of the score, as 1% or 0.01; not {text!r}.")

"""From one table to training, validation and test parts, with the evidence: `prepare`."""

import hashlib
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.counting import size_value
from repset.crossval import check_foldable, run_folds
from repset.crossval.trial import Candidate, FoldResult, resample_for_training
from repset.errors import InputError
from repset.evaluation.candidates import target_kinds
from repset.evaluation.experiment import Experiment, copies_note
from repset.evaluation.results import Evaluation, Preparation
from repset.evaluation.scheme import (
    folds_among,
    guarded,
    held_out,
    named_by_cv,
    shared_entities,
    under_cv,
)
from repset.evaluation.settings import RunSettings, folds_or_cv
from repset.evaluation.state import versions
from repset.evaluation.verdict import CHANCE, NONE, THRESHOLD, Outcome
from repset.evaluation.verdict_text import worded
from repset.jobs.file_job import part_files
from repset.jobs.output_plan import OutputPlan, Writer
from repset.options import DecimalMark, Names, ReadOptions
from repset.report.document import to_json
from repset.report.evaluation import preparation_summary
from repset.sampler import Sampler
from repset.splitting import Plan
from repset.splitting.at_random import StratifiedSplit
from repset.splitting.partition import DEFAULT_SIZES, Size, part_names
from repset.tables import Data
from repset.tables.dataset import Dataset, input_files, is_path, read_dataset
from repset.tables.files import extension
from repset.tables.time import Gap

SIZES_BESIDE_TEST = (0.85, 0.15)

SWITCHES = {"header": ("--no-header", "--header"), "day_first": ("--month-first", "--day-first")}


def prepare(
    X: Any,
    y: Any,
    *,
    out: str | Path | None = None,
    sizes: Sequence[Size] | None = None,
    force: bool = False,
    model: Any = RunSettings.model,
    measure: Any = None,
    methods: Any = None,
    keep: float | None = None,
    folds: int = RunSettings.folds,
    repeats: int | None = None,
    budget: float | None = None,
    random_state: int = RunSettings.random_state,
    n_jobs: int | None = None,
    test: Any = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    gap: Gap = None,
    sample_weight: Any = None,
    positive: Any = None,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
) -> Preparation:
    """Set a test part aside, evaluate on the rest, and apply the winner to the training part.

    Where no gain is shown, the training part stays as it is, unless `keep` asks for a cut. The
    result is scored once on the test part. Arguments not listed here are those of `evaluate`.

    >>> from sklearn.datasets import load_iris
    >>> prepared = prepare(*load_iris(return_X_y=True), model="c45", sizes=(0.8, 0.2))
    >>> X_test, y_test = prepared.test
    >>> X_test.shape
    (30, 4)

    Args:
        X: A table, or the path of a file.
        y: Classes, numbers or several labels, or the names of the file's target columns.
        out: A folder for the parts, the record and the report, where `X` is a file.
        sizes: Of training, validation and test (70%, 15%, 15%), or of training and test. Beside
            `test`, of training and validation (85%, 15%), or 100 to train on every row.
        force: Whether files that exist may be replaced.
        test: The test part, if it was collected apart: a pair of X and y, or a file.
    """
    folds, cv = folds_or_cv(folds, repeats, cv)
    groups, time = named_by_cv(cv, groups, time)
    settings = RunSettings(
        model, measure, methods, keep, folds, repeats, budget, random_state, n_jobs
    )
    options = ReadOptions.among(locals())
    row_options = {
        "groups": groups,
        "time": time,
        "sample_weight": sample_weight,
        "positive": positive,
        "test": test,
    }
    has_test = test is not None
    if sizes is None:
        sizes = SIZES_BESIDE_TEST if has_test else DEFAULT_SIZES
    names = _part_names(sizes, has_test)
    if out is not None and not (is_path(X) and (not has_test or is_path(test))):
        raise InputError("out writes parts like the input, so X, and any test, must be files.")
    files, report = [], None
    if out is not None:
        files = [*part_files(Path(out), names, extension(X)), Path(out, "record.json")]
        report = Path(out, "report.html")
    inputs = input_files(X, test)
    outputs = OutputPlan("prepare", inputs, files, report=report, force=force)

    dataset = read_dataset(X, y, accepted=target_kinds(model), options=options, **row_options)
    check_foldable(dataset.data)
    data, given = under_cv(dataset.data, cv, random_state)
    found = guarded(data, gap)
    dataset = replace(dataset, data=found.data)
    parts, rest, notes = _split(dataset, sizes, names, random_state)
    compared = replace(dataset, data=dataset.data.take(rest), test=None)
    shared = [] if dataset.test is None else shared_entities(found, dataset.test.data)
    leaks = [*shared, *found.leaks]
    experiment = Experiment(compared, settings, leaks, given and folds_among(rest, given))
    evaluation = experiment.run()
    before = parts["train"]
    sampler, after = _apply(experiment, evaluation.verdict.use, before)
    tested = _score(experiment, evaluation, before, after, parts["test"])
    record = run_record(X, y, out, sizes, experiment, asdict(options) | row_options | {"gap": gap})
    result = Preparation(
        worded(evaluation, tested),
        evaluation,
        parts | {"train": after},
        before,
        sampler,
        [outcome for outcome in tested if outcome.name != CHANCE],
        record,
        () if report is None else (*files, report),
        notes,
    )
    if files:
        summary = preparation_summary(result)
        writers = [partial(_write_part, result, dataset, name) for name in result.parts]
        facts: Writer = partial(Path.write_text, data=to_json(summary.facts), encoding="utf-8")
        outputs.write(summary, dict(zip(files, [*writers, facts], strict=True)))
    return result


def _part_names(sizes: Sequence[Size], has_test: bool) -> tuple[str, ...]:
    is_list = np.iterable(sizes) and not isinstance(sizes, str)
    if not is_list or len(sizes) + has_test not in (2, 3):
        parts = "training and validation" if has_test else "training, any validation, and test"
        raise InputError(f"Give the sizes of {parts}; not {sizes!r}.")
    if len(sizes) == 1 and sizes[0] not in (None, "rest") and size_value(sizes[0]) not in (1, 100):
        raise InputError(f"A single size trains on every row, so it is 100; not {sizes[0]!r}.")
    return part_names(len(sizes) + has_test)


def _split(
    dataset: Dataset, sizes: Sequence[Size], names: tuple[str, ...], seed: int
) -> tuple[dict[str, Data], Ints, tuple[str, ...]]:
    """The parts by name, the rows of all but the test part, and what shaped the split."""
    data = dataset.data
    notes: tuple[str, ...] = ()
    picks: list[Ints] = [np.arange(len(data))]
    if len(sizes) > 1:
        plan = Plan(Plan.of_sizes(sizes, len(data)).sizes, names[: len(sizes)])
        partition = StratifiedSplit(random_state=seed).partition(data, plan)
        picks, notes = partition.parts, partition.notes
    parts = {name: data.take(rows) for name, rows in zip(names, picks, strict=False)}
    if dataset.test is not None:
        return (
            parts | {"test": dataset.test.data},
            np.arange(len(data)),
            (*notes, *copies_note(data, dataset.test.data)),
        )
    return parts, np.sort(np.concatenate(picks[:-1])), notes


def _apply(experiment: Experiment, name: str, train: Data) -> tuple[Sampler | None, Data]:
    """The fitted sampler, if the candidate has one, and the training part after treatment."""
    candidate = experiment.candidates.get(name, Candidate(name))
    rng = np.random.default_rng(experiment.settings.random_state)
    if candidate.sampler is None:
        return None, candidate.treat(train, rng)
    sampler = candidate.sampler_for(len(train), rng)
    return sampler, resample_for_training(sampler, train)


def _score(
    experiment: Experiment, evaluation: Evaluation, before: Data, after: Data, test: Data
) -> list[Outcome]:
    """Test a model of the training part as it is handed over, and one of that part as it was."""
    use, seed = evaluation.verdict.use, experiment.settings.random_state

    def tested(train: Data) -> FoldResult:
        trial, fold = experiment.trial(Candidate(use)), held_out(train, test, seed)
        [[result]] = run_folds([trial], train, [fold], test_data=test)
        if result.failure:
            raise InputError(f"Scoring on the test part failed. {result.failure}")
        return result

    results = {NONE: [tested(before)]}
    if use not in (NONE, THRESHOLD):
        results[use] = [tested(after)]
    if evaluation[use].is_tuned:
        name, cutoffs = NONE if use == THRESHOLD else use, list(evaluation.cutoffs.values())
        results[name] = [replace(results[name][0], cutoffs=np.array(cutoffs))]
    outcomes = experiment.scoring([held_out(before, test, seed)], test).outcomes(results)
    return [outcomes[name] for name in dict.fromkeys([use, NONE, CHANCE])]


def _write_part(result: Preparation, dataset: Dataset, name: str, path: Path) -> None:
    source = dataset.test if name == "test" and dataset.test is not None else dataset
    source.write(result.parts[name], path)


def run_record(
    X: Any,
    y: Any,
    out: str | Path | None,
    sizes: Sequence[Size],
    experiment: Experiment,
    reading: Mapping[str, Any],
) -> dict[str, Any]:
    """What it takes to repeat the run. Only files and names can make a command."""
    chosen, methods = experiment.settings, list(experiment.methods.values())
    settings = {
        "sizes": ",".join("rest" if size is None else str(size) for size in sizes),
        "model": chosen.model,
        "measure": chosen.measure if isinstance(chosen.measure, str) else experiment.measure.name,
        "methods": methods,
        "keep": "100%" if isinstance(chosen.keep, float) and chosen.keep == 1 else chosen.keep,
        "folds": chosen.folds,
        "repeats": chosen.repeats,
        "budget": chosen.budget,
        "seed": chosen.random_state,
    }
    installed, commands = versions(), []
    files = input_files(X, reading.get("test"))
    if is_path(X):
        settings = {"target": y, **settings, **reading}
        named = chosen.model, chosen.measure or "", *methods
        if all(isinstance(each, str) for each in named) and not experiment.users_folds:
            words = [word for pair in settings.items() for word in _option(*pair)]
            known = [f"{name}=={at}" for name, at in installed.items() if at != "unknown"]
            again = f"--out={Path(out or 'prepared')}-again"
            commands = [
                shlex.join(["pip", "install", *known]),
                shlex.join(["repset", "prepare", str(X), again, *words]),
            ]
    return {
        "inputs": [{"file": str(path), "sha256": _digest(path)} for path in files],
        "settings": {name: value for name, value in settings.items() if value is not None},
        "versions": {"python": platform.python_version(), **installed},
        "commands": commands,
    }


def _option(name: str, value: Any) -> Iterator[str]:
    if value is not None and name in SWITCHES:
        yield SWITCHES[name][bool(value)]
    elif value is not None:
        for each in value if isinstance(value, list | tuple) else [value]:
            yield f"--{name.replace('_', '-')}={each}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Methods × models × many tables: `benchmark`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

from repset.crossval import check_foldable, make_folds, run_folds
from repset.crossval.runner import Workers, single_threaded
from repset.crossval.trial import Candidate, FoldResult, Trial, failure_text
from repset.errors import InputError, warn
from repset.evaluation.candidates import DEFAULT_METHODS, check_size, make_candidate, make_model
from repset.evaluation.outcomes import first_failure, model_notes, summarize
from repset.evaluation.results import Benchmark, Failure, RepeatScore
from repset.evaluation.settings import check_folds
from repset.evaluation.state import (
    State,
    code_fingerprint,
    data_fingerprint,
    fingerprint,
    is_state,
    versions,
)
from repset.evaluation.verdict import NONE
from repset.jobs.output_plan import OutputPlan
from repset.metrics.measures import MEASURES, Measure, find_measure
from repset.options import DecimalMark, Names, ReadOptions
from repset.report.benchmark import benchmark_summary
from repset.specs import by_label
from repset.splitting import guard
from repset.tables import Data, TargetKind, target_of
from repset.tables.dataset import input_files, is_path, read_dataset
from repset.tables.files import check_writable_format, extension, is_table_file, write_file


def benchmark(
    tables: Any,
    target: str | None = None,
    *,
    methods: Any = None,
    models: Any = "c45",
    measures: Any = ("auc", "g_mean"),
    folds: int = 10,
    repeats: int = 1,
    once_above: int | None = None,
    min_rows: int = 0,
    max_rows: int | None = None,
    state: str | Path | None = None,
    scores: str | Path | None = None,
    report: str | Path | None = None,
    force: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    groups: Any = None,
    time: Any = None,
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
) -> Benchmark:
    """Cross-validate methods with models on many tables. Each fold is resampled once for all.

    The arguments from `groups` on are those of `evaluate`, and hold for every table.

    >>> from sklearn.datasets import load_iris, load_wine
    >>> tables = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
    >>> benchmark(tables, methods="none,enn", folds=3)
    <Benchmark: 2 methods, 1 model, 2 tables>

    Args:
        tables: A folder of files, or a dict from names to files or to pairs of X and y.
        target: The column to predict in each file.
        methods: As for `evaluate`; also "none" and "threshold". By default none and its list.
        models: Names such as "knn:n_neighbors=1", estimators, or a dict of either by label.
        measures: Those to summarise. Every measure is kept in the result.
        folds: The folds of a repeat, whose predictions are pooled.
        repeats: How often the folds are made anew.
        once_above: Tables with more rows than this get one repeat.
        min_rows: Smaller tables are skipped.
        max_rows: Larger tables are skipped.
        state: A file that keeps finished scores. A run reuses those of the same data and code.
        scores: A file for every measure of every repeat, such as scores.csv.
        report: An HTML file for the summary, with critical-difference diagrams.
        force: Whether those two files may be replaced.
        random_state: Seeds the folds, and every sampler and model in place of its own seed.
        n_jobs: The number of processes. None uses every core.
    """
    check_folds(folds, repeats, random_state)
    chosen = _measures(measures)
    options = ReadOptions.among(locals())
    accepted = TargetKind.NUMBER if chosen[0].needs == "numbers" else TargetKind.CLASSES
    tuned_for = next((each for each in chosen if not each.needs_scores), chosen[0])
    given = [NONE, *DEFAULT_METHODS["skewed"]] if methods is None else methods
    candidates = [make_candidate(*pair, tuned_for, None) for pair in by_label(given).items()]
    estimators = {
        name: make_model(each, accepted is TargetKind.NUMBER)
        for name, each in by_label(models).items()
    }
    if not candidates or not estimators:
        raise InputError("Give at least one method and one model.")
    sources = _sources(tables)
    file, page = (None if path is None else Path(path) for path in (scores, report))
    if file is not None:
        check_writable_format(file)
    inputs = input_files(*sources.values())
    outputs = OutputPlan("benchmark", inputs, [file], report=page, force=force)
    study = _Study(
        [replace(each, sampler=single_threaded(each.sampler)) for each in candidates],
        {name: single_threaded(each) for name, each in estimators.items()},
        folds,
        random_state,
        chosen,
        State(None if state is None else Path(state)),
    )
    skipped = []
    for name, source in sources.items():
        try:
            X, y = (source, target) if is_path(source) else source
            data = read_dataset(
                X,
                y,
                groups=groups,
                time=time,
                sample_weight=sample_weight,
                positive=positive,
                accepted=accepted,
                options=options,
            ).data
            if not min_rows <= len(data) <= (max_rows or len(data)):
                skipped.append(name)
                continue
            found = guard(data)
            check_foldable(data := found.data)
            check_size(data, estimators.values())
        except Exception as error:
            study.failures.append(Failure(name, None, None, failure_text(error)))
        else:
            is_large = once_above is not None and len(data) > once_above
            study.plan(name, data, 1 if is_large or data.time is not None else repeats)
            study.notes += [f"{name}: {note}" for note in found.notes]
    reused = len(study.scores)
    study.run(n_jobs)
    if not study.scores:
        if not study.failures:
            raise InputError("No table has a size within the limits. Widen them.")
        first = min(study.failures, key=str)
        raise InputError(f"No table gave a score. {first.table}: {first.reason}")
    result = study.result(list(sources), [each.name for each in chosen], skipped, reused)
    if file or page:
        writers = {file: lambda to: write_file(result.to_arrow(), to)}
        outputs.write(benchmark_summary(result), writers)
    return result


class _Repeat(NamedTuple):
    """One repeat of one method on one table, and the keys of the models that still lack it."""

    table: str
    data: Data
    positive: int | None
    candidate: Candidate
    repeat: int
    keys: dict[str, str | None]


@dataclass
class _Study:
    candidates: list[Candidate]
    models: dict[str, Any]
    n_folds: int
    seed: int
    measures: list[Measure]
    state: State
    pending: list[_Repeat] = field(default_factory=list)
    scores: list[RepeatScore] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def calibrates(self) -> bool:
        return any(each.needs == "probabilities" for each in self.measures)

    @cached_property
    def _keys(self) -> dict[tuple[str, str], str | None]:
        """For each method and model, a hash of their settings and their code."""
        methods = {
            each.name: fingerprint(replace(each, name=""), code_fingerprint(each.sampler))
            for each in self.candidates
        }
        models = {name: fingerprint(m, code_fingerprint(m)) for name, m in self.models.items()}
        return {(a, b): fingerprint(methods[a], models[b]) for a, b in product(methods, models)}

    def plan(self, table: str, data: Data, repeats: int) -> None:
        """Take what the state has for this table, and list the rest."""
        positive = target_of(data).positive
        with_options = [each.name for each in self.measures if each.name not in MEASURES]
        settings = [positive, self.n_folds, self.seed, self.calibrates, *with_options]
        shared = fingerprint(data_fingerprint(data), settings, versions())
        for candidate in self.candidates:
            stems = {
                name: fingerprint(shared, self._keys[candidate.name, name]) for name in self.models
            }
            for repeat in range(repeats):
                keys = {}
                for model, stem in stems.items():
                    key = stem and f"{stem}-{repeat}"
                    if entry := self.state.get(key):
                        self.scores.append(
                            RepeatScore(table, candidate.name, model, repeat, **entry)
                        )
                    else:
                        keys[model] = key
                if keys:
                    self.pending.append(_Repeat(table, data, positive, candidate, repeat, keys))

    def run(self, n_jobs: int | None) -> None:
        calls = []
        for number, each in enumerate(self.pending):
            models = [self.models[name] for name in each.keys]
            trial = Trial(each.candidate, models, each.positive, self.calibrates)
            folding = self.n_folds, self.seed, each.repeat
            calls.append((number, trial, self.measures, each.data, *folding))
        finished = Workers(n_jobs).run(
            _run_repeat, calls, len(calls), "Benchmarking", ordered=False
        )
        warned: set[str] = set()
        for number, entries, notes in finished:
            done = self.pending[number]
            warned.update(notes)
            for (model, key), entry in zip(done.keys.items(), entries, strict=True):
                names = done.table, done.candidate.name, model
                if isinstance(entry, str):
                    self.failures.append(Failure(*names, entry))
                else:
                    self.state.add(key, entry)
                    self.scores.append(RepeatScore(*names, done.repeat, **entry))
        for note in sorted(warned):
            warn(note)

    def result(
        self, tables: list[str], measures: list[str], skipped: list[str], reused: int
    ) -> Benchmark:
        """In a fixed order. What failed in any repeat has no scores, as the rest would flatter."""
        methods, models = [each.name for each in self.candidates], list(self.models)
        failed = {each[:3]: each for each in sorted(self.failures, key=str)}
        scores = sorted(
            (score for score in self.scores if score[:3] not in failed),
            key=lambda s: (
                tables.index(s.table),
                methods.index(s.method),
                models.index(s.model),
                s.repeat,
            ),
        )
        failures = list(failed.values())
        return Benchmark(scores, methods, models, measures, failures, skipped, reused, self.notes)


def _run_repeat(
    number: int,
    trial: Trial,
    measures: list[Measure],
    data: Data,
    n_folds: int,
    seed: int,
    repeat: int,
) -> tuple[int, list[dict[str, Any] | str], list[str]]:
    """The repeat's number, each model's scores or the reason that it has none, and any warnings."""
    try:
        folds = make_folds(data, n_folds, seed, repeat, forward=True)
        by_fold = list(run_folds([trial], data, folds))
        entries = [_entry(results, measures) for results in zip(*by_fold, strict=True)]
        return number, entries, model_notes(chain(*by_fold))
    except Exception as error:
        return number, [failure_text(error)] * len(trial.models), []


def _entry(results: Sequence[FoldResult], measures: list[Measure]) -> dict[str, Any] | str:
    if failure := first_failure(results):
        return failure
    found = summarize("", results, [[result.decided() for result in results]], measures)
    return {"train_rows": found.train_rows, "seconds": found.seconds, "measures": found.scores}


def _measures(given: Any) -> list[Measure]:
    found = {spec: find_measure(spec) for spec in by_label(given)}
    measures = [replace(each, name=spec) if ":" in spec else each for spec, each in found.items()]
    if not measures:
        raise InputError("Give at least one measure.")
    for measure in measures:
        measure.check_options({})
        measure.check_target(measures[0].needs == "numbers")
    return measures


def _sources(tables: Any) -> dict[str, Any]:
    if isinstance(tables, Mapping):
        return {str(name): source for name, source in tables.items()}
    if not is_path(tables) or not Path(tables).is_dir():
        raise InputError(f"{tables} is not a folder. Name one that holds the tables.")
    files = sorted(path for path in Path(tables).iterdir() if is_table_file(path))
    files = [path for path in files if not path.name.startswith((".", "~$")) and not is_state(path)]
    if not files:
        raise InputError(f"{tables} holds no table, such as a .csv file.")
    stems = [path.name.removesuffix(extension(path)) for path in files]
    names = stems if len(set(stems)) == len(stems) else [path.name for path in files]
    return dict(zip(names, files, strict=True))

"""The commands that find out what helps a model: `evaluate`, `prepare` and `benchmark`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from repset.cli.console import run
from repset.cli.options import ReportFlag, TableFlags
from repset.cli.startup import load_libraries
from repset.evaluation.settings import RunSettings


@Parameter(name="*")
@dataclass(frozen=True)
class RunFlags(TableFlags):
    """The options of all three commands.

    Args:
        jobs: The number of processes. By default one per core.
    """

    jobs: int | None = None

    def arguments(self) -> dict[str, Any]:
        running = {"positive": self.positive, "random_state": self.seed, "n_jobs": self.jobs}
        return asdict(self.reading) | running


@Parameter(name="*", group="The comparison")
@dataclass(frozen=True)
class ComparisonFlags:
    """What to compare, and how.

    Args:
        model: c45, knn, logistic, forest, boosting, an ensemble such as balanced-forest, or an
            import path such as lightgbm.LGBMClassifier. Parameters follow colons, as in
            knn:n_neighbors=1.
        measure: Such as auc, log-loss, recall-at-fpr:fpr=0.01 or recall-at-precision:precision=0.9.
            By default g-mean for skewed classes, accuracy for even ones and rmse for numbers; with
            --keep, average-precision and auc take the place of the first two. For several labels,
            macro-f1. balanced-rmse counts a number's rare values as much as the rest.
        methods: Names from `repset methods`, class-weights or row-weights, joined by commas.
            Parameters follow colons, as in enn:n_neighbors=5; sqrt is the odd square root of the
            training rows.
        keep: Compare cuts to this size: 10%, 0.1 or a count of rows.
        groups: Columns, joined by commas, such as a patient, whose rows never both train and test.
            By default repeated IDs and copies are found; none overrules that.
        time: A column of dates or numbers, so that the rows scored are later than those trained
            on. By default a date with which the labels drift; none overrules that.
        gap: How long before the rows scored the training rows end, such as 7d.
        test: A file of rows collected apart, to score on.
        folds: The number of folds, unless the rarest class has fewer rows.
        repeats: How often the folds are made anew. By default once, and up to 10,000 rows again if
            that could show a gain.
        budget: Seconds to aim for, by using fewer rows and folds, and dropping clear losers.
    """

    model: str = RunSettings.model
    measure: str | None = None
    methods: list[str] | None = None
    keep: str | None = None
    groups: str | None = None
    time: str | None = None
    gap: str | None = None
    test: Path | None = None
    folds: int = RunSettings.folds
    repeats: int | None = None
    budget: float | None = None

    def arguments(self) -> dict[str, Any]:
        from repset.counting import parse_keep

        return asdict(self) | {"keep": None if self.keep is None else parse_keep(self.keep)}


@Parameter(name="*", group="The comparison")
@dataclass(frozen=True)
class StudyFlags:
    """What to rank, and how.

    Args:
        methods: As for `repset evaluate`; also none and threshold. By default none and its list.
        models: As for `repset evaluate`, joined by commas. c45 by default.
        measures: Those to summarise, joined by commas.
        folds: The folds of a repeat, whose predictions are pooled.
        repeats: How often the folds are made anew.
        once_above: Tables with more rows than this get one repeat.
        min_rows: Skip smaller tables.
        max_rows: Skip larger tables.
        groups: As for `repset evaluate`. none gives plain stratified folds, as papers use.
        time: As for `repset evaluate`.
        scores: Also write every measure of every repeat to this file, such as scores.csv.
        state: The file that keeps finished scores for the next run.
    """

    methods: list[str] | None = None
    models: list[str] | None = None
    measures: str = "auc,g-mean"
    folds: int = 10
    repeats: int = 1
    once_above: int | None = None
    min_rows: int = 0
    max_rows: int | None = None
    groups: str | None = None
    time: str | None = None
    scores: Path | None = None
    report: ReportFlag = None
    state: Path = Path("repset-benchmark.jsonl")


NO_RUN_FLAGS, USUAL_COMPARISON, USUAL_STUDY = RunFlags(), ComparisonFlags(), StudyFlags()


def evaluate(
    file: Path,
    /,
    *,
    target: str,
    report: ReportFlag = None,
    comparing: ComparisonFlags = USUAL_COMPARISON,
    flags: RunFlags = NO_RUN_FLAGS,
) -> None:
    """Find out whether balancing or selecting rows helps a model on this table.

    Every method is fitted inside the folds, and only real rows are scored.

    Args:
        file: The table.
        target: The column of classes or numbers to predict; or several labels, as a,b,c or 'tag_*'.
    """
    load_libraries(with_models=True)
    from repset.evaluation.evaluate import evaluate as run_evaluation
    from repset.jobs.output_plan import OutputPlan
    from repset.report.evaluation import evaluation_summary

    outputs = OutputPlan("evaluate", [file, comparing.test], report=report, force=flags.force)
    job = partial(run_evaluation, file, target, **comparing.arguments(), **flags.arguments())
    run(lambda: outputs.write(evaluation_summary(job())), flags.json)


def prepare(
    file: Path,
    /,
    *,
    target: str,
    out: Path,
    sizes: str | None = None,
    comparing: ComparisonFlags = USUAL_COMPARISON,
    flags: RunFlags = NO_RUN_FLAGS,
) -> None:
    """Write training, validation and test files, balanced only if that is shown to help.

    The test part is set aside first. Methods are compared on the rest, the winner is applied to
    the training part, and the result is scored once on the test part.

    Args:
        file: The table.
        target: The column to predict, of classes or numbers.
        out: The folder for the parts, the record and the report.
        sizes: Of training, validation and test (70,15,15), or of training and test. With --test,
            of training and validation (85,15), or 100 to train on every row.
    """
    load_libraries(with_models=True)
    from repset.jobs import preparing
    from repset.report.evaluation import preparation_summary
    from repset.splitting.partition import parse_sizes

    options: dict[str, Any] = (
        comparing.arguments() | flags.arguments() | {"out": out, "force": flags.force}
    )
    options["sizes"] = None if sizes is None else parse_sizes(sizes)
    run(lambda: preparation_summary(preparing.prepare(file, target, **options)), flags.json)


def benchmark(
    folder: Path,
    /,
    *,
    target: str,
    study: StudyFlags = USUAL_STUDY,
    flags: RunFlags = NO_RUN_FLAGS,
) -> None:
    """Rank methods, with one or more models, over a folder of tables.

    After an interruption, run the same command again to go on.

    Args:
        folder: The tables.
        target: The column to predict in each.
    """
    from repset.jobs import benchmarking
    from repset.report.benchmark import benchmark_summary

    options: dict[str, Any] = asdict(study) | flags.arguments() | {"force": flags.force}
    options["models"] = study.models or "c45"
    run(lambda: benchmark_summary(benchmarking.benchmark(folder, target, **options)), flags.json)

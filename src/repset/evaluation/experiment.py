"""Running the candidates on one table, and gathering the evidence."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.auditing.columns import find_giveaways
from repset.counting import copy_numbers
from repset.crossval import Fold, run_folds
from repset.crossval.runner import Workers, single_threaded
from repset.crossval.trial import Candidate, FoldResult, Trial
from repset.crossval.weights import balancing_weights, by_rarity
from repset.errors import InputError
from repset.evaluation.candidates import (
    candidates_for,
    check_size,
    chosen_methods,
    make_measure,
    make_model,
    ranking_measures,
    share_range,
)
from repset.evaluation.outcomes import Scoring, first_failure, model_notes
from repset.evaluation.rare_range import RareRange
from repset.evaluation.results import CurvePoint, Evaluation
from repset.evaluation.scheme import FoldScheme, describe, held_out, safe_folds
from repset.evaluation.settings import RunSettings
from repset.evaluation.verdict import BASELINES, NONE, RANDOM_CUT, Outcome, decide, is_open
from repset.evaluation.verdict_text import worded
from repset.metrics.threshold import tuned_cutoffs
from repset.runtime.threads import thread_count
from repset.selection.cut import rows_to_keep
from repset.specs import by_label
from repset.splitting import Leak
from repset.tables import Data, TargetKind, target_of
from repset.tables.dataset import Dataset

REPEAT_UP_TO = 10_000  # rows; on more, one repeat gives narrow intervals
FOLDS_BEFORE_DROPPING = 3
MIN_TEST_ROWS = 5_000  # of a fold that a budget thins
MIN_BUDGET_FOR_PROCESSES = 20  # seconds, of which their start would take a few
CURVE_FACTORS = (0.5, 2)

Results = dict[str, list[FoldResult]]

PILOT_ROWS, GROWTH = 1_000, 4
POWER = 1.2  # a fit's time grows about as this power of its rows
WANTED_FOLDS = 3
MIN_OF_CLASS = 10


class Experiment:
    """The candidates, model and measure for one table. Making it checks every name.

    Args:
        dataset: Its rows have the groups and the time that the folds must mind.
        leaks: Why they have them.
        users_folds: Those to use in place of the safe ones.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: RunSettings,
        leaks: Sequence[Leak] = (),
        users_folds: Sequence[Fold] = (),
    ) -> None:
        self.dataset, self.settings = dataset, settings
        self.leaks, self.users_folds = tuple(leaks), users_folds
        self.target = target_of(dataset.data)
        self.test = None if dataset.test is None else dataset.test.data
        self.measure = make_measure(settings.measure, self.target, settings.keep is not None)
        self.rankings = ranking_measures(self.target)
        self.model = single_threaded(make_model(settings.model, self.target.is_numeric))
        check_size(dataset.data, [self.model])
        self.methods = chosen_methods(settings, self.target, self.model, self.measure)
        self.candidates = self._candidates(settings.keep)
        samplers = [each.sampler for each in self.candidates.values()]
        self.rare = RareRange.of(self.target, self.measure, samplers)
        share_range(self.candidates, self.rare)
        self.by_rarity = self.rare.measures if self.rare else ()
        self.measure = next(
            (m for m in self.by_rarity if m.name == self.measure.name), self.measure
        )

    def run(self) -> Evaluation:
        data, budget, n_jobs = self.dataset.data, self.settings.budget, self.settings.n_jobs
        giveaways, planned = find_giveaways(data), self._folds()
        folds, pilot = (planned, None) if budget is None else self._affordable(planned)
        scoring = self.scoring(folds, data if self.test is None else self.test)
        is_brief = budget is not None and budget < MIN_BUDGET_FOR_PROCESSES
        workers = Workers(1 if is_brief else n_jobs, self._n_certain(folds) * len(self.candidates))
        results, outcomes = self._run_all(scoring, workers, pilot)
        n_fits = len(results[NONE])
        begun = [fold for fold in planned if fold.repeat <= folds[n_fits - 1].repeat]
        verdict, labels = decide(self.measure, outcomes), self.target.classes.tolist()
        tuned = verdict.use if verdict.use in results and outcomes[verdict.use].is_tuned else NONE
        evaluation = Evaluation(
            verdict,
            list(outcomes.values()),
            self.measure,
            model=next(iter(by_label([self.settings.model]))),
            scheme=self._scheme(begun, folds[:n_fits]),
            n_rows=len(data),
            classes=dict(zip(labels, self.target.counts.tolist(), strict=True)),
            positive=self.target.positive,
            n_folds=sum(fold.repeat == 0 for fold in planned) if self.test is None else 0,
            n_repeats=begun[-1].repeat + 1,
            n_fits=n_fits,
            rankings=self.rankings,
            has_labels=self.target.kind is TargetKind.LABELS,
            rare=self.rare,
            giveaways=tuple(giveaways),
            keep=self.settings.keep,
            cutoffs=dict(zip(labels, self._cutoffs(results[tuned], outcomes[tuned]), strict=False)),
            class_weights=self._class_weights(),
            curve=self._curve(scoring, workers, results, verdict.best),
            columns=self.dataset.columns,
            notes=(
                *self.dataset.notes,
                *copies_note(data, self.test),
                *model_notes(chain(*results.values())),
            ),
        )
        return replace(evaluation, verdict=worded(evaluation))

    def trial(self, candidate: Candidate) -> Trial:
        calibrates = self.measure.needs == "probabilities"
        threads, positive = thread_count(self.settings.n_jobs), self.target.positive
        return Trial(candidate, [self.model], positive, calibrates, self.users_folds, threads)

    def scoring(self, folds: Sequence[Fold], tested: Data) -> Scoring:
        return Scoring(folds, tested, self.measure, self.rankings, self.candidates, self.rare)

    def _candidates(self, keep: float | None) -> dict[str, Candidate]:
        # The guided methods' own student suits the default forest, and is far quicker.
        student = None if self.settings.model == RunSettings.model else self.model
        return candidates_for(self.methods, keep, self.target, self.measure, student)

    def _folds(self) -> list[Fold]:
        data, seed = self.dataset.data, self.settings.random_state
        if self.test is not None:
            return [held_out(data, self.test, seed)]
        repeats = self.settings.repeats or (2 if len(data) <= REPEAT_UP_TO else 1)
        return list(self.users_folds) or safe_folds(data, self.settings.folds, repeats, seed)

    def _n_certain(self, folds: Sequence[Fold]) -> int:
        """How many folds are run whatever they show. A repeat that nobody asked for may not be."""
        if self.settings.repeats or self.users_folds:
            return len(folds)
        return sum(fold.repeat == 0 for fold in folds)

    @property
    def _deadline(self) -> float:
        return self.settings.started + (self.settings.budget or np.inf)

    def _affordable(self, folds: list[Fold]) -> tuple[list[Fold], Results | None]:
        """The folds, with fewer rows if the budget would not pay for a few whole ones.

        If no time is left for any, the last pilot is the only fold, and its results come too.
        """
        data, keep, pilots = self.dataset.data, self.settings.keep, []
        largest = max((fold for fold in folds if fold.repeat == 0), key=lambda f: len(f.train))

        def sized(fold: Fold, size: int) -> Fold:
            if self.test is None:
                fold = fold._replace(test=thinned(fold.test, data, max(size, MIN_TEST_ROWS)))
            return fold._replace(train=thinned(fold.train, data, size))

        def run(size: int) -> None:
            pilot = [sized(largest, size)]
            pilots.append((pilot, self._results(self.candidates, pilot, Workers(1))))

        least, n_rows = 2 * keep if isinstance(keep, int) else 0, len(largest.train)
        size, has_time = affordable_rows(run, n_rows, least, len(folds), self._deadline)
        if not has_time:
            return pilots[-1]
        return (folds if size == n_rows else [sized(fold, size) for fold in folds]), None

    def _run_all(
        self, scoring: Scoring, workers: Workers, pilot: Results | None
    ) -> tuple[Results, dict[str, Outcome]]:
        """Each candidate's results. Under a budget, folds run one by one and losers drop out."""
        folds, n_certain = scoring.folds, self._n_certain(scoring.folds)
        running, start = dict(self.candidates), time.perf_counter()
        results: Results = {name: [] for name in running}
        batches = [[fold] for fold in folds]
        if self.settings.budget is None:
            batches = [list(folds[:n_certain]), list(folds[n_certain:])]
        for batch in filter(None, batches):
            if len(results[NONE]) == n_certain and not is_open(so_far := scoring.outcomes(results)):
                return results, so_far
            for name, new in (pilot or self._results(running, batch, workers)).items():
                results[name] += new
                if failure := first_failure(new):
                    if name in BASELINES:
                        raise InputError(f"The baseline {name} failed. {failure}")
                    del running[name]
            done, now = len(results[NONE]), time.perf_counter()
            pace = (now - start) / done
            if now + pace > self._deadline:
                break
            is_late = now + pace * (len(folds) - done) > self._deadline
            if is_late and done >= FOLDS_BEFORE_DROPPING:
                losers = scoring.clear_losers(results, running)
                running = {name: each for name, each in running.items() if name not in losers}
        return results, scoring.outcomes(results)

    def _results(
        self, candidates: dict[str, Candidate], folds: Sequence[Fold], workers: Workers
    ) -> Results:
        tasks = [self.trial(candidate) for candidate in candidates.values()]
        data, test = self.dataset.data, self.test
        done = [each for [each] in run_folds(tasks, data, folds, test_data=test, workers=workers)]
        return {name: done[first :: len(tasks)] for first, name in enumerate(candidates)}

    def _scheme(self, planned: Sequence[Fold], run: Sequence[Fold]) -> FoldScheme:
        name, text = describe(self.dataset.data, planned, bool(self.users_folds), self.leaks)
        if self.test is not None:
            name, text = "test", f"on {len(self.test):,} separate test rows"
        limits = []
        if len(run) < len(planned):
            limits.append(f"{len(run)} of the folds")
        if len(run[-1].train) < len(planned[len(run) - 1].train):
            limits.append(f"{len(run[-1].train):,} training rows a fit; all might score higher")
        if limits:
            text += f". The budget allowed {' and '.join(limits)}"
        return FoldScheme(name, text, self.leaks)

    def _cutoffs(self, results: Sequence[FoldResult], outcome: Outcome) -> list[float]:
        """Those to use from now on, tuned on all training rows and never on separate test rows."""
        if (own := results[0].cutoffs) is None or outcome.predictions is None:
            return []
        cutoffs = tuned_cutoffs(outcome.predictions, self.measure) if self.test is None else own
        return list(cutoffs.tolist())

    def _class_weights(self) -> dict[Any, float]:
        weighing = [each for each in self.candidates.values() if each.weighs]
        if not weighing:
            return {}
        data = by_rarity(self.dataset.data, weighing[-1].relevance)
        labels = target_of(data).classes.tolist()
        return dict(zip(labels, balancing_weights(data).tolist(), strict=True))

    def _curve(
        self, scoring: Scoring, workers: Workers, results: Results, best: str | None
    ) -> list[CurvePoint]:
        if self.settings.keep is None or self.settings.budget is not None:
            return []
        folds = [fold for fold in scoring.folds if fold.repeat == 0]
        names = [name for name in (RANDOM_CUT, best) if name is not None]
        runs = [(name, results[name][: len(folds)]) for name in (NONE, *names)]
        keep, n_rows = self.settings.keep, min(len(fold.train) for fold in folds)
        for factor in CURVE_FACTORS:
            if 1 < (size := int(factor * rows_to_keep(keep, n_rows))) < n_rows:
                sized = self._candidates(factor * keep if isinstance(keep, float) else size)
                runs += self._results({name: sized[name] for name in names}, folds, workers).items()
        outcomes = (scoring.outcome(name, each) for name, each in runs)
        return sorted(CurvePoint(o.name, o.train_rows, o.score) for o in outcomes if not o.failure)


def copies_note(data: Data, test: Data | None) -> list[str]:
    count = 0 if test is None else int(np.isin(test.table.hashes(), data.table.hashes()).sum())
    if not count:
        return []
    return [f"Test rows with a copy in training: {count:,}. They can flatter a model."]


def affordable_rows(
    run: Callable[[int], object], n_rows: int, least: int, n_folds: int, deadline: float
) -> tuple[int, bool]:
    """The training rows with which a few folds would end by the deadline; and whether one would.

    `run` tries every candidate on one fold of so many rows. Each try is a few times the last, as a
    method's time cannot be foretold from much further off.
    """
    size, is_warm = max(least, PILOT_ROWS), False
    while 2 * size < n_rows:
        start = time.perf_counter()
        run(size)
        seconds = time.perf_counter() - start
        n_more = max(deadline - start - seconds, 0) / seconds
        usual = (n_more / min(n_folds, WANTED_FOLDS)) ** (1 / POWER)
        # One fold still ends in time if a method's time grows as the square of its rows.
        factor = max(1, min(usual, n_more**0.5))
        is_first, is_warm = not is_warm, True
        if is_first and 1 < factor < GROWTH:  # that try also paid for imports and kernels
            continue
        if factor < GROWTH or 2 * GROWTH * size >= n_rows:
            return min(n_rows, int(factor * size)), n_more >= 1
        size *= GROWTH
    return n_rows, True


def thinned(rows: Ints, data: Data, size: int) -> Ints:
    """About `size` of these rows in canonical order, each class at its share or ten rows."""
    target = target_of(data)
    if target.kind is not TargetKind.CLASSES or size >= len(rows):
        return rows[:size]
    labels = target.values[rows]
    quotas = np.maximum(np.bincount(labels) * size / len(rows), MIN_OF_CLASS)
    return rows[copy_numbers(labels) < quotas[labels]]

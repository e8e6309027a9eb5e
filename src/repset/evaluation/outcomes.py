"""From the results of many folds to each candidate's scores and intervals."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints
from repset.crossval import Fold, make_folds
from repset.crossval.folds import n_units
from repset.crossval.trial import Candidate, FoldResult, capture_warnings
from repset.evaluation.rare_range import RareRange
from repset.evaluation.verdict import (
    CHANCE,
    NONE,
    RANDOM_CUT,
    THRESHOLD,
    Outcome,
    fold_scores,
    gain,
    widened_by_shuffling,
)
from repset.metrics.averages import every_score
from repset.metrics.measures import Measure
from repset.metrics.predictions import Predictions, pooled_scores
from repset.sampler.relevance import Relevance
from repset.splitting import guard
from repset.tables import Data

TEST_BLOCKS, MIN_TIME_BLOCKS = 20, 5
FEW_ROWS = 30  # in a class, below which the spread of folds is not trusted alone
SLIGHT = 0.005  # a loss in ranking that is no harm, however sure
# Resampling cannot win at these by moving the threshold towards the rare class.
UNMOVED_BY_SKEW = ("accuracy", "error")

Repeats: TypeAlias = list[list[Predictions]]


def summarize(
    name: str, results: Sequence[FoldResult], repeats: Repeats, measures: Sequence[Measure]
) -> Outcome:
    """Every score of a candidate, from the predictions of its `repeats`. The first one leads."""

    def score(pooled: Predictions) -> dict[str, float]:
        return every_score(pooled) | {measure.name: measure(pooled) for measure in measures}

    with capture_warnings():
        scores = pooled_scores(repeats, score)
    return Outcome(
        name,
        scores[measures[0].name],
        scores,
        train_rows=float(np.mean([result.train_rows for result in results])),
        seconds=sum(result.seconds for result in results),
        notes=next((tuple(result.notes) for result in results if result.notes), ()),
        choose_seconds=float(np.median([result.choose_seconds for result in results])),
        fit_seconds=float(np.median([result.fit_seconds for result in results])),
        is_tuned=results[0].cutoffs is not None,
    )


def first_failure(results: Iterable[FoldResult]) -> str | None:
    return next((result.failure for result in results if result.failure), None)


def model_notes(results: Iterable[FoldResult]) -> list[str]:
    """The models' warnings. Of those that differ only in their figures, the first."""
    kinds: dict[str, str] = {}
    for result in results:
        for note in result.model_notes:
            kinds.setdefault(re.sub(r"[\d.,e+-]*\d", "", note), f"The model warned: {note}")
    return list(kinds.values())


class Scoring:
    """Scores candidates on the same folds. A single fold is cut into blocks instead.

    Args:
        tested: The rows that the folds' test positions refer to.
        rankings: Measures that no threshold changes, by which a method may do harm.
        rare: The values of a numeric target on which the error is also taken alone.
    """

    def __init__(
        self,
        folds: Sequence[Fold],
        tested: Data,
        measure: Measure,
        rankings: Sequence[Measure],
        candidates: Mapping[str, Candidate],
        rare: RareRange | None = None,
    ) -> None:
        self.folds, self.measure, self._rare = folds, measure, rare
        self._tested, self._rankings, self._candidates = tested, rankings, candidates

    @cached_property
    def _blocks(self) -> list[Ints]:
        """Stretches of time or whole groups, since rows within those err together."""
        test = guard(self._tested.take(self.folds[0].test)).data
        n_blocks = 0 if test.time is None else len(test.time.instants[0])
        if n_blocks >= MIN_TIME_BLOCKS:
            test = replace(test, groups=None)
        else:
            test, n_blocks = replace(test, time=None), n_units(test)
        if n_blocks < 2:
            return [np.arange(len(test))]
        return [block.test for block in make_folds(test, min(TEST_BLOCKS, n_blocks), 0)]

    def outcomes(self, results: Mapping[str, Sequence[FoldResult]]) -> dict[str, Outcome]:
        """Those of the candidates and of chance, each with its lead over every baseline.

        The fits of `none` also serve the threshold, which they have tuned.
        """
        plain = [replace(result, cutoffs=None) for result in results[NONE]]
        found = {NONE: self.outcome(NONE, plain)}
        found[CHANCE] = self._chance(plain)
        if results[NONE][0].cutoffs is not None:
            found[THRESHOLD] = self.outcome(THRESHOLD, results[NONE])
        for name in results:
            if name != NONE:
                dropped = len(results[name]) < len(plain)
                outcome = self.outcome(name, results[name])
                found[name] = replace(outcome, dropped=dropped and not outcome.failure)
        n_methods = max(1, sum(not outcome.is_baseline for outcome in found.values()))
        return {name: self._with_gains(each, found, n_methods) for name, each in found.items()}

    def outcome(self, name: str, results: Sequence[FoldResult]) -> Outcome:
        if failure := first_failure(results):
            return Outcome(name, failure=failure)
        by_fold = [result.decided() for result in results]
        repeats = self._by_repeat(by_fold)
        measures = {each.name: each for each in (*self._rankings, self.measure)}
        with capture_warnings():
            parts = {
                key: np.concatenate([fold_scores(each, folds) for folds in repeats])
                for key, each in measures.items()
            }
        by_rarity = self._rare.measures if self._rare else ()
        return replace(
            summarize(name, results, repeats, [self.measure, *by_rarity]),
            fold_scores=parts[self.measure.name],
            parts=parts,
            weighs=name in self._candidates and self._candidates[name].weighs,
            predictions=Predictions.pooled(by_fold),
            rows=np.concatenate([fold.test for fold in self.folds[: len(results)]]),
        )

    def _by_repeat(self, by_fold: Sequence[Predictions]) -> Repeats:
        if len(by_fold) == 1:
            return [[by_fold[0].take(rows) for rows in self._blocks]]
        pairs = zip(self.folds, by_fold, strict=False)
        return [[p for _, p in same] for _, same in groupby(pairs, lambda pair: pair[0].repeat)]

    def _chance(self, results: Sequence[FoldResult]) -> Outcome:
        """The best that a guess which ignores the columns can expect on the rows scored."""
        folds = [result.decided() for result in results]
        whole = Predictions.pooled(folds)
        shares, guesses = self._guesses(whole)

        def always(guess: Any, fold: Predictions) -> Predictions:
            n_rows = len(fold.truth)
            proba = None if shares is None else np.broadcast_to(shares, (n_rows, len(shares)))
            predicted = np.full(fold.truth.shape, guess)
            return replace(fold, predicted=predicted, probabilities=proba, is_calibrated=True)

        with capture_warnings():
            best = max(guesses, key=lambda g: self.measure.sign * self.measure(always(g, whole)))
        outcome = self.outcome(CHANCE, [FoldResult(always(best, fold)) for fold in folds])
        if shares is None:
            return outcome
        # One answer for all has a G-mean of 0, but each of k classes guessed as often gives 1 / k.
        even = 0.5 if whole.has_labels else 1 / int(np.count_nonzero(shares))
        names = {name for name in outcome.scores if name.endswith("g_mean")}
        outcome = replace(outcome, scores=outcome.scores | dict.fromkeys(names, even))
        if self.measure.name not in names:
            return outcome
        parts = np.full(len(outcome.fold_scores), even)
        return replace(
            outcome, score=even, fold_scores=parts, parts=outcome.parts | {self.measure.name: parts}
        )

    def _guesses(self, whole: Predictions) -> tuple[Floats | None, Sequence[Any]]:
        """The share of each class or label, and the constant answers that could score best."""
        if whole.has_labels:
            shares = np.average(whole.truth, axis=0, weights=whole.weights)
            return shares, [shares > least for least in np.unique([0, 0.5, *shares])[::-1]]
        if whole.n_classes:
            totals = np.bincount(whole.truth, whole.weights, whole.n_classes)
            return totals / totals.sum(), list(np.argsort(-totals, kind="stable"))
        guesses = [whole.mean(whole.truth), float(np.median(whole.truth))]
        if (
            self._rare
            and 0 < (rare := Relevance(**self._rare.bounds).is_rare(whole.truth)).mean() < 1
        ):
            sides = [whole.take(np.flatnonzero(side)) for side in (rare, ~rare)]
            means = [side.mean(side.truth) for side in sides]
            guesses += [means[0], sum(means) / 2]
        return None, guesses

    def _with_gains(self, one: Outcome, every: Mapping[str, Outcome], n_methods: int) -> Outcome:
        if one.predictions is None or one.rows is None:
            return one
        gains = {
            name: gain(self.measure, one, other, self._test_to_train(one), n_methods)
            for name, other in every.items()
            if other.is_baseline and other is not one and not other.failure
        }
        if CHANCE in gains and _has_few_rows(one):
            with capture_warnings():
                gains[CHANCE] = widened_by_shuffling(gains[CHANCE], self.measure, one, n_methods)
        one = replace(one, gains=gains, ranks=self._ranks(one, every[CHANCE]))
        return one if one.is_baseline else replace(one, harm=self._harm(one, every))

    def _ranks(self, one: Outcome, chance: Outcome) -> bool:
        if not self._rankings or _has_few_rows(one):
            return False
        return gain(self._rankings[-1], one, chance, self._test_to_train(one), 1).low > 0

    def _harm(self, method: Outcome, every: Mapping[str, Outcome]) -> Measure | None:
        """Measures of ranking get a plain 95% interval, as doubt should count against a method."""
        rival = every.get(RANDOM_CUT, every[NONE])
        if method.gains[rival.name].high < 0:
            return self.measure
        plain = self.measure.of_label or self.measure
        if plain.needs != "classes" or plain.name in UNMOVED_BY_SKEW:
            return None
        for measure in self._rankings:
            lead = gain(measure, method, rival, self._test_to_train(method), 1)
            if lead.high < 0 and lead.mean < -SLIGHT:
                return measure
        return None

    def _test_to_train(self, outcome: Outcome) -> float:
        """Of the folds run. The blocks of a single fold share one fit, which they cannot vary."""
        assert outcome.rows is not None
        if len(outcome.rows) == len(self.folds[0].test):
            return 0.0
        return sum(len(fold.test) for fold in self.folds) / sum(len(f.train) for f in self.folds)

    def clear_losers(
        self, results: Mapping[str, Sequence[FoldResult]], names: Iterable[str]
    ) -> set[str]:
        """The methods among `names` that trail the leader by more than a plain 95% interval."""
        if RANDOM_CUT in results:  # cuts race each other, not the whole table
            names = set(names) - {NONE}
        outcomes = [self.outcome(name, results[name]) for name in sorted(names)]
        leader = max(outcomes, key=lambda each: self.measure.sign * each.score)
        return {
            each.name
            for each in outcomes
            if not each.is_baseline and gain(self.measure, each, leader, 0, 1).high < 0
        }


def _has_few_rows(outcome: Outcome) -> bool:
    """Whether a class has so few of the rows scored that luck could get most of them right."""
    assert outcome.predictions is not None
    assert outcome.rows is not None
    if not outcome.predictions.n_classes:
        return False
    labels = outcome.predictions.truth[np.unique(outcome.rows, return_index=True)[1]]
    if outcome.predictions.has_labels:
        return bool(np.median(labels.sum(axis=0)) < FEW_ROWS)
    return bool(np.unique(labels, return_counts=True)[1].min() < FEW_ROWS)

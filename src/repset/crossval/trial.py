"""Trying one way to treat the training rows, on one fold."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import parent_process
from typing import Any

import numpy as np
from sklearn.base import clone

from repset.arrays import Floats
from repset.counting import odd_root
from repset.crossval.folds import Fold, inner_folds
from repset.crossval.label_model import LabelModel
from repset.crossval.model import Model, fit_model
from repset.crossval.runner import fit_calibrated, run_folds
from repset.crossval.weights import by_rarity, with_even_classes
from repset.errors import FOR_DEVELOPERS, InputError, RepsetWarning
from repset.metrics.measures import Measure
from repset.metrics.predictions import Predictions
from repset.metrics.threshold import sets_threshold, tuned_cutoffs, with_cutoffs
from repset.parameters import parts_of, reseeded
from repset.sampler import OverSampler, Sampler
from repset.sampler.foreign import ForeignSampler
from repset.sampler.relevance import Relevance
from repset.tables import Data, TargetKind, target_of

MIN_THREADED_ROWS = 1_000
THREADED = ("QuickForest", "RandomForest", "LGBM", "XGB")  # the starts of class names

MIN_TREES = 30  # with fewer, some row is likely to be in every bag
# A third of the trees vote too coarsely for a rarer class's threshold, or a limit on false alarms.
MIN_SHARE, MIN_ROWS = 0.05, 30


@dataclass(frozen=True)
class Candidate:
    """One way to treat training rows. With no attribute but its name, it leaves them alone.

    Attributes:
        root_parameters: Those of the sampler to set to the odd square root of the rows.
        weighs: Whether to give every class the same total weight, or the rare values that of the
            common ones; and `relevance`, which values those are.
        tunes: The measure for which to tune a threshold.
    """

    name: str
    sampler: Any = None
    root_parameters: tuple[str, ...] = ()
    weighs: bool = False
    tunes: Measure | None = None
    relevance: Relevance = field(default_factory=Relevance)

    def sampler_for(self, n_rows: int, rng: np.random.Generator) -> Sampler:
        """A newly seeded copy of the sampler, set for this many rows."""
        roots = dict.fromkeys(self.root_parameters, odd_root(n_rows))
        return reseeded(self.sampler, rng).set_params(**roots)

    def treat(self, train: Data, rng: np.random.Generator) -> Data:
        """The training rows after treatment."""
        if self.weighs:
            return replace(with_even_classes(by_rarity(train, self.relevance)), target=train.target)
        if self.sampler is None:
            return train
        return resample_for_training(self.sampler_for(len(train), rng), train)


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one model predicted for a fold's test rows, or why it could not.

    Attributes:
        cutoffs: Tuned inside the training rows, if the candidate asks. They are not yet applied.
        seconds: In all. `choose_seconds` went to the sampler, and `fit_seconds` to one fit.
        notes: The sampler's warnings.
        model_notes: The model's warnings, such as a failure to converge.
    """

    predictions: Predictions | None = None
    cutoffs: Floats | None = None
    train_rows: int = 0
    seconds: float = 0.0
    failure: str | None = None
    notes: Sequence[str] = ()
    model_notes: Sequence[str] = ()
    choose_seconds: float = 0.0
    fit_seconds: float = 0.0

    def decided(self) -> Predictions:
        """The predictions, by the tuned cutoffs if there are any."""
        assert self.predictions is not None
        if self.cutoffs is None:
            return self.predictions
        return with_cutoffs(self.predictions, self.cutoffs)


@dataclass(frozen=True)
class Trial:
    """A task for `run_folds`: treat the training rows once, then fit and test each model.

    Errors and warnings are returned in the results, so that other trials go on.

    Attributes:
        positive: The code of the class of interest.
        calibrates: Whether the probabilities must be sound, even if that takes more fits.
        users_folds: The outer folds if they are the user's, whose like a threshold is tuned on.
        threads: For a forest or a booster that was given no number, in the main process.
    """

    candidate: Candidate
    models: Sequence[Any]
    positive: int | None = None
    calibrates: bool = False
    users_folds: Sequence[Fold] = ()
    threads: int = 1

    def __call__(self, train: Data, test: Data, fold: Fold) -> list[FoldResult]:
        start, results = time.perf_counter(), []
        try:
            with capture_warnings() as notes:
                treated = self._treat(train, fold)
        except Exception as error:
            return [FoldResult(failure=failure_text(error))] * len(self.models)
        choosing = time.perf_counter() - start
        for estimator in self.models:
            start = time.perf_counter()
            try:
                with capture_warnings() as model_notes:
                    result = self._test(estimator, train, treated, test, fold)
            except Exception as error:
                results.append(FoldResult(failure=failure_text(error)))
            else:
                seconds = choosing + time.perf_counter() - start
                result = replace(result, seconds=seconds, choose_seconds=choosing)
                results.append(replace(result, notes=notes, model_notes=model_notes))
        return results

    def _treat(self, train: Data, fold: Fold) -> Data:
        return self.candidate.treat(train, np.random.default_rng([*fold.seed, 1]))

    def _fit(self, estimator: Any, train: Data, fold: Fold) -> Model | LabelModel:
        """Every candidate's model gets the fold's seed, so that they differ in their rows alone."""
        rng = np.random.default_rng([*fold.seed, 2])
        has_default_jobs = getattr(estimator, "n_jobs", 1) is None
        is_threaded = has_default_jobs and type(estimator).__name__.startswith(THREADED)
        if is_threaded:
            threads = 1 if parent_process() or len(train) < MIN_THREADED_ROWS else self.threads
            estimator = clone(estimator).set_params(n_jobs=threads)
        model: Model | LabelModel
        if target_of(train).kind is TargetKind.LABELS:
            model = LabelModel(estimator, train, rng, self.calibrates)
        else:
            fit = fit_calibrated if self.calibrates else fit_model
            model = fit(estimator, train, rng, labelled=False)
        # On threads, scikit-learn's forests add up their votes in any order.
        if is_threaded and not getattr(estimator, "votes_in_order", False):
            model.estimator.set_params(n_jobs=1)
        return model

    def _predict(self, model: Model | LabelModel, test: Data) -> Predictions:
        return replace(model.predict(test), positive=self.positive)

    def _held_out(self, estimator: Any, train: Data, test: Data, fold: Fold) -> Predictions:
        return self._predict(self._fit(estimator, self._treat(train, fold), fold), test)

    def _test(self, estimator: Any, given: Data, train: Data, test: Data, fold: Fold) -> FoldResult:
        """`given` has the training rows before their treatment."""
        measure = self.candidate.tunes
        in_bags = measure is not None and train is given and self._tunes_in_bags(estimator, train)
        start = time.perf_counter()
        fitted = clone(estimator).set_params(oob_score=True) if in_bags else estimator
        model = self._fit(fitted, train, fold)
        fit_seconds = time.perf_counter() - start
        tested = self._predict(model, test)
        if measure is None:
            cutoffs = None
        elif _is_constant(tested) and _is_constant(model.predict(train)):  # no threshold parts them
            cutoffs = np.full(tested.n_classes, 0.5 if tested.has_labels else 1 / tested.n_classes)
        elif in_bags:
            shares, truth = model.estimator.oob_decision_function_, target_of(train).values
            unseen = Predictions(truth, shares.argmax(axis=1), shares, tested.n_classes)
            cutoffs = tuned_cutoffs(replace(unseen, positive=self.positive), measure)
        else:
            del model  # a forest can be large, and tuning grows more
            cutoffs = self._cutoffs(estimator, given, measure, fold)
        return FoldResult(tested, cutoffs, len(train), fit_seconds=fit_seconds)

    def _tunes_in_bags(self, estimator: Any, train: Data) -> bool:
        """Whether the rows out of a forest's bags serve as well as those of inner folds."""
        target, measure = target_of(train), self.candidate.tunes
        return (
            type(estimator).__name__ in ("QuickForestClassifier", "RandomForestClassifier")
            and estimator.bootstrap
            and estimator.class_weight is None
            and estimator.n_estimators >= MIN_TREES
            and not self.users_folds
            and all(part is None for part in (train.groups, train.time, train.weights))
            and target.kind is TargetKind.CLASSES
            and bool(target.counts.min() >= max(MIN_SHARE * len(train), MIN_ROWS))
            and not (measure and sets_threshold(measure, self.positive))
        )

    def _cutoffs(self, estimator: Any, train: Data, measure: Measure, fold: Fold) -> Floats:
        """Cutoffs from folds inside the training rows; with too few rows, the classes' shares."""
        if not (folds := inner_folds(train, fold, self.users_folds)):
            return target_of(train).counts.clip(1) / len(train)
        held_out = run_folds([partial(self._held_out, estimator)], train, folds)
        return tuned_cutoffs(Predictions.pooled(list(held_out)), measure)


def resample_for_training(sampler: Sampler, data: Data) -> Data:
    """Resample rows that will not be split again, so that synthetic rows may join two groups."""
    makes_rows = any(isinstance(part, OverSampler | ForeignSampler) for part in parts_of(sampler))
    return sampler.resample(replace(data, groups=None) if makes_rows else data)


def failure_text(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


@contextmanager
def capture_warnings() -> Iterator[list[str]]:
    """Hold back all warnings, which would come once for each fold. The list has them afterwards."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.resetwarnings()  # a forest sets every filter again for each tree
        warnings.simplefilter("always", RepsetWarning)
        yield notes
    for each in caught:
        if each.category is RepsetWarning:
            notes.append(str(each.message))
        elif not issubclass(each.category, FOR_DEVELOPERS):
            first_paragraph = " ".join(str(each.message).strip().partition("\n\n")[0].split())
            notes.append(f"{each.category.__name__}: {first_paragraph}")


def _is_constant(predictions: Predictions) -> bool:
    probabilities = predictions.probabilities
    return probabilities is not None and not np.ptp(probabilities, axis=0).any()

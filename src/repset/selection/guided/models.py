"""The teacher and the student, and how close they come to a row's label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.classifiers.booster import Boosting
from repset.crossval import run_folds
from repset.crossval.learner import Learner, suits_boosting
from repset.runtime.threads import in_chunks
from repset.tables import Data, target_of
from repset.tables.hashing import mix

N_FOLDS = 3
SMALL_ROWS = 5000
TAIL_SHARE = 0.005
LEAST_PROBABILITY = 0.001  # which keeps logarithms finite
ERROR_POWER = 2 / 3  # under 1, so that outliers do not take the places


class Subject(NamedTuple):
    """A kind of model that the rows are to suit, as a `Learner` takes it.

    Attributes:
        weights: How much its gain counts beside those of other subjects, with none of the table
            kept yet and with all of it. In between, the weight moves evenly.
        in_log_loss: Whether its probabilities count by their logarithms.
    """

    teacher: Any
    student: Any
    weights: tuple[float, float] = (1, 1)
    in_log_loss: bool = False


class FoldModels(NamedTuple):
    """A learner for each fold, which has seen no row of that fold.

    A row's fold follows from its number or its group, so also rows outside the sample have one.

    Attributes:
        averages: Whether a row is predicted by all the learners, not only the one it is new to.
        odds: A factor for each class, from its share in the sample to the share that is wanted.
    """

    learners: Sequence[Learner]
    averages: bool
    odds: Floats | None

    @classmethod
    def fit(
        cls, model: Any, sample: Data, ids: Ints, odds: Floats | None, seed: int, threads: int
    ) -> Self:
        fold_of = folds_of(sample, ids)
        folds = [(np.flatnonzero(fold_of != f), ids[:0]) for f in range(N_FOLDS)]

        def fit(one: slice) -> Learner:
            tasks = [lambda train, *_: Learner(model, train, seed + one.start)]
            return next(run_folds(tasks, sample, folds[one]))

        # A user's model may not be safe in threads, and may learn single rows by heart. So does
        # our booster on a small table, and with the outliers of a number.
        is_ours = isinstance(model, Boosting) and suits_boosting(sample)
        averages = is_ours and len(sample) >= SMALL_ROWS and not target_of(sample).is_numeric
        learners = in_chunks(fit, N_FOLDS, 1, threads if is_ours else 1, "Fitting the teacher")
        return cls(list(learners), averages, odds)

    def predict(self, data: Data, ids: Ints) -> Floats:
        if not self.averages:
            return self.out_of_fold(data, ids)
        return self._shifted(np.mean([each.predict(data) for each in self.learners], axis=0))

    def out_of_fold(self, data: Data, ids: Ints) -> Floats:
        fold_of = folds_of(data, ids)
        predictions = np.empty((len(data), max(1, len(target_of(data).classes))))
        for fold in np.unique(fold_of).tolist():
            members = np.flatnonzero(fold_of == fold)
            predictions[members] = self.learners[fold].predict(data.take(members))
        return self._shifted(predictions)

    def _shifted(self, predictions: Floats) -> Floats:
        if self.odds is None:
            return predictions
        shifted = predictions * self.odds
        return shifted / shifted.sum(axis=1, keepdims=True)


class Teacher(NamedTuple):
    """For each subject, models of the whole table."""

    subjects: Sequence[Subject]
    models: Sequence[FoldModels]

    def judge(self, data: Data, ids: Ints) -> Floats:
        return closeness(self.subjects, [each.predict(data, ids) for each in self.models], data)


class Student(NamedTuple):
    """For each subject, a model of the rows kept so far, which are this share of the table."""

    subjects: Sequence[Subject]
    models: Sequence[Learner]
    share: float

    def gains(self, data: Data, taught: Floats) -> Floats:
        """How much closer the teacher comes on each row, given its closeness."""
        learnt = closeness(self.subjects, [each.predict(data) for each in self.models], data)
        weights = [np.interp(self.share, (0, 1), each.weights) for each in self.subjects]
        return np.average(taught - learnt, axis=1, weights=weights) * data.row_weights


def closeness(subjects: Sequence[Subject], predictions: Sequence[Floats], data: Data) -> Floats:
    """How right each subject's model is on each row, as rows × subjects.

    For a class, that is the probability that it gives it; for a number, its error, negated.
    """
    stacked, target = np.array(predictions), target_of(data)
    if target.is_numeric:
        return -(np.abs(stacked[:, :, 0] - target.values).T ** ERROR_POWER)
    right = stacked[:, np.arange(len(data)), target.values].T
    is_logged = [each.in_log_loss for each in subjects]
    return np.where(is_logged, np.log(right + LEAST_PROBABILITY), right)


def folds_of(data: Data, ids: Ints) -> Ints:
    if data.groups is not None:
        return data.groups.values % N_FOLDS
    # Hashed, as the classes of a file may take turns.
    return (mix(np.zeros(len(ids), np.uint64), ids.astype(np.uint64)) % N_FOLDS).astype(np.int64)


def sigmas(predictions: Floats, data: Data) -> float:
    """The covariance of the predictions with the truth, in standard errors."""
    target = target_of(data)
    if target.is_numeric:
        # Of ranks, as a few large products would be both the sum and its spread.
        predictions, truth = _ranks(predictions[:, 0]), _ranks(target.values)
    else:
        truth = target.values[:, None] == np.arange(len(target.classes))
    products = ((predictions - predictions.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    spread = np.linalg.norm(products)
    return float(products.sum() / spread) if spread else 0.0


def _ranks(values: Array) -> Floats:
    """Not by `scipy.stats`, whose import a command is spared."""
    return 1.0 * np.searchsorted(np.sort(values), values)[:, None]


def fences_of(data: Data) -> Floats | None:
    """The range of the bulk of a numeric target, widened by its own length on each side."""
    if not (target := target_of(data)).is_numeric:
        return None
    low, high = np.quantile(target.values, [TAIL_SHARE, 1 - TAIL_SHARE])
    return np.array([2 * low - high, 2 * high - low]) if low < high else None


def fenced(data: Data, fences: Floats | None) -> Data:
    """With wild values of the target moved to the fences, as they would drown all the others."""
    if fences is None:
        return data
    target = target_of(data)
    return replace(data, target=replace(target, values=target.values.clip(*fences)))

"""The teacher and the students, and how well they fit a row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.booster import Boosting
from repset.classifiers.named import NamedLinear
from repset.crossval import run_folds
from repset.crossval.learner import Learner, suits_boosting
from repset.runtime.threads import in_chunks, one_blas_thread
from repset.tables import Data, Table, target_of
from repset.tables.hashing import mix

N_FOLDS = 3
LEAST_PROBABILITY = 0.001  # which keeps logarithms finite
MAX_LINEAR_ROWS, LINEAR_TOLERANCE = 10_000, 1e-3


class Recipe(NamedTuple):
    """A user's estimator or a booster's settings, and the weight of a linear model beside it."""

    model: Boosting | Any
    linear_share: float = 0


class Blend:
    """A recipe's models, fitted on some rows. Both read categories as codes, which is quick."""

    def __init__(self, recipe: Recipe, data: Data, seed: int) -> None:
        self._main = Learner(recipe.model, data, seed)
        self._linear_share = recipe.linear_share if suits_boosting(data) else 0
        if self._linear_share:
            some = data.take(np.random.default_rng(seed).permutation(len(data))[:MAX_LINEAR_ROWS])
            linear = NamedLinear.make(target_of(data).is_numeric)
            linear[-1].set_params(tol=LINEAR_TOLERANCE)
            with one_blas_thread:
                self._linear = Learner(linear, _as_numbers(some), seed)

    def predict(self, data: Data) -> Floats:
        main = self._main.predict(data)
        if not self._linear_share:
            return main
        with one_blas_thread:
            return main + self._linear_share * (self._linear.predict(_as_numbers(data)) - main)


class Teacher(NamedTuple):
    """A model for each fold, which has seen no row of that fold.

    A row's fold follows from its number or its group, so also rows outside the sample have one.

    Attributes:
        averages: Whether the models' mean guides, and not the one that has not seen a row. That
            is better where they cannot learn single rows by heart.
        odds: A factor for each class, from its share in the sample to the share that is wanted.
    """

    models: Sequence[Blend]
    averages: bool
    odds: Floats | None

    def guidance(self, data: Data, ids: Ints) -> Floats:
        if not self.averages:
            return self.out_of_fold(data, ids)
        return self._shifted(np.mean([model.predict(data) for model in self.models], axis=0))

    def out_of_fold(self, data: Data, ids: Ints) -> Floats:
        fold_of = folds_of(data, ids)
        predictions = np.empty((len(data), max(1, len(target_of(data).classes))))
        for fold in np.unique(fold_of).tolist():
            members = np.flatnonzero(fold_of == fold)
            predictions[members] = self.models[fold].predict(data.take(members))
        return self._shifted(predictions)

    def _shifted(self, predictions: Floats) -> Floats:
        if self.odds is None:
            return predictions
        return predictions * self.odds / (predictions @ self.odds)[:, None]


class Student(NamedTuple):
    """A model fitted on the rows kept so far.

    Attributes:
        in_log_loss: Whether a gain is the log loss saved, rather than the closeness.
    """

    model: Blend
    in_log_loss: bool

    def gains(self, data: Data, taught: Floats) -> Floats:
        """How much closer the teacher comes on each row, given its closeness."""
        learnt = closeness(self.model.predict(data), data)
        if self.in_log_loss:
            taught, learnt = np.log(taught + LEAST_PROBABILITY), np.log(learnt + LEAST_PROBABILITY)
        return (taught - learnt) * data.row_weights


def closeness(predictions: Floats, data: Data) -> Floats:
    """How right each prediction is: the probability of the row's class, or minus the error."""
    target = target_of(data)
    if target.is_numeric:
        return -np.abs(predictions[:, 0] - target.values)
    return predictions[np.arange(len(data)), target.values]


def folds_of(data: Data, ids: Ints) -> Ints:
    if data.groups is not None:
        return data.groups.values % N_FOLDS
    # Hashed, as the classes of a file may take turns.
    return (mix(np.zeros(len(ids), np.uint64), ids.astype(np.uint64)) % N_FOLDS).astype(np.int64)


def fold_models(
    recipe: Recipe, sample: Data, fold_of: Ints, seed: int, threads: int
) -> list[Blend]:
    """For each fold, the recipe fitted on the others."""
    folds = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(N_FOLDS)]

    def fit(one: slice) -> Blend:
        tasks = [lambda train, *_: Blend(recipe, train, seed + one.start)]
        return next(run_folds(tasks, sample, folds[one]))

    return list(in_chunks(fit, N_FOLDS, 1, threads, "Fitting the teacher"))


def _as_numbers(data: Data) -> Data:
    return replace(data, table=Table.of_numbers(data.table.values))

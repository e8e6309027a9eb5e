"""The teacher and the students, and how well they fit a row."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from repset.arrays import Floats, Ints
from repset.crossval import Fold, fit_calibrated, run_folds
from repset.crossval.weights import repeated_by_weight, weight_keyword
from repset.metrics.predictions import Predictions
from repset.parameters import draw_seed
from repset.tables import Column, Data, Kind, Table, target_of
from repset.tables.hashing import mix
from repset.tables.schema import Schema

N_FOLDS = 3
LEAST_PROBABILITY = 0.001  # which keeps logarithms finite
MAX_BOOSTED_CLASSES = 12  # a booster grows a tree for each class
MAX_BOOSTED_COLUMNS = 500  # and reads every column for each split
FOREST_TREES = 30


class Learner:
    """A fitted copy of the user's estimator or, if that is None, a booster with these `settings`.

    The booster reads categories as their codes, which takes half the time. Where boosting would be
    slow, a forest stands in.
    """

    def __init__(self, estimator: Any, settings: dict[str, Any], data: Data, seed: int) -> None:
        self._reads_codes = estimator is None and _gets_booster(data)
        if estimator is None:
            estimator = _default_model(data, settings)
        elif data.weights is not None and not weight_keyword(estimator):
            data = repeated_by_weight(data)
        with _without_openmp():
            rng = np.random.default_rng(seed)
            self._model = fit_calibrated(estimator, self._inputs(data), rng, labelled=False)

    def predictions(self, data: Data) -> Predictions:
        with _without_openmp():
            return self._model.predict(self._inputs(data))

    def predict(self, data: Data) -> Floats:
        """A column of probabilities for each class, or one column of numbers."""
        if target_of(data).is_numeric:
            return self.predictions(data).predicted[:, None]
        with _without_openmp():
            return self._model.probabilities(self._inputs(data).table)

    def _inputs(self, data: Data) -> Data:
        if not self._reads_codes or not data.table.is_category.any():
            return data
        values = data.table.values
        schema = Schema(Column(str(at), at, Kind.NUMBER) for at in range(values.shape[1]))
        return replace(data, table=Table.of_values(values, schema))


class Teacher(NamedTuple):
    """A learner for each fold, which has seen no row of that fold.

    A row's fold follows from its number or its group, so also rows outside the sample have one.

    Attributes:
        odds: A factor for each class, from its share in the sample to the share that is wanted.
    """

    learners: Sequence[Learner]
    odds: Floats | None

    def predict(self, data: Data, ids: Ints) -> Floats:
        fold_of = folds_of(data, ids)
        predictions = np.empty((len(data), max(1, len(target_of(data).classes))))
        for fold in np.unique(fold_of).tolist():
            members = np.flatnonzero(fold_of == fold)
            predictions[members] = self.learners[fold].predict(data.take(members))
        if self.odds is not None:
            predictions *= self.odds
            predictions /= predictions.sum(axis=1, keepdims=True)
        return predictions


class Student(NamedTuple):
    """A learner fitted on the rows kept so far.

    Attributes:
        bonus: For each class, an addition to the gain of its rows.
        in_log_loss: Whether a gain is the log loss saved, rather than the closeness.
    """

    learner: Learner
    bonus: Floats | None
    in_log_loss: bool

    def gains(self, data: Data, taught: Floats) -> Floats:
        """How much closer the teacher comes on each row, given its closeness."""
        learnt = closeness(self.learner.predict(data), data)
        if self.in_log_loss:
            taught, learnt = np.log(taught + LEAST_PROBABILITY), np.log(learnt + LEAST_PROBABILITY)
        bonus = 0 if self.bonus is None else self.bonus[target_of(data).values]
        return (taught - learnt + bonus) * data.row_weights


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


def fold_learners(
    estimator: Any, settings: dict[str, Any], sample: Data, fold_of: Ints, rng: np.random.Generator
) -> list[Learner]:
    """For each fold, a learner fitted on the others."""
    folds = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(N_FOLDS)]
    return list(run_folds([partial(_fit_fold, estimator, settings, draw_seed(rng))], sample, folds))


def _fit_fold(
    estimator: Any, settings: dict[str, Any], seed: int, train: Data, _test: Data, _fold: Fold
) -> Learner:
    return Learner(estimator, settings, train, seed)


def suits_boosting(data: Data) -> bool:
    n_classes, n_columns = len(target_of(data).classes), len(data.table.features)
    return n_classes <= MAX_BOOSTED_CLASSES and n_columns <= MAX_BOOSTED_COLUMNS


def _gets_booster(data: Data) -> bool:
    """A forest reads the words of free text as they are."""
    return suits_boosting(data) and not data.table.is_text.any()


def _default_model(data: Data, settings: dict[str, Any]) -> Any:
    from sklearn import ensemble

    target = target_of(data)
    if not _gets_booster(data):
        if target.is_numeric:
            return ensemble.RandomForestRegressor(FOREST_TREES, max_features="sqrt")
        return ensemble.RandomForestClassifier(FOREST_TREES)
    settings = {
        "early_stopping": False,
        "categorical_features": None,
        "l2_regularization": 1,
    } | settings
    if target.is_numeric:
        return ensemble.HistGradientBoostingRegressor(**settings)
    return ensemble.HistGradientBoostingClassifier(**settings)


def _without_openmp() -> AbstractContextManager[Any]:
    """OpenMP's threads hang in a forked child, and crawl on a busy machine. Ours do neither."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")

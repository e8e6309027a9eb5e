"""Models that a method fits for its own use, and asks only for probabilities or numbers."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from repset.arrays import Floats
from repset.classifiers.booster import Booster, Boosting
from repset.crossval.runner import fit_calibrated
from repset.crossval.weights import repeated_by_weight, weight_keyword
from repset.metrics.predictions import Predictions
from repset.tables import Data, target_of

MAX_BOOSTED_CLASSES = 12  # a booster grows a tree for each class
MAX_BOOSTED_COLUMNS = 500  # and reads every column for each split
FOREST_TREES = 30


class Learner:
    """A fitted copy of an estimator, or repset's booster with the settings given.

    The booster reads categories as their codes. Where it does not suit, a forest stands in.
    """

    def __init__(self, model: Boosting | Any, data: Data, seed: int) -> None:
        self._booster, target = None, target_of(data)
        if isinstance(model, Boosting):
            if suits_boosting(data):
                self._booster = Booster(data.table.values, target, data.row_weights, model, seed)
                return
            model = _forest(target.is_numeric)
        if data.weights is not None and not weight_keyword(model):
            data = repeated_by_weight(data)
        with _without_openmp():
            self._model = fit_calibrated(model, data, np.random.default_rng(seed), labelled=False)

    def predict(self, data: Data) -> Floats:
        """A column of probabilities for each class, or one column of numbers."""
        if self._booster:
            return self._booster.predict(data.table.values)
        with _without_openmp():
            if target_of(data).is_numeric:
                return self._model.predict(data).predicted[:, None]
            return self._model.probabilities(data.table)

    def predictions(self, data: Data) -> Predictions:
        if not self._booster:
            with _without_openmp():
                return self._model.predict(data)
        target, outputs = target_of(data), self.predict(data)
        if target.is_numeric:
            return Predictions(target.values, outputs[:, 0], weights=data.weights)
        likeliest, n_classes = outputs.argmax(axis=1), len(target.classes)
        return Predictions(target.values, likeliest, outputs, n_classes, weights=data.weights)


def suits_boosting(data: Data) -> bool:
    n_classes, n_columns = len(target_of(data).classes), len(data.table.features)
    is_small = n_classes <= MAX_BOOSTED_CLASSES and n_columns <= MAX_BOOSTED_COLUMNS
    return is_small and not data.table.is_text.any()


def _forest(is_numeric: bool) -> Any:
    from repset.classifiers.forest import QuickForestClassifier, QuickForestRegressor

    forest = QuickForestRegressor if is_numeric else QuickForestClassifier
    return forest(FOREST_TREES, max_features="sqrt")


def _without_openmp() -> AbstractContextManager[Any]:
    """OpenMP's threads hang in a forked child, and crawl on a busy machine. Ours do neither."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")

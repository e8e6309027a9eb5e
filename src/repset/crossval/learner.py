"""Models that a method fits for its own use, and asks only for probabilities or numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from repset.arrays import Floats
from repset.classifiers.booster import Booster, Boosting
from repset.classifiers.named import NamedLinear
from repset.crossval.runner import fit_calibrated
from repset.crossval.weights import repeated_by_weight, weight_keyword
from repset.metrics.predictions import Predictions
from repset.runtime.threads import one_blas_thread
from repset.tables import Data, Table, target_of

MAX_BOOSTED_CLASSES = 12  # a booster grows a tree for each class
MAX_COLUMNS = 500
FOREST_TREES = 30


class Linear(NamedTuple):
    """A logistic or ridge regression, on a sample of the rows."""

    max_rows: int = 20_000


class Learner:
    """A fitted copy of an estimator, or a booster or linear model with the settings given.

    Those two read categories as their codes. Where a booster does not suit, a forest stands in.
    """

    def __init__(self, model: Boosting | Linear | Any, data: Data, seed: int) -> None:
        target, rng = target_of(data), np.random.default_rng(seed)
        self._booster, self._reads_codes = None, isinstance(model, Linear)
        if isinstance(model, Linear):
            data = data.take(rng.permutation(len(data))[: model.max_rows])
        if not data.row_weights.any():  # as a few random rows of a weighted table may have
            data = replace(data, weights=None)
        if isinstance(model, Boosting) and suits_boosting(data):
            self._booster = Booster(data.table.values, target, data.row_weights, model, rng)
            return
        if isinstance(model, Boosting):
            model = _forest(target.is_numeric)
        elif isinstance(model, Linear):
            model = NamedLinear.make(target.is_numeric)
        elif data.weights is not None and not weight_keyword(model):
            data = repeated_by_weight(data)
        with _on_one_thread():
            self._model = fit_calibrated(model, self._inputs(data), rng, labelled=False)

    def predict(self, data: Data) -> Floats:
        """A column of probabilities for each class, or one column of numbers."""
        if self._booster:
            return self._booster.predict(data.table.values)
        if target_of(data).is_numeric:
            return self.predictions(data).predicted[:, None]
        with _on_one_thread():
            return self._model.probabilities(self._inputs(data).table)

    def predictions(self, data: Data) -> Predictions:
        if not self._booster:
            with _on_one_thread():
                return self._model.predict(self._inputs(data))
        target, outputs = target_of(data), self.predict(data)
        if target.is_numeric:
            return Predictions(target.values, outputs[:, 0], weights=data.weights)
        likeliest, n_classes = outputs.argmax(axis=1), len(target.classes)
        return Predictions(target.values, likeliest, outputs, n_classes, weights=data.weights)

    def _inputs(self, data: Data) -> Data:
        if not self._reads_codes:
            return data
        return replace(data, table=Table.of_numbers(data.table.values))


def suits_codes(data: Data) -> bool:
    """Whether the features are few enough for a dense matrix, and hold no text to be read."""
    return len(data.table.features) <= MAX_COLUMNS and not data.table.is_text.any()


def suits_boosting(data: Data) -> bool:
    return suits_codes(data) and len(target_of(data).classes) <= MAX_BOOSTED_CLASSES


def _forest(is_numeric: bool) -> Any:
    from repset.classifiers.forest import QuickForestClassifier, QuickForestRegressor

    forest = QuickForestRegressor if is_numeric else QuickForestClassifier
    return forest(FOREST_TREES, max_features="sqrt")


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """OpenMP's threads hang in a forked child, and BLAS sums differently on each number of them."""
    with _openmp().limit(limits=1), one_blas_thread:
        yield


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")

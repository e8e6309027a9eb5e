"""A classifier for rows that each have several labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from repset.arrays import Floats, Int, Mask
from repset.classifiers.base import Classifier
from repset.crossval.inputs import last_step
from repset.crossval.model import Model, fit_foreign, fit_model
from repset.crossval.runner import fit_calibrated
from repset.crossval.weights import weight_options
from repset.metrics.predictions import Predictions
from repset.parameters import reseeded
from repset.tables import Data, Target, target_of


class LabelModel:
    """One fit for all the labels if the estimator can do that, and otherwise one for each.

    Attributes:
        estimator: The fitted copy if there is just one, and otherwise an unfitted one.
    """

    def __init__(
        self, estimator: Any, data: Data, rng: np.random.Generator, calibrates: bool = False
    ) -> None:
        marks = target_of(data).values
        self.estimator, self._first = reseeded(estimator, rng), marks[0]
        self._varying = np.flatnonzero((marks != marks[0]).any(axis=0))
        self._models: list[Model] = []
        self._encoder: Any = None
        if len(self._varying) > 1 and _takes_labels(estimator):
            weights = weight_options(estimator, data.weights)
            y = marks[:, self._varying].astype(np.int64)
            self._encoder = fit_foreign(self.estimator, data, y, None, weights, {})
        else:
            fit = fit_calibrated if calibrates else fit_model
            singles = (_one_label(data, label) for label in self._varying)
            self._models = [fit(estimator, each, rng, labelled=False) for each in singles]

    def predict(self, data: Data) -> Predictions:
        """A label that every training row had, or none, is predicted likewise."""
        predicted = np.tile(self._first, (len(data), 1))
        probabilities = predicted.astype(np.float64)
        if self._encoder is not None:
            predicted[:, self._varying], probabilities[:, self._varying] = self._together(data)
        for label, model in zip(self._varying, self._models, strict=False):
            one = model.predict(_one_label(data, label))
            assert one.probabilities is not None
            predicted[:, label], probabilities[:, label] = one.predicted, one.probabilities[:, 1]
        return Predictions(
            target_of(data).values,
            predicted,
            probabilities,
            len(self._first),
            weights=data.weights,
            is_calibrated=all(model.is_calibrated for model in self._models),
        )

    def _together(self, data: Data) -> tuple[Mask, Floats]:
        inputs = self._encoder.transform(data.table)
        predicted = np.asarray(self.estimator.predict(inputs)) == 1
        if not hasattr(self.estimator, "predict_proba"):
            return predicted, 1.0 * predicted
        shares = self.estimator.predict_proba(inputs)
        if isinstance(shares, list):  # two columns for each label
            shares = np.column_stack([each[:, 1] for each in shares])
        return predicted, shares


def _takes_labels(estimator: Any) -> bool:
    """One without probabilities is fitted label by label if it can be, so that its scores serve."""
    if isinstance(estimator, Classifier) or not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = get_tags(last_step(estimator))
    is_able = tags.classifier_tags is not None and tags.classifier_tags.multi_label
    return not tags.target_tags.single_output or (is_able and hasattr(estimator, "predict_proba"))


def _one_label(data: Data, label: Int) -> Data:
    codes = target_of(data).values[:, label].astype(np.intp)
    target = Target(codes, np.arange(2), codes, np.arange(len(codes)), positive=1)
    return replace(data, target=target)

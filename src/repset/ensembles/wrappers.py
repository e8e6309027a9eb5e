"""Models around one classifier, which resample its rows or weigh the costs of its mistakes."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.base import clone

from repset.arrays import Floats, Ints
from repset.classifiers.base import Classifier
from repset.crossval import Model, fit_calibrated, fit_model
from repset.crossval.trial import resample_for_training
from repset.crossval.weights import class_totals, repeated_by_weight, weight_keyword
from repset.ensembles.base import Homogeneous, Wrapper, class_members, draw_within, rounds
from repset.errors import InputError, listing, warn
from repset.parameters import Count
from repset.sampler.foreign import Step, as_given, as_sampler
from repset.tables import Data, Table, target_of
from repset.tables.target import is_pandas

Costs: TypeAlias = Literal["balanced"] | Mapping[Any, float] | Sequence[Any]


class SingleModel(Wrapper):
    """A classifier that answers through one fitted model."""

    def _use(self, model: Model) -> None:
        self._model, self.estimator_ = model, model.estimator

    @property
    def is_calibrated(self) -> bool:
        return self._model.is_calibrated

    def _probabilities(self, table: Table) -> Floats:
        return self._model.probabilities(table)

    def class_codes(self, table: Table, probabilities: Floats | None = None) -> Ints:
        return self._model.class_codes(table, probabilities)


class Resampled(SingleModel):
    """Resample the training rows, then fit a classifier. Rows to predict are never resampled.

    >>> from repset import C45Classifier, RandomOverSampler
    >>> X, y = [[1], [2], [3], [4], [9]], ["no", "no", "no", "no", "yes"]
    >>> Resampled(RandomOverSampler(), C45Classifier()).fit(X, y).predict([[9]]).tolist()
    ['yes']

    Args:
        sampler: Anything with `fit_resample`, or None for no resampling.
        estimator: Any classifier. If it takes no weights and the sampler gives some, it gets each
            row repeated in proportion to its weight.
        correct_priors: Whether to bring probabilities, and so predictions, back to the class
            shares before resampling (Saerens et al. 2002). That is exact only for random sampling.

    Attributes:
        sampler_: The fitted sampler, with its record.
        estimator_: The fitted classifier.
    """

    sampler: Step = field(kw_only=False)
    estimator: Any = field(kw_only=False)
    correct_priors: bool = False

    def _fit(self, data: Data) -> None:
        sampler, before = as_sampler(clone(self.sampler, safe=False)), class_totals(data)
        rows = data
        if sampler is not None and np.count_nonzero(before) > 1:
            rows = resample_for_training(sampler, data)
        self.sampler_ = as_given(sampler)
        if data.weights is None and rows.weights is not None and not weight_keyword(self.estimator):
            rows = repeated_by_weight(rows)
        fit = fit_calibrated if self.correct_priors else fit_model
        self._use(fit(self.estimator, rows, fit_params=self._fit_params))
        after = class_totals(rows)
        self._correction = np.divide(before, after, out=np.ones_like(before), where=after > 0)

    def _probabilities(self, table: Table) -> Floats:
        probabilities = self._model.probabilities(table)
        if not self.correct_priors:
            return probabilities
        corrected = probabilities * self._correction
        return corrected / corrected.sum(axis=1, keepdims=True)

    def class_codes(self, table: Table, probabilities: Floats | None = None) -> Ints:
        if self.correct_priors:
            return Classifier.class_codes(self, table, probabilities)
        return super().class_codes(table, probabilities)


class LeastCost(SingleModel):
    """Predict the class with the least expected cost (Elkan 2001). Probabilities stay as they are.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2], [3]], ["well", "well", "well", "ill"]
    >>> LeastCost(DummyClassifier(), {"ill": 5}).fit(X, y).predict([[1]]).tolist()
    ['ill']

    Args:
        estimator: Any classifier. One with only a decision function, such as `SVC`, is calibrated.
        costs: A matrix with a row for each true class and a column for each predicted one, in the
            order of `classes_`; or a dict of what it costs to miss each class, 1 if not named; or
            "balanced", where that cost is the largest class's size ÷ the class's own.

    Attributes:
        estimator_: The fitted classifier.
        costs_: The matrix.
    """

    estimator: Any = field(kw_only=False)
    costs: Costs = field(default="balanced", kw_only=False)

    def _fit(self, data: Data) -> None:
        self.costs_ = cost_matrix(self.costs, data)
        self._use(fit_calibrated(self.estimator, data, fit_params=self._fit_params))

    def class_codes(self, table: Table, probabilities: Floats | None = None) -> Ints:
        known = self.predict_proba(table) if probabilities is None else probabilities
        return (known @ self.costs_).argmin(axis=1)

    def expected_costs(self, X: Any) -> Floats:
        """For each row, what predicting each of `classes_` would cost on average."""
        return self.predict_proba(X) @ self.costs_


class MetaCost(SingleModel, Homogeneous):
    """Relabel the training rows by least expected cost, then fit one model (Domingos 1999).

    Args:
        costs: As for `LeastCost`.
        n_estimators: The number of bagged models that estimate the probabilities.

    Attributes:
        estimator_: The classifier, fitted on the new labels.
        costs_: The matrix.
    """

    name = "meta-cost"

    costs: Costs = field(default="balanced", kw_only=False)
    n_estimators: Count = 10

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        self.costs_, target = cost_matrix(self.costs, data), target_of(data)
        probabilities = np.zeros((len(data), len(self.classes_)))
        classes = class_members(data)
        for _ in rounds(self.n_estimators):
            bag = np.concatenate(draw_within(classes, map(len, classes), rng))
            model = self._fit_member(data.take(bag), rng)
            if model.is_calibrated:
                probabilities += model.probabilities(data.table)
            else:  # it votes, as in the paper
                probabilities[np.arange(len(data)), model.class_codes(data.table)] += 1
        present, examples = np.unique(target.values, return_index=True)
        relabelled = target.take(examples[(probabilities @ self.costs_[:, present]).argmin(axis=1)])
        if lost := self.classes_[present[relabelled.counts[present] == 0]].tolist():
            warn(
                f"At these costs no row is best labelled {listing(lost)}, so it is never predicted."
            )
        self._use(self._fit_member(replace(data, target=relabelled), rng))


def cost_matrix(costs: Any, data: Data) -> Floats:
    """True classes × predicted classes."""
    target = target_of(data)
    size = len(target.classes)
    if is_pandas(costs):  # its labels say the order
        if costs.ndim == 1:
            costs = dict(costs)
        else:
            by_code = costs.rename(index=target.code, columns=target.code)
            costs = by_code.reindex(range(size), columns=range(size))
    if isinstance(costs, str | Mapping):
        return miss_costs(costs, data)[:, None] * (1 - np.eye(size))
    wanted = (
        f"a {size} × {size} matrix of numbers, for the classes {listing(target.classes.tolist())}"
    )
    return _numbers(costs, (size, size), wanted)


def miss_costs(costs: str | Mapping[Any, float], data: Data) -> Floats:
    """What it costs to get a row of each class wrong."""
    sizes = class_totals(data)
    if isinstance(costs, str):
        return np.divide(sizes.max(), sizes, out=np.ones_like(sizes), where=sizes > 0)
    each = np.ones_like(sizes)
    codes = [target_of(data).code(label) for label in costs]
    each[codes] = _numbers(list(costs.values()), (len(costs),), "a number for each class named")
    if each.min() < 0 or not each @ sizes:
        raise InputError("The cost of missing a class must be 0 or more, and above 0 for one.")
    return each


def _numbers(given: Any, shape: tuple[int, ...], wanted: str) -> Floats:
    try:
        numbers = np.array(given, np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise InputError(f"costs must be {wanted}.")
    return numbers

"""The boosting loop, and its forms: plain, by costs, by class, or resampling every round."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.balancing.smote import SMOTE
from repset.crossval import Model
from repset.crossval.trial import resample_for_training
from repset.crossval.weights import class_totals
from repset.ensembles.base import Homogeneous, ResamplingEnsemble, fit_weighted, rounds
from repset.ensembles.wrappers import miss_costs
from repset.errors import InputError
from repset.parameters import Count, Share
from repset.sampler import Sampler
from repset.tables import Data, Table, target_of


class Round(NamedTuple):
    """How one model did on the training rows."""

    votes: Floats  # rows × classes: 1 for the class predicted, or else the probabilities
    labels: Ints
    weights: Floats  # rows × classes: of mistaking the row for that class; they add up to 1
    floor: float  # the least error to count, half a row's, so that no model's weight is infinite

    @property
    def is_right(self) -> Floats:
        """For each row, the vote for its own class."""
        return self.votes[np.arange(len(self.labels)), self.labels]

    @property
    def row_weights(self) -> Floats:
        return self.weights.sum(axis=1)


class Update(NamedTuple):
    """What follows from a round."""

    model_weight: Floats | float  # in the vote, perhaps one for each class
    factors: Floats  # for the rows' weights: rows × classes, or rows × 1


class BoostingEnsemble(Homogeneous):
    """Fit models in turn, each with more weight on the rows that those before got wrong.

    A subclass fills `_update`. A classifier that takes no weights gets rows drawn by them.

    Args:
        n_estimators: The most models to fit.

    Attributes:
        estimators_: The fitted models.
        estimator_weights_: Models × classes: the weight of each one's vote.
    """

    n_estimators: Count = 10

    two_classes: ClassVar[bool] = False
    uses_probabilities: ClassVar[bool] = False
    """Whether models vote with their probabilities."""
    resamples: ClassVar[bool] = False
    """Whether another round on the same weights may do better."""

    def _update(self, result: Round) -> Update | None:
        """None for a model that is no better than chance."""
        raise NotImplementedError

    def _first_weights(self, data: Data) -> Floats:
        return data.row_weights

    def _training(self, data: Data, rng: np.random.Generator) -> Data:
        return data

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        labels, self._present = target_of(data).values, class_totals(data) > 0
        if self.two_classes and self._present.sum() > 2:
            raise InputError(
                f"Only binary classification is supported. The target has {self._present.sum()} "
                "classes: set one against the rest, or use RUSBoost or SMOTEBoost."
            )
        mistakes = self._present & (labels[:, None] != np.arange(len(self._present)))
        weights = self._first_weights(data)[:, None] * (mistakes if mistakes.any() else 1)
        self._models, model_weights = [], []
        # A row of weight 2 counts as two rows.
        scale = max(1.0, float(data.row_weights.mean()))
        for _ in rounds(self.n_estimators):
            weights = weights / weights.sum()
            model = self._fit_round(replace(data, weights=weights.sum(axis=1)), scale, rng)
            result = Round(
                self._votes(model, data.table), labels, weights, 0.5 / (scale * len(data))
            )
            update = self._update(result) if mistakes.any() else None
            if update is not None:
                self._models.append(model)
                model_weights.append(update.model_weight * self._present)
                weights = weights * update.factors
            if not self.resamples and (update is None or result.is_right.all()):
                break
        if not self._models:
            self._models, model_weights = [model], [1.0 * self._present]
        self.estimators_ = [model.estimator for model in self._models]
        self.estimator_weights_ = np.array(model_weights)

    def _fit_round(self, data: Data, scale: float, rng: np.random.Generator) -> Model:
        data = self._training(data, rng)
        if data.weights is not None:
            data = replace(data, weights=data.weights * scale / data.weights.mean())
        return fit_weighted(self._member(), data, rng, fit_params=self._fit_params)

    def _votes(self, model: Model, table: Table) -> Floats:
        if self.uses_probabilities:
            return model.probabilities(table)
        return 1.0 * (model.class_codes(table)[:, None] == np.arange(len(self.classes_)))

    @property
    def total_weight(self) -> float:
        return float(self.estimator_weights_.max(axis=1).sum())

    def _probabilities(self, table: Table) -> Floats:
        shares = np.zeros((len(table), len(self.classes_)))
        for model, weight in zip(self._models, self.estimator_weights_, strict=True):
            shares += self._votes(model, table) * (weight / self.total_weight)
        # A model with less weight for the class that it predicts shares the rest among all.
        unused = (1 - shares.sum(axis=1, keepdims=True)).clip(0)
        return (shares + unused * self._present / self._present.sum()).clip(0, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.two_classes
        return tags


class AdaBoost(BoostingEnsemble):
    """Discrete AdaBoost (Freund and Schapire 1997), and SAMME for more than two classes."""

    def _update(self, result: Round) -> Update | None:
        wrong = 1 - result.is_right
        error = np.clip(result.row_weights @ wrong, result.floor, 1 - result.floor)
        weight = np.log((1 - error) / error * (self._present.sum() - 1))
        return Update(weight, np.exp(weight * wrong)[:, None]) if weight > 0 else None


class AdaCost(BoostingEnsemble):
    """Boosting in which costly rows gain more weight when wrong, and lose less when right.

    Fan, Stolfo, Zhang and Chan (1999). It takes two classes.

    Args:
        costs: A dict of what it costs to miss each class, 1 if not named; or "balanced", where
            that cost goes with 1 ÷ the class's size.
        highest_cost: Costs are scaled to end here. At 1, getting a costly row right counts for
            nothing, so boosting may stop early.
    """

    name = "ada-cost"

    costs: Literal["balanced"] | Mapping[Any, float] = "balanced"
    highest_cost: Share = 0.5

    two_classes = True

    def _first_weights(self, data: Data) -> Floats:
        costs = miss_costs(self.costs, data)
        self.costs_ = costs * self.highest_cost / costs[self._present].max()
        return super()._first_weights(data) * costs[target_of(data).values]

    def _update(self, result: Round) -> Update | None:
        signs = 2 * result.is_right - 1
        margins = signs * (1 - signs * self.costs_[result.labels]) / 2
        edge = result.row_weights @ margins
        if edge <= 0:
            return None
        weight = np.arctanh(edge)
        return Update(weight, np.exp(-weight * margins)[:, None])


class RareBoost(BoostingEnsemble):
    """Boosting in which a model's weight for each class follows its precision on that class.

    Joshi, Kumar and Agarwal (2001). It takes two classes.
    """

    name = "rare-boost"

    two_classes = True

    def _update(self, result: Round) -> Update | None:
        right = (result.row_weights * result.is_right) @ result.votes
        wrong = (result.row_weights * (1 - result.is_right)) @ result.votes
        weight = np.log(right.clip(result.floor) / wrong.clip(result.floor)) / 2
        if weight.min() < 0 or weight.max() < 1e-9:
            return None
        return Update(weight, np.exp((1 - 2 * result.is_right) * (result.votes @ weight))[:, None])


class RUSBoost(ResamplingEnsemble, BoostingEnsemble):
    """AdaBoost.M2, in which every model learns from a fresh random under-sample.

    Seiffert, Khoshgoftaar, Van Hulse and Napolitano (2010).
    """

    name = "rus-boost"

    uses_probabilities = resamples = True

    def _training(self, data: Data, rng: np.random.Generator) -> Data:
        if (sampler := self._sampler_for(data, rng)) is None:
            return data
        rows = resample_for_training(sampler, data)
        weights = np.full(len(rows), 1 / len(data))  # synthetic rows get the mean
        if data.weights is not None:
            real = sampler.choice_.positions
            weights[: len(real)] = data.weights[real]
        return replace(rows, weights=weights)

    def _update(self, result: Round) -> Update | None:
        merits = (1 + result.is_right[:, None] - result.votes) / 2
        loss = max((result.weights * (1 - merits)).sum(), result.floor)
        if loss >= 0.5:
            return None
        beta = loss / (1 - loss)
        return Update(-np.log(beta), beta**merits)


class SMOTEBoost(RUSBoost):
    """AdaBoost.M2, in which every model learns with fresh rows from SMOTE.

    Chawla, Lazarevic, Hall and Bowyer (2003).
    """

    name = "smote-boost"

    def _own_sampler(self) -> Sampler:
        return SMOTE(sampling_strategy=self.sampling_strategy)

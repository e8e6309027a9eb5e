"""Ensembles whose members each learn from a balanced sample of their own."""

from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.counting import apportion
from repset.crossval import Model
from repset.crossval.runner import Workers
from repset.ensembles.base import (
    Homogeneous,
    ResamplingEnsemble,
    class_members,
    cut_to,
    draw_within,
    rounds,
    under_sampled_sizes,
)
from repset.ensembles.boosting import AdaBoost
from repset.parameters import Count, Share, draw_seed
from repset.sampler import Sampler
from repset.sampler.strategy import Sizes
from repset.tables import Data, Table, target_of


class BalancedBagging(ResamplingEnsemble, Homogeneous):
    """Bagging in which every bag is resampled, by default with random under-sampling.

    Args:
        n_estimators: The number of bags. Their probabilities are averaged.
        bootstrap: Whether each class is drawn with replacement before the sampler sees it. Without
            that, a sampler that draws nothing at random gives the same bag every time.
        max_samples: The rows in a bag before the sampler sees it: a number, or a share of all.
        replacement: Whether the default sampler draws with replacement.
        n_jobs: The number of processes, which start only for long fits. None uses every core.

    Attributes:
        estimators_: The fitted models.
    """

    name = "balanced-bagging"

    n_estimators: Count = 10
    bootstrap: bool = True
    max_samples: Count | Share | None = None
    replacement: bool = False
    n_jobs: int | None = None

    def _own_sampler(self) -> Sampler:
        return super()._own_sampler().set_params(replacement=self.replacement)

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        calls = [(data, draw_seed(rng)) for _ in range(self.n_estimators)]
        fitted = Workers(self.n_jobs).run(self._fit_bag, calls, len(calls), "Fitting models")
        self._models = list(fitted)
        self.estimators_ = [model.estimator for model in self._models]

    def _fit_bag(self, data: Data, seed: int) -> Model:
        rng, classes = np.random.default_rng(seed), class_members(data)
        sizes = cut_to(self.max_samples, np.array([len(rows) for rows in classes]))
        bag = data.take(np.concatenate(draw_within(classes, sizes, rng, self.bootstrap)))
        return self._fit_member(self._resampled(bag, rng), rng)

    def _probabilities(self, table: Table) -> Floats:
        return _mean_probabilities(self._models, table)


class EasyEnsemble(ResamplingEnsemble, Homogeneous):
    """AdaBoost on several balanced samples, and one vote of all the models (Liu et al. 2009).

    Args:
        n_estimators: The number of samples.
        n_rounds: The most models to fit on each.

    Attributes:
        estimators_: The boosted model of each sample.
    """

    name = "easy-ensemble"

    n_estimators: Count = 4
    n_rounds: Count = 10

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        self.estimators_ = []
        for _ in rounds(self.n_estimators):
            rows, seed = self._resampled(data, rng), draw_seed(rng)
            booster = AdaBoost(self._member(), n_estimators=self.n_rounds, random_state=seed)
            self.estimators_.append(booster.fit_data(rows, **self._fit_params))

    def _probabilities(self, table: Table) -> Floats:
        votes = np.zeros((len(table), len(self.classes_)))
        for booster in self.estimators_:
            votes += booster.predict_proba(table) * booster.total_weight
        return votes / votes.sum(axis=1, keepdims=True)


class SelfPacedEnsemble(Homogeneous):
    """Models fitted in turn, on under-samples that lean ever more to hard rows (Liu et al. 2020).

    A row is as hard as the ensemble so far is wrong about it. Each large class is put in bins by
    hardness. Early members draw mostly from the easy bins, and the last equally from all, so that
    a few noisy rows never take over. The first member gets a random draw.

    >>> X, y = [[1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> SelfPacedEnsemble(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]

    Args:
        estimator: Any classifier. The default is scikit-learn's `DecisionTreeClassifier()`.
        n_estimators: The number of models. Their probabilities are averaged.
        n_bins: The number of bins, of equal width.
        sampling_strategy: The class sizes, as for `RandomUnderSampler`.

    Attributes:
        estimators_: The fitted models.
    """

    name = "self-paced"

    n_estimators: Count = 50
    n_bins: Count = 5
    sampling_strategy: Sizes = "auto"

    def _member(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        classes, labels = class_members(data), target_of(data).values
        sizes = under_sampled_sizes(data, self.sampling_strategy)
        self._models, totals = [], np.zeros(len(data))
        for done in rounds(self.n_estimators):
            if done:
                pace = np.tan(np.pi / 2 * done / (self.n_estimators - 1))
                drawn = [
                    rows[draw_by_hardness(1 - totals[rows] / done, size, self.n_bins, pace, rng)]
                    for rows, size in zip(classes, sizes, strict=True)
                ]
            else:
                drawn = draw_within(classes, sizes, rng, replacement=False)
            model = self._fit_member(data.take(np.concatenate(drawn)), rng)
            totals += model.probabilities(data.table)[np.arange(len(data)), labels]
            self._models.append(model)
        self.estimators_ = [model.estimator for model in self._models]

    def _probabilities(self, table: Table) -> Floats:
        return _mean_probabilities(self._models, table)


def _mean_probabilities(models: list[Model], table: Table) -> Floats:
    return np.divide(sum(model.probabilities(table) for model in models), len(models))


def draw_by_hardness(
    hardness: Floats, size: int, n_bins: int, pace: float, rng: np.random.Generator
) -> Ints:
    """Positions, from each bin in proportion to 1 ÷ (its mean hardness + `pace`)."""
    if size == len(hardness):
        return np.arange(size)
    bins = np.digitize(hardness, np.linspace(hardness.min(), hardness.max(), n_bins + 1)[1:-1])
    members = [np.flatnonzero(bins == each) for each in np.unique(bins)]
    quotas = apportion(size, 1 / (np.array([hardness[rows].mean() for rows in members]) + pace))
    # A bin with too few rows repeats them.
    pairs = zip(members, quotas, strict=True)
    return np.concatenate([np.resize(rng.permutation(rows), quota) for rows, quota in pairs])

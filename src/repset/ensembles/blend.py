"""A blend of unlike models for rare classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.booster import Booster, Boosting
from repset.crossval import Model, fit_model
from repset.crossval.encoder import Encoder
from repset.crossval.weights import class_totals, with_even_classes
from repset.ensembles.base import Ensemble, class_members, draw_within, under_sampled_sizes
from repset.ensembles.forest import BalancedForest
from repset.parameters import Count
from repset.tables import Data, Table, target_of

RATIO = 3  # a tree or a booster gets up to so many rows of a class for each of the rarest
BOOSTERS = 3
BOOSTING = Boosting(30, learning_rate=0.15, column_share=0.3, n_leaves=12, min_leaf_rows=5)
COLUMNS_PER_SCORE = 4  # the linear scores are repeated, so that a node often draws one
FLOOR = 0.01  # of a member's probability, so that none has a veto


class BalancedBlend(Ensemble):
    """Two forests, a booster and a logistic regression, each weighing the classes equally.

    Both forests have extremely randomised trees. One also gets the regression's scores as columns,
    and so can cut across the axes. Each tree and booster learns from its own under-sample, at 1:3.
    The result is the geometric mean of the four models' probabilities. Our own method.

    >>> X, y = [[1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> BalancedBlend(random_state=0).fit(X, y).predict([[2], [9]]).tolist()
    [0, 1]

    Args:
        n_estimators: The number of trees in each forest.
        n_jobs: The number of threads for the forests. None uses every core.
    """

    name = "balanced-blend"

    n_estimators: Count = 100
    n_jobs: int | None = None

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        from sklearn.linear_model import LogisticRegression

        self._encoder, target = Encoder(), target_of(data)
        matrix = self._encoder.fit_transform(data)
        self._centre, deviations = matrix.mean(axis=0), matrix.std(axis=0)
        is_mark = ((matrix == 0) | (matrix == 1)).all(axis=0)
        self._scale = np.where(is_mark | (deviations == 0), 1, deviations)
        plain = replace(data, table=self._standardised(matrix))
        self._present = target.counts > 0
        sizes = np.minimum(target.counts[self._present], RATIO * under_sampled_sizes(data, "auto"))

        linear = LogisticRegression(C=0.3, max_iter=1000)
        self._linear = fit_model(linear, _evened(plain), labelled=False)
        self._forest = self._fit_forest(plain, sizes, rng)
        oblique = replace(plain, table=self._with_scores(plain.table))
        self._oblique = self._fit_forest(oblique, sizes, rng)
        self._boosters = [_fit_booster(plain, sizes, rng) for _ in range(BOOSTERS)]
        # The share of each class in a tree's sample, which its votes must be rid of.
        self._priors = np.ones(len(self.classes_))
        self._priors[self._present] = (
            sizes * (class_totals(data) / target.counts.clip(1))[self._present]
        )

    def _fit_forest(self, data: Data, sizes: Ints, rng: np.random.Generator) -> Model:
        forest = BalancedForest(
            n_estimators=self.n_estimators, splitter="random", replacement=False, n_jobs=self.n_jobs
        )
        by_label = dict(zip(self.classes_[self._present].tolist(), sizes.tolist(), strict=True))
        is_whole = sizes.sum() == len(data)
        drawing = {"sampler": "passthrough"} if is_whole else {"sampling_strategy": by_label}
        return fit_model(forest.set_params(**drawing), data, rng)

    def _standardised(self, matrix: Floats) -> Table:
        return Table.of_numbers((matrix - self._centre) / self._scale)

    def _with_scores(self, table: Table) -> Table:
        logs = np.log(self._linear.probabilities(table)[:, self._present].clip(1e-300))
        scores = (logs - logs.mean(axis=1, keepdims=True))[:, int(logs.shape[1] == 2) :]
        repeats = max(1, len(self._centre) // (COLUMNS_PER_SCORE * scores.shape[1]))
        return Table.of_numbers(np.c_[table.values, np.tile(scores, repeats)])

    def _probabilities(self, table: Table) -> Floats:
        plain = self._standardised(self._encoder.transform(table))
        members = [
            self._linear.probabilities(plain),
            self._forest.probabilities(plain) / self._priors,
            self._oblique.probabilities(self._with_scores(plain)) / self._priors,
            np.sum([booster.predict(plain.values) for booster in self._boosters], axis=0),
        ]
        logs = [np.log(_shares(member).clip(FLOOR)) for member in members]
        return _shares(np.exp(np.mean(logs, axis=0)) * self._present)


def _fit_booster(data: Data, sizes: Ints, rng: np.random.Generator) -> Booster:
    rows = np.concatenate(draw_within(class_members(data), sizes, rng, replacement=False))
    drawn = _evened(data.take(rows))
    return Booster(drawn.table.values, target_of(drawn), drawn.row_weights, BOOSTING, rng)


def _evened(data: Data) -> Data:
    """With equal weight in each class, and 1 a row on average, as the penalties assume."""
    weights = with_even_classes(data).row_weights
    return replace(data, weights=weights / weights.mean())


def _shares(votes: Any) -> Floats:
    return votes / votes.sum(axis=1, keepdims=True)

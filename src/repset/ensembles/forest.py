"""The balanced random forest."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.trees import TreeGrower
from repset.crossval.encoder import Encoder
from repset.crossval.trial import resample_for_training
from repset.ensembles.base import ResamplingEnsemble, class_members, cut_to, draw_within
from repset.parameters import Between, Count, Share
from repset.runtime.threads import in_chunks, thread_count
from repset.tables import Data, Table, target_of

ROWS_AT_ONCE = 8192
TREE_OPTIONS = (
    "criterion",
    "splitter",
    "max_features",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
)


class BalancedForest(ResamplingEnsemble):
    """A random forest whose trees each draw equally from every class (Chen et al. 2004).

    The sampler runs once. Each tree then draws as many rows of each class as the sampler left, from
    those rows and from the ones that it only passed over at random. So
    `sampler=KNNUndRandom()` searches for neighbours once, and every tree gets new majority rows.

    >>> X, y = [[1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> BalancedForest(random_state=0).fit(X, y).predict([[2], [9]]).tolist()
    [0, 1]

    Args:
        n_estimators: The number of trees.
        criterion: As for scikit-learn's `DecisionTreeClassifier`, like the next five.
        splitter: "random" draws each cut at random, as extremely randomised trees do.
        max_features: How many columns a node chooses from.
        max_depth: The most tests on the way to a leaf.
        min_samples_split: The fewest distinct rows in a node that is cut.
        min_samples_leaf: The fewest distinct rows in a leaf.
        replacement: Whether a tree draws its rows with replacement.
        bootstrap: Whether it then draws from those again, with replacement.
        max_samples: The rows for each tree: a number, or a share of those that the sampler left.
        n_jobs: The number of threads. None uses every core.

    Attributes:
        estimators_: The fitted trees.
        feature_importances_: For each column of X, its share of the fall in impurity.
    """

    name = "balanced-forest"

    n_estimators: Count = 100
    criterion: Literal["gini", "entropy"] = "gini"
    splitter: Literal["best", "random"] = "best"
    max_features: Literal["sqrt", "log2"] | Count | Share | None = "sqrt"
    max_depth: Count | None = None
    min_samples_split: Annotated[int, Between(2)] = 2
    min_samples_leaf: Count = 1
    replacement: bool = True
    bootstrap: bool = False
    max_samples: Count | Share | None = None
    n_jobs: int | None = None

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        pool, sizes = self._pool(data, rng)
        self._present = np.flatnonzero(sizes)
        self._encoder = Encoder(keep_missing=True, keep_sparse=True)
        matrix = self._encoder.fit_transform(pool)
        # Trees work in float32, which would lose the differences beside a large offset.
        is_dense = isinstance(matrix, np.ndarray)
        self._centre = np.median(np.nan_to_num(matrix[:1000]), axis=0) if is_dense else None
        matrix = self._narrowed(matrix)
        options = {name: getattr(self, name) for name in TREE_OPTIONS}
        members, sizes = class_members(pool), cut_to(self.max_samples, sizes[sizes > 0])

        def draw(rng: np.random.Generator) -> Ints:
            drawn = draw_within(members, sizes, rng, self.replacement)
            return np.concatenate(draw_within(drawn, sizes, rng) if self.bootstrap else drawn)

        grower = TreeGrower(matrix, target_of(pool).values, pool.weights, **options)
        self.estimators_, _ = grower.bagging(draw, self.n_estimators, rng, self.n_jobs)

    def _pool(self, data: Data, rng: np.random.Generator) -> tuple[Data, Ints]:
        """The rows that trees draw from, and how many they draw of each class."""
        if (sampler := self._sampler_for(data, rng)) is None:
            return data, target_of(data).counts
        sizes, choice = target_of(resample_for_training(sampler, data)).counts, sampler.choice_
        undrawn = np.zeros(len(data), dtype=bool) if choice.undrawn is None else choice.undrawn
        undrawn = undrawn & ~choice.is_kept(len(data))
        if choice.weights is not None:
            choice = replace(choice, weights=np.where(undrawn, data.row_weights, choice.weights))
        kept = np.union1d(choice.positions, np.flatnonzero(undrawn))
        return replace(choice, kept=kept).apply(data), sizes

    def _narrowed(self, matrix: Any) -> Any:
        if self._centre is None:
            return matrix.astype(np.float32)
        return (matrix - self._centre).clip(-1e30, 1e30).astype(np.float32)

    def _probabilities(self, table: Table) -> Floats:
        matrix = self._narrowed(self._encoder.transform(table))

        def predict(chunk: slice) -> Any:
            rows = matrix[chunk]
            return sum(tree.predict_proba(rows, check_input=False) for tree in self.estimators_)

        votes = in_chunks(
            predict, len(table), ROWS_AT_ONCE, thread_count(self.n_jobs), "Predicting"
        )
        probabilities = np.zeros((len(table), len(self.classes_)))
        probabilities[:, self._present] = np.concatenate(list(votes)) / len(self.estimators_)
        return probabilities

    @property
    def feature_importances_(self) -> Floats:
        falls = np.sum([tree.feature_importances_ for tree in self.estimators_], axis=0)
        positions = self._heading.schema.positions[self._encoder.sources]
        by_column = np.bincount(positions, falls, self.n_features_in_)
        return np.divide(by_column, float(falls.sum() or 1))

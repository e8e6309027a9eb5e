"""scikit-learn's random forests, with their trees grown several times as fast by `TreeGrower`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from repset.arrays import Floats, Ints
from repset.classifiers.trees import TreeGrower
from repset.errors import InputError
from repset.parameters import generator
from repset.runtime.threads import in_chunks, thread_count

TREE_OPTIONS = ("max_features", "max_depth", "min_samples_split", "min_samples_leaf")
FREE_OPTIONS = ("n_estimators", "n_jobs", "random_state", "oob_score", *TREE_OPTIONS)
VOTERS = 25  # the trees that one thread asks at a time


def _bootstrap(n_rows: int, weights: Floats | None) -> Callable[[np.random.Generator], Ints]:
    if weights is None:
        return lambda rng: rng.integers(n_rows, size=n_rows)
    if not weights.any():
        raise InputError("Every row has the weight 0, so there is nothing to learn from.")
    # `rng.choice` gives the same rows, but takes longer, as it looks its draws up in no order.
    ends = np.cumsum(weights, dtype=np.float64)
    ends /= ends[-1]
    return lambda rng: ends.searchsorted(np.sort(rng.random(n_rows)), side="right")


class _QuickForest(BaseEstimator):
    """Sparse rows, several labels and unusual parameters are left to scikit-learn's own `fit`."""

    votes_in_order = True  # on any number of threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not (isinstance(X, np.ndarray) and np.ndim(y) == 1 and self._is_usual()):
            super().fit(X, y, sample_weight)
            return self
        X, y = validate_data(self, X, y, dtype=np.float32, ensure_all_finite="allow-nan")
        self.n_outputs_ = 1
        if is_classifier(self):
            self.classes_, y = np.unique(y, return_inverse=True)
            self.n_classes_ = len(self.classes_)
        else:
            y = y.astype(np.float64)
        grower = TreeGrower(X, y, **{name: getattr(self, name) for name in TREE_OPTIONS})
        self.estimators_, self.oob_decision_function_ = grower.bagging(
            _bootstrap(len(X), sample_weight),
            self.n_estimators,
            generator(self.random_state),
            self.n_jobs or 1,
            out_of_bag=self.oob_score,
        )
        return self

    def _is_usual(self) -> bool:
        defaults = type(self)().get_params()
        counts = self.n_estimators, self.min_samples_split, self.min_samples_leaf
        return all(isinstance(count, int) and count > 0 for count in counts) and all(
            name in FREE_OPTIONS or value == defaults[name]
            for name, value in self.get_params().items()
        )

    def _mean_vote(self, X: Any, plain: Callable[[Any], Any]) -> Any:
        """As the `plain` one, whose checks for each tree take longer than a fold's rows do."""
        check_is_fitted(self)
        if self.n_outputs_ > 1 or not isinstance(X, np.ndarray):
            with parallel_config("sequential"):
                return plain(X)
        X = validate_data(self, X, reset=False, dtype=np.float32, ensure_all_finite="allow-nan")
        trees, threads = self.estimators_, thread_count(self.n_jobs or 1)

        def add_votes(some: slice) -> Any:
            return sum(tree.tree_.predict(X) for tree in trees[some])

        return sum(in_chunks(add_votes, len(trees), VOTERS, threads, "Predicting")) / len(trees)


class QuickForestClassifier(_QuickForest, RandomForestClassifier):
    def predict_proba(self, X: Any) -> Any:
        return self._mean_vote(X, super().predict_proba)


class QuickForestRegressor(_QuickForest, RandomForestRegressor):
    def predict(self, X: Any) -> Any:
        votes = self._mean_vote(X, super().predict)
        return votes.ravel() if self.n_outputs_ == 1 else votes

"""scikit-learn's random forests, with their trees grown several times as fast by `TreeGrower`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils.validation import validate_data

from repset.classifiers.trees import TreeGrower
from repset.parameters import generator

TREE_OPTIONS = ("max_features", "max_depth", "min_samples_split", "min_samples_leaf")
FREE_OPTIONS = ("n_estimators", "n_jobs", "random_state", "oob_score", *TREE_OPTIONS)


class _QuickFit(BaseEstimator):
    """Sparse rows, several labels and unusual parameters are left to scikit-learn's own `fit`."""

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
        chances = None if sample_weight is None else sample_weight / sample_weight.sum()
        self.estimators_, self.oob_decision_function_ = grower.bagging(
            lambda rng: rng.choice(len(X), len(X), p=chances),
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


class QuickForestClassifier(_QuickFit, RandomForestClassifier):
    def predict_proba(self, X: Any) -> Any:
        """As scikit-learn's, whose checks for each tree take longer than a fold's rows do."""
        if self.n_outputs_ > 1 or not isinstance(X, np.ndarray):
            return super().predict_proba(X)
        X = validate_data(self, X, reset=False, dtype=np.float32, ensure_all_finite="allow-nan")
        return sum(tree.tree_.predict(X) for tree in self.estimators_) / len(self.estimators_)


class QuickForestRegressor(_QuickFit, RandomForestRegressor):
    pass

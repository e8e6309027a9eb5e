"""The plain models that `--model` names. Each has a form for classes and one for numbers.

scikit-learn's modules are imported late, as most runs need only one of them.
"""

from typing import Any, Self

from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin

from repset.classifiers.c45 import C45Classifier
from repset.classifiers.knn import KNNClassifier

TREES = 50  # half the usual number, as one evaluation grows dozens of forests


class NamedTree:
    name = "c45"

    @staticmethod
    def make(numeric: bool) -> Any:
        if not numeric:
            return C45Classifier()
        from sklearn.tree import DecisionTreeRegressor

        return DecisionTreeRegressor(min_samples_leaf=5)


class NamedNeighbors:
    name = "knn"

    @staticmethod
    def make(numeric: bool) -> Any:
        if not numeric:
            return KNNClassifier()
        from sklearn import neighbors, pipeline, preprocessing

        return pipeline.make_pipeline(preprocessing.MinMaxScaler(), neighbors.KNeighborsRegressor())


class NamedLinear:
    name = "logistic"

    @staticmethod
    def make(numeric: bool) -> Any:
        from sklearn import linear_model, pipeline

        last = linear_model.Ridge() if numeric else linear_model.LogisticRegression(max_iter=1000)
        return pipeline.make_pipeline(Scaler(), last)


class NamedForest:
    name = "forest"

    @staticmethod
    def make(numeric: bool) -> Any:
        from repset.classifiers.forest import QuickForestClassifier, QuickForestRegressor

        if numeric:
            return QuickForestRegressor(TREES, max_features=1 / 3, min_samples_leaf=2)
        return QuickForestClassifier(TREES)


class NamedBooster:
    name = "boosting"

    @staticmethod
    def make(numeric: bool) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        booster = HistGradientBoostingRegressor if numeric else HistGradientBoostingClassifier
        # On small tables, its own splits on categories overfit more than 0/1 columns do.
        return booster(categorical_features=None)


class Scaler(TransformerMixin, BaseEstimator):
    """Standardises dense columns. Sparse ones keep their zeros, and run up to 1."""

    def fit(self, X: Any, y: Any = None) -> Self:
        from sklearn.preprocessing import MaxAbsScaler, StandardScaler

        self.scaler_ = (MaxAbsScaler() if issparse(X) else StandardScaler()).fit(X)
        return self

    def transform(self, X: Any) -> Any:
        return self.scaler_.transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

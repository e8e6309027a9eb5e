"""The base of every model: scikit-learn's classifier interface, on tables as they are."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from repset.arrays import Array, Floats, Ints
from repset.errors import InputError
from repset.parameters import TableParameters
from repset.tables import Data, Table, read_data, read_target, read_weights, target_of


class Classifier(ClassifierMixin, TableParameters):
    """A classifier of raw tables. A subclass fills `_fit` and `_probabilities`.

    `X` and `y` may also be a `Table` and a `Target`, which are not read again. A subclass should
    keep only what it learns from them, as they hold on to the whole of the user's data.

    Attributes:
        classes_: The labels, by their codes. Those of a `Target` all count, with rows or without.
        columns_: How each column was read, and whether it was used.
        n_features_in_: The number of columns, used or not.
        feature_names_in_: Their names, where they have any.
    """

    @property
    def is_calibrated(self) -> bool:
        """False where the probabilities are only the softmax of some estimator's scores."""
        return True

    def _fit(self, data: Data) -> None:
        raise NotImplementedError

    def _probabilities(self, table: Table) -> Floats:
        """A row for each of the table's, and a column for each of `classes_`."""
        raise NotImplementedError

    def class_codes(self, table: Table, probabilities: Floats | None = None) -> Ints:
        """The class to predict for each row. Its `probabilities`, if known, save the work."""
        known = self.predict_proba(table) if probabilities is None else probabilities
        return known.argmax(axis=1)

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(self._read_training(X, y))
        return self

    def fit_data(self, data: Data) -> Self:
        """`fit`, for data that has been read already. Its groups reach the model's samplers."""
        self._fit(self._read_training(data.table, data.target, data.weights, data.groups))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`."""
        return self._probabilities(self._read_new(X))

    def predict(self, X: Any) -> Array:
        """The class of each row: the likeliest, unless the model weighs costs."""
        codes = self.class_codes(self._read_new(X))
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, with `y` read as it is in `fit`."""
        table = self._read_new(X)
        target = read_target(y, table)
        weights = None if sample_weight is None else read_weights(sample_weight, table)
        right = self.predict(table) == target.classes[target.values]
        return float(np.average(right, weights=weights))

    def _read_training(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Data:
        """Check the parameters, read the input, and set the attributes that describe it."""
        self.check_parameters()
        if y is None:
            raise InputError("A classifier requires y to be passed, but the target y is None.")
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        data = read_data(X, y, sample_weight, groups, options=self.read_options())
        if data.weights is not None and not data.weights.any():
            raise InputError("Every sample weight is zero. Give some row a weight above zero.")
        if target_of(data).is_numeric:
            raise InputError("A classifier needs a target with classes, not measured numbers.")
        self.classes_ = target_of(data).classes
        self._heading = data.table.without_rows()
        self.columns_ = data.table.columns
        self._note_columns(data.table)
        return data

    def _read_new(self, X: Any) -> Table:
        check_is_fitted(self)
        return self._heading.read_like(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class WeightedClassifier(Classifier):
    """A classifier whose `_fit` heeds `data.weights`, which is None where none are given."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(self._read_training(X, y, sample_weight))
        return self

"""Any classifier or regressor, fitted on `Data` and asked about a `Table`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from repset.arrays import Array, Floats, Ints
from repset.classifiers.base import Classifier
from repset.crossval.inputs import fit_on_inputs, last_step
from repset.crossval.weights import weight_options
from repset.errors import InputError
from repset.metrics.measures import Needs
from repset.metrics.predictions import Predictions
from repset.parameters import is_model, reseeded
from repset.tables import Data, Table, target_of

# These predict their likeliest class, and do not care what the classes are called.
PLAIN_CLASSIFIERS = frozenset(
    {
        "CatBoostClassifier",
        "DecisionTreeClassifier",
        "ExtraTreesClassifier",
        "GaussianNB",
        "GradientBoostingClassifier",
        "HistGradientBoostingClassifier",
        "KNeighborsClassifier",
        "LGBMClassifier",
        "LogisticRegression",
        "MLPClassifier",
        "QuickForestClassifier",
        "RandomForestClassifier",
        "XGBClassifier",
    }
)

# As scikit-learn's boosters and LightGBM call their validation rows, beside `eval_set`.
VALIDATION_X, VALIDATION_Y = ("X_val", "eval_X"), ("y_val", "eval_y")


def fit_model(
    estimator: Any,
    data: Data,
    rng: np.random.Generator | None = None,
    *,
    labelled: bool = True,
    fit_params: Mapping[str, Any] | None = None,
) -> "Model":
    """Fit a copy of a classifier or a regressor.

    Args:
        estimator: One of repset's classifiers, or any estimator with scikit-learn's interface.
        data: The training rows, with their target and any weights.
        rng: Gives the copy new seeds.
        labelled: Whether the copy must know the user's labels. If no user will see it, it may
            learn from class codes, which is quicker.
        fit_params: Further keywords for its `fit`, as the user gave them.
    """
    is_numeric = target_of(data).is_numeric
    if not is_model(estimator) or (not is_numeric and _is_regressor(estimator)):
        kind = "regressor, such as Ridge()" if is_numeric else "classifier, such as SVC()"
        raise InputError(f"estimator must be a {kind}; not {estimator!r}.")
    copy = clone(estimator) if rng is None else reseeded(estimator, rng)
    return Model(copy, data, labelled, fit_params or {})


class Model:
    """A fitted estimator. Classes are the target's codes, also those that training lacked.

    Attributes:
        estimator: The fitted copy. It is left unfitted if it is another library's and the rows
            have only one class, which is then always predicted.
    """

    def __init__(
        self, estimator: Any, data: Data, labelled: bool, fit_params: Mapping[str, Any]
    ) -> None:
        target, weights = target_of(data), weight_options(estimator, data.weights)
        self.estimator, self._has_only_scores = estimator, False
        self._n_classes = len(target.classes)
        self._present: Ints = np.flatnonzero(target.counts)
        self._encoder: Any = None
        self._calibration: Any = None
        if isinstance(estimator, Classifier):
            estimator.fit_data(data, **fit_params)
        elif target.is_numeric:
            self._encoder = fit_foreign(estimator, data, target.values, None, weights, fit_params)
        elif len(self._present) > 1:
            self._is_plain = type(last_step(estimator)).__name__ in PLAIN_CLASSIFIERS
            if labelled or not self._is_plain or _may_name_classes(estimator):
                self._labels = _plain_labels(target.classes)
            else:
                self._labels = np.full(self._n_classes, -1)
                self._labels[self._present] = np.arange(len(self._present))
            y = self._labels[target.values]
            self._encoder = fit_foreign(estimator, data, y, self._labels, weights, fit_params)
            self._present = self._codes(estimator.classes_)
            self._has_only_scores = not hasattr(estimator, "predict_proba") and hasattr(
                estimator, "decision_function"
            )

    @property
    def is_calibrated(self) -> bool:
        """False where the softmax of a decision function stands in, which only ranks the rows."""
        if self._calibration is not None:
            return True
        is_ours = isinstance(self.estimator, Classifier)
        return self.estimator.is_calibrated if is_ours else not self._has_only_scores

    def predict(self, data: Data, needs: Needs = "probabilities") -> Predictions:
        """The predictions for these rows beside their truth, with what a measure `needs`."""
        truth, inputs = target_of(data).values, self._inputs(data.table)
        if not self._n_classes:
            numbers = np.ravel(self.estimator.predict(inputs))
            return Predictions(truth, numbers, weights=data.weights)
        scores = None
        if needs == "scores" and not self.is_calibrated:
            scores = self._decision_scores(inputs)
        elif needs != "classes":
            scores = self._probabilities(inputs)
        codes = self._class_codes(inputs, scores)
        return Predictions(
            truth, codes, scores, self._n_classes, None, data.weights, self.is_calibrated
        )

    def probabilities(self, table: Table) -> Floats:
        """A row for each of the table's, and a column for each class."""
        return self._probabilities(self._inputs(table))

    def class_codes(self, table: Table, probabilities: Floats | None = None) -> Ints:
        """The class predicted for each row. Its `probabilities`, if known, can save the work."""
        return self._class_codes(self._inputs(table), probabilities)

    def calibrate(self, held_out: Predictions) -> None:
        """From now on, turn scores into probabilities as fits these held-out scores."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        self._calibration = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        options = weight_options(self._calibration, held_out.weights)
        with config_context(enable_metadata_routing=False):
            self._calibration.fit(held_out.probabilities, held_out.truth, **options)

    def _inputs(self, table: Table) -> Any:
        return table if self._encoder is None else self._encoder.transform(table)

    def _probabilities(self, inputs: Any) -> Floats:
        if self._calibration is not None:
            own = self._calibration.predict_proba(self._decision_scores(inputs))
            return self._by_class(own, self._calibration.classes_)
        if isinstance(self.estimator, Classifier):
            return self.estimator.predict_proba(inputs)
        if self._has_only_scores:
            from scipy.special import softmax

            return self._by_class(softmax(self._own_scores(inputs), axis=1), self._present)
        if len(self._present) > 1 and hasattr(self.estimator, "predict_proba"):
            return self._by_class(self.estimator.predict_proba(inputs), self._present)
        return 1.0 * (self._class_codes(inputs, None)[:, None] == np.arange(self._n_classes))

    def _class_codes(self, inputs: Any, probabilities: Floats | None) -> Ints:
        if isinstance(self.estimator, Classifier):
            return self.estimator.class_codes(inputs, probabilities)
        if len(self._present) == 1:
            return self._present.repeat(len(inputs))
        if probabilities is not None and self._is_plain:
            return probabilities.argmax(axis=1)
        return self._codes(np.ravel(self.estimator.predict(inputs)))

    def _own_scores(self, inputs: Any) -> Floats:
        scores = self.estimator.decision_function(inputs)
        return np.c_[-scores, scores] / 2 if scores.ndim == 1 else scores

    def _decision_scores(self, inputs: Any) -> Floats:
        if isinstance(self.estimator, Classifier):
            return np.log(self.estimator.predict_proba(inputs).clip(1e-300))
        scores = self._own_scores(inputs)
        return self._by_class(scores, self._present, absent=scores.min())

    def _by_class(self, columns: Floats, codes: Ints, absent: float = 0) -> Floats:
        aligned = np.full((len(columns), self._n_classes), absent, np.float64)
        aligned[:, codes] = columns
        return aligned

    def _codes(self, labels: Array) -> Ints:
        order = np.argsort(self._labels)
        return order[np.searchsorted(self._labels, labels, sorter=order)]


def fit_foreign(
    estimator: Any,
    data: Data,
    y: Array,
    labels: Array | None,
    weights: dict[str, Floats],
    fit_params: Mapping[str, Any],
) -> Any:
    """Fit another library's estimator, which calls the classes `labels`. Return its encoder."""
    # Metadata routing would refuse our weights unless asked for, so it serves only the user's own.
    is_routed = bool(fit_params) and get_config()["enable_metadata_routing"]
    if is_routed and weights:
        weights = {"sample_weight": data.row_weights}
    with config_context(enable_metadata_routing=is_routed):
        return fit_on_inputs(
            estimator,
            data,
            y,
            lambda encode: weights | _prepared_fit_params(fit_params, data, encode, labels),
        )


def _is_regressor(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def _may_name_classes(estimator: Any) -> bool:
    """Whether a parameter could refer to labels, as `class_weight={"yes": 5}` does."""
    parameters = estimator.get_params()
    return "class_names" in parameters or any(isinstance(v, Mapping) for v in parameters.values())


def _plain_labels(classes: Array) -> Array:
    """The labels in a type that scikit-learn takes for classes: no objects, and no fractions."""
    labels = np.array(classes.tolist())
    is_whole = labels.dtype.kind == "f" and not (labels % 1).any()
    return labels if is_whole or labels.dtype.kind in "biuU" else labels.astype(str)


def _prepared_fit_params(
    given: Mapping[str, Any], data: Data, encode: Callable[[Table], Any], labels: Array | None
) -> dict[str, Any]:
    """Encode validation rows as the training rows are, and let values for each row follow theirs.

    `labels` has what the estimator calls each class, and is None for a numeric target.
    """

    def features(X: Any) -> Any:
        return encode(data.table.read_like(X))

    def truth(y: Any) -> Any:
        if labels is None:
            return y
        names, places = np.unique(np.ravel(y), return_inverse=True)
        return labels[[target_of(data).code(name) for name in names.tolist()]][places]

    def prepared(name: str, value: Any) -> Any:
        if name in (*VALIDATION_X, *VALIDATION_Y) and value is not None:
            convert = features if name in VALIDATION_X else truth
            return tuple(map(convert, value)) if isinstance(value, tuple) else convert(value)
        if name == "eval_set" and isinstance(value, list | tuple):
            pairs = [value] if isinstance(value, tuple) else value
            return [(features(X), truth(y)) for X, y in pairs]
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        is_validation = "eval_" in name or name.endswith("_val")
        if shape[:1] == (data.table.container.n_rows,) and not is_validation:
            return _safe_indexing(value, data.table.origin)
        return value

    return {name: prepared(name, value) for name, value in given.items()}


def requested_in_fit(estimator: Any) -> Iterator[tuple[str, Any]]:
    """The keywords that `fit` has asked scikit-learn's metadata routing for, with any alias."""
    routing = get_routing_for_object(estimator)
    if isinstance(routing, MetadataRouter):  # it resolves its parts' aliases itself
        for _, route in routing:
            for name, alias in requested_in_fit(route.router):
                yield (alias if isinstance(alias, str) else name), True
    else:
        requests = routing.fit.requests.items()
        yield from ((name, alias) for name, alias in requests if alias and "$" not in str(alias))

"""The measures for a user's own labels and models."""

from typing import Any

import numpy as np

from repset.arrays import Array, Floats
from repset.errors import InputError, listing
from repset.metrics.checks import as_vector, finite, read_labels
from repset.metrics.measures import Measure, find_measure, measure_options
from repset.metrics.predictions import Predictions, code_of_one, default_positive
from repset.tables import Target

RESPONSES = {
    "scores": ("predict_proba", "decision_function"),
    "probabilities": "predict_proba",
}


def score(
    measure: str,
    y_true: Any,
    y_pred: Any,
    *,
    positive: Any = None,
    classes: Any = None,
    sample_weight: Any = None,
    beta: float | None = None,
    costs: Any = None,
    epsilon: float | None = None,
) -> float:
    """Score some predictions by one measure.

    >>> score("sensitivity", ["ill", "ill", "well", "well", "well"], ["ill"] + ["well"] * 4)
    0.5

    Args:
        measure: A name in `repset.MEASURES`.
        y_true: The true labels or numbers.
        y_pred: The predicted ones. For AUC, average precision and the Brier score, what
            `predict_proba` gives; of two classes, the column for `positive` will do or, where
            that is not given, the second.
        positive: The class of interest. Of two classes, by default the label 1 or True, or else
            the rarer. Of more, by default the mean over all.
        classes: The labels in the order of columns and costs, if not the sorted ones seen here.
        sample_weight: How much each row counts.
        beta: For `f_beta`. Above 1 favours sensitivity.
        costs: For `cost`: a row for each true class, and a column for each predicted one.
        epsilon: For `epsilon_insensitive`: the error that costs nothing.
    """
    found, options = find_measure(measure), measure_options(beta, costs, epsilon)
    truth = as_vector(y_true, "y_true")
    given = np.asarray(y_pred) if found.needs_scores else as_vector(y_pred, "y_pred")
    weights = None if sample_weight is None else finite(sample_weight, "weights")
    if not len(truth) == len(given) == len(truth if weights is None else weights) > 0:
        raise InputError("Give one prediction, and one weight if any, for each true value.")
    if found.needs == "numbers":
        numbers = finite(truth, "true values"), finite(given, "predictions")
        return found(Predictions(*numbers, weights=weights), **options)

    vectors = [truth] if found.needs_scores else [truth, given]
    labels = read_labels(*vectors, classes=classes)
    if classes is None and (implied := _implied_classes(labels, positive, given)) is not None:
        labels = read_labels(*vectors, classes=implied)
    target, n_classes = labels.take(np.arange(len(truth))), len(labels.classes)
    code = default_positive(target) if positive is None else target.code(positive)
    if found.needs_scores:
        scores = _columns(given, n_classes, 1 if positive is None else code, found)
        predicted = scores.argmax(axis=1)
    else:
        scores, predicted = None, labels.values[len(truth) :]
    return found(Predictions(target.values, predicted, scores, n_classes, code, weights), **options)


def scorer(
    measure: str,
    *,
    positive: Any = None,
    classes: Any = None,
    beta: float | None = None,
    costs: Any = None,
    epsilon: float | None = None,
) -> Any:
    """`score` as a scikit-learn scorer, for `scoring=`. Losses are negated, so greater is better.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 0, 1]
    >>> scorer("error")(DummyClassifier().fit(X, y), X, y)
    -0.25

    Args:
        measure: A name in `repset.MEASURES`.
        positive: As for `score`, but it must be given where that would take the rarer class,
            which can change from one fold to the next.
        classes: The model's labels. They are needed only if a fold may lack one of three or more.
        beta: As for `score`, like the next two.
        costs: For `cost`.
        epsilon: For `epsilon_insensitive`.
    """
    from sklearn import config_context
    from sklearn.metrics import make_scorer

    found, options = find_measure(measure), measure_options(beta, costs, epsilon)
    found.check_options(options)
    if positive is not None:
        # A tuned threshold is for `pos_label`. That name would also pick the column of scores,
        # and a search hands the column that it got for one scorer to all the others.
        options["positive" if found.needs_scores else "pos_label"] = positive
    fold_scorer = make_scorer(
        _score_fold,
        response_method=RESPONSES.get(found.needs, "predict"),
        greater_is_better=found.greater_is_better,
        measure=measure,
        classes=classes,
        **options,
    )
    with config_context(enable_metadata_routing=True):
        return fold_scorer.set_score_request(sample_weight=True)


def _score_fold(
    y_true: Any,
    y_pred: Any,
    *,
    measure: str,
    pos_label: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    **options: Any,
) -> float:
    found = find_measure(measure)
    if positive is None:
        positive = pos_label
    elif np.ndim(y_pred) == 1:
        y_pred = _columns(np.asarray(y_pred), 2, 1, found)
    if found.one_sided and positive is None:
        vectors = [y_true] if found.needs_scores else [y_true, y_pred]
        labels = read_labels(*(as_vector(v, "y") for v in vectors), classes=options["classes"])
        implied = _implied_classes(labels, None, np.asarray(y_pred))
        classes = labels.classes if implied is None else implied
        if len(classes) <= 2 and code_of_one(classes) is None:
            names = listing(classes.tolist())
            raise InputError(f"Say which of {names} is positive, with positive=.")
    return score(measure, y_true, y_pred, positive=positive, sample_weight=sample_weight, **options)


def _implied_classes(labels: Target, positive: Any, predicted: Array) -> Array | None:
    """All the classes, where the rows lack some but it is plain which."""
    seen, n_columns = labels.classes.tolist(), predicted.shape[1] if predicted.ndim > 1 else 0
    if len(seen) < n_columns and set(seen) <= set(range(n_columns)):
        return np.arange(n_columns)
    if len(seen) > 1:
        return None
    if positive is not None and str(positive) != str(seen[0]) and positive != seen[0]:
        return np.array(sorted([*seen, positive]))
    return np.array([min(seen[0], 0), 1]) if seen[0] in (-1, 0, 1) else None


def _columns(given: Array, n_classes: int, single: int | None, measure: Measure) -> Floats:
    """Scores with a column per class. A vector is the column of the class `single`."""
    scores = finite(given, "scores").reshape(len(given), -1)
    if scores.shape[1] == 1 and n_classes == 2:
        # Taking tiny scores from 1 would tie them.
        other = 1 - scores if measure.needs == "probabilities" else -scores
        scores = np.c_[other, scores] if single else np.c_[scores, other]
    if scores.shape[1] != n_classes:
        raise InputError(
            f"There are {n_classes} classes but {scores.shape[1]} columns of scores. Give a column "
            "for each, and if y_true lacks a class, give classes=model.classes_."
        )
    return scores

"""Moving the threshold: other decisions from the same probabilities."""

from dataclasses import replace

import numpy as np

from repset.arrays import Floats
from repset.metrics.measures import Measure, find_measure
from repset.metrics.predictions import Curve, Predictions

QUANTILES = np.linspace(0, 1, 26)
POWERS = np.linspace(0, 1.5, 16)
MIN_LABEL_ROWS = 10  # with fewer, a threshold of its own would fit noise


def with_cutoffs(predictions: Predictions, cutoffs: Floats) -> Predictions:
    """Predict the class whose probability is highest against its cutoff.

    Two cutoffs add up to 1, so each is the probability above which its class is predicted. So
    is that of each of several labels.
    """
    assert predictions.probabilities is not None
    if predictions.has_labels:
        return replace(predictions, predicted=predictions.probabilities > cutoffs)
    return replace(predictions, predicted=(predictions.probabilities / cutoffs).argmax(axis=1))


def tuned_cutoffs(predictions: Predictions, measure: Measure) -> Floats:
    """The cutoffs that score best on held-out predictions; of equals, the middle one.

    For recall under a limit, they are those that find the most within it. No cutoff changes any
    other measure of ranking or of probabilities, so there G-mean chooses.
    """
    if predictions.has_labels:
        return _label_thresholds(predictions, measure)
    if sets_threshold(measure, predictions.positive):
        return _within_limit(predictions, measure)
    if not find_measure("auc")(predictions) > 0.5:  # any choice would fit noise
        return np.full(predictions.n_classes, 1 / predictions.n_classes)
    measure = find_measure("g_mean") if measure.needs_scores else measure
    options = (
        _thresholds(predictions) if predictions.n_classes == 2 else _powers_of_shares(predictions)
    )
    scores = np.array([measure.sign * measure(with_cutoffs(predictions, each)) for each in options])
    best = np.flatnonzero(np.nan_to_num(scores, nan=-np.inf) >= np.nanmax(scores))
    return options[best[len(best) // 2]]


def sets_threshold(measure: Measure, positive: int | None) -> bool:
    """Whether the measure is taken at a threshold of its own, which the user then needs to know."""
    return measure.allows is not None and positive is not None


def _label_thresholds(predictions: Predictions, measure: Measure) -> Floats:
    """One for each label. The rarest share one, as do all under a micro average."""
    assert measure.of_label is not None
    own = predictions.truth.sum(axis=0) >= MIN_LABEL_ROWS
    own &= measure.average == "macro"
    thresholds = np.full(predictions.n_classes, 0.5)
    for labels in [np.flatnonzero(~own), *np.flatnonzero(own)]:
        if (marks := predictions.truth[:, labels]).any() and not marks.all():
            thresholds[labels] = tuned_cutoffs(predictions.of_label(labels), measure.of_label)[1]
    return thresholds


def _within_limit(predictions: Predictions, measure: Measure) -> Floats:
    assert predictions.probabilities is not None
    assert measure.allows is not None
    code = predictions.positive
    curve = Curve.of(
        predictions.truth == code, predictions.probabilities[:, code], predictions.weights
    )
    cut = np.clip(curve.threshold(curve.best(measure.allows(curve))), 1e-12, 1 - 1e-12)
    return np.where(np.arange(2) == code, cut, 1 - cut)


def _thresholds(predictions: Predictions) -> Floats:
    """One half, and thresholds just below quantiles of each class's probabilities."""
    assert predictions.probabilities is not None
    second = predictions.probabilities[:, 1]
    levels = np.unique(np.r_[0, second, 1])
    marks = [
        np.quantile(second[predictions.truth == label], QUANTILES, method="nearest")
        for label in np.unique(predictions.truth)
    ]
    above = np.searchsorted(levels, np.concatenate(marks)).clip(1)
    cuts = np.unique(np.r_[0.5, (levels[above - 1] + levels[above]) / 2].clip(1e-12, 1 - 1e-12))
    return np.c_[1 - cuts, cuts]


def _powers_of_shares(predictions: Predictions) -> Floats:
    """From equal cutoffs, through the classes' shares, to somewhat beyond."""
    cutoffs = (
        np.bincount(predictions.truth, minlength=predictions.n_classes).clip(1) ** POWERS[:, None]
    )
    return cutoffs / cutoffs.sum(axis=1, keepdims=True)

"""Every measure, by name. One that is undefined for its rows is NaN."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter, signature
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import ndtr

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError, listing, unknown_choice, warn
from repset.metrics.predictions import Curve, Predictions
from repset.sampler.relevance import Relevance
from repset.specs import parse_spec, usual_spelling

Needs: TypeAlias = Literal["classes", "scores", "probabilities", "numbers"]
Formula: TypeAlias = Callable[..., float]
Average: TypeAlias = Literal["macro", "micro"]

RARE_MEASURES = ("rare_rmse", "balanced_rmse")


@dataclass(frozen=True)
class Measure:
    """A way to score predictions. Calling it with `Predictions` gives their score.

    Attributes:
        label: The name as a sentence would have it.
        needs: What the model must predict. Scores only have to rank the rows.
        one_sided: Whether it matters which class is positive.
        allows: For recall under a limit, the levels of a curve that keep it.
        average: For several labels, how the measure `of_label` is averaged over them.
    """

    name: str
    label: str
    needs: Needs
    greater_is_better: bool
    one_sided: bool
    formula: Formula
    allows: Callable[..., Mask] | None = None
    average: Average | None = None
    of_label: "Measure | None" = None

    def __call__(self, predictions: Predictions, **options: Any) -> float:
        self.check_options(options)
        self.check_target(numeric=not predictions.n_classes)
        if self.needs_scores and predictions.probabilities is None:
            raise InputError(f"{self.name} needs the model's {self.needs}, not only its classes.")
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.formula(predictions, **options))

    @property
    def needs_scores(self) -> bool:
        return self.needs in ("scores", "probabilities")

    @property
    def sign(self) -> int:
        """The factor that makes greater better."""
        return 1 if self.greater_is_better else -1

    @property
    def options(self) -> dict[str, bool]:
        """The keywords that it takes, and whether each is required."""
        _, *others = signature(self.formula).parameters.values()
        return {option.name: option.default is Parameter.empty for option in others}

    def with_options(self, options: Mapping[str, Any]) -> "Measure":
        self.check_options(options)
        allows = self.allows and partial(self.allows, **options)
        label = self.label
        if self.allows:
            [limit] = options.values()
            label = label.replace("a given", f"{100 * _checked_share(limit):g}%")
        return replace(self, label=label, formula=partial(self.formula, **options), allows=allows)

    def check_options(self, given: Mapping[str, Any]) -> None:
        options = self.options
        if extra := set(given) - set(options):
            raise InputError(f"{self.name} takes no {listing(sorted(extra))}. Leave that out.")
        if missing := [name for name in options if options[name] and name not in given]:
            example = f"{usual_spelling(self.name)}:{missing[0]}=VALUE"
            raise InputError(f"{self.name} needs {listing(missing)}. Write {example}.")

    def check_target(self, numeric: bool) -> None:
        if numeric != (self.needs == "numbers"):
            raise InputError(
                f"{self.name} does not measure predictions of {'numbers' if numeric else 'classes'}"
                f". Choose from {_choices(numeric)}."
            )


MEASURES: dict[str, Measure] = {}


def find_measure(spec: str) -> Measure:
    """The measure for a name in any spelling, with any options, as in `f-beta:beta=2`."""
    name, options = parse_spec(str(spec))
    if (found := MEASURES.get(name.replace("-", "_"))) is None:
        raise unknown_choice("measure", spec, MEASURES)
    return found.with_options(options) if options else found


def _choices(numeric: bool) -> str:
    names = [name for name, each in MEASURES.items() if (each.needs == "numbers") == numeric]
    return listing(names, most=len(names))


def score_all(predictions: Predictions) -> dict[str, float]:
    """Every measure that these predictions allow, and that needs no options."""
    return {
        name: measure(predictions)
        for name, measure in MEASURES.items()
        if (measure.needs == "numbers") == (not predictions.n_classes) and not measure.options
        if predictions.probabilities is not None or not measure.needs_scores
    }


def measure_options(beta: float | None, costs: Any, epsilon: float | None) -> dict[str, Any]:
    """The options that were given."""
    options = {"beta": beta, "costs": costs, "epsilon": epsilon}
    return {name: value for name, value in options.items() if value is not None}


def _measure(
    label: str,
    needs: Needs,
    best: Literal["high", "low"],
    one_sided: bool = False,
    allows: Callable[..., Mask] | None = None,
) -> Callable[[Formula], Formula]:
    def enter(formula: Formula) -> Formula:
        name = formula.__name__
        MEASURES[name] = Measure(name, label, needs, best == "high", one_sided, formula, allows)
        return formula

    return enter


@_measure("accuracy", "classes", "high")
def accuracy(p: Predictions) -> float:
    return p.mean(p.truth == p.predicted)


@_measure("error", "classes", "low")
def error(p: Predictions) -> float:
    return p.mean(p.truth != p.predicted)


@_measure("balanced accuracy", "classes", "high")
def balanced_accuracy(p: Predictions) -> float:
    return _recalls(p)[_present(p)].mean()


@_measure("G-mean", "classes", "high")
def g_mean(p: Predictions) -> float:
    return np.exp(np.log(_recalls(p)[_present(p)]).mean())


@_measure("sensitivity", "classes", "high", one_sided=True)
def sensitivity(p: Predictions) -> float:
    return _recalls(p)[_positives(p)].mean()


@_measure("specificity", "classes", "high", one_sided=True)
def specificity(p: Predictions) -> float:
    false_alarms = p.confusion.sum(axis=0) - p.confusion.diagonal()
    negatives = p.confusion.sum() - p.confusion.sum(axis=1)
    return (1 - false_alarms / negatives)[_positives(p)].mean()


@_measure("precision", "classes", "high", one_sided=True)
def precision(p: Predictions) -> float:
    return f_beta(p, beta=0)


@_measure("F1", "classes", "high", one_sided=True)
def f1(p: Predictions) -> float:
    return f_beta(p, beta=1)


@_measure("F-beta", "classes", "high", one_sided=True)
def f_beta(p: Predictions, beta: float) -> float:
    claimed = beta**2 * p.confusion.sum(axis=1) + p.confusion.sum(axis=0)
    return np.nan_to_num((1 + beta**2) * p.confusion.diagonal() / claimed)[_positives(p)].mean()


@_measure("cost per row", "classes", "low")
def cost(p: Predictions, costs: Any) -> float:
    prices = np.asarray(costs, float)
    if prices.shape != p.confusion.shape:
        raise InputError(
            f"costs must be {p.n_classes} × {p.n_classes}: a row for each true class and a column "
            "for each predicted one, in sorted order. If the rows lack a class, give classes."
        )
    return (prices * p.confusion).sum() / p.confusion.sum()


@_measure("AUC", "scores", "high")
def auc(p: Predictions) -> float:
    return _from_curves(p, lambda curve: np.trapezoid(curve.recall, curve.false_positive_rate))


@_measure("binormal AUC", "scores", "high")
def binormal_auc(p: Predictions) -> float:
    def of_normal_scores(actual: Mask, scores: Floats, sample_weight: Floats | None) -> float:
        scores, shift, variance = scores - scores[0], 0.0, 0.0
        for sign, side in ((1, actual), (-1, ~actual)):
            weights = None if sample_weight is None else sample_weight[side]
            mean = np.average(scores[side], weights=weights)
            shift += sign * mean
            variance += np.average((scores[side] - mean) ** 2, weights=weights)
        return ndtr(shift / np.sqrt(variance)) if shift else 0.5

    return _against_rest(p, of_normal_scores)


@_measure("average precision", "scores", "high", one_sided=True)
def average_precision(p: Predictions) -> float:
    return _from_curves(p, lambda curve: np.diff(curve.recall) @ curve.precision[1:])


def _within_fpr(curve: Curve, fpr: float) -> Mask:
    return curve.false_positive_rate <= _checked_share(fpr)


def _within_precision(curve: Curve, precision: float) -> Mask:
    return curve.precision >= _checked_share(precision)


@_measure("recall at a given false-positive rate", "scores", "high", True, _within_fpr)
def recall_at_fpr(p: Predictions, fpr: float) -> float:
    return _from_curves(p, lambda curve: curve.recall[_within_fpr(curve, fpr)].max())


@_measure("recall at a given precision", "scores", "high", True, _within_precision)
def recall_at_precision(p: Predictions, precision: float) -> float:
    return _from_curves(p, lambda curve: curve.recall[_within_precision(curve, precision)].max())


@_measure("Brier score", "probabilities", "low")
def brier(p: Predictions) -> float:
    if not p.is_calibrated:
        return np.nan
    errors = _check_probabilities(p, "Brier score") - (p.truth[:, None] == np.arange(p.n_classes))
    return p.mean((errors**2).sum(axis=1)) / (2 if p.n_classes == 2 else 1)


@_measure("log loss", "probabilities", "low")
def log_loss(p: Predictions) -> float:
    if not p.is_calibrated:
        return np.nan
    _check_probabilities(p, "log loss")
    return p.mean(-np.log(p.probability_of_truth.clip(np.finfo(float).eps)))


@_measure("MAE", "numbers", "low")
def mae(p: Predictions) -> float:
    return p.mean(np.abs(p.truth - p.predicted))


@_measure("MSE", "numbers", "low")
def mse(p: Predictions) -> float:
    return p.mean((p.truth - p.predicted) ** 2)


@_measure("RMSE", "numbers", "low")
def rmse(p: Predictions) -> float:
    return np.sqrt(mse(p))


@_measure("RMSE on the rare range", "numbers", "low")
def rare_rmse(p: Predictions, above: float | None = None, below: float | None = None) -> float:
    return np.sqrt(_mse_by_rarity(p, above, below)[1])


@_measure("balanced RMSE", "numbers", "low")
def balanced_rmse(p: Predictions, above: float | None = None, below: float | None = None) -> float:
    return np.sqrt(_mse_by_rarity(p, above, below).mean())


@_measure("relative absolute error", "numbers", "low")
def rae(p: Predictions) -> float:
    return mae(p) / p.mean(np.abs(p.truth - p.mean(p.truth))) if np.ptp(p.truth) else np.nan


@_measure("relative squared error", "numbers", "low")
def rse(p: Predictions) -> float:
    return mse(p) / p.mean((p.truth - p.mean(p.truth)) ** 2) if np.ptp(p.truth) else np.nan


@_measure("ε-insensitive loss", "numbers", "low")
def epsilon_insensitive(p: Predictions, epsilon: float) -> float:
    return p.mean((np.abs(p.truth - p.predicted) - epsilon).clip(0))


def _mse_by_rarity(p: Predictions, above: float | None, below: float | None) -> Floats:
    """On the common values, and on the rare. Without bounds those are the box plot's outliers."""
    rare = Relevance(above=above, below=below).is_rare(p.truth)
    weights = np.ones(len(rare)) if p.weights is None else p.weights
    squares = np.bincount(rare, weights * (p.truth - p.predicted) ** 2, 2)
    return squares / np.bincount(rare, weights, 2)


def _recalls(p: Predictions) -> Floats:
    return p.confusion.diagonal() / p.confusion.sum(axis=1)


def _present(p: Predictions) -> Ints:
    present = np.flatnonzero(np.bincount(p.truth))
    if len(present) < p.n_classes:
        warn("A class has no row among those scored, so means over the classes leave it out.")
    return present


def _positives(p: Predictions) -> Ints:
    return _present(p) if p.positive is None else np.array([p.positive])


def _checked_share(limit: Any) -> float:
    if not (isinstance(limit, Real) and 0 <= float(limit) <= 1):
        raise InputError(f"The limit is a share from 0 to 1, such as 0.05; not {limit!r}.")
    return float(limit)


def _check_probabilities(p: Predictions, label: str) -> Floats:
    assert p.probabilities is not None
    if p.probabilities.min() < -1e-6 or p.probabilities.max() > 1 + 1e-6:
        raise InputError(f"The {label} needs probabilities, from 0 to 1.")
    return p.probabilities


def _from_curves(p: Predictions, read: Callable[[Curve], Any]) -> float:
    return _against_rest(p, lambda *given: read(Curve.of(*given)))


def _against_rest(p: Predictions, formula: Formula) -> float:
    assert p.probabilities is not None
    values = []
    for code in _positives(p):
        actual = p.truth == code
        if actual.all() or not actual.any():
            warn("The rows scored lack positives or negatives, so their ranking has no score.")
            return np.nan
        values.append(formula(actual, p.probabilities[:, code], p.weights))
    return float(np.mean(values))

"""How well will a model do on new rows, and how much of its error is bias?"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import scipy
from sklearn.base import is_regressor

from repset.arrays import Array, Ints
from repset.crossval import predict_folds
from repset.errors import InputError, RepsetWarning, unknown, warn
from repset.metrics.checks import read_labels
from repset.metrics.measures import find_measure, measure_options
from repset.metrics.predictions import Predictions, default_positive, pooled_scores
from repset.parameters import generator
from repset.splitting import guard
from repset.splitting.schemes import Bootstrap, KFold, LeaveOneOut, RepeatedHoldout
from repset.tables import Data, TargetKind, read_data, read_target, target_of
from repset.tables.data import is_declined

Method: TypeAlias = Literal[
    "resubstitution",
    "holdout",
    "repeated-holdout",
    "k-fold",
    "leave-one-out",
    "bootstrap",
    "naive-bootstrap",
    ".632",
    "naive-.632",
    ".632+",
]
Scorer: TypeAlias = Callable[[Predictions], float]
Runner: TypeAlias = Callable[[Iterable[tuple[Ints, Ints]]], Iterator[Predictions]]

KNOWN_LIBRARIES = ("catboost", "imblearn", "lightgbm", "repset", "sklearn", "xgboost")
TIMED_METHODS = ("holdout", "repeated-holdout", "k-fold")
IN_BAG = 0.632
MAX_PAIRINGS = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """An estimate of a measure on new rows.

    Attributes:
        scores: For holdouts and folds, the measure on each test part.
        parts: For the bootstrap, the figures that it rests on.
    """

    value: float
    measure: str
    method: str
    scores: tuple[float, ...] = field(default=(), repr=False)
    parts: dict[str, float] = field(default_factory=dict)

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.measure} {self.value:.4g} ({self.method})"


def estimate_error(
    model: Any,
    X: Any,
    y: Any,
    method: Method = "k-fold",
    *,
    measure: str | None = None,
    groups: Any = None,
    time: Any = None,
    n_splits: int | None = None,
    n_repeats: int = 1,
    test_size: float | None = None,
    positive: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = 1,
    beta: float | None = None,
    costs: Any = None,
    epsilon: float | None = None,
) -> Estimate:
    """Estimate the error, or any other measure, of a scikit-learn model on new rows.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> print(estimate_error(GaussianNB(), *load_iris(return_X_y=True), "leave-one-out"))
    error 0.04667 (leave-one-out)

    Args:
        model: A classifier or regressor. Copies of it are fitted on the features of `X`.
        X: The table.
        y: The target.
        method: "bootstrap" scores rows out of the bag. "naive-bootstrap" scores all rows, and
            "naive-.632" puts that in place of resubstitution; both are optimistic.
        measure: A name in `repset.MEASURES`. By default "error", or "mse" for a regressor.
        groups: Rows that must stay together: values or names of columns. Entities and copies do
            too, unless this is "none".
        time: For holdouts and k-fold: values, the name of a column, or "none". By default a date
            along which the labels drift.
        n_splits: By default 10 folds, 30 repeated holdouts or 200 bootstrap samples.
        n_repeats: How many times k-fold is run.
        test_size: Of a holdout, as a share or a row count. By default a third.
        positive: The class of interest, as for `repset.score`.
        random_state: Seeds the splits, but not the model.
        n_jobs: The number of processes, which start only for long runs.
        beta: For `f_beta`.
        costs: For `cost`.
        epsilon: For `epsilon_insensitive`.
    """
    if method not in get_args(Method):
        raise unknown("method", method, get_args(Method))
    _refuse_unused(method, n_splits, n_repeats, test_size, time)
    numeric, options = is_regressor(model), measure_options(beta, costs, epsilon)
    found = find_measure(measure or ("mse" if numeric else "error"))
    found.check_target(numeric)
    found.check_options(options)
    accepted = TargetKind.NUMBER if numeric else TargetKind.CLASSES
    data = _guarded(read_data(X, y, groups=groups, time=time, accepted=accepted), method)
    target = target_of(data)
    code = default_positive(target) if positive is None else target.code(positive)

    def score(predictions: Predictions) -> float:
        return found(replace(predictions, positive=code), **options)

    run = partial(predict_folds, _with_raw_columns(model), data, needs=found.needs, n_jobs=n_jobs)
    result = partial(Estimate, measure=found.name, method=method)
    if n_splits is None:
        n_splits = {"k-fold": 10, "holdout": 1, "repeated-holdout": 30}.get(method, 200)

    if method == "resubstitution":
        rows = np.arange(len(data))
        return result(score(next(run([(rows, rows)]))))
    if method == "leave-one-out":
        tested = list(run(LeaveOneOut().split(data)))
        return result(score(Predictions.pooled(tested)))
    if method == "k-fold":
        folds = KFold(n_splits, n_repeats=n_repeats, random_state=random_state)
        tested = list(run(folds.split(data)))
        repeats = [tested[start : start + n_splits] for start in range(0, len(tested), n_splits)]
        with warnings.catch_warnings(action="ignore", category=RepsetWarning):
            scores = tuple(map(score, tested))
        value = pooled_scores(repeats, lambda pooled: {found.name: score(pooled)})[found.name]
        return result(value, scores=scores)
    if "holdout" in method:
        share = 1 / 3 if test_size is None else test_size
        holdouts = RepeatedHoldout(n_splits, test_size=share, random_state=random_state)
        scores = tuple(map(score, run(holdouts.split(data))))
        return result(float(np.mean(scores)), scores=scores)

    draws = Bootstrap(n_splits, random_state=random_state)
    parts = _bootstrap(data, draws, run, score)
    apparent, out_of_bag = parts["naive" if "naive" in method else "apparent"], parts["out_of_bag"]
    if method == ".632+":
        sign = -found.sign
        value = sign * plus_632(sign * apparent, sign * out_of_bag, sign * parts["no_information"])
        return result(value, parts=parts)
    weight = {"bootstrap": 1, "naive-bootstrap": 0}.get(method, IN_BAG)
    return result((1 - weight) * apparent + weight * out_of_bag, parts=parts)


@dataclass(frozen=True)
class BiasVariance:
    """Means over the test rows.

    Attributes:
        loss: Squared loss for a regressor, 0-1 loss for a classifier.
        bias: The loss of the main prediction, which is the models' mean or mode. It includes the
            noise in the target. For squared loss this is the squared bias.
        variance: The loss of the models against their main prediction.
    """

    loss: float
    bias: float
    variance: float

    @property
    def net_variance(self) -> float:
        """What variance adds to the loss: under 0-1 loss, it helps on the biased rows."""
        return self.loss - self.bias


def bias_variance(
    model: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    groups: Any = None,
    n_models: int = 200,
    random_state: int | None = 0,
    n_jobs: int | None = 1,
) -> BiasVariance:
    """Decompose the test loss of models fitted on bootstrap samples (Domingos 2000).

    `groups` belongs to the training rows, which are then drawn a group at a time.
    """
    numeric = is_regressor(model)
    train = read_data(
        X_train,
        y_train,
        groups=groups,
        accepted=TargetKind.NUMBER if numeric else TargetKind.CLASSES,
    )
    table, known = train.table.read_like(X_test), target_of(train)
    target = read_target(y_test, table, known.kind)
    bags = Bootstrap(n_models, random_state=random_state).split(train.table, known, train.groups)
    by_bag = predict_folds(
        _with_raw_columns(model),
        train,
        ((bag, np.arange(len(table))) for bag, _ in bags),
        needs="classes",
        test_data=Data(table, target),
        n_jobs=n_jobs,
    )
    predicted, truth = np.array([each.predicted for each in by_bag]), target.values
    if not numeric:  # the test rows may have other classes, and so other codes
        codes = read_labels(known.classes, target.classes).values
        predicted, truth = codes[predicted], codes[len(known.classes) + truth]
    main = predicted.mean(axis=0) if numeric else scipy.stats.mode(predicted).mode

    def loss(these: Array, those: Array) -> float:
        return float(np.mean((these - those) ** 2 if numeric else these != those))

    return BiasVariance(loss(predicted, truth), loss(main, truth), loss(predicted, main))


def _with_raw_columns(model: Any) -> Any:
    """The model, made to get the user's own columns if it is of a class that the user wrote."""
    if type(model).__module__.partition(".")[0] in KNOWN_LIBRARIES:
        return model
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    return make_pipeline(FunctionTransformer(), model)


def plus_632(apparent: float, out_of_bag: float, no_information: float) -> float:
    """The .632+ estimate of a loss (Efron & Tibshirani 1997), which allows for overfitting."""
    excess = min(out_of_bag, no_information) - apparent
    overfit = excess / (no_information - apparent) if excess > 0 else 0
    plain = (1 - IN_BAG) * apparent + IN_BAG * out_of_bag
    return plain + excess * (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)


def _refuse_unused(
    method: Method, n_splits: int | None, n_repeats: int, test_size: float | None, time: Any
) -> None:
    unused = {
        "n_splits": n_splits and method in ("resubstitution", "holdout", "leave-one-out"),
        "n_repeats": n_repeats != 1 and method != "k-fold",
        "test_size": test_size is not None and "holdout" not in method,
        "time": time is not None and not is_declined(time) and method not in TIMED_METHODS,
    }
    for name, is_unused in unused.items():
        if is_unused:
            raise InputError(f"{name} means nothing to {method}. Leave it out.")


def _guarded(data: Data, method: Method) -> Data:
    """The data with the groups and the time that this method can mind."""
    if method == "resubstitution":
        return data
    found = guard(data)
    if method in TIMED_METHODS:
        return found.warn()
    for leak in found.leaks:
        remedy = f"The method {method} cannot mind that, and may flatter. Use holdout or k-fold."
        warn(f"{leak.finding} {remedy if leak.kind == 'time' else leak.action}")
    return replace(found.data, time=None)


def _bootstrap(data: Data, draws: Bootstrap, run: Runner, score: Scorer) -> dict[str, float]:
    rows = np.arange(len(data))
    bags = list(draws.split(data))
    naive, unseen = [], []
    tested = run([(train, rows) for train, _ in bags])
    for (_, out), predictions in zip(bags, tested, strict=True):
        naive.append(score(predictions))
        unseen.append(predictions.take(out))
    # Every row counts alike, however often it was left out.
    left_out = np.concatenate([out for _, out in bags])
    pooled = replace(Predictions.pooled(unseen), weights=1 / np.bincount(left_out)[left_out])
    [whole] = run([(rows, rows)])
    return {
        "apparent": score(whole),
        "naive": float(np.mean(naive)),
        "out_of_bag": score(pooled),
        "no_information": score(_mismatched(whole, generator(draws.random_state))),
    }


def _mismatched(predictions: Predictions, rng: np.random.Generator) -> Predictions:
    """Every prediction paired with every true value or, past a limit, with a sample of them."""
    n_rows = len(predictions.truth)
    order = np.lexsort([predictions.predicted, predictions.truth])[rng.permutation(n_rows)]
    shifts = rng.permutation(n_rows)[: max(1, MAX_PAIRINGS // n_rows)]
    partners = order[(np.arange(n_rows) + shifts[:, None]).ravel() % n_rows]
    return replace(predictions.take(np.tile(order, len(shifts))), truth=predictions.truth[partners])

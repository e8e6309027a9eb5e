"""Fitting on each fold's training rows and predicting its test rows, in processes if that pays."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import length_hint
from typing import Any, TypeAlias, TypeVar

import numpy as np
from joblib import delayed
from sklearn.base import clone

from repset.arrays import Ints
from repset.crossval.folds import INNER_FOLDS, Fold, make_folds, max_folds, n_units
from repset.crossval.model import Model, fit_model
from repset.crossval.weights import repeated_by_weight, weight_keyword
from repset.errors import InputError
from repset.metrics.measures import Needs
from repset.metrics.predictions import Predictions
from repset.parameters import Parameters, draw_seed, reseeded
from repset.runtime.progress import progress, progress_display
from repset.runtime.threads import process_pool, thread_count
from repset.tables import Data

Result = TypeVar("Result")
Folds: TypeAlias = Iterable[Fold | tuple[Ints, Ints]]

MIN_SECONDS = 8.0  # of work left; a new process takes a few to import its libraries


class Workers:
    """Runs tasks here until their pace shows that processes would repay their start.

    Processes, since small fits spend their time in Python, where threads take turns. Starting
    here also compiles the kernels once, rather than in every process.

    Args:
        n_jobs: The number of processes. None uses every core.
        total: How many tasks are to come over all runs, if that is more than one run's.
    """

    def __init__(self, n_jobs: int | None, total: int = 0) -> None:
        self._count, self._left = thread_count(n_jobs), total
        self._seconds: list[float] = []

    def run(
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        n_calls: int,
        label: str,
        ordered: bool = True,
    ) -> Iterator[Result]:
        """Yield the result of each call: in their order, or else as they finish."""
        self._left, calls = max(self._left, n_calls), iter(calls)
        with progress(label, n_calls) as advance:
            for call in calls:
                if self._is_long():
                    order = "generator" if ordered else "generator_unordered"
                    # Arrays are copied, not mapped, as the kernels do not take read-only maps.
                    pool = process_pool(self._count, return_as=order, max_nbytes=None)
                    results = pool(delayed(task)(*each) for each in chain([call], calls))
                else:
                    results = [self._timed(task, call)]
                for result in results:
                    advance(1)
                    yield result

    def _timed(self, task: Callable[..., Result], call: tuple[Any, ...]) -> Result:
        start = time.perf_counter()
        with progress_display(None):
            result = task(*call)
        self._seconds.append(time.perf_counter() - start)
        self._left -= 1
        return result

    def _is_long(self) -> bool:
        if self._count == 1 or not self._seconds or self._left == 1:
            return False
        # The first task also pays for imports and kernels, so it counts only if it is very long.
        first, *later = self._seconds
        pace = sum(later) / len(later) if len(later) > 3 else 0
        return max(first / 2, sum(later), pace * self._left) > MIN_SECONDS


def single_threaded(estimator: Any) -> Any:
    """A copy that leaves the other cores to other folds, unless it was told otherwise."""
    if estimator is None:
        return None
    copy = clone(estimator)
    for part in (copy, *copy.get_params().values()):
        if isinstance(part, Parameters) and getattr(part, "n_jobs", 1) is None:
            part.n_jobs = 1
    return copy


def run_folds(
    tasks: Sequence[Callable[[Data, Data, Fold], Result]],
    data: Data,
    folds: Folds,
    *,
    test_data: Data | None = None,
    workers: Workers | None = None,
) -> Iterator[Result]:
    """Call each task with each fold's training and test rows, and yield the results fold by fold.

    Args:
        tasks: Functions of the training rows, the test rows and the fold.
        data: The rows that the folds refer to.
        folds: Pairs of training and test positions, which are taken only as they are needed.
        test_data: The rows that the test positions refer to, if they are not in `data`.
        workers: The processes to use. By default all runs in this one.
    """
    tested = data if test_data is None else test_data
    calls = ((task, data, tested, Fold(*fold)) for fold in folds for task in tasks)
    total = length_hint(folds) * len(tasks)
    return (workers or Workers(1)).run(_run_task, calls, total, "Fitting models")


def predict_folds(
    estimator: Any,
    data: Data,
    folds: Folds,
    *,
    needs: Needs = "probabilities",
    test_data: Data | None = None,
    n_jobs: int | None = 1,
) -> Iterator[Predictions]:
    """For each fold, what a copy of `estimator` fitted on its training rows predicts for the rest.

    `needs` says what a classifier must give besides classes: nothing ("classes"), "scores" that
    rank the rows, or "probabilities". The estimator keeps its own seed.
    """
    task = partial(_fit_and_predict, estimator, needs)
    return run_folds([task], data, folds, test_data=test_data, workers=Workers(n_jobs))


def out_of_fold(
    estimator: Any,
    data: Data,
    rng: np.random.Generator,
    folds: int | Folds = INNER_FOLDS,
    *,
    needs: Needs = "probabilities",
    n_jobs: int | None = 1,
) -> Predictions:
    """A prediction for every row, in their order, by a model that saw neither it nor its group.

    Args:
        estimator: Any classifier or regressor. It learns with the rows' weights.
        data: The rows, with a target.
        rng: Seeds the folds, and the estimator if it has no seed.
        folds: How many stratified folds to make, or pairs of positions that test each row once.
        needs: As for `predict_folds`.
        n_jobs: The number of processes.
    """
    if isinstance(folds, int):
        folds = make_folds(data, min(folds, n_units(data)), draw_seed(rng))
    folds = list(folds)
    tested = np.concatenate([fold[1] for fold in folds])
    if len(tested) != len(data) or np.bincount(tested).max() > 1:
        raise InputError("To predict every row, the folds must test each row exactly once.")
    estimator = reseeded(estimator, rng, keep_seeds=True)
    by_fold = predict_folds(estimator, data, folds, needs=needs, n_jobs=n_jobs)
    return Predictions.pooled(list(by_fold)).take(np.argsort(tested))


def fit_calibrated(
    estimator: Any, data: Data, rng: np.random.Generator | None = None, **options: Any
) -> Model:
    """`fit_model`, for uses that take the probabilities at their word.

    A classifier that has only a decision function gets them from a logistic regression on its
    out-of-fold scores (Platt 1999).
    """
    model = fit_model(estimator, data, rng, **options)
    if not model.is_calibrated:
        if max_folds(data) < 2:
            held_out = model.predict(data, "scores")
        else:
            seeds = np.random.default_rng(0) if rng is None else rng
            held_out = out_of_fold(estimator, data, seeds, needs="scores")
        model.calibrate(held_out)
    return model


def _run_task(
    task: Callable[[Data, Data, Fold], Result], data: Data, tested: Data, fold: Fold
) -> Result:
    return task(data.take(fold.train), tested.take(fold.test), fold)


def _fit_and_predict(estimator: Any, needs: Needs, train: Data, test: Data, _: Fold) -> Predictions:
    if train.weights is not None and not weight_keyword(estimator):
        train = repeated_by_weight(train)
    fit = fit_calibrated if needs == "probabilities" else fit_model
    return fit(estimator, train, labelled=False).predict(test, needs)

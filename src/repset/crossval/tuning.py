"""Predictions for a fold's own training rows, on which a threshold can be tuned."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.crossval.folds import Fold, make_folds, max_folds
from repset.crossval.runner import INNER_FOLDS
from repset.errors import InputError
from repset.metrics.measures import Measure
from repset.metrics.predictions import Predictions
from repset.metrics.threshold import tuned_cutoffs
from repset.tables import Data, TargetKind, target_of

MIN_TREES = 30  # with fewer, some row is likely to be in every bag
# A third of the trees cast too few votes for a rarer class to place its threshold.
MIN_SHARE, MIN_ROWS = 0.05, 30


def within(rows: Ints, folds: Sequence[Fold]) -> list[Fold]:
    """What is left of some folds among these rows, as positions in `rows`."""
    order = np.argsort(rows)

    def places(wanted: Ints) -> Ints:
        return order[np.searchsorted(rows, wanted[np.isin(wanted, rows)], sorter=order)]

    left = (fold._replace(train=places(fold.train), test=places(fold.test)) for fold in folds)
    return [fold for fold in left if len(fold.train) and len(fold.test)]


def inner_folds(train: Data, fold: Fold, users_folds: Sequence[Fold]) -> list[Fold]:
    """Folds inside the training rows, of the same kind as the outer ones. There may be none."""
    if train.time is not None:
        with suppress(InputError):  # the gap may be longer than the first fold
            return make_folds(train, INNER_FOLDS, fold.seed[0], forward=True)
        return []
    siblings = [each for each in users_folds if each.repeat == fold.repeat]
    if len(left := within(fold.train, siblings)) > 1:
        return left[: max(INNER_FOLDS, len(left) // 2)]
    n_folds = min(INNER_FOLDS, max_folds(train))
    return make_folds(train, n_folds, fold.seed[0], fold.repeat) if n_folds > 1 else []


def has_bags(estimator: Any, train: Data) -> bool:
    """Whether the rows out of a forest's bags are as new to it as those of another fold."""
    return (
        type(estimator).__name__ in ("QuickForestClassifier", "RandomForestClassifier")
        and target_of(train).kind is TargetKind.CLASSES
        and estimator.bootstrap
        and estimator.n_estimators >= MIN_TREES
        and estimator.class_weight is None
        and all(part is None for part in (train.groups, train.time, train.weights))
        and bool(target_of(train).counts.min() >= max(MIN_SHARE * len(train), MIN_ROWS))
    )


def cutoffs_out_of_bag(forest: Any, train: Data, measure: Measure, positive: int | None) -> Floats:
    """Cutoffs from a forest that was fitted with `oob_score`, at the cost of no further fit."""
    shares = forest.oob_decision_function_
    truth, n_classes = target_of(train).values, shares.shape[1]
    predictions = Predictions(truth, shares.argmax(axis=1), shares, n_classes, positive)
    return tuned_cutoffs(predictions, measure)

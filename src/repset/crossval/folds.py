"""Which rows train, and which are tested."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from repset.arrays import Ints
from repset.errors import InputError, RepsetWarning, listing
from repset.parameters import Parameters
from repset.sampler import Rows
from repset.splitting import Plan, forward_folds
from repset.splitting.at_random import StratifiedSplit
from repset.tables import Data, TargetKind, target_of

INNER_FOLDS = 3
MAX_TWINS = 20  # lone classes for which a likely spelling is sought


class Fold(NamedTuple):
    """Positions of training and test rows. Any plain pair of the two also serves as a fold.

    Attributes:
        seed: For what is drawn at random inside the fold.
        repeat: Folds of one repeat test different rows, and their predictions are pooled.
    """

    train: Ints
    test: Ints
    seed: tuple[int, ...] = (0,)
    repeat: int = 0


def make_folds(
    data: Data, n_folds: int, seed: int, repeat: int = 0, forward: bool = False
) -> list[Fold]:
    """Folds that divide no group: stratified, or blocks of time. Rows are in canonical order.

    With `forward`, data that has a time trains only on earlier rows. Its first stretch is then
    never tested, and a fold that would train without some class is left out.
    """
    if forward and data.time is not None:
        return _forward_folds(data, min(n_folds, _n_instants(data) - 1), seed, repeat)
    splitter = StratifiedSplit(random_state=np.random.default_rng([seed, repeat]))
    # Predictions are pooled, so it does no harm if a fold lacks a class.
    with warnings.catch_warnings(action="ignore", category=RepsetWarning):
        part_of = splitter.partition(data, Plan.of_folds(n_folds, len(data))).part_of
    order = data.canonical_order()
    tested = (part_of[order] == fold for fold in range(n_folds))
    return [
        Fold(order[~test], order[test], (seed, repeat, fold), repeat)
        for fold, test in enumerate(tested)
    ]


def _forward_folds(data: Data, n_folds: int, seed: int, repeat: int) -> list[Fold]:
    order, target, folds = data.canonical_order(), target_of(data), []
    for number, sides in enumerate(forward_folds(data, max(n_folds, 1))):
        train, test = (order[np.isin(order, rows, kind="table")] for rows in sides)
        n_lacking = np.count_nonzero(target.counts) - np.count_nonzero(target.take(train).counts)
        if not n_lacking or target.kind is TargetKind.LABELS:
            folds.append(Fold(train, test, (seed, repeat, number), repeat))
    if not folds:
        raise InputError(
            "Some class appears only in the latest rows, so no earlier ones can teach it. Remove "
            "it, or leave time out of the split with time='none' (--time none)."
        )
    return folds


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


def n_units(data: Data) -> int:
    """The number of rows, or of the groups or instants that folds keep whole."""
    n_groups = len(data) if data.groups is None else int(np.count_nonzero(data.groups.counts))
    return min(n_groups, _n_instants(data))


def _n_instants(data: Data) -> int:
    return len(data) if data.time is None else len(data.time.instants[0])


def max_folds(data: Data) -> int:
    """The most folds that each hold every class."""
    return min(int(_units_by_class(data).min()), _n_instants(data))


def check_foldable(data: Data) -> None:
    """Refuse data in which some class could not be both learnt and tested."""
    target, units = target_of(data), _units_by_class(data)
    unit = "row" if data.groups is None else "group"
    if target.kind is not TargetKind.CLASSES:
        if units[0] < 2:
            raise InputError(f"There is only one {unit}, so none can be held out. Give more.")
    elif len(units) < 2:
        raise InputError("Every row has the same class. Check that the target is the right column.")
    elif len(lone := target.classes[target.counts > 0][units < 2]):
        _refuse_mistyped(data)
        raise InputError(
            f"Class {listing(lone.tolist())} has only one {unit} to learn from, so it cannot also "
            "be tested. Remove it, or join it with others by --positive."
        )


def _refuse_mistyped(data: Data) -> None:
    target, rows = target_of(data), Rows(data, Parameters())
    for code in np.flatnonzero(target.counts == 1)[:MAX_TWINS].tolist():
        if (twin := rows.twin_of(code)) is not None:
            raise InputError(
                f"Class {rows.name(code)!r} has only one row, and may be a mistyped {twin!r}. "
                "Correct it. If it is real, it cannot be both learnt and tested: remove it, or "
                "join it with others by --positive."
            )


def _units_by_class(data: Data) -> Ints:
    target = target_of(data)
    labels = target.values if target.kind is TargetKind.CLASSES else np.zeros(len(data), np.int64)
    if data.groups is not None:
        labels = np.unique(np.c_[labels, data.groups.values], axis=0)[:, 0]
    return np.unique(labels, return_counts=True)[1]

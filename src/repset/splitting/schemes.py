"""Resampling schemes, to pass as `cv=` in scikit-learn."""

from collections.abc import Iterator
from dataclasses import field, replace
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np

from repset.arrays import Ints
from repset.counting import members_of
from repset.errors import InputError, warn
from repset.options import AS_FOUND, Names, ReadOptions
from repset.parameters import Between, Count, Parameters, Seeded, generator
from repset.splitting.base import (
    Splitter,
    check_makes_folds,
    guard_split,
    make_splitter,
    read_input,
)
from repset.splitting.by_time import forward_folds
from repset.splitting.groups import group_codes
from repset.splitting.holdout import holdout_plan
from repset.splitting.leaks import guard, only_date
from repset.splitting.partition import Plan
from repset.tables import Data
from repset.tables.data import is_declined
from repset.tables.time import Gap, Time

Splits: TypeAlias = Iterator[tuple[Ints, Ints]]


class Scheme(Parameters):
    """Yields pairs of training and test positions. Given `groups`, it keeps each whole."""

    # Asks for groups where scikit-learn routes metadata.
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        raise NotImplementedError


class TimedScheme(Scheme):
    """A scheme that can go by time.

    Args:
        time: The name of a column, a value for each row, or "none".
        groups: Names of columns, or "none", for where `split` is given no groups.
    """

    time: Any = None
    groups: Names = None

    def _read(self, X: Any, y: Any, groups: Any, options: ReadOptions = AS_FOUND) -> Data:
        return read_input(X, y, self.groups if groups is None else groups, self.time, options)


class MethodScheme(Seeded, TimedScheme):
    """A scheme that repeats a split method.

    Args:
        method: A name as for `repset.split`, or a splitter such as `Duplex(metric="manhattan")`.
            Without one, the split minds entities, copies and time.
    """

    method: str | Splitter | None = None

    def _prepare(self, X: Any, y: Any, groups: Any, repeats: int) -> tuple[Splitter, Data]:
        self.check_parameters()
        has_target = (X.target if isinstance(X, Data) else y) is not None
        splitter = make_splitter(self.method, has_target, random_state=self.random_state)
        if isinstance(splitter, Seeded):
            # One stream for all repeats, so that they differ.
            splitter.random_state = generator(splitter.random_state)
        elif repeats > 1:
            raise InputError(f"{splitter.name} gives the same split every time. Ask for only one.")
        data = guard_split(self._read(X, y, groups, splitter.read_options()), self.method).warn()
        if data.time is not None and repeats > 1:
            warn("A split by time leaves nothing to chance, so its repeats are all the same.")
        return splitter, data


class KFold(MethodScheme):
    """k-fold cross-validation: shuffled, and stratified where there is a target.

    Entities and copies stay in one fold. With a time, the folds are unbroken blocks of it.

    >>> import repset
    >>> X, y = [[row] for row in range(9)], list("aaaaaabbb")
    >>> [sorted(y[row] for row in test) for _, test in repset.KFold(3).split(X, y)]
    [['a', 'a', 'b'], ['a', 'a', 'b'], ['a', 'a', 'b']]

    Args:
        n_splits: The number of folds.
        n_repeats: How many times the folds are made anew.
    """

    n_splits: Annotated[int, Between(2)] = field(default=5, kw_only=False)
    n_repeats: Count = 1

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        splitter, data = self._prepare(X, y, groups, self.n_repeats)
        check_makes_folds(splitter)
        for _ in range(self.n_repeats):
            for test in splitter.partition(data, Plan.of_folds(self.n_splits, len(data))).parts:
                yield _others(test, len(data)), test


class TimeFolds(TimedScheme):
    """Forward folds: each tests a stretch of time, and trains on the rows before it.

    Where no time is given it is the table's date or, if it has none, the order of the rows.

    >>> import repset
    >>> folds = repset.TimeFolds(2, time=[3, 1, 2, 6, 5, 4])
    >>> [(train.tolist(), test.tolist()) for train, test in folds.split(list("abcdef"))]
    [([1, 2], [0, 5]), ([0, 1, 2, 5], [3, 4])]

    Args:
        n_splits: The number of folds.
        gap: How long before each test the rows are left out: a span such as "7d" or, where the
            time is not a date, a number.
    """

    n_splits: Count = field(default=5, kw_only=False)
    gap: Gap = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        yield from forward_folds(self.timed(self._read(X, y, groups)), self.n_splits)

    def timed(self, data: Data) -> Data:
        """The data with the time, the gap and the groups that these folds go by."""
        self.check_parameters()
        found = guard(data)
        time = found.data.time or (None if is_declined(self.time) else only_date(data.table))
        for leak in found.leaks:
            if leak.kind != "time":
                warn(str(leak))
        time = time or Time(np.arange(float(len(data))))
        return replace(found.data, time=time.with_gap(self.gap))


class RepeatedHoldout(MethodScheme):
    """Independent training and test splits, also called Monte Carlo cross-validation.

    Args:
        n_splits: The number of splits.
        test_size: A share or a row count; by default a quarter.
        train_size: Likewise; by default the rest.
    """

    n_splits: Count = field(default=10, kw_only=False)
    test_size: float | None = None
    train_size: float | None = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        splitter, data = self._prepare(X, y, groups, self.n_splits)
        plan = holdout_plan(self.train_size, self.test_size, len(data))
        for _ in range(self.n_splits):
            parts = splitter.partition(data, plan).parts
            yield parts[0], parts[-1]


class LeaveOneOut(Scheme):
    """Test each row, or each group, on its own."""

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(_unit_codes(read_input(X, groups=groups)).max()) + 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        data = read_input(X, groups=groups)
        for test in members_of(_unit_codes(data)):
            yield _others(test, len(data)), test


class Bootstrap(Seeded, Scheme):
    """Train on as many rows, or groups, as there are, drawn with replacement; test on the others.

    Efron (1983). A draw that leaves nothing out of the bag is made again.

    Args:
        n_splits: The number of draws.
    """

    n_splits: Count = field(default=200, kw_only=False)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Splits:
        self.check_parameters()
        data = read_input(X, y, groups)
        order, rng = data.canonical_order(), generator(self.random_state)
        units = np.empty_like(order)
        units[order] = _unit_codes(data.take(order))
        n_units = units.max() + 1
        for _ in range(self.n_splits):
            draws = np.ones(1, dtype=np.int64)
            while draws.all():
                draws = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units]
            yield np.arange(len(data)).repeat(draws), np.flatnonzero(draws == 0)


def _others(rows: Ints, n_rows: int) -> Ints:
    is_other = np.ones(n_rows, bool)
    is_other[rows] = False
    return np.flatnonzero(is_other)


def _unit_codes(data: Data) -> Ints:
    """Each row's group or, without groups, its position."""
    groups = group_codes(data)
    codes = np.arange(len(data)) if groups is None else groups
    if not codes.any():
        raise InputError("Resampling needs two or more rows, in two or more groups.")
    return codes

"""Which rows train and which are scored: folds by class, group or time, the user's, or a test."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from repset.arrays import Ints
from repset.crossval import Fold, check_foldable, make_folds, max_folds
from repset.crossval.folds import within
from repset.errors import InputError, counted
from repset.parameters import Parameters
from repset.runtime.result import SummaryWarning
from repset.splitting import Guarded, Leak, guard
from repset.splitting.leaks import count_shared
from repset.splitting.schemes import TimedScheme, TimeFolds
from repset.tables import Data, Role, target_of
from repset.tables.time import Gap, Time

SchemeName: TypeAlias = Literal["stratified", "groups", "time", "cv", "test"]


@dataclass(frozen=True)
class FoldScheme:
    """How rows were held out.

    Attributes:
        description: Words that follow "scored", such as "in 5 stratified folds".
        leaks: What a random split would have leaked, and what was done about it.
    """

    name: SchemeName
    description: str
    leaks: tuple[Leak, ...] = ()


def guarded(data: Data, gap: Gap) -> Guarded:
    """The data with the groups and the time that splits must mind. A caller in Python is told."""
    found = guard(data, gap)
    for note in found.notes:
        warnings.warn(note, SummaryWarning, stacklevel=3)
    return found


def shared_entities(found: Guarded, test: Data) -> list[Leak]:
    """The entities that the rule found, if separate test rows have some of the same."""
    leaks = []
    for name in (leak.columns[0] for leak in found.leaks if leak.kind == "entity"):
        if rows := count_shared(name, found.data.table, test.table):
            finding = f"{rows:,} of the test rows have a {name!r} that the training rows have too."
            action = "That flatters a model meant for new ones. If so, remove those rows."
            leaks.append(Leak("entity", (name,), rows, finding, action))
    return leaks


def safe_folds(data: Data, n_folds: int, n_repeats: int, seed: int) -> list[Fold]:
    """Forward folds if there is a time, and otherwise repeats of stratified ones."""
    check_foldable(data)
    if data.time is None:
        n_folds = min(n_folds, max_folds(data))
        return [fold for at in range(n_repeats) for fold in make_folds(data, n_folds, seed, at)]
    folds = make_folds(data, n_folds, seed, forward=True)
    tested = target_of(data).values[np.concatenate([fold.test for fold in folds])]
    if (tested == tested[0]).all():
        raise InputError(
            "The later rows all have the same target, so they can score nothing. If the order of "
            "time does not matter, give time='none' (--time none)."
        )
    return folds


def named_by_cv(cv: Any, groups: Any, time: Any) -> tuple[Any, Any]:
    """The groups and the time to read: those given, or else those that one of our schemes names."""
    if not isinstance(cv, TimedScheme):
        return groups, time
    return cv.groups if groups is None else groups, cv.time if time is None else time


def under_cv(data: Data, cv: Any, seed: int) -> tuple[Data, list[Fold]]:
    """The user's folds, and the data with any time that all other splits must then go by."""
    if isinstance(cv, TimeFolds):
        data = cv.timed(data)
    folds = [] if cv is None else users_folds(cv, data, seed)
    return with_order_as_time(data, folds), folds


def users_folds(cv: Any, data: Data, seed: int) -> list[Fold]:
    """The folds of a splitter, or pairs of positions. A new repeat starts where a row recurs."""
    rank, folds = np.argsort(data.canonical_order()), list[Fold]()
    is_tested, repeat = np.zeros(len(data), bool), 0
    for train, test in _pairs(cv, data):
        if not len(train) or not len(test) or np.isin(test, train).any():
            raise InputError(
                f"Split {len(folds)} of cv must have training rows and test rows, and none as both."
            )
        if is_tested[test].any():
            is_tested[:], repeat = False, repeat + 1
        is_tested[test] = True
        train, test = (rows[np.argsort(rank[rows])] for rows in (train, test))
        folds.append(Fold(train, test, (seed, repeat, len(folds)), repeat))
    if not folds:
        raise InputError("cv gave no splits. A generator can be used only once.")
    return folds


def _pairs(cv: Any, data: Data) -> list[tuple[Ints, Ints]]:
    pairs: Iterable[Any] = cv
    if hasattr(cv, "split") and not isinstance(cv, str | type):
        target = target_of(data)
        groups = None if data.groups is None else data.groups.values
        if isinstance(cv, Parameters):  # one of ours
            pairs = list(cv.split(data))
        else:
            try:
                pairs = list(cv.split(data.table.to_native(), target.values, groups))
            except ValueError as error:
                needs_groups = groups is None and "groups" in str(error)
                remedy = " Give groups=, as values or a column's name." if needs_groups else ""
                raise InputError(f"cv could not split the rows. {error}{remedy}") from error
    rows = np.arange(len(data))
    try:
        return [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    except (TypeError, ValueError, IndexError):
        raise InputError(
            "cv is a number of folds, a splitter such as GroupKFold(), or pairs of training and "
            f"test positions below {len(data):,}."
        ) from None


def with_order_as_time(data: Data, folds: Sequence[Fold]) -> Data:
    """If each of the user's folds trains on earlier rows alone, so do all other splits."""
    if data.time is None and len(folds) > 1 and all(f.train.max() < f.test.min() for f in folds):
        skipped = min(int(fold.test.min() - fold.train.max()) - 1 for fold in folds)
        return replace(data, time=Time(np.arange(len(data), dtype=float), gap=skipped))
    return data


def folds_among(rows: Ints, folds: Sequence[Fold]) -> list[Fold]:
    """The user's folds, less the rows that were set aside."""
    if not (kept := within(rows, folds)):
        raise InputError("No split of cv has rows to test once the test part is set aside.")
    return kept


def held_out(data: Data, test: Data, seed: int) -> Fold:
    """The fold that trains on all of `data` and scores all of `test`."""
    return Fold(data.canonical_order(), np.arange(len(test)), (seed,))


def describe(
    data: Data, folds: Sequence[Fold], is_users: bool, leaks: Sequence[Leak]
) -> tuple[SchemeName, str]:
    if is_users:
        return "cv", f"in {counted(len(folds), 'split')} from cv"
    n_folds = sum(fold.repeat == 0 for fold in folds)
    named = [repr(column.name) for column in data.table.schema.with_role(Role.GROUP)]
    named = list(dict.fromkeys(named + [repr(k.columns[0]) for k in leaks if k.kind == "entity"]))
    whole = f"each {' and '.join(named) or 'group'} whole"
    if data.groups_are_found and not named:
        whole = "copies together"
    if data.time is not None:
        by = "time" if data.time.name is None else repr(data.time.name)
        text = (
            f"in {counted(n_folds, 'forward fold')} by {by}, each on later rows than it trains on"
        )
        if lost := len(data) - len(folds[-1].train) - len(folds[-1].test):
            causes = {"the gap": data.time.gap, f"keeping {whole}": data.groups}
            why = " and ".join(cause for cause, applies in causes.items() if applies)
            text += f"; {why} cost the last fold {counted(lost, 'row')}"
        return "time", text
    count = f"{folds[-1].repeat + 1} × {n_folds}" if folds[-1].repeat else str(n_folds)
    if data.groups is not None:
        return "groups", f"in {count} folds that keep {whole}"
    return "stratified", f"in {count} stratified folds"

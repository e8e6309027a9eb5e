"""Single columns that leak: those that give the target away, and entities and time.

A column that nearly decides the target alone has often been filled in afterwards.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.auditing import Finding, option
from repset.counting import rank_bands
from repset.crossval.folds import make_folds, n_units
from repset.splitting.leaks import Guarded, count_shared
from repset.tables import Column, Data, Kind, Table, Target, target_of
from repset.tables.roles import ENTITY_VALUES

MIN_EXPLAINED = 0.8  # of the variance of classes
MIN_EXPLAINED_OF_NUMBER = 0.97  # one honest measurement often explains 90% of another
MIN_EXPLAINED_OF_CLASS = 0.2  # by a pattern of missing cells that only one class has
MAX_EXCEPTIONS = 0.05  # of the rows with that pattern, which may be of other classes
MAX_CODES = 64  # a number with more values is cut into bands
MIN_BAND_ROWS, BANDS_PER_CLASS = 3, 20
MIN_EVIDENCE = 10  # rows outside the largest class
MAX_ROWS, MAX_CLASSES, FOLDS = 50_000, 30, 10
MIN_EXPLAINED_BY_ENTITY = 0.1
VALUES_PER_BAND = 5
MIN_ROWS_PER_VALUE, MAX_SHARE = 1.5, 0.1


class ColumnScorer:
    """Says how well one column predicts the target, on some rows in folds that divide no group."""

    def __init__(self, data: Data, n_rare: int) -> None:
        self.target, self.n_rare, self._table = target_of(data), n_rare, data.table
        self._outcomes = _outcomes(self.target)
        self.n_outcomes = len(self._outcomes)
        self._fold_of = np.empty(len(data), np.intp)
        for number, fold in enumerate(make_folds(data, FOLDS, seed=0)):
            self._fold_of[fold.test] = number

    @classmethod
    def of(cls, data: Data) -> Self | None:
        """None if there is too little to go on, or if each row has several targets."""
        if target_of(data).values.ndim > 1:
            return None
        data = replace(data, time=None).take(data.canonical_order()[:MAX_ROWS])
        n_rare = len(data) - np.unique(target_of(data).values, return_counts=True)[1].max()
        return cls(data, n_rare) if n_rare >= MIN_EVIDENCE and n_units(data) >= FOLDS else None

    def features(self) -> Iterator[tuple[Column, Floats]]:
        """Each feature with its values. A sparse one that is nearly all zeros can decide little."""
        table = self._table
        if (values := table.dense_values) is not None:
            yield from zip(table.features, values.T, strict=True)
            return
        matrix = table.stored.tocsc()
        for place in np.flatnonzero(np.diff(matrix.indptr) >= self.n_rare // 2):
            yield table.features[place], matrix[:, [place]].toarray().ravel()

    def explained(self, levels: Ints) -> float:
        """Out-of-fold R² of the levels' means. A level that no other fold has explains nothing."""
        cells, size = levels * FOLDS + self._fold_of, (levels.max() + 1) * FOLDS
        counts = np.bincount(cells, minlength=size).reshape(-1, FOLDS)
        n_others = (counts.sum(axis=1, keepdims=True) - counts).clip(1)
        gain = 0.0  # the fall in squared error
        for outcome in self._outcomes:
            sums = np.bincount(cells, outcome, size).reshape(-1, FOLDS)
            predicted = (sums.sum(axis=1, keepdims=True) - sums) / n_others
            gain += (2 * predicted * sums - counts * predicted**2).sum()
        return float(gain / np.vdot(self._outcomes, self._outcomes))


def _outcomes(target: Target) -> Floats:
    """Centred rows of numbers to predict: ranks, or a mark for each class but the largest."""
    outcomes: Any
    if target.is_numeric:
        outcomes = rank_bands(target.values, len(target))[None]
    else:
        classes = np.argsort(-target.counts, kind="stable")[1 : np.count_nonzero(target.counts)]
        outcomes = classes[:MAX_CLASSES, None] == target.values
    return outcomes - outcomes.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Giveaway:
    """A column that gives the target away.

    Attributes:
        explained: The share of the target's variance that it explains out of fold.
        evidence: What it does, as words that follow its name.
    """

    column: str
    explained: float
    by_missing_cells: bool
    evidence: str

    def finding(self, n_rows: int = 0) -> Finding:
        text, ignore = f"Column {self.column!r} {self.evidence}.", option("--ignore", self.column)
        remedy = f"If it is not known before the outcome, leave it out with {ignore}."
        return Finding("giveaway", (self.column,), n_rows, text, remedy)

    def __str__(self) -> str:
        return str(self.finding())


def find_giveaways(data: Data) -> list[Giveaway]:
    """The features that give the target away, worst first. No model is fitted.

    Each row is predicted by the mean target of the rows in other folds that have its value, or a
    value in the same narrow band. Folds divide none of `data.groups`.
    """
    if (scorer := ColumnScorer.of(data)) is None:
        return []
    target = scorer.target
    band_rows = max(MIN_BAND_ROWS, scorer.n_rare // (BANDS_PER_CLASS * scorer.n_outcomes))
    least = MIN_EXPLAINED_OF_NUMBER if target.is_numeric else MIN_EXPLAINED
    found = []
    for column, values in scorer.features():
        if data.time is not None and column.name == data.time.name:
            continue  # later rows are tested, whose dates no model has seen
        levels = _levels(column, values, len(target) // band_rows)
        explained, missing = scorer.explained(levels), np.isnan(values)
        if missing.any() and (evidence := _missing_pattern(missing, target)):
            found.append(Giveaway(column.name, explained, True, evidence))
        elif explained >= least:
            evidence = f"alone explains {explained:.0%} of the target in held-out rows"
            found.append(Giveaway(column.name, explained, False, evidence))
    return sorted(found, key=lambda giveaway: -giveaway.explained)


def _levels(column: Column, values: Floats, n_bands: int) -> Ints:
    """A number for each category, code or band of values. Missing cells have their own."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    if column.kind is Kind.CATEGORY or len(counts) <= min(MAX_CODES, len(values) / MIN_BAND_ROWS):
        return levels
    bands = (np.cumsum(counts) - counts / 2) * n_bands // len(values)
    return np.where(np.isnan(values), n_bands, bands.astype(np.intp)[levels])


def _missing_pattern(missing: Mask, target: Target) -> str | None:
    """Words for it, if the filled cells, or the empty ones, belong to one class alone."""
    if target.is_numeric:
        return None
    for state, rows in (("filled", ~missing), ("empty", missing)):
        counts = np.bincount(target.values[rows], minlength=len(target.classes))
        label = counts.argmax()
        share = counts[label] / max(1, target.counts[label])
        exceptions, n_others = counts.sum() - counts[label], len(target) - target.counts[label]
        support = min(counts[label], share * n_others)
        explained = share * n_others / (len(target) - counts[label])
        is_clear = support >= MIN_EVIDENCE and explained >= MIN_EXPLAINED_OF_CLASS
        if is_clear and exceptions <= MAX_EXCEPTIONS * support:
            name, others = str(target.classes[label]), "hardly any" if exceptions else "no"
            return f"is {state} for {share:.0%} of the rows of class {name!r}, and {others} others"
    return None


def entities_and_time(guarded: Guarded, test: Data | None) -> Iterator[Finding]:
    """What the splitters' rule found, and any column that acts as an entity under another name."""
    table = guarded.data.table
    for leak in guarded.leaks:
        if leak.kind == "copies":
            continue
        flag = option("--time" if leak.kind == "time" else "--groups", leak.columns[0])
        text = f"{leak.finding} A random split would flatter a model."
        if leak.kind == "entity":
            text += _shared_with_test(leak.columns[0], table, test)
        remedy = f"Split with {flag}, as `repset split` and `repset evaluate` do by default."
        yield Finding(leak.kind, leak.columns, leak.rows, text, remedy)
    if unnamed := _unnamed_entity(guarded.data):
        name, n_values, explained = unnamed
        text = (
            f"Column {name!r} acts like an ID: it has {n_values:,} values, and the other rows with "
            f"a row's value explain {explained:.0%} of the target."
        )
        remedy = f"If new rows will have new values, split with {option('--groups', name)}."
        text += _shared_with_test(name, table, test)
        yield Finding("entity", (name,), len(table), text, remedy)


def _unnamed_entity(data: Data) -> tuple[str, int, float] | None:
    """The column of many repeated values that tells most of the target, beyond any trend in it."""
    if (scorer := ColumnScorer.of(data)) is None:
        return None
    n_rows, found = len(scorer.target), []
    for column, values in scorer.features():
        distinct, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        fewest, most = np.clip(n_rows**0.5, *ENTITY_VALUES), n_rows / MIN_ROWS_PER_VALUE
        if column.kind is Kind.DATE or column.part_of or not fewest < len(distinct) <= most:
            continue
        if counts[~np.isnan(distinct)].max() > MAX_SHARE * n_rows:
            continue
        explained = own = scorer.explained(levels)
        if column.kind is Kind.NUMBER:
            own -= max(0, scorer.explained(levels // VALUES_PER_BAND))
        if own >= MIN_EXPLAINED_BY_ENTITY:
            # An entity's measurements repeat with it, but a user would rather group by its code.
            is_code = not np.any(np.nan_to_num(distinct) % 1)
            rank = round(explained, 1), is_code, len(distinct)
            found.append((rank, (column.name, len(distinct), explained)))
    return max(found)[1] if found else None


def _shared_with_test(name: str, table: Table, test: Data | None) -> str:
    """A sentence to add, if test rows belong to entities that also train."""
    n_shared = 0 if test is None else count_shared(name, table, test.table)
    return f" {n_shared:,} of the test rows share theirs with a training row." if n_shared else ""

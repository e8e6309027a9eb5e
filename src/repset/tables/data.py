"""A table together with what belongs to its rows, and the canonical order of those rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.counting import copy_numbers
from repset.errors import InputError
from repset.options import AS_FOUND, ReadOptions
from repset.tables.grouping import names_columns, read_grouping
from repset.tables.hashing import Hashes, mix
from repset.tables.naming import as_list, find_name, split_at_commas
from repset.tables.opening import open_container
from repset.tables.reading import read_table
from repset.tables.row_values import read_target, read_weights
from repset.tables.table import Table
from repset.tables.target import Target, TargetKind
from repset.tables.time import Time, read_time


@dataclass(frozen=True)
class Data:
    """A table, and what belongs to its rows.

    Attributes:
        groups: Rows that a split keeps together.
        time: If there is one, a split holds out later rows.
        strata: What a split spreads evenly in place of the target.
        skipped_checks: Which of "groups", "copies" and "time" are not to be looked for: the user
            has decided on them, or they have been looked for already.
        groups_are_found: Whether the groups are entities or copies that the user did not name.
    """

    table: Table
    target: Target | None = None
    weights: Floats | None = None
    groups: Target | None = None
    time: Time | None = None
    strata: Target | None = None
    skipped_checks: frozenset[str] = frozenset()
    groups_are_found: bool = False

    def __len__(self) -> int:
        return len(self.table)

    @property
    def row_weights(self) -> Floats:
        """The weights, or 1 for each row where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Ints) -> "Data":
        return self.with_table(rows, self.table.take(rows))

    def measurable(self) -> "Data | None":
        """These rows less the features that cannot be measured, for a summary; or None."""
        table = self.table.measurable()
        return None if table is None else replace(self, table=table)

    def skipping_checks(self, *checks: str) -> "Data":
        return replace(self, skipped_checks=self.skipped_checks.union(checks))

    def with_table(self, rows: Ints, table: Table) -> "Data":
        """Another table, whose rows take their labels and all else from these `rows`."""
        return replace(
            self,
            table=table,
            target=None if self.target is None else self.target.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups.take(rows),
            time=None if self.time is None else self.time.take(rows),
            strata=None if self.strata is None else self.strata.take(rows),
        )

    def canonical_order(self) -> Ints:
        """Positions in an order that depends on what the rows hold, not on how they came.

        Rows sort by a hash of their features, their label, and their number among identical
        rows, so that copies are spread out like any other rows.
        """
        keys = self.table.hashes()
        if self.target is not None:
            keys = mix(keys, self.target.hashes())
        order, is_tied = _sort_by_high_bits(keys)
        if not is_tied.any():
            return order
        # Copies may still differ in group, time or weight, and are numbered by those.
        tied = order[is_tied]
        extras = [self.weights, *(each.values for each in (self.time, self.groups) if each)]
        if extras := [extra[tied] for extra in extras if extra is not None]:
            tied = tied[np.lexsort(extras)]
        shared, keys = keys[tied], keys.copy()
        numbers = copy_numbers(shared).astype(np.uint64)
        keys[tied] = np.where(numbers, mix(shared, numbers), shared)
        order, is_tied = _sort_by_high_bits(keys)
        return np.argsort(keys) if is_tied.any() else order


def _sort_by_high_bits(keys: Hashes) -> tuple[Ints, Mask]:
    """Positions in the order of their keys, and which of them tie with a neighbour.

    Sorting with each position in the lowest bits is several times quicker than argsort.
    """
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    ranked = keys & ~low
    ranked |= np.arange(len(keys), dtype=np.uint64)
    ranked.sort()
    is_tied = np.zeros(len(keys), bool)
    is_tied[1:] = (ranked[1:] ^ ranked[:-1]) <= low
    is_tied[:-1] |= is_tied[1:]
    ranked &= low
    return ranked.view(np.int64), is_tied


def target_of(data: Data) -> Target:
    if data.target is None:
        raise InputError("This method needs a target. Give y, or --target.")
    return data.target


def read_data(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    time: Any = None,
    accepted: TargetKind = TargetKind.CLASSES,
    options: ReadOptions = AS_FOUND,
) -> Data:
    """Read a user's input. `accepted` has the kinds of target that the caller takes.

    `groups` and `time` are values, names of columns, or "none". A group column is no feature.
    """
    table = read_table(X, without_groups(options, groups, X))
    return Data(
        table,
        None if y is None else read_target(y, table, accepted),
        None if sample_weight is None else read_weights(sample_weight, table),
        None if groups is None or is_declined(groups) else read_grouping(groups, table),
        None if time is None or is_declined(time) else read_time(time, table),
        skipped_checks=frozenset(
            key for key, given in [("groups", groups), ("time", time)] if is_declined(given)
        ),
    )


def is_declined(given: object) -> bool:
    """Whether the user gave "none" for the groups or the time."""
    return isinstance(given, str) and given.strip().lower() == "none"


def without_groups(options: ReadOptions, groups: Any, X: Any) -> ReadOptions:
    """The options, with any columns that `groups` names among those to ignore."""
    if is_declined(groups) or not isinstance(groups, str | list | tuple):
        return options
    container = X.container if isinstance(X, Table) else open_container(X)
    if not names_columns(groups, len(X) if isinstance(X, Table) else container.n_rows):
        return options
    keys = split_at_commas(as_list(groups), container.labels)
    names = [key for key in keys if find_name(str(key), container.labels) is not None]
    return replace(options, ignore=[*as_list(options.ignore), *names])

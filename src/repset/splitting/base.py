"""The base class of every split: sizes, classes and groups."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from repset.arrays import Array, Ints
from repset.counting import members_of
from repset.errors import InputError, listing, warn
from repset.neighbors import Search
from repset.options import AS_FOUND, ReadOptions
from repset.parameters import DistanceParameters, TableParameters
from repset.registry import SPLITTERS
from repset.sampler import Rows
from repset.space.centers import central_members
from repset.splitting.by_time import split_by_time
from repset.splitting.groups import even_out, group_codes, main_classes
from repset.splitting.leaks import Guarded, guard
from repset.splitting.partition import Partition, Plan, part_numbers
from repset.splitting.strata import stratified_by
from repset.tables import Data, Target, TargetKind, read_data
from repset.tables.opening import open_container
from repset.tables.time import Gap

TARGET_KINDS = TargetKind.ANY | TargetKind.SEVERAL


@dataclass(frozen=True)
class Stratum:
    """The rows that a method divides in one go, such as one class. It numbers them from 0."""

    rows: Rows
    members: Ints
    groups: Ints | None

    def __len__(self) -> int:
        return len(self.members)

    def take(self, positions: Ints) -> "Stratum":
        groups = None if self.groups is None else self.groups[positions]
        return replace(self, members=self.members[positions], groups=groups)

    @cached_property
    def search(self) -> Search:
        """A search among these rows alone, scaled like the whole table."""
        is_whole = len(self) == len(self.rows)
        return self.rows.search if is_whole else self.rows.search_of(self.members)

    def central_rows(self, among: Ints, clusters: Ints) -> Ints:
        """For each of the `clusters` of the rows `among`, its row nearest to its mean."""
        vectors = self.rows.space.vectors(self.rows.points.take(self.members[among]))
        return among[central_members(vectors, clusters)]

    def find(self, position: int | None) -> int | None:
        """The number here of the row at `position` in the caller's table, if it is here."""
        if position is None:
            return None
        if position >= len(self.rows):
            raise InputError(f"start must be a row from 0 to {len(self.rows) - 1}, not {position}.")
        found = np.flatnonzero(self.rows.order[self.members] == position)
        return int(found[0]) if len(found) else None


class Splitter(TableParameters):
    """Divides rows into parts. A subclass gives its `name`, and fills `_divide`.

    Args:
        group_copies: Keep identical rows in one part, like a group.
    """

    name: ClassVar[str]
    jobs: ClassVar[tuple[str, ...]] = ("split",)
    makes_folds: ClassVar[bool] = True
    """False where the parts differ on purpose."""
    biases_test_error: ClassVar[bool] = False
    weighs_groups: ClassVar[bool] = False
    """True if `_divide` minds the sizes of groups, so that none need be exchanged afterwards."""

    group_copies: bool = False

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        """Each part's rows, in the order taken. There are two or more sizes, all above 0."""
        raise NotImplementedError

    def _groups(self, rows: Rows, plan: Plan) -> Ints | None:
        """The rows that must stay together."""
        return group_codes(rows.data, self.group_copies)

    def _works_by_class(self) -> bool:
        return False

    def _measures_target(self, data: Data) -> bool:
        return False

    def read(self, X: Any, y: Any = None, groups: Any = None, time: Any = None) -> Data:
        self.check_parameters()
        return read_input(X, y, groups, time, self.read_options())

    def partition(self, data: Data, plan: Plan) -> Partition:
        """Divide data that has been read into the parts of `plan`. Data with a time goes by it."""
        if data.time is None:
            partition = self._partition(replace(data, target=data.strata or data.target), plan)
        else:
            partition = split_by_time(data, data.time, plan)
        if (target := data.target) is not None and not target.is_numeric:
            warn_of_absent_classes(target.classes, _absent_classes(target, partition), plan)
        return partition

    def _partition(self, data: Data, plan: Plan) -> Partition:
        rows = Rows(data, self, self._measures_target(data))
        groups = self._groups(rows, plan)
        if groups is not None and groups.max() + 1 < len(plan.sizes):
            remedy = (
                "give groups='none' (--groups none)"
                if data.groups_are_found
                else "use finer groups"
            )
            raise InputError(
                f"{len(plan.sizes):,} parts need as many groups, but there are only "
                f"{groups.max() + 1:,}. Ask for fewer parts, or {remedy}."
            )
        by_class = rows.has_classes and self._works_by_class()
        strata = rows.labels if by_class else np.zeros(len(rows), dtype=np.int64)
        if groups is not None:
            strata = main_classes(groups, strata)[groups] if by_class else strata
        picks = self._assign(rows, plan, strata, groups)
        if groups is not None:
            before = part_numbers(picks, len(rows))
            after = even_out(before, groups, strata, plan.sizes, only_empty=self.weighs_groups)
            taken = np.concatenate(picks)
            picks = [taken[places] for places in members_of(after[taken])]
        picks = [rows.order[part] for part in picks]
        return Partition(plan, picks, len(rows), self.name, tuple(rows.notes))

    def _assign(self, rows: Rows, plan: Plan, strata: Ints, groups: Ints | None) -> list[Ints]:
        whole, members = Stratum(rows, np.arange(len(rows)), groups), members_of(strata)
        picks: list[list[Ints]] = [[whole.members[:0]] for _ in plan.sizes]

        def divide(stratum: int, quota: Ints) -> Ints:
            own, parts, sizes = members[stratum], np.flatnonzero(quota), np.zeros_like(quota)
            divided: list[Ints] = [np.arange(len(own))]
            if len(parts) > 1:
                divided = self._divide(whole.take(own), quota[parts])
            for part, taken in zip(parts, divided, strict=True):
                picks[part].append(own[taken])
                sizes[part] = len(taken)
            return sizes

        plan.quotas(np.array([len(own) for own in members]), divide)
        return [np.concatenate(pieces) for pieces in picks]


class DesignedSplitter(DistanceParameters, Splitter):
    """A split that goes by distances.

    Args:
        by_class: Given class labels, divide each class on its own.
    """

    by_class: bool = True

    def _works_by_class(self) -> bool:
        return self.by_class


def make_splitter(
    method: str | Splitter | None, has_target: bool, /, **parameters: Any
) -> Splitter:
    """A splitter by name, or a copy of one. None is stratified if there is a target.

    Parameters that all splitters share count as not given where they are None. So do
    `random_state` and `n_jobs`, which a method that has no use for them ignores.
    """
    if isinstance(method, Splitter):
        cls, own = type(method), method.get_params(deep=False)
    else:
        name = ("stratified" if has_target else "random") if method is None else method
        cls, own = SPLITTERS.find(name), {}
    shared = {"random_state", "n_jobs", *Splitter.parameter_names()}
    for key, value in parameters.items():
        if key not in shared or (key in cls.parameter_names() and value is not None):
            own[key] = value
    return cls.checked(cls.name, own)


def read_input(
    X: Any, y: Any = None, groups: Any = None, time: Any = None, options: ReadOptions = AS_FOUND
) -> Data:
    """What a user gives to be split, which may be anything that has a length."""
    if isinstance(X, Data):
        return X
    return read_data(
        _as_table(X), y, None, groups, time=time, accepted=TARGET_KINDS, options=options
    )


def check_makes_folds(splitter: Splitter) -> None:
    if not splitter.makes_folds:
        others = listing(name for name, cls in SPLITTERS.items() if cls.makes_folds)
        raise InputError(
            f"{splitter.name} makes parts that differ on purpose, so it makes no folds. "
            f"Use one of {others}."
        )


def _absent_classes(target: Target, partition: Partition) -> list[Ints]:
    def lacking(rows: Ints) -> Ints:
        return np.flatnonzero(present & (target.take(rows).counts == 0))

    present = target.counts > 0
    # Some of a part's rows usually show that it lacks nothing.
    samples = (lacking(rows[:: len(rows) // 1000 + 1]) for rows in partition.picks)
    return [
        lacking(rows) if len(some) else some
        for rows, some in zip(partition.picks, samples, strict=True)
    ]


def warn_of_absent_classes(classes: Array, absent: list[Ints], plan: Plan) -> None:
    """`absent` has, for each part, the `classes` that it lacks."""
    if plan.are_folds:
        if len(labels := np.unique(np.concatenate(absent))):
            warn(
                f"Class {listing(classes[labels].tolist())} cannot appear in every fold of this "
                "split. Use fewer folds, or pool the folds' predictions before scoring."
            )
        return
    effects = {"train": "learnt", "validation": "validated", "test": "tested"}
    for name, labels in zip(plan.names, absent, strict=True):
        if len(labels) and name in effects:
            warn(
                f"The {name} part has no row of class {listing(classes[labels].tolist())}, which "
                f"therefore cannot be {effects[name]}."
            )


def guard_split(
    data: Data,
    method: str | Splitter | None,
    gap: Gap = None,
    stratify: Any = None,
    group_copies: bool | None = None,
) -> Guarded:
    """Apply the rule against leaks, as far as the user has left the choice open."""
    name = getattr(method, "name", method)
    if (data.time is not None or gap is not None) and (method is not None or stratify is not None):
        other = "stratify" if method is None else f"The method {name}"
        raise InputError(f"{other} takes no account of time. Give it or a time, not both.")
    if stratify is not None and str(name).lower() not in ("none", "stratified"):
        raise InputError(f"stratify is for the stratified split, not for {name}.")
    if group_copies is not None:
        data = data.skipping_checks("copies")
    if stratify is None:
        return guard(data, gap) if method is None else Guarded(data)
    found = guard(data.skipping_checks("time")) if method is None else Guarded(data)
    return replace(found, data=stratified_by(found.data, stratify))


def _as_table(X: Any) -> Any:
    """X or, if it is no table but has a length, the numbers of its rows."""
    if hasattr(X, "columns") or not hasattr(X, "__len__") or isinstance(X, str | Mapping):
        return X
    if isinstance(X, list | tuple) or hasattr(X, "shape") or hasattr(X, "__array__"):
        try:
            open_container(X)
        except (ValueError, TypeError):
            pass
        else:
            return X
    return np.arange(len(X))[:, None]

"""What a method gets to work on: rows in canonical order, and the sizes of their classes."""

import re
from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from repset.arrays import Floats, Int, Ints, Mask
from repset.neighbors import Search
from repset.neighbors.sparse import search_for
from repset.parameters import DistanceParameters, Parameters, Seeded, generator
from repset.space import Points, Space
from repset.space.sparse import SparseSpace
from repset.tables import Column, Data, Kind, Table, Target, TargetKind, target_of
from repset.tables.schema import Schema

# A class is tiny with up to so many rows, beside one that is so many times as large.
FEW_ROWS, FEW_FACTOR = 5, 10
MAX_TINY_ROWS, TINY_FACTOR = 50, 100
MIN_LIKENESS = 0.66  # of two spellings; "yse" and "yes" just pass


class ClassCounts(ABC):
    """The class sizes of a table, whether its rows are in memory or in partitions."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @property
    @abstractmethod
    def target(self) -> Target: ...

    @property
    @abstractmethod
    def counts(self) -> Ints:
        """The rows in each class. A fold may have none of some."""

    @property
    def classes(self) -> Ints:
        """The classes that have rows."""
        return np.flatnonzero(self.counts)

    def name(self, label: Int) -> Any:
        """What the user calls a class."""
        return self.target.classes.item(label)

    def tiny_classes(self, sets_sizes: bool) -> Ints:
        """The classes so small that they may be typing errors. Of two classes, neither is.

        A class is measured against the second largest, since being far below the largest is what
        balancing is for, and against any class that is spelt like it. Unless it `sets_sizes` for
        the others, a class of over a few rows is suspect only for its spelling.
        """
        classes, counts = self.classes, self.counts[self.classes]
        if len(classes) < 3 or not _dwarfed(counts.min(), counts.max()):
            return classes[:0]
        second, largest = np.sort(counts)[-2:]
        tiny = _dwarfed(counts, second) & (sets_sizes | (counts <= FEW_ROWS))
        for place in np.flatnonzero(_dwarfed(counts, largest) & ~tiny):
            tiny[place] = self.twin_of(classes[place]) is not None
        return classes[tiny]

    def twin_of(self, label: Int) -> str | None:
        """The name of a far larger class that is spelt almost like this one, if there is one."""
        name = str(self.name(label))
        larger = self.target.classes[_dwarfed(self.counts[label], self.counts)].tolist()
        # Numbered classes, such as "type 1" and "type 2", look alike on purpose.
        alike = [str(other) for other in larger if _digits(other) == _digits(name)]
        return next(iter(get_close_matches(name, alike, 1, MIN_LIKENESS)), None)


def _dwarfed(counts: Ints, beside: Ints) -> Mask:
    few = (counts <= FEW_ROWS) & (counts * FEW_FACTOR <= beside)
    return few | ((counts <= MAX_TINY_ROWS) & (counts * TINY_FACTOR <= beside))


def _digits(label: object) -> str:
    return re.sub(r"\D", "", str(label))


class Rows(ClassCounts):
    """The data in canonical order, so that a tie settled by position ignores the caller's order.

    The space, the search and the random generator follow the parameters of `method`, and are set
    up when first used. With `measures_target`, distances count the target as more columns.

    Attributes:
        order: The caller's position of each row.
        notes: Sentences for the summary, to which a method may add.
    """

    def __init__(self, data: Data, method: Parameters, measures_target: bool = False) -> None:
        self._given, self._measures_target = data, measures_target
        self.order = data.canonical_order()
        self.notes: list[str] = []
        self._distances = method if isinstance(method, DistanceParameters) else DistanceParameters()
        self._seed = method.random_state if isinstance(method, Seeded) else None

    def __len__(self) -> int:
        return len(self.order)

    @cached_property
    def data(self) -> Data:
        """Taken on first use, as a random method needs only the labels."""
        return self._given.take(self.order)

    @cached_property
    def given_order(self) -> Ints:
        """The positions of these rows in the order that the caller gave them."""
        positions = np.empty_like(self.order)
        positions[self.order] = np.arange(len(self))
        return positions

    @property
    def target(self) -> Target:
        return target_of(self.data)

    def name(self, label: Int) -> Any:
        return target_of(self._given).classes.item(label)

    def with_target(self, target: Target) -> "Rows":
        """The same rows in the same order, with the same notes, under another target."""
        other = copy(self)
        other._given = replace(self._given, target=target.take(self.given_order))
        other.rng = self.rng
        for stale in ("data", "labels", "counts"):
            vars(other).pop(stale, None)
        return other

    @property
    def has_classes(self) -> bool:
        return self._given.target is not None and self._given.target.kind is TargetKind.CLASSES

    @property
    def has_labels(self) -> bool:
        """Whether the target is several labels for each row."""
        return self._given.target is not None and self._given.target.kind is TargetKind.LABELS

    @cached_property
    def labels(self) -> Ints:
        """Each row's class, as a number from 0."""
        return target_of(self._given).values.take(self.order, axis=0)

    @cached_property
    def counts(self) -> Ints:
        return target_of(self._given).counts

    @property
    def n_columns(self) -> int:
        return len(self._given.table.columns)

    def of_class(self, label: Int) -> Ints:
        return np.flatnonzero(self.labels == label)

    @property
    def values(self) -> Floats:
        """The used columns in the table's own units, as synthetic rows are given."""
        return self.data.table.values

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The lowest and the highest of each column's values."""
        if self.data.table.is_plainly_sparse:
            stored = self.data.table.stored
            return stored.min(axis=0).toarray().ravel(), stored.max(axis=0).toarray().ravel()
        return np.fmin.reduce(self.values, axis=0), np.fmax.reduce(self.values, axis=0)

    @cached_property
    def space(self) -> Space:
        labels = self.labels if self.has_classes else None
        table = with_target_column(self.data) if self._measures_target else self.data.table
        space = Space(table, self._distances.metric, self._distances.scale, labels)
        self.notes += [note for note in space.notes if note not in self.notes]
        return space

    @cached_property
    def search_space(self) -> Space | SparseSpace:
        """The space that searches run in: a sparse one where the rows can stay so."""
        metric, scale = self._distances.metric, self._distances.scale
        if self._measures_target or not (
            sparse := SparseSpace.if_suited(self.data.table, metric, scale)
        ):
            return self.space
        self.notes += [note for note in sparse.notes if note not in self.notes]
        return sparse

    @property
    def points(self) -> Points:
        return self.space.points

    def vectors(self) -> Floats:
        """The points as plain numbers, for a method that takes their means or fits a model."""
        return self.space.vectors(self.points)

    @cached_property
    def search(self) -> Search:
        n_jobs = self._distances.n_jobs
        return search_for(self.search_space, n_jobs, lambda: Search(self.space, n_jobs))

    def search_of(self, members: Ints) -> Search:
        """A search of these rows alone, numbered from 0, with the distances of the whole table."""
        space, n_jobs = self.search_space, self._distances.n_jobs

        def dense() -> Search:
            return Search(self.space.holding(self.points.take(members)), n_jobs)

        return search_for(space.holding(space.points.take(members)), n_jobs, dense)

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self._seed)


def with_target_column(data: Data) -> Table:
    """The features and any target, as one table to measure distances in."""
    if (target := data.target) is None:
        return data.table
    values = np.c_[data.table.values, target.values]
    if target.kind is TargetKind.CLASSES:
        column = Column("(the target)", -1, Kind.CATEGORY, levels=tuple(map(str, target.classes)))
    else:
        column = Column("(the target)", -1, Kind.NUMBER if target.is_numeric else Kind.BOOLEAN)
    columns = [*data.table.features, *[column] * target.values[0].size]
    return Table.of_values(values, Schema(columns))

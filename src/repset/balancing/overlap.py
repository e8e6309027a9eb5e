"""Which rows of a class KNN-Und removes, for any threshold."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors import TIE
from repset.sampler import Rows

SAMPLED = 128

Marks = TypeVar("Marks")


class Overlap(ABC, Generic[Marks]):
    """Which of `size` rows have at least t rows of the minority among their k nearest.

    That holds exactly when fewer than k rows are closer than the t-th nearest of the minority,
    which needs no lists of neighbours. A higher t removes a subset of what a lower one does, so
    each new t searches only among the rows that the known ones leave open. At k + 1, none go.

    A subclass does the searching, and has its own way to mark rows, such as `everyone`.
    """

    def __init__(self, size: int, n_minority: int, k: int, everyone: Marks, nobody: Marks) -> None:
        self.size, self.n_minority, self.k = size, n_minority, k
        self._removed = {0: everyone, k + 1: nobody}

    @abstractmethod
    def _decide(self, threshold: int, surely: Marks, possibly: Marks) -> Marks:
        """The rows that go, of which those marked `surely` need no search."""

    @abstractmethod
    def _count(self, marks: Marks) -> int: ...

    def removed(self, threshold: int) -> Marks:
        if threshold > self.n_minority:
            threshold = self.k + 1
        if threshold not in self._removed:
            possibly = self._removed[max(t for t in self._removed if t < threshold)]
            surely = self._removed[min(t for t in self._removed if t > threshold)]
            self._removed[threshold] = self._decide(threshold, surely, possibly)
        return self._removed[threshold]

    def left(self, threshold: int) -> int:
        return self.size - self._count(self.removed(threshold))

    def lowest_leaving(self, size: int, start: int = 1) -> int:
        """The lowest threshold, from `start` up, that leaves at least `size` rows."""
        low = high = max(start, self._guess(size))
        stride = 1
        while high <= self.k and self.left(high) < size:
            low, high, stride = high + 1, min(high + stride, self.k + 1), 2 * stride
        while low > start and self.left(low - 1) >= size:
            low, high, stride = max(low - stride, start), low - 1, 2 * stride
        return bisect_left(range(high), size, low, key=self.left)

    def _guess(self, size: int) -> int:
        """Where to begin looking for that threshold. It changes only the time taken."""
        return 1


def inside(distances: Floats) -> Floats:
    """The radii within which rows are closer than these distances, and not tied with them."""
    return distances / (1 + TIE)


class OverlapInMemory(Overlap[Mask]):
    """The overlap of one class with all those that are not `reduced`."""

    def __init__(self, rows: Rows, label: int, reduced: Ints, k: int) -> None:
        self.search, self.rows = rows.search, rows.of_class(label)
        self.minority = np.flatnonzero(~np.isin(rows.labels, reduced))
        size = len(self.rows)
        self.nearest, self.distance = np.full(size, -1), np.full(size, np.nan)
        super().__init__(size, len(self.minority), k, np.ones(size, bool), np.zeros(size, bool))

    def _decide(self, threshold: int, surely: Mask, possibly: Mask) -> Mask:
        removed, undecided = surely.copy(), possibly & ~surely
        asking = self.rows[undecided]
        rows, distances = self.search.first_and_kth(threshold, asking, self.minority)
        self.nearest[undecided], self.distance[undecided] = rows[:, 0], distances[:, 0]
        closer = self.search.count_closer(inside(distances[:, -1]), asking, cap=self.k)
        removed[undecided] = closer < self.k
        return removed

    def _count(self, marks: Mask) -> int:
        return int(np.count_nonzero(marks))

    def _guess(self, size: int) -> int:
        return 1 + int(np.quantile(self._sampled_votes, min(size / self.size, 1), method="lower"))

    @cached_property
    def _sampled_votes(self) -> Ints:
        """The minority rows among the k nearest of some rows. Canonical order is as if random."""
        near = self.search.nearest(min(self.k, self.search.points.n_rows), self.rows[:SAMPLED])
        return np.isin(near.rows, self.minority).sum(axis=1)

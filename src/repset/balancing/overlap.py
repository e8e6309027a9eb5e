"""Which rows of a class KNN-Und removes, for any threshold."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.counting import copy_numbers
from repset.neighbors import TIE
from repset.neighbors.votes import pile_voters
from repset.sampler import ClassCounts, Rows

# One row in so many is sampled, within these bounds, as each costs as much as a dozen counts.
SAMPLE_STEP, SAMPLE_SIZES = 40, (32, 128)
MAX_LISTED = 32
MOST = 0.8


class Overlap(ABC):
    """Which rows of class `label` have at least t minority rows among their k nearest.

    That holds exactly when fewer than k rows are closer than the t-th nearest minority row, which
    needs no lists of neighbours. A higher t removes a subset of what a lower one does, so each new
    t searches only among the rows that the known ones leave open. At k + 1, none go.

    The minority is every class that is not `reduced`. Of its rows in a pile of copies, only their
    share of k count. A subclass does the searching, and has its own kind of mask.
    """

    def __init__(self, rows: ClassCounts, label: int, reduced: Ints, k: int) -> None:
        self.size, self.k = int(rows.counts[label]), k
        self.n_minority = self._find_minority(rows, np.setdiff1d(rows.classes, reduced))
        everyone, nobody = self._all_and_none(rows, label)
        self._removed = {0: everyone, k + 1: nobody}

    @abstractmethod
    def _find_minority(self, rows: Any, classes: Ints) -> int:
        """Get ready to search the rows of `classes` that vote, and return their number."""

    @abstractmethod
    def _all_and_none(self, rows: Any, label: int) -> tuple[Any, Any]:
        """The masks of all rows of the class, and of none."""

    @abstractmethod
    def _decide(self, threshold: int, surely: Any, possibly: Any) -> Any:
        """The mask of the rows that go. Only those `possibly` but not `surely` need a search."""

    @abstractmethod
    def _count(self, mask: Any) -> int: ...

    def removed(self, threshold: int) -> Any:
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
        low, high = start, max(start, self.k + 1)
        guesses = [max(guess, start) for guess in self._guesses(size)]
        strides = (sign << power for power in range(int(self.k).bit_length()) for sign in (1, -1))
        for guess in [*guesses, *(guesses[0] + stride for stride in strides)]:
            is_bracketed = start < low and high <= self.k
            if low <= guess < high and not is_bracketed:
                low, high = (low, guess) if self.left(guess) >= size else (guess + 1, high)
        return bisect_left(range(high), size, low, key=self.left)

    def _guesses(self, size: int) -> list[int]:
        """Thresholds to try first. They change only the time taken."""
        return [1]


def inside(distances: Floats) -> Floats:
    """The radii within which rows are closer than these distances, and not tied with them."""
    return distances / (1 + TIE)


class OverlapInMemory(Overlap):
    """Also notes each searched row's `nearest` minority row and its `distance`, for the record."""

    def _find_minority(self, rows: Rows, classes: Ints) -> int:
        self.search = search = rows.search
        minority = np.flatnonzero(np.isin(rows.labels, classes))
        if search.first_copies is not None:
            numbers = copy_numbers(search.first_copies[minority])
            counts = search.copy_counts(minority)[minority], search.copy_counts()[minority]
            minority = minority[pile_voters(numbers, *counts, self.k)]
        self.minority = minority
        return len(minority)

    def _all_and_none(self, rows: Rows, label: int) -> tuple[Mask, Mask]:
        self.rows = rows.of_class(label)
        self.nearest, self.distance = np.full(self.size, -1), np.full(self.size, np.nan)
        self._listed: Floats = np.empty((self.size, 0))
        return np.ones(self.size, dtype=bool), np.zeros(self.size, dtype=bool)

    def _decide(self, threshold: int, surely: Mask, possibly: Mask) -> Mask:
        removed, undecided = surely.copy(), possibly & ~surely
        radii = inside(self._to_minority(threshold, undecided))
        queries = self.rows[undecided]
        if len(queries) < MOST * self.search.n_rows:
            removed[undecided] = self.search.fewer_closer(self.k, radii, queries)
        else:  # where all rows ask, if only with a radius of 0, a tile serves both of its sides
            of_all = np.zeros(self.search.n_rows)
            of_all[queries] = radii
            removed[undecided] = self.search.fewer_closer(self.k, of_all)[queries]
        return removed

    def _to_minority(self, t: int, asking: Mask) -> Floats:
        """The distances to the t-th nearest minority row. The first search serves each lower t."""
        if t <= self._listed.shape[1]:
            return self._listed[asking, t - 1]
        is_listed = t <= MAX_LISTED and asking.all()
        find = self.search.nearest if is_listed else self.search.first_and_kth
        rows, distances = find(t, self.rows[asking], self.minority)
        self.nearest[asking], self.distance[asking] = rows[:, 0], distances[:, 0]
        if is_listed:
            self._listed = distances
        return distances[:, -1]

    def _count(self, mask: Mask) -> int:
        return int(np.count_nonzero(mask))

    def _guesses(self, size: int) -> list[int]:
        """Thresholds on either side of what a sample suggests.

        The first search takes in every row, so it is placed to settle as many as it can.
        """
        share = min(size / self.size, 1)
        error = np.sqrt(share * (1 - share) / len(self._sampled_votes)) * (1 if share < 0.5 else -1)
        steps = error * np.array([2, -2, 4, -4])
        votes = np.quantile(self._sampled_votes, (share + steps).clip(0, 1), method="lower")
        # A row with v votes goes at the threshold v, and stays at v + 1.
        return list(map(int, votes + (steps >= 0)))

    @cached_property
    def _sampled_votes(self) -> Ints:
        """The minority rows among the k nearest of some rows. Canonical order is as if random."""
        rows = self.rows[: np.clip(self.size // SAMPLE_STEP, *SAMPLE_SIZES)]
        kth = self.search.first_and_kth(min(self.k, self.search.n_rows), rows).distances[:, -1]
        return self.search.count_closer(np.nextafter(kth * (1 + TIE), np.inf), rows, self.minority)

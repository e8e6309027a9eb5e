"""KNN under-sampling (Beckmann, Ebecken and de Lima 2015), alone and before a random draw."""

from bisect import bisect_left
from math import sqrt
from typing import Literal

import numpy as np

from repset.arrays import Ints, Mask
from repset.balancing.random_under import NOT_DRAWN
from repset.errors import InputError, warn
from repset.neighbors import TIE, Search
from repset.sampler import Choice, Cleaner, Count, DistanceSampler, Rows, Seeded, UnderSampler

LARGE_CLASS = 1.5


class KNNUnd(Cleaner, DistanceSampler):
    """Remove the majority rows that have minority rows among their nearest neighbours.

    This clears the ground around a rare class; it does not reach any given size. Of three or more
    classes, those over 1.5 times the smallest are reduced, and all the others are the minority.

    Args:
        n_neighbors: k. "auto" is the square root of the number of rows, rounded and made odd.
        threshold: t, the number of minority rows among the k that removes a row. "auto" leaves
            two classes closest in size; of more classes, it takes none below the smallest.
        sampling_strategy: The classes to reduce, as a list, "majority" or "not minority".
    """

    name = "knn-und"
    jobs = ("balance",)

    n_neighbors: Count | Literal["auto"] = "auto"
    threshold: Count | Literal["auto"] = "auto"

    def _choose(self, rows: Rows) -> Choice:
        k = round(sqrt(len(rows))) | 1 if self.n_neighbors == "auto" else self.n_neighbors
        if self.threshold != "auto":
            _check_threshold(self.threshold, k)
        outcome = _Outcome(rows, k, reduced=self._large_classes(rows))
        for label in outcome.reduced:
            overlap = outcome.overlap(label)
            outcome.remove(label, overlap, self._threshold(overlap, rows, label))
        if len(outcome.reduced) and outcome.kept.all():
            warn(f"Nothing was removed, with k = {k}. To reach a given ratio, use knn-und-random.")
        return outcome.choice()

    def _large_classes(self, rows: Rows) -> Ints:
        if not (isinstance(self.sampling_strategy, str) and self.sampling_strategy == "auto"):
            if len(classes := self._classes(rows)) == len(rows.classes):
                raise InputError("sampling_strategy must leave one class out, as the minority.")
            return classes
        smallest = rows.counts[rows.classes].min()
        factor = 1 if len(rows.classes) == 2 else LARGE_CLASS
        if not len(large := np.flatnonzero(rows.counts > factor * smallest)):
            times = f"over {factor} times as large as" if factor > 1 else "larger than"
            warn(f"There is nothing to reduce: no class is {times} the smallest.")
        return large

    def _threshold(self, overlap: "Overlap", rows: Rows, label: int) -> int:
        smallest = int(rows.counts[rows.classes].min())
        if self.threshold == "auto":
            safe = overlap.lowest_leaving(smallest)
            bolder = overlap.left(safe - 1)
            if len(rows.classes) == 2 and bolder * overlap.left(safe) >= smallest**2 > bolder**2:
                return overlap.lowest_leaving(bolder)
            return safe
        if not overlap.left(self.threshold):
            working = overlap.lowest_leaving(1, start=self.threshold)
            remedy = f"threshold={working}, which leaves {overlap.left(working):,}, or 'auto'"
            raise InputError(
                f"With k = {overlap.k}, a threshold of {self.threshold} would remove every row of "
                f"class {rows.name(label)!r}. "
                f"Use {remedy if working <= overlap.k else 'another n_neighbors'}."
            )
        return self.threshold


class KNNUndRandom(Seeded, UnderSampler, DistanceSampler):
    """Clear the minority's surroundings with KNN-Und, then draw at random down to the size asked.

    Args:
        n_neighbors: KNN-Und's k.
        threshold: KNN-Und's t. It is raised for a class that it would take below its size.
    """

    name = "knn-und-random"
    jobs = ("balance",)

    n_neighbors: Count = 5
    threshold: Count = 2

    def _choose(self, rows: Rows) -> Choice:
        _check_threshold(self.threshold, self.n_neighbors)
        sizes = self._sizes(rows)
        outcome = _Outcome(rows, self.n_neighbors, reduced=np.flatnonzero(sizes < rows.counts))
        for label in outcome.reduced:
            overlap = outcome.overlap(label)
            outcome.remove(label, overlap, overlap.lowest_leaving(sizes[label], self.threshold))
            left = np.flatnonzero(outcome.kept & (rows.labels == label))
            undrawn = rows.rng.permutation(left)[sizes[label] :]
            outcome.kept[undrawn], outcome.reasons[undrawn] = False, NOT_DRAWN
        return outcome.choice()


def _check_threshold(threshold: int, k: int) -> None:
    if threshold > k:
        raise InputError(f"threshold must be from 1 to n_neighbors, here {k}; not {threshold}.")


class Overlap:
    """Which of `rows` have at least t rows of `minority` among their k nearest, for any t.

    That holds exactly when fewer than k rows are closer than the t-th nearest of the minority,
    which needs no lists of neighbours. A higher t removes a subset of what a lower one does, so
    each new t searches only among the rows that the known ones leave open. At k + 1, none go.
    """

    def __init__(self, search: Search, rows: Ints, minority: Ints, k: int) -> None:
        self.search, self.rows, self.minority, self.k = search, rows, minority, k
        self.nearest, self.distance = np.full(len(rows), -1), np.full(len(rows), np.nan)
        self._removed = {0: np.ones(len(rows), dtype=bool), k + 1: np.zeros(len(rows), dtype=bool)}

    def removed(self, threshold: int) -> Mask:
        if threshold not in self._removed:
            possibly = self._removed[max(t for t in self._removed if t < threshold)]
            surely = self._removed[min(t for t in self._removed if t > threshold)]
            removed, undecided = surely.copy(), possibly & ~surely
            if threshold <= len(self.minority):
                asking = self.rows[undecided]
                rows, distances = self.search.first_and_kth(threshold, asking, self.minority)
                self.nearest[undecided], self.distance[undecided] = rows[:, 0], distances[:, 0]
                radius = distances[:, -1] / (1 + TIE)
                removed[undecided] = self.search.count_closer(radius, asking, cap=self.k) < self.k
            self._removed[threshold] = removed
        return self._removed[threshold]

    def left(self, threshold: int) -> int:
        return len(self.rows) - int(np.count_nonzero(self.removed(threshold)))

    def lowest_leaving(self, size: int, start: int = 1) -> int:
        """The lowest threshold, from `start` up, that leaves at least `size` rows."""
        low = high = start
        while high <= self.k and self.left(high) < size:
            low, high = high + 1, min(2 * high, self.k + 1)
        return bisect_left(range(high), size, low, key=self.left)


class _Outcome:
    """The removals from the `reduced` classes so far. All other classes are the minority."""

    def __init__(self, rows: Rows, k: int, reduced: Ints) -> None:
        self.rows, self.k, self.reduced = rows, k, reduced
        self.minority = np.flatnonzero(~np.isin(rows.labels, reduced))
        self.kept = np.ones(len(rows), dtype=bool)
        self.reasons = np.empty(len(rows), dtype=object)
        self.neighbor, self.distance = np.full(len(rows), -1), np.full(len(rows), np.nan)
        self.thresholds: dict[object, int | None] = {}

    def overlap(self, label: int) -> Overlap:
        return Overlap(self.rows.search, self.rows.of_class(label), self.minority, self.k)

    def remove(self, label: int, overlap: Overlap, threshold: int) -> None:
        gone = overlap.rows[overlap.removed(threshold)]
        self.kept[gone] = False
        self.reasons[gone] = f"{threshold} or more minority rows among its {self.k} nearest"
        self.neighbor[overlap.rows], self.distance[overlap.rows] = overlap.nearest, overlap.distance
        self.thresholds[self.rows.name(label)] = int(threshold) if threshold <= self.k else None

    def choice(self) -> Choice:
        why_kept = np.array(["away from the minority"], dtype=object).repeat(len(self.rows))
        why_kept[self.minority] = "its class is not reduced"
        details = {"n_neighbors": int(self.k), "threshold": self.thresholds}
        return Choice(
            self.kept, self.reasons, why_kept, self.neighbor, self.distance, details=details
        )

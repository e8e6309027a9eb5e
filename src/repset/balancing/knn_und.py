"""KNN under-sampling (Beckmann, Ebecken and de Lima 2015), alone and before a random draw."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.counting import copy_numbers, odd_root
from repset.errors import InputError, warn
from repset.neighbors import TIE
from repset.neighbors.votes import pile_voters
from repset.parameters import Count, Seeded
from repset.sampler import Choice, ClassCounts, Cleaner, DistanceSampler, Rows, UnderSampler
from repset.sampler.choice import NOT_DRAWN, NOT_REDUCED

# One row in so many is sampled, within these bounds, as each costs as much as a dozen counts.
SAMPLE_STEP, SAMPLE_SIZES = 40, (32, 128)
MAX_LISTED = 32
ALL_ASK_FROM = 0.8  # of the rows as queries, it is quicker to let every row ask

LARGE_CLASS = 1.5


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


class _Listed(NamedTuple):
    """The distances from the rows that `asked` to their last few minority rows, up to the t-th."""

    t: int
    asked: Mask
    distances: Floats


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
        # Per row, the widest radius known to hold fewer than k rows, and the least to hold k.
        self._has_fewer, self._has_enough = np.zeros(self.size), np.full(self.size, np.inf)
        self._listed = _Listed(0, np.zeros(self.size, dtype=bool), np.empty((0, 0)))
        return np.ones(self.size, dtype=bool), np.zeros(self.size, dtype=bool)

    def _decide(self, threshold: int, surely: Mask, possibly: Mask) -> Mask:
        undecided, radii = possibly & ~surely, np.full(self.size, np.nan)
        radii[undecided] = inside(self._to_minority(threshold, undecided))
        # Where distances tie, as among categories, a row often asks again with the same radius.
        removed = surely | (radii <= self._has_fewer)
        asking = ~removed & (radii < self._has_enough)
        removed[asking] = self._have_fewer(self.rows[asking], radii[asking])
        self._has_fewer = np.where(asking & removed, radii, self._has_fewer)
        self._has_enough = np.where(asking & ~removed, radii, self._has_enough)
        return removed

    def _have_fewer(self, queries: Ints, radii: Floats) -> Mask:
        if len(queries) < ALL_ASK_FROM * self.search.n_rows:
            return self.search.fewer_closer(self.k, radii, queries)
        # Where all rows ask, if only with a radius of 0, a tile serves both of its sides.
        of_all = np.zeros(self.search.n_rows)
        of_all[queries] = radii
        return self.search.fewer_closer(self.k, of_all)[queries]

    def _to_minority(self, t: int, asking: Mask) -> Floats:
        """The distances to the t-th nearest minority row. A search serves a few lower t too."""
        listed = self._listed
        if not (0 <= listed.t - t < MAX_LISTED and listed.asked[asking].all()):
            found = self.search.first_and_kth(t, self.rows[asking], self.minority, MAX_LISTED)
            self.nearest[asking], self.distance[asking] = found.rows[:, 0], found.distances[:, 0]
            self._listed = listed = _Listed(t, asking, found.distances)
        return listed.distances[asking[listed.asked], t - listed.t - 1]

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


class Cuts(NamedTuple):
    """Each reduced class's overlap and threshold, and any sizes to draw down to afterwards."""

    k: int
    by_class: dict[int, tuple[Any, int]]
    sizes: Ints | None = None

    def reason(self, threshold: int) -> str:
        return f"{threshold} or more minority rows among its {self.k} nearest"

    def details(self, rows: ClassCounts) -> dict[str, Any]:
        thresholds = {
            rows.name(label): int(threshold) if threshold <= self.k else None
            for label, (_, threshold) in self.by_class.items()
        }
        return {"n_neighbors": int(self.k), "threshold": thresholds}


class OverlapSampler(DistanceSampler):
    """Removes the rows that overlap the minority. A subclass settles k and t, in `cuts`."""

    jobs = ("balance",)

    def cuts(self, rows: ClassCounts, overlap_type: type[Overlap]) -> Cuts:
        raise NotImplementedError

    @property
    def n_neighbors_(self) -> int:
        """The k that was used."""
        return int(self.details_["n_neighbors"])

    @property
    def threshold_(self) -> dict[Any, int | None]:
        """The t that was used for each reduced class, or None where it removed nothing."""
        return dict(self.details_["threshold"])

    def _choose(self, rows: Rows) -> Choice:
        cuts = self.cuts(rows, OverlapInMemory)
        kept, reasons = np.ones(len(rows), dtype=bool), np.empty(len(rows), dtype=object)
        why_kept = np.array([NOT_REDUCED], dtype=object).repeat(len(rows))
        neighbor, distance = np.full(len(rows), -1), np.full(len(rows), np.nan)
        undrawn = np.zeros(len(rows), dtype=bool)
        for label, (overlap, t) in cuts.by_class.items():
            members, removed = overlap.rows, overlap.removed(t)
            why_kept[members], kept[members] = "away from the minority", ~removed
            reasons[members[removed]] = cuts.reason(t)
            neighbor[members], distance[members] = overlap.nearest, overlap.distance
            if cuts.sizes is not None:
                undrawn[rows.rng.permutation(members[~removed])[cuts.sizes[label] :]] = True
        kept[undrawn], reasons[undrawn] = False, NOT_DRAWN
        details = cuts.details(rows)
        return Choice(kept, reasons, why_kept, neighbor, distance, details=details, undrawn=undrawn)


class KNNUnd(Cleaner, OverlapSampler):
    """Remove the majority rows that have minority rows among their nearest neighbours.

    This clears the region around a rare class; it does not reach any given size. Of three or more
    classes, those over 1.5 times the smallest are reduced, and all the others are the minority.

    Args:
        n_neighbors: k. "auto" is the square root of the number of rows, rounded and made odd.
        threshold: t, the number of minority rows among the k that removes a row. "auto" leaves
            two classes closest in size; of more classes, it takes none below the smallest.
        sampling_strategy: The classes to reduce, as a list, "majority" or "not minority".

    Examples:
        >>> X, y = [[0.0], [0.5], [1.5], [4.0], [4.5], [5.5]], [0, 0, 0, 0, 1, 1]
        >>> KNNUnd(n_neighbors=2, threshold=1).fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 4, 5]
    """

    name = "knn-und"
    needs_minority = True

    n_neighbors: Count | Literal["auto"] = "auto"
    threshold: Count | Literal["auto"] = "auto"

    def cuts(self, rows: ClassCounts, overlap_type: type[Overlap]) -> Cuts:
        k = odd_root(len(rows)) if self.n_neighbors == "auto" else self.n_neighbors
        if self.threshold != "auto":
            _check_threshold(self.threshold, k)
        reduced, by_class = self._classes(rows), {}
        for label in reduced.tolist():
            overlap = overlap_type(rows, label, reduced, k)
            by_class[label] = overlap, self._threshold(overlap, rows, label)
        if by_class and all(overlap.left(t) == overlap.size for overlap, t in by_class.values()):
            warn(f"Nothing was removed, with k = {k}. To reach a given ratio, use knn-und-random.")
        return Cuts(k, by_class)

    def _auto_classes(self, rows: ClassCounts) -> Ints:
        counts = self._counts(rows)
        factor = 1 if np.count_nonzero(counts) == 2 else LARGE_CLASS
        if not len(large := np.flatnonzero(counts > factor * counts[counts > 0].min())):
            times = f"over {factor} times as large as" if factor > 1 else "larger than"
            warn(f"There is nothing to reduce: no class is {times} the smallest.")
        return large

    def _threshold(self, overlap: Overlap, rows: ClassCounts, label: int) -> int:
        if self.threshold == "auto":
            counts = self._counts(rows)
            smallest = int(counts[counts > 0].min())
            safe = overlap.lowest_leaving(smallest)
            fewer = overlap.left(safe - 1)
            # Falling short of the minority may be nearer to even, as a ratio, than staying above.
            is_nearer = fewer < smallest and fewer * overlap.left(safe) >= smallest**2
            if np.count_nonzero(counts) == 2 and is_nearer:
                return overlap.lowest_leaving(fewer)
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


class KNNUndRandom(Seeded, UnderSampler, OverlapSampler):
    """Clear the minority's surroundings with KNN-Und, then draw at random down to the size asked.

    Args:
        n_neighbors: KNN-Und's k.
        threshold: KNN-Und's t. It is raised for a class that it would take below its size.

    Examples:
        >>> X, y = [[row / 10] for row in range(12)], [0] * 9 + [1] * 3
        >>> X_even, y_even = KNNUndRandom(random_state=0).fit_resample(X, y)
        >>> len(y_even), int(sum(y_even))
        (6, 3)
    """

    name = "knn-und-random"

    n_neighbors: Count = 5
    threshold: Count = 2

    def cuts(self, rows: ClassCounts, overlap_type: type[Overlap]) -> Cuts:
        _check_threshold(self.threshold, self.n_neighbors)
        sizes, by_class = self._sizes(rows), {}
        reduced = np.flatnonzero(sizes < rows.counts)
        for label in reduced.tolist():
            overlap = overlap_type(rows, label, reduced, self.n_neighbors)
            by_class[label] = overlap, overlap.lowest_leaving(sizes[label], self.threshold)
        return Cuts(self.n_neighbors, by_class, sizes)


def _check_threshold(threshold: int, k: int) -> None:
    if threshold > k:
        raise InputError(f"threshold must be from 1 to n_neighbors, here {k}; not {threshold}.")

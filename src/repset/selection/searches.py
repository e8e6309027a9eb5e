"""Searches that change one row at a time, for a subset on which 1-NN does well."""

from collections import deque
from typing import Annotated

import numpy as np

from repset.arrays import Floats, Int, Ints, Mask
from repset.neighbors import comes_before, pairwise
from repset.neighbors.exact import in_blocks
from repset.parameters import Between, Count, Seeded, Share
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.cut import Keep, draw_by_class, sizes_to_keep
from repset.space import Points


class AccuracySearch(Seeded, DistanceSampler):
    """A search for a subset on which 1-NN is accurate.

    Args:
        weigh_rare: Whether the rows of a rare class count several times, so that the class is not
            given up. It is rare if under half the size of an average class. The papers use False.
    """

    jobs = ("select",)

    weigh_rare: bool = True

    def _row_weights(self, labels: Ints) -> Ints:
        """How many times each row counts: enough to make its class half the average size."""
        if not self.weigh_rare:
            return np.ones(len(labels), dtype=np.int64)
        counts = np.bincount(labels)
        half_average = len(labels) / (2 * np.count_nonzero(counts))
        return np.ceil(half_average / counts[labels]).astype(np.int64)


class TwoNearest:
    """Each row's two nearest members of a subset, from which any one change can be scored.

    A member is at the distance `to_itself` from itself: infinite to leave it out, or negative to
    put it first. With `labels`, a row sees only members of its own class.

    Attributes:
        rows: The nearest and the second nearest member of each row, or -1; and `distances` to them.
    """

    def __init__(
        self, points: Points, members: Ints, to_itself: float, labels: Ints | None = None
    ) -> None:
        self._points, self._to_itself, self._labels = points, to_itself, labels
        self.members = np.isin(np.arange(points.n_rows), members)
        self.rows = np.full((2, points.n_rows), -1)
        self.distances: Floats = np.full((2, points.n_rows), np.inf)
        self._search(np.arange(points.n_rows))

    def to_all(self, these: Ints) -> Floats:
        """The distances from `these` to every row."""
        distances = pairwise(self._points.take(these), self._points)
        distances[np.arange(len(these)), these] = self._to_itself
        if self._labels is not None:
            distances[self._labels[these, None] != self._labels] = np.inf
        return distances

    def add(self, row: Int) -> None:
        self.members[row] = True
        distances = self.to_all(np.array([row]))[0]
        first, second = comes_before(distances, row, self.distances, self.rows)
        self.rows[1, second], self.distances[1, second] = row, distances[second]
        self.rows[:, first] = self.rows[::-1, first]
        self.distances[:, first] = self.distances[::-1, first]

    def remove(self, row: Int) -> None:
        self.members[row] = False
        self._search(np.flatnonzero((self.rows == row).any(axis=0)))

    def _search(self, queries: Ints) -> None:
        members = np.flatnonzero(self.members)
        points = self._points.take(members)
        for block in in_blocks(queries, len(members)):
            distances = pairwise(self._points.take(block), points)
            distances[block[:, None] == members] = self._to_itself
            if self._labels is not None:
                distances[self._labels[block, None] != self._labels[members]] = np.inf
            for rank in range(2):
                nearest = np.arange(len(block)), distances.argmin(axis=1)
                self.distances[rank, block] = least = distances[nearest]
                self.rows[rank, block] = np.where(least < np.inf, members[nearest[1]], -1)
                distances[nearest] = np.inf


class RMHC(AccuracySearch):
    """Improve a random subset of a given size by swapping one row at a time.

    Skalak's random mutation hill climbing (1994). A random member changes places with a random
    other row, and the swap stands if 1-NN then labels more of the table right.

    Our reading: the first subset is stratified, no class gives up its last member, and accuracy is
    leave-one-out.

    Args:
        keep: The share of the rows to keep, or their count.
        swaps: How many swaps to try.
    """

    name = "rmhc"
    row_limit = 200_000

    keep: Keep = 0.1
    swaps: Annotated[int, Between(0)] = 10_000

    def _choose(self, rows: Rows) -> Choice:
        sizes = sizes_to_keep(self.keep, rows.counts)
        inside = draw_by_class(rows.labels, sizes, rows.rng)
        outside = np.setdiff1d(np.arange(len(rows)), inside)
        subset = TwoNearest(rows.points, inside, to_itself=np.inf)
        labels = np.append(rows.labels, -1)  # for the neighbour -1
        weights = self._row_weights(rows.labels)
        score, perfect = weights @ (labels[subset.rows[0]] == rows.labels), weights.sum()
        with progress("Swapping rows", self.swaps) as advance:
            for _ in range(self.swaps):
                if score == perfect or not len(outside):
                    break
                advance(1)
                here, there = rows.rng.integers(len(inside)), rows.rng.integers(len(outside))
                old, new = inside[here], outside[there]
                if sizes[labels[old]] == 1 and labels[old] != labels[new]:
                    continue
                if (after := weights @ _right_after_swap(subset, labels, old, new)) > score:
                    score, inside[here], outside[there] = after, new, old
                    sizes[labels[old]] -= 1
                    sizes[labels[new]] += 1
                    subset.add(new)
                    subset.remove(old)
        details = {"accuracy": float(np.mean(labels[subset.rows[0]] == rows.labels))}
        return Choice(inside, "not in the best subset", "in the best subset", details=details)


def _right_after_swap(subset: TwoNearest, labels: Ints, old: Int, new: Int) -> Mask:
    orphaned = subset.rows[0] == old
    nearest = np.where(orphaned, subset.rows[1], subset.rows[0])
    distances = np.where(orphaned, subset.distances[1], subset.distances[0])
    nearest[comes_before(subset.to_all(np.array([new]))[0], new, distances, nearest)] = new
    return np.equal(labels[nearest], labels[:-1])


class TabuSearch(AccuracySearch):
    """Search for the smallest subset on which 1-NN stays within an error rate.

    After Zhang and Sun (2002). While the error is tolerable, make the removal that costs least;
    otherwise the addition that gains most. Recent subsets are not visited again.

    Our reading: members label themselves, the search starts from one random row per class, no
    class gives up its last member, and patience counts from the first tolerable subset.

    Args:
        tolerance: The share of the table that the subset may label wrongly.
        memory: How many of the latest subsets are forbidden.
        patience: The search ends after so many moves without a better subset.
    """

    name = "tabu"
    row_limit = 5000
    beyond_limit = "rmhc"

    tolerance: Share = 0.05
    memory: Annotated[int, Between(0, 10**6)] = 100
    patience: Count = 100

    def _choose(self, rows: Rows) -> Choice:
        start = draw_by_class(rows.labels, np.minimum(rows.counts, 1), rows.rng)
        weights = self._row_weights(rows.labels)
        subset = _Moves(rows, start, weights)
        # A subset's hash is the exclusive or of its members' random keys.
        keys = rows.rng.integers(2**63, size=len(rows))
        key = np.bitwise_xor.reduce(keys[subset.members])
        recent = deque([key], self.memory)
        best, record = np.ones(len(rows), dtype=bool), (len(rows), 0)
        idle, begun, error = 0, False, 0.0
        with progress("Searching", len(rows)) as advance:
            while True:
                score = int(subset.members.sum()), int(weights @ subset.wrong)
                if tolerable := score[1] / len(rows) <= self.tolerance:
                    begun = True
                    if score < record:
                        best, record, idle = subset.members.copy(), score, 0
                        error = float(subset.wrong.mean())
                possible, errors, distance = subset.removals() if tolerable else subset.additions()
                allowed = np.flatnonzero(possible & ~np.isin(key ^ keys, recent))
                if idle == self.patience or not len(allowed):
                    break
                row = allowed[np.lexsort((distance[allowed], errors[allowed]))[0]]
                subset.toggle(row)
                recent.append(key := key ^ keys[row])
                idle += begun
                advance(1)
        details = {"error": error}
        return Choice(best, "not in the smallest subset", "in the smallest subset", details=details)


class _Moves:
    """A subset, and what each move would do to it.

    `removals` and `additions` give, per row: whether the move is possible, the change in errors,
    and the change in the total distance from rows to their nearest classmate in the subset.
    """

    def __init__(self, rows: Rows, members: Ints, weights: Ints) -> None:
        self._labels, self._weights = rows.labels, weights
        self._any = TwoNearest(rows.points, members, to_itself=-1)
        self._own = TwoNearest(rows.points, members, to_itself=-1, labels=rows.labels)
        self.members = self._any.members
        self._corrected, self._spoiled = np.zeros((2, len(rows)), dtype=np.int64)
        self._saved = np.zeros(len(rows))
        self._count_additions(np.arange(len(rows)), [(1, *self._state())])

    @property
    def wrong(self) -> Mask:
        return np.not_equal(self._labels[self._any.rows[0]], self._labels)

    def removals(self) -> tuple[Mask, Ints, Floats]:
        labels, own = self._labels, self._own
        wrong = (labels[self._any.rows] != labels) * self._weights
        errors = np.bincount(self._any.rows[0], wrong[1] - wrong[0], len(labels))
        distance = np.bincount(own.rows[0], own.distances[1] - own.distances[0], len(labels))
        return self.members & (own.rows[1] >= 0), errors, distance.astype(float)

    def additions(self) -> tuple[Mask, Ints, Floats]:
        return ~self.members & (self._corrected > 0), self._spoiled - self._corrected, -self._saved

    def toggle(self, row: int) -> None:
        before = self._state()
        for nearest in (self._any, self._own):
            if nearest.members[row]:
                nearest.remove(row)
            else:
                nearest.add(row)
        after = self._state()
        changed = np.any([old != new for old, new in zip(before, after, strict=True)], axis=0)
        self._count_additions(np.flatnonzero(changed), [(-1, *before), (1, *after)])

    def _state(self) -> tuple[Ints, Floats, Floats]:
        nearest, own = self._any, self._own
        return nearest.rows[0].copy(), nearest.distances[0].copy(), own.distances[0].copy()

    def _count_additions(
        self, queries: Ints, states: list[tuple[int, Ints, Floats, Floats]]
    ) -> None:
        """Add or subtract what each addition would do for `queries`, so that a move is cheap."""
        labels = self._labels
        candidates = np.arange(len(labels))
        for block in in_blocks(queries, len(labels)):
            distances = self._any.to_all(block)
            alike = labels[block, None] == labels
            for sign, nearest, reach, own_reach in states:
                taken = comes_before(
                    distances, candidates, reach[block, None], nearest[block, None]
                )
                wrong = labels[nearest[block]] != labels[block]
                weights = sign * self._weights[block]
                self._corrected += np.einsum("i,ij->j", weights[wrong], (taken & alike)[wrong])
                self._spoiled += np.einsum("i,ij->j", weights[~wrong], (taken & ~alike)[~wrong])
                self._saved += sign * ((own_reach[block, None] - distances).clip(0) * alike).sum(0)

"""Eshelman's CHC algorithm on subsets of rows, and the 1-NN test that scores them."""

from collections.abc import Callable
from math import ceil
from typing import Annotated, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.counting import deal
from repset.neighbors.exact import ranked_neighbors
from repset.parameters import Between, Count, Seeded, Share
from repset.runtime.compiling import kernel
from repset.runtime.progress import progress
from repset.runtime.threads import thread_count
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.searches import AccuracySearch
from repset.space import Points
from repset.space.centers import central_members

Fitness: TypeAlias = Callable[[Mask], Floats]

REDRAWN_AT_RESTART = 0.35
ON_AT_RESTART = 0.05
NO_NEIGHBOR = np.iinfo(np.uint16).max


class Evolving(Seeded, DistanceSampler):
    """A sampler that breeds subsets, each with one bit per row.

    Args:
        population: How many subsets live at a time.
        evaluations: How many subsets are scored in all.
        inclusion: The chance that a child takes up a row which its other parent hands over. Under
            1, children tend to be smaller than their parents.
    """

    population: Annotated[int, Between(2, 10_000)] = 50
    evaluations: Count = 10_000
    inclusion: Share = 0.25

    def _evolve(self, fitness: Fitness, n_bits: int, rng: np.random.Generator) -> Mask:
        """The fittest subset found."""
        parents = rng.random((min(self.population, self.evaluations), n_bits)) < 0.5
        scores = fitness(parents)
        left, threshold = self.evaluations - len(parents), n_bits / 4
        with progress("Evolving", left) as advance:
            while left:
                if restart := threshold < 0:
                    best = [scores.argmax()]
                    parents, scores = parents[best], scores[best]
                    children = _variations(parents[0], self.population - 1, rng)[:left]
                    threshold = REDRAWN_AT_RESTART * (1 - REDRAWN_AT_RESTART) * n_bits
                else:
                    children = _offspring(parents, threshold, self.inclusion, rng)[:left]
                entered = False
                if len(children):
                    scores = np.concatenate([scores, fitness(children)])
                    fittest = np.argsort(-scores, kind="stable")[: self.population]
                    entered = fittest.max() >= len(parents)
                    parents, scores = np.concatenate([parents, children])[fittest], scores[fittest]
                if not (entered or restart):
                    threshold -= 1
                left -= len(children)
                advance(len(children))
        return parents[scores.argmax()]


class CHC(Evolving, AccuracySearch):
    """Breed a small subset on which 1-NN is accurate.

    The CHC algorithm as Cano, Herrera and Lozano (2003) use it. A subset's fitness weighs the
    leave-one-out accuracy of 1-NN against the share of rows removed. A large table is dealt into
    stratified parts, whose results are united.

    Our reading: an empty subset scores 0, and parents win ties with their children. A class that
    the search leaves out keeps its most central row.

    Args:
        alpha: The weight of accuracy in the fitness. Reduction has the rest.
        part_size: The most rows in one search. Each part has the full number of evaluations.
    """

    name = "chc"

    alpha: Share = 0.5
    part_size: Annotated[int, Between(10, 10_000)] = 2000

    def _choose(self, rows: Rows) -> Choice:
        n_parts = ceil(len(rows) / self.part_size)
        parts = deal(rows.labels, n_parts, rows.rng)
        fittest, scores = np.zeros(len(rows), dtype=bool), []
        for number in range(n_parts):
            part = np.flatnonzero(parts == number)
            fittest[part], score = self._search(rows, part)
            scores.append(score)
        return Choice(
            fittest,
            "not in the fittest subset",
            "in the fittest subset",
            reserve=central_members(rows.vectors(), rows.labels),
            details={"fitness": float(np.mean(scores))},
        )

    def _search(self, rows: Rows, part: Ints) -> tuple[Mask, float]:
        points, free = rows.points.take(part), np.ones(len(part), dtype=bool)
        one_nn = LeaveOneOutScore(points, rows.labels[part], free, thread_count(self.n_jobs))
        weights = self._row_weights(rows.labels[part]).astype(np.float32)

        def fitness(subsets: Mask) -> Floats:
            accuracy = (one_nn.right(subsets) @ weights).astype(float) / float(weights.sum())
            share = subsets.mean(axis=1)
            return np.where(share > 0, self.alpha * accuracy + (1 - self.alpha) * (1 - share), 0)

        best = self._evolve(fitness, len(part), rows.rng)
        return best, fitness(best[None])[0]


def _offspring(parents: Mask, threshold: float, inclusion: float, rng: np.random.Generator) -> Mask:
    """Pair at random. A pair that differs enough swaps half of the bits in which it does."""
    couples = rng.permutation(len(parents))[: len(parents) // 2 * 2].reshape(2, -1)
    differ = parents[couples[0]] ^ parents[couples[1]]
    apart = differ.sum(axis=1)
    mating = apart / 2 > threshold
    children = parents[couples[:, mating]]
    if mating.any():
        apart = apart[mating]
        couple, bit = np.nonzero(differ[mating])
        shuffled = np.argsort(couple + rng.random(len(couple)))
        halfway = apart.cumsum() - apart + apart // 2  # through each couple's run of bits
        swapped = shuffled[np.arange(len(couple)) < halfway[couple]]
        couple, bit = couple[swapped], bit[swapped]
        turns_on = rng.random(len(bit)) < inclusion
        children[:, couple, bit] = ~children[:, couple, bit] & turns_on
    return np.concatenate(children)


def _variations(best: Mask, count: int, rng: np.random.Generator) -> Mask:
    redrawn, on = rng.random((2, count, len(best)))
    return np.where(redrawn < REDRAWN_AT_RESTART, on < ON_AT_RESTART, best)


class LeaveOneOutScore:
    """Leave-one-out 1-NN on all rows, against subsets of the `free` rows and all the others.

    A row's key for a neighbour is twice that neighbour's rank, plus one if it is an enemy. The
    least key in a subset is then even just where the row is labelled right, and taking it is a
    minimum over 16-bit numbers, many to an instruction.
    """

    def __init__(self, points: Points, labels: Ints, free: Mask, threads: int) -> None:
        keys = ranked_neighbors(points, threads).view(np.uint16)
        ranks = 2 * np.arange(len(labels), dtype=np.uint16)
        for row, label in enumerate(labels):
            keys[row, keys[row].copy()] = ranks
            keys[row] += labels != label
        np.fill_diagonal(keys, NO_NEIGHBOR)
        self._fixed = keys.min(axis=1, where=~free, initial=NO_NEIGHBOR)
        self._keys = np.ascontiguousarray(keys.T[free])

    def right(self, subsets: Mask) -> Mask:
        """Per subset and row, whether the row is labelled right."""
        least = np.tile(self._fixed, (len(subsets), 1))
        _lower(least, self._keys, subsets)
        return least & 1 == 0


@kernel
def _lower(least: Ints, keys: Ints, subsets: Mask) -> None:
    for member in range(len(keys)):
        offered = keys[member]
        for subset in range(len(subsets)):
            if subsets[subset, member]:
                held = least[subset]
                for row in range(len(held)):
                    held[row] = min(held[row], offered[row])

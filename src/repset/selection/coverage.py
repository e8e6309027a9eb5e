"""Choosing the subset that best covers each row with its own class.

A query is a row with a list of close candidates. Its score is its own class's share in the total
closeness of the chosen ones, and the objective is the weighted sum of the scores. A small
`background` closeness belongs to no class, so that a query with no chosen row near it scores 0.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.runtime.compiling import kernel, step
from repset.runtime.progress import progress

FULL_WEIGHT_SHARE = 0.25
EXCHANGES = 10
EXCHANGED_SHARE = 0.15


class Coverage(NamedTuple):
    """For each candidate, the queries that list it; for each query, its totals so far."""

    starts: Ints
    queries: Ints
    closeness: Floats
    same_class: Mask
    labels: Ints
    totals: Floats
    """Per query: the closeness of the chosen rows of its class, that of all, and its weight."""

    @classmethod
    def of(cls, closeness: Any, labels: Ints, weights: Floats, background: float) -> "Coverage":
        """From a sparse queries × candidates matrix. Each candidate is a query once per view."""
        lists = closeness.tocsc()
        own = labels.astype(np.min_scalar_type(labels.max()))
        query_labels = np.resize(own, len(weights))
        same_class = query_labels[lists.indices] == own.repeat(np.diff(lists.indptr))
        # A query with far fewer classmates around it than is usual in its class may be mislabelled.
        classmates = (np.bincount(lists.indices[same_class], minlength=len(weights)) - 1).clip(0.01)
        usual = np.bincount(query_labels, classmates) / np.bincount(query_labels).clip(1)
        weights = weights * np.minimum(1, classmates / (FULL_WEIGHT_SHARE * usual[query_labels]))
        totals = np.c_[np.zeros(len(weights)), np.full(len(weights), background), weights]
        return cls(lists.indptr, lists.indices, lists.data, same_class, labels, totals)


def best_subset(coverage: Coverage, quotas: Ints) -> Mask:
    """Fill each class's quota greedily; then, several times, overfill it and drop the worst."""
    labels = coverage.labels
    chosen = np.zeros(len(labels), dtype=bool)
    available = np.bincount(labels, minlength=len(quotas))
    overfull = np.minimum(np.ceil(quotas * (1 + EXCHANGED_SHARE)).astype(np.int64), available)
    stages = [quotas, *[overfull, quotas] * EXCHANGES]
    with progress("Choosing rows", len(stages)) as advance:
        for sizes in stages:
            wanted = sizes - np.bincount(labels[chosen], minlength=len(quotas))
            movable = np.flatnonzero(np.where(chosen, wanted[labels] < 0, wanted[labels] > 0))
            _flip_best(coverage, chosen, movable, np.abs(wanted))
            advance(1)
    return chosen


@kernel
def _flip_best(coverage: Coverage, chosen: Mask, movable: Ints, flips: Ints) -> None:
    """Add or drop the best of `movable`, one by one, until each class has had its `flips`.

    A gain is brought up to date only when it reaches the top of the heap.
    """
    heap = [(-_gain(coverage, row, chosen[row]), row) for row in movable]
    heapq.heapify(heap)
    remaining = flips.sum()
    while remaining:
        row = heapq.heappop(heap)[1]
        if not flips[coverage.labels[row]]:
            continue
        loss = -_gain(coverage, row, chosen[row])
        if len(heap) and loss > heap[0][0]:
            heapq.heappush(heap, (loss, row))
            continue
        for link in range(coverage.starts[row], coverage.starts[row + 1]):
            change = coverage.closeness[link] * (-1.0 if chosen[row] else 1.0)
            coverage.totals[coverage.queries[link], 0] += change * coverage.same_class[link]
            coverage.totals[coverage.queries[link], 1] += change
        chosen[row] = not chosen[row]
        flips[coverage.labels[row]] -= 1
        remaining -= 1


@step
def _gain(coverage: Coverage, row: int, dropping: bool) -> float:
    gain, sign, totals = 0.0, -1.0 if dropping else 1.0, coverage.totals
    for link in range(np.uint64(coverage.starts[row]), np.uint64(coverage.starts[row + 1])):
        query, change = np.uint64(coverage.queries[link]), coverage.closeness[link] * sign
        own, every, weight = totals[query, 0], totals[query, 1], totals[query, 2]
        gain += weight * ((own + change * coverage.same_class[link]) / (every + change) - own / every)
    return gain

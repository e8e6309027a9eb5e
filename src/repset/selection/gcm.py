"""Merging clusters for as long as their centres label every row right."""

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors import pairwise
from repset.runtime.progress import Advance, progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.prototypes import Prototyper
from repset.selection.subset import warn_of_conflicts
from repset.space.centers import centers

MIN_TRIALS, MAX_TRIALS = 4, 256


class GCM(Prototyper, DistanceSampler):
    """Merge the nearest classmates into centres, while 1-NN on those labels every row right.

    The generalised modified Chang algorithm of Mollineda, Ferri and Vidal (2002). Pairs of
    clusters are tried by the distance between their centres, in sweeps, until a sweep merges none.
    A centre is tested as it will be returned, so rounding it to its columns' types breaks nothing.
    """

    name = "gcm"
    jobs = ("select",)
    row_limit = 2000
    beyond_limit = "cluster-centers"

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        merger = _Merger(rows)
        with progress("Merging", len(rows)) as advance:
            while merger.sweep(advance):
                pass
        return self._centers(rows, merger.clusters)


class _Merger:
    """Clusters, each named by one of its rows, and how their centres label the rows.

    Attributes:
        support: Per row, how many centres of its class are nearer than any other centre.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows, self._labels = rows, rows.labels
        self.clusters = np.arange(len(rows))
        self._active = np.ones(len(rows), dtype=bool)
        self._values = rows.values.copy()
        self._to_centers = pairwise(rows.points)  # clusters × rows
        self._own, self._enemy = np.empty((2, len(rows)))
        self.support = np.empty(len(rows), dtype=np.int64)
        self._recount(self._active)

    def sweep(self, advance: Advance) -> bool:
        """Try every pair once, nearest first, and say whether any merged."""
        points = self._rows.space.encode(self._values)
        queue = _PairQueue(pairwise(points), np.where(self._active, self._labels, -1))
        batch, before = MIN_TRIALS, self._active.sum()
        # Most trials fail, so they run in batches, which grow until one succeeds.
        while (pairs := queue.nearest(batch)).size:
            values = self._merged_centers(*pairs)
            merged = self._rows.space.encode(values)
            distances = pairwise(merged, self._rows.points)
            consistent = self._stay_consistent(pairs, distances)
            if not consistent.any():
                queue.discard(*pairs)
                batch = min(2 * batch, MAX_TRIALS)
                continue
            trial = consistent.argmax()
            queue.discard(*pairs[:, :trial])
            kept, absorbed = pairs[:, trial].tolist()
            self._merge(kept, absorbed, distances[trial])
            self._values[kept] = values[trial]
            for part in ("coordinates", "codes", "spread"):
                getattr(points, part)[kept] = getattr(merged, part)[trial]
            queue.merge(kept, absorbed, pairwise(merged.take(slice(trial, trial + 1)), points)[0])
            batch = max(MIN_TRIALS, 2 * int(trial))
            advance(1)
        return bool(self._active.sum() < before)

    def _merged_centers(self, first: Ints, second: Ints) -> Floats:
        table = self._rows.data.table
        inside = (self.clusters == first[:, None]) | (self.clusters == second[:, None])
        values = centers(table.values[inside.nonzero()[1]], inside.sum(axis=1), table.is_category)
        return table.append(values, first).take(len(table) + np.arange(len(first))).values

    def _stay_consistent(self, pairs: Ints, distances: Floats) -> Mask:
        """Per trial, whether every row that is labelled right would stay so."""
        lost = sum(self._enemy > self._to_centers[absorbed] for absorbed in pairs)
        supported = (self.support > lost) | (distances < self._enemy)
        classmate = self._labels[pairs[0], None] == self._labels
        right = np.where(classmate, supported, distances > self._own)
        return np.asarray((right | (self.support == 0)).all(axis=1))

    def _merge(self, kept: int, absorbed: int, distances: Floats) -> None:
        before = self._to_centers[[kept, absorbed]]
        self.clusters[self.clusters == absorbed] = kept
        self._active[absorbed] = False
        self._to_centers[kept] = distances
        classmate = self._labels == self._labels[kept]
        self.support += classmate * ((distances < self._enemy) - (before < self._enemy).sum(axis=0))
        nearest = np.minimum(before.min(axis=0), distances)
        self._recount(nearest <= np.where(classmate, self._own, self._enemy))

    def _recount(self, queries: Mask) -> None:
        distances = self._to_centers[np.ix_(self._active, queries)].T
        alike = self._labels[queries, None] == self._labels[self._active]
        self._own[queries] = np.where(alike, distances, np.inf).min(axis=1)
        self._enemy[queries] = enemy = np.where(alike, np.inf, distances).min(axis=1)
        self.support[queries] = (distances < enemy[:, None]).sum(axis=1)


class _PairQueue:
    """The untried pairs of clusters with the same label. An absorbed one has the label -1."""

    def __init__(self, distances: Floats, labels: Ints) -> None:
        waiting = np.triu((labels[:, None] == labels) & (labels >= 0), 1)
        self._distances, self._labels = np.where(waiting, distances, np.inf), labels
        self._bounds = self._distances.min(axis=1)  # never above a cluster's nearest pair

    def nearest(self, count: int) -> Ints:
        """Up to `count` of the nearest pairs, in order, as two rows. Empty only at the end."""
        while True:
            firsts = np.argsort(self._bounds, kind="stable")[:count]
            reach, block = self._bounds[firsts[-1]], self._distances[firsts]
            self._bounds[firsts] = block.min(axis=1)
            first, second = np.nonzero((block <= reach) & (block < np.inf))
            if len(first) or self._bounds.min() == np.inf:
                order = np.argsort(block[first, second], kind="stable")[:count]
                return np.array([firsts[first[order]], second[order]])

    def discard(self, first: Ints, second: Ints) -> None:
        self._distances[first, second] = np.inf

    def merge(self, kept: int, absorbed: int, distances: Floats) -> None:
        self._labels[absorbed] = -1
        self._distances[kept] = np.where(self._labels == self._labels[kept], distances, np.inf)
        self._distances[absorbed] = self._distances[:, [kept, absorbed]] = np.inf
        self._bounds[[kept, absorbed]] = self._distances[kept].min(), np.inf

"""The generalised condensed nearest neighbour rule of Chang, Lin and Lu."""

import numpy as np

from repset.arrays import Ints, Mask
from repset.neighbors import Search, comes_before, pairwise
from repset.parameters import Share
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.subset import is_wrong, warn_of_conflicts

# Up to this many queries, plain distances cost less than building a tree.
MAX_PLAIN_QUERIES = 16


class GCNN(DistanceSampler):
    """Generalised CNN: add rows until every row is nearer to its own class by a margin.

    Chang, Lin and Lu 2006. In each round, the rows that miss the margin vote for their nearest
    such classmate, and each class's winner is kept. The default margin is our choice among those
    that the paper tries.

    Args:
        margin: ρ, as a share of the smallest distance between rows of different classes.
    """

    name = "gcnn"
    jobs = ("select",)
    row_limit = 20_000
    beyond_limit = "fcnn"

    margin: Share = 0.25

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        margin = self.margin * rows.search.nearest_enemy(rows.labels).distances.min()
        own, enemy = np.full((2, len(rows)), np.inf)
        kept, unabsorbed = np.zeros(len(rows), dtype=bool), np.ones(len(rows), dtype=bool)
        by_class = [_Votes(rows.search, rows.of_class(label)) for label in rows.classes]
        n_absorbed = 0  # the most so far
        with progress("Condensing", len(rows)) as advance:
            while unabsorbed.any():
                for votes in (each for each in by_class if unabsorbed[each.rows].any()):
                    winner = votes.winner(unabsorbed)
                    distances = pairwise(rows.points.take(np.array([winner])), rows.points)[0]
                    kept[winner], distances[winner] = True, 0
                    same_class = rows.labels == rows.labels[winner]
                    own = np.where(same_class, np.minimum(own, distances), own)
                    enemy = np.where(same_class, enemy, np.minimum(enemy, distances))
                unabsorbed = is_wrong(own, enemy - margin)
                gain = max(0, int(np.count_nonzero(~unabsorbed)) - n_absorbed)
                advance(gain)
                n_absorbed += gain
        return Choice(
            kept,
            "nearer to a kept row of its class than to any other, by the margin",
            "chosen by the rows that missed the margin",
        )


class _Votes:
    """One class's votes. A voter looks again only if its candidate leaves, or new ones arrive."""

    def __init__(self, search: Search, rows: Ints) -> None:
        self.search, self.rows = search, rows
        self.voting = np.zeros(len(rows), dtype=bool)
        self.candidate, self.distance = np.arange(len(rows)), np.full(len(rows), np.inf)

    def winner(self, unabsorbed: Mask) -> int:
        voting = unabsorbed[self.rows]
        arrived = voting & ~self.voting
        stale = np.flatnonzero(arrived | (voting & ~voting[self.candidate]))
        self.voting = voting
        self.candidate[stale], self.distance[stale] = stale, np.inf
        settled = np.setdiff1d(np.flatnonzero(voting), stale, assume_unique=True)
        self._consider(settled, np.flatnonzero(arrived))
        self._consider(stale, np.flatnonzero(voting))
        return int(self.rows[np.bincount(self.candidate[voting]).argmax()])

    def _consider(self, voters: Ints, candidates: Ints) -> None:
        if not (len(voters) and len(candidates)):
            return
        queries, among = self.rows[voters], self.rows[candidates]
        if min(len(voters), len(candidates)) <= MAX_PLAIN_QUERIES:
            matrix = pairwise(self.search.points.take(queries), self.search.points.take(among))
            matrix[voters[:, None] == candidates] = np.inf
            found, distances = candidates[matrix.argmin(axis=1)], matrix.min(axis=1)
        else:
            near = self.search.nearest(1, queries, among)
            found, distances = np.searchsorted(self.rows, near.rows[:, 0]), near.distances[:, 0]
        better = comes_before(distances, found, self.distance[voters], self.candidate[voters])
        self.candidate[voters[better]] = found[better]
        self.distance[voters[better]] = distances[better]

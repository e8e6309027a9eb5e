"""What the editors share: Wilson's test, alone and on neighbour lists that follow removals."""

from typing import Literal, TypeAlias

import numpy as np

from repset.arrays import Ints, Mask
from repset.neighbors import TIE, Neighbors, Search, vote
from repset.neighbors.search import Among
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.sampler.strategy import Classes

VoteRule: TypeAlias = Literal["mode", "all"]


class Editor(Cleaner, DistanceSampler):
    """A sampler that removes noise, by default from every class, as the papers do.

    A rare class that overlaps a common one loses most: `sampling_strategy="auto"` spares it.

    Args:
        sampling_strategy: The classes that may lose rows: a list, "all", "majority",
            "not majority", or "auto", which is "not minority" and what `repset balance` uses.
    """

    sampling_strategy: Classes = "all"


def outvoted(
    search: Search,
    k: int,
    labels: Ints,
    of: Among = None,
    among: Among = None,
    *,
    kind: VoteRule = "mode",
    near: Neighbors | None = None,
) -> Mask:
    """Wilson's test: for each row of `of`, whether its k nearest in `among` vote against it.

    With `kind="all"`, one whole vote against is enough. A row without neighbours passes. `near`
    saves the search, where the k + 1 or more nearest rows are known already.
    """
    of = search.positions(of)
    scores, winners = vote(search, min(k, len(labels)), labels, of, among, near=near)
    if kind == "all":
        scores[np.arange(len(of)), labels[of]] = 0
        return scores.sum(axis=1) >= 1 - TIE
    return (winners >= 0) & (winners != labels[of])


class Editing:
    """The rows kept so far, with the neighbour lists of the `queries`: the rows to be tested.

    One search serves every later vote. A row searches again only when removals use up its list.
    """

    def __init__(self, rows: Rows, queries: Mask, k: int, spare: int = 0) -> None:
        self.search, self.labels, self.k = rows.search, rows.labels, min(k, len(rows))
        self.queries = np.flatnonzero(queries)
        self.near = self.search.nearest(self.k + 1 + spare, self.queries)
        self.kept = np.ones(len(rows), dtype=bool)
        self._reasons = np.empty(len(rows), dtype=object)
        self._editable = queries
        self._neighbor, self._distance = np.full(len(rows), -1), np.full(len(rows), np.nan)

    def outvoted(self, k: int, kind: VoteRule = "mode", only: Mask | None = None) -> Ints:
        """The queries that are still kept and fail Wilson's test, of all or of `only` some."""
        left = self.kept[self.queries]
        places = np.flatnonzero(left if only is None else left & only)
        of, near = self.queries[places], self._lists(places)
        return of[outvoted(self.search, k, self.labels, of, self.kept, kind=kind, near=near)]

    def remove(self, gone: Ints, reason: str, causes: Neighbors | None = None) -> None:
        """Remove queries. The record names the first enemy in `causes`, or on their lists."""
        self.kept[gone], self._reasons[gone] = False, reason
        listed, distances = causes or self._lists(np.searchsorted(self.queries, gone))
        is_enemy = (listed >= 0) & (self.labels[listed] != self.labels[gone, None])
        found = np.flatnonzero(is_enemy.any(axis=1))
        first = found, is_enemy[found].argmax(axis=1)
        self._neighbor[gone[found]], self._distance[gone[found]] = listed[first], distances[first]

    def update_lists(self) -> Mask:
        """Drop the removed rows from the lists, and return the queries whose vote may change."""
        listed, distances = self.near
        left, lost = self.kept[self.queries], (listed >= 0) & ~self.kept[listed]
        # Voters tied at the k-th distance may lie beyond the list.
        tied = distances[:, self.k] <= distances[:, self.k - 1] * (1 + TIE)
        changed = left & (lost[:, : self.k].any(axis=1) | tied)

        places = np.flatnonzero(left & lost.any(axis=1))
        listed[lost], distances[lost] = -1, np.inf
        compacted = places[:, None], np.argsort(listed[places] < 0, axis=1, kind="stable")
        listed[places], distances[places] = listed[compacted], distances[compacted]
        if len(short := places[listed[places, self.k] < 0]):
            fresh = self.search.nearest(listed.shape[1], self.queries[short], self.kept)
            listed[short], distances[short] = fresh
        return changed

    def choice(self, editable: Mask | None = None, **details: int) -> Choice:
        """The outcome so far. `editable` is needed where it differs from the queries."""
        reasons = np.array(["its class is not edited", "its neighbours agree"], dtype=object)
        why_kept = reasons.take(self._editable if editable is None else editable)
        return Choice(
            self.kept, self._reasons, why_kept, self._neighbor, self._distance, details=details
        )

    def _lists(self, places: Ints) -> Neighbors:
        return Neighbors(self.near.rows[places], self.near.distances[places])

"""Wilson's editing and its relatives: they remove the rows that their neighbours contradict."""

from itertools import count, islice
from typing import Literal, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors import TIE, Neighbors, Search, vote
from repset.neighbors.search import Among
from repset.runtime.progress import progress
from repset.sampler import Choice, Cleaner, Count, DistanceSampler, Rows, Share
from repset.sampler.strategy import Classes

Kind: TypeAlias = Literal["mode", "all"]

# Listing a few more neighbours costs far less than searching again after every removal.
SPARE_NEIGHBORS = 4


def outvoted(
    search: Search,
    k: int,
    labels: Ints,
    of: Among = None,
    among: Among = None,
    *,
    kind: Kind = "mode",
    near: Neighbors | None = None,
) -> Mask:
    """Wilson's test: for each row of `of`, whether its k nearest in `among` vote against it.

    With `kind="all"`, one vote against is enough. A row without neighbours passes. `near` saves
    the search, where the k + 1 or more nearest rows are known already.
    """
    of = search.positions(of)
    scores, winners = vote(search, min(k, len(labels)), labels, of, among, near=near)
    if kind == "all":
        return scores[np.arange(len(of)), labels[of]] < scores.sum(axis=1)
    return (winners >= 0) & (winners != labels[of])


class Editing:
    """The rows left so far. One search lists the nearest of those `judged`, for every later vote.

    A row is searched for again only when removals have used up its list.
    """

    def __init__(self, rows: Rows, judged: Mask, k: int, spare: int = 0) -> None:
        self.search, self.labels, self.k = rows.search, rows.labels, min(k, len(rows))
        self.judged = np.flatnonzero(judged)
        self.near = self.search.nearest(self.k + 1 + spare, self.judged)
        self.kept = np.ones(len(rows), dtype=bool)
        self._reasons = np.empty(len(rows), dtype=object)
        self._editable = judged
        self._neighbor, self._distance = np.full(len(rows), -1), np.full(len(rows), np.nan)

    def outvoted(self, k: int, kind: Kind = "mode", asking: Mask | None = None) -> Ints:
        """The judged rows, or those of them `asking`, that are left and fail Wilson's test."""
        left = self.kept[self.judged]
        places = np.flatnonzero(left if asking is None else left & asking)
        of, near = self.judged[places], self._lists(places)
        return of[outvoted(self.search, k, self.labels, of, self.kept, kind=kind, near=near)]

    def remove(self, gone: Ints, reason: str, causes: Neighbors | None = None) -> None:
        """Take judged rows out. The record names the first enemy in `causes`, or on their lists."""
        self.kept[gone], self._reasons[gone] = False, reason
        listed, distances = causes or self._lists(np.searchsorted(self.judged, gone))
        hostile = (listed >= 0) & (self.labels[listed] != self.labels[gone, None])
        found = np.flatnonzero(hostile.any(axis=1))
        first = found, hostile[found].argmax(axis=1)
        self._neighbor[gone[found]], self._distance[gone[found]] = listed[first], distances[first]

    def mend_lists(self) -> Mask:
        """Strike the removed rows off the lists, and tell which judged rows may vote otherwise."""
        listed, distances = self.near
        left, lost = self.kept[self.judged], (listed >= 0) & ~self.kept[listed]
        # Voters tied at the k-th distance may lie beyond the list.
        tied = distances[:, self.k] <= distances[:, self.k - 1] * (1 + TIE)
        changed = left & (lost[:, : self.k].any(axis=1) | tied)

        places = np.flatnonzero(left & lost.any(axis=1))
        listed[lost], distances[lost] = -1, np.inf
        closing_up = places[:, None], np.argsort(listed[places] < 0, axis=1, kind="stable")
        listed[places], distances[places] = listed[closing_up], distances[closing_up]
        if len(short := places[listed[places, self.k] < 0]):
            fresh = self.search.nearest(listed.shape[1], self.judged[short], self.kept)
            listed[short], distances[short] = fresh
        return changed

    def choice(self, editable: Mask | None = None, **details: int) -> Choice:
        """The outcome so far. `editable` is needed where it is not all of the judged rows."""
        reasons = np.array(["its class is not edited", "its neighbours agree"], dtype=object)
        why_kept = reasons.take(self._editable if editable is None else editable)
        return Choice(
            self.kept, self._reasons, why_kept, self._neighbor, self._distance, details=details
        )

    def _lists(self, places: Ints) -> Neighbors:
        return Neighbors(self.near.rows[places], self.near.distances[places])


class Editor(Cleaner, DistanceSampler):
    """A sampler that removes noise, by default from every class.

    Args:
        sampling_strategy: The classes that may lose rows: a list, "all", "majority",
            "not majority", or "auto", which is "not minority" and what `repset balance` uses.
    """

    sampling_strategy: Classes = "all"


class ENN(Editor):
    """Remove the rows that their nearest neighbours outvote.

    The edited nearest neighbour rule (Wilson 1972). All rows are judged first, and then removed
    together.

    Args:
        n_neighbors: k, the number of rows that vote.
        kind_sel: "mode" goes by the majority. "all" removes a row if any neighbour disagrees.
    """

    name = "enn"
    jobs = ("select", "balance")

    n_neighbors: Count = 3
    kind_sel: Kind = "mode"

    def _choose(self, rows: Rows) -> Choice:
        editing = Editing(rows, self._editable(rows), self.n_neighbors)
        editing.remove(editing.outvoted(editing.k, self.kind_sel), self._reason(editing.k))
        return editing.choice(n_neighbors=editing.k)

    def _reason(self, k: int) -> str:
        if self.kind_sel == "all":
            return f"another class is among its {k} nearest"
        return f"outvoted by its {k} nearest"


class RENN(ENN):
    """Repeat ENN on the rows that are left, until it removes no more.

    Repeated ENN (Tomek 1976).

    Args:
        max_iter: The most rounds. None sets no limit.
    """

    name = "renn"

    max_iter: Count | None = None

    def _choose(self, rows: Rows) -> Choice:
        editing = Editing(rows, self._editable(rows), self.n_neighbors, SPARE_NEIGHBORS)
        with progress("Removing rows", len(rows)) as advance:
            for round_number in islice(count(1), self.max_iter):
                asking = editing.mend_lists() if round_number > 1 else None
                if not len(gone := editing.outvoted(editing.k, self.kind_sel, asking)):
                    break
                editing.remove(gone, f"{self._reason(editing.k)}, in round {round_number}")
                advance(len(gone))
        return editing.choice(n_neighbors=editing.k, rounds=round_number)


class AllKNN(ENN):
    """Remove the rows that are outvoted by their 1, 2, ... or k nearest neighbours.

    All-kNN (Tomek 1976). Every vote is taken on the whole table.

    Args:
        stepwise: Whether the rows removed at each k drop out of the later votes, as in Borovicka
            et al. 2012 and imbalanced-learn.
    """

    name = "all-knn"

    stepwise: bool = False

    def _choose(self, rows: Rows) -> Choice:
        spare = SPARE_NEIGHBORS if self.stepwise else 0
        editing = Editing(rows, self._editable(rows), self.n_neighbors, spare)
        failed_at = np.zeros(len(rows), dtype=np.int64)
        for k in range(1, editing.k + 1):
            gone = editing.outvoted(k, self.kind_sel, failed_at[editing.judged] == 0)
            failed_at[gone] = k
            if self.stepwise:
                editing.remove(gone, self._reason(k))
                editing.mend_lists()
        if not self.stepwise:
            for k in np.unique(failed_at[failed_at > 0]):
                editing.remove(np.flatnonzero(failed_at == k), self._reason(k))
        return editing.choice(n_neighbors=editing.k)


class ProbabilityEditing(Editor):
    """Remove the rows whose neighbours do not make their class likely enough.

    Each neighbour gives its class a weight of 1 ÷ (1 + distance), and a class's probability is
    its share of the weight (Vázquez, Sánchez and Pla 2005).

    Args:
        n_neighbors: k, the number of rows that vote.
        threshold: A row stays if its class is the likeliest, with a probability above this. That
            is the paper's WilsonTh; 0 gives its WilsonProb.
    """

    name = "probability-editing"
    jobs = ("select",)

    n_neighbors: Count = 3
    threshold: Share = 0.7

    def _choose(self, rows: Rows) -> Choice:
        editing = Editing(rows, self._editable(rows), self.n_neighbors)
        judged, own = editing.judged, rows.labels[editing.judged]
        scores, winners = vote(
            rows.search,
            editing.k,
            rows.labels,
            judged,
            weigh=lambda pairs: 1 / (1 + pairs.distances),
            near=editing.near,
        )
        top: Floats = scores.max(axis=1) / scores.sum(axis=1)
        unsure = (winners == own) & (top <= self.threshold * (1 + TIE))
        editing.remove(judged[winners != own], "another class is likelier")
        editing.remove(judged[unsure], f"its class has a probability of {self.threshold:g} or less")
        return editing.choice(n_neighbors=editing.k)

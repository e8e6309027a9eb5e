"""Editing: remove the rows that their neighbours contradict, by Wilson's test and its kin."""

from itertools import count, islice
from typing import Annotated, Literal, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors import TIE, Neighbors, Search, vote
from repset.neighbors.search import Among
from repset.parameters import Between, Count, Seeded, Share
from repset.runtime.progress import progress
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.sampler.strategy import Classes

VoteRule: TypeAlias = Literal["mode", "all"]
# Listing a few more neighbours costs far less than searching again after every removal.
SPARE_NEIGHBORS = 4
LISTED_CLASSMATES = 24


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


class ENN(Editor):
    """Remove the rows that their nearest neighbours outvote.

    The edited nearest neighbour rule (Wilson 1972). All rows are tested first, and then removed
    together.

    Args:
        n_neighbors: k, the number of rows that vote.
        kind_sel: "mode" goes by the majority. "all" removes a row if any neighbour disagrees.

    Examples:
        >>> X, y = [[0.0], [0.1], [0.2], [0.3], [5.0], [5.1], [5.2]], [0, 0, 1, 0, 1, 1, 1]
        >>> ENN().fit(X, y).sample_indices_.tolist()
        [0, 1, 3, 4, 5, 6]
    """

    name = "enn"
    jobs = ("select", "balance")

    n_neighbors: Count = 3
    kind_sel: VoteRule = "mode"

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
                only = editing.update_lists() if round_number > 1 else None
                if not len(gone := editing.outvoted(editing.k, self.kind_sel, only)):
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
            gone = editing.outvoted(k, self.kind_sel, failed_at[editing.queries] == 0)
            failed_at[gone] = k
            if self.stepwise:
                editing.remove(gone, self._reason(k))
                editing.update_lists()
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
        queries, own = editing.queries, rows.labels[editing.queries]
        scores, winners = vote(
            rows.search,
            editing.k,
            rows.labels,
            queries,
            weigh=lambda pairs: 1 / (1 + pairs.distances),
            near=editing.near,
        )
        top: Floats = scores.max(axis=1) / scores.sum(axis=1)
        unsure = (winners == own) & (top <= self.threshold * (1 + TIE))
        editing.remove(queries[winners != own], "another class is likelier")
        editing.remove(
            queries[unsure], f"its class has a probability of {self.threshold:g} or less"
        )
        return editing.choice(n_neighbors=editing.k)


class Multiedit(Seeded, Editor):
    """Split the rows into random blocks, and remove those that the next block mislabels.

    Rounds repeat, each with a fresh split, until only pure clusters are left (Devijver and
    Kittler 1980). It needs large classes: small ones are worn away.

    Args:
        n_blocks: The number of blocks.
        patience: How many rounds in a row must remove nothing. The default is our choice.
    """

    name = "multiedit"
    jobs = ("select",)

    n_blocks: Annotated[int, Between(3)] = 3
    patience: Count = 5

    def _choose(self, rows: Rows) -> Choice:
        editable, kept = self._editable(rows), np.ones(len(rows), dtype=bool)
        reasons = np.empty(len(rows), dtype=object)
        classifier = _BlockClassifier(rows)
        rounds = idle_rounds = 0
        with progress("Removing rows", len(rows)) as advance:
            while idle_rounds < self.patience and np.count_nonzero(kept) >= self.n_blocks:
                rounds, idle_rounds = rounds + 1, idle_rounds + 1
                blocks = np.array_split(rows.rng.permutation(np.flatnonzero(kept)), self.n_blocks)
                classifier.update(kept)
                for block, next_block in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
                    if len(gone := classifier.mislabelled(block[editable[block]], next_block)):
                        kept[gone], idle_rounds = False, 0
                        reasons[gone] = f"mislabelled by the next block, in round {rounds}"
                    advance(len(gone))
        why_kept = np.where(editable, "never mislabelled", "its class is not edited")
        return Choice(kept, reasons, why_kept, details={"rounds": rounds})


class _BlockClassifier:
    """1-NN for hundreds of rounds. Each row lists some rows of its class, closer than any enemy.

    A block that holds one of them labels the row correctly, so only the other rows search.
    """

    def __init__(self, rows: Rows) -> None:
        self.search, self.labels = rows.search, rows.labels
        self.classmates = np.full((len(rows), LISTED_CLASSMATES), -1)
        self.searches = 0

    def update(self, kept: Mask) -> None:
        """List the classmates afresh, once searching without them has cost about as much."""
        if self.searches >= 2 * np.count_nonzero(kept):
            listed, distances = self.search.nearest(LISTED_CLASSMATES, kept, kept)
            is_enemy = self.labels[listed] != self.labels[kept, None]
            safe_within = np.where(is_enemy, distances, distances[:, -1:]).min(axis=1)[:, None]
            self.classmates[kept] = np.where(distances * (1 + TIE) < safe_within, listed, -1)
            self.searches = 0

    def mislabelled(self, queries: Ints, block: Ints) -> Ints:
        doubtful = queries[~np.isin(self.classmates[queries], block).any(axis=1)]
        if not len(doubtful):
            return doubtful
        self.searches += len(doubtful)
        return doubtful[outvoted(self.search, 1, self.labels, doubtful, block)]

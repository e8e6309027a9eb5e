"""The edited nearest neighbour rule, and its extensions."""

from itertools import count, islice

import numpy as np

from repset.arrays import Floats
from repset.neighbors import TIE, vote
from repset.parameters import Count, Share
from repset.runtime.progress import progress
from repset.sampler import Choice, Rows
from repset.selection.editing.wilson import Editing, Editor, VoteRule

# Listing a few more neighbours costs far less than searching again after every removal.
SPARE_NEIGHBORS = 4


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

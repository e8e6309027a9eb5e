"""Tomek links, and one-sided selection, which is built on them."""

from typing import Literal

import numpy as np

from repset.arrays import Ints, Mask
from repset.neighbors import Neighbors
from repset.parameters import Count, Seeded
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.sampler.choice import NOT_REDUCED
from repset.selection.condensing.subset import warn_of_conflicts
from repset.selection.editing import outvoted

LINKED = "in a Tomek link"


def tomek_links(rows: Rows, among: Ints) -> Neighbors:
    """For each row, its partner in a link between rows of `among`, or -1; and their distance."""
    search, labels = rows.search, rows.labels
    # Every link has an end outside the largest class, so its rows need not all search.
    ends = among[labels[among] != rows.counts.argmax()]
    nearest = search.nearest(1, ends, among)
    others, distances = nearest.rows[:, 0], nearest.distances[:, 0]
    linked = (others >= 0) & (labels[others] != labels[ends])
    linked[linked] = search.nearest(1, others[linked], among).rows[:, 0] == ends[linked]
    ends, others = ends[linked], others[linked]
    links = Neighbors(np.full(len(rows), -1), np.full(len(rows), np.nan))
    links.rows[ends], links.rows[others] = others, ends
    links.distances[ends] = links.distances[others] = distances[linked]
    return links


class TomekLinks(Cleaner, DistanceSampler):
    """Remove the majority row of each pair that are each other's nearest, but differ in class.

    Such a pair is a Tomek link (Tomek 1976). With `sampling_strategy="all"`, both ends go. A row
    has one nearest neighbour, even where several tie, and so is in at most one link.

    Examples:
        >>> X, y = [[0.0], [1.0], [4.0], [4.5], [9.0]], [0, 0, 0, 1, 1]
        >>> TomekLinks().fit(X, y).sample_indices_.tolist()
        [0, 1, 3, 4]
    """

    name = "tomek"
    jobs = ("balance",)

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        partners, distances = tomek_links(rows, np.arange(len(rows)))
        editable = self._editable(rows)
        why_removed = np.where(distances == 0, "identical to a row of another class", LINKED)
        why_kept = np.where(editable, "in no Tomek link", NOT_REDUCED)
        return Choice(~editable | (partners < 0), why_removed, why_kept, partners, distances)


class OneSidedSelection(Seeded, Cleaner, DistanceSampler):
    """Keep the majority rows near the border, except for those in Tomek links.

    A store holds the minority and a random row of each other class. It takes in the rows that it
    mislabels, all at once, and then loses the majority ends of its links (Kubat and Matwin 1997).

    Args:
        n_neighbors: The number of stored rows that vote.
        n_seeds_S: The number of random rows of each reduced class that the store starts with.
        order: "condense-first" is the paper's, which Batista et al. 2004 call CNN + Tomek links.
            "tomek-first" is our reading of what they call one-sided selection.
    """

    name = "one-sided"
    jobs = ("balance",)
    needs_minority = True

    n_neighbors: Count = 1
    n_seeds_S: Count = 1
    order: Literal["condense-first", "tomek-first"] = "condense-first"

    def _choose(self, rows: Rows) -> Choice:
        editable = self._editable(rows)
        warn_of_conflicts(rows)
        kept = np.ones(len(rows), dtype=bool)
        if self.order == "condense-first":
            kept = self._condense(rows, kept, editable)
        partners, distances = tomek_links(rows, np.flatnonzero(kept))
        linked = editable & (partners >= 0)
        kept &= ~linked
        if self.order == "tomek-first":
            kept = self._condense(rows, kept, editable)
        why_removed = np.where(linked, LINKED, "redundant: the store labels it correctly")
        why_kept = np.where(editable, "in the store", NOT_REDUCED)
        return Choice(kept, why_removed, why_kept, partners, distances)

    def _condense(self, rows: Rows, left: Mask, editable: Mask) -> Mask:
        store = left & ~editable
        for label in self._classes(rows):
            members = np.flatnonzero(left & (rows.labels == label))
            store[rows.rng.permutation(members)[: self.n_seeds_S]] = True
        outside = np.flatnonzero(left & ~store)
        store[outside] = outvoted(rows.search, self.n_neighbors, rows.labels, outside, store)
        return store

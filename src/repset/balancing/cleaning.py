"""Cleaning the border of majority rows: Tomek links, one-sided selection, and NCL."""

from typing import Annotated, Literal

import numpy as np

from repset.arrays import Ints, Mask
from repset.neighbors import Neighbors
from repset.parameters import Between, Count, Seeded
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.sampler.choice import NOT_REDUCED
from repset.selection.editing import Editing, outvoted
from repset.selection.subset import warn_of_conflicts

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


class NCL(Cleaner, DistanceSampler):
    """Remove the majority rows that are outvoted, and those that outvote a minority row.

    The neighbourhood cleaning rule (Laurikkala 2001). The minority is every class that
    `sampling_strategy` leaves out.

    Args:
        n_neighbors: k, the number of rows that vote.
        threshold_cleaning: A class loses rows for outvoting the minority only if it is at least
            this many times as large as the smallest minority class. This is our reading.

    Examples:
        >>> X, y = [[0.0], [0.1], [0.2], [0.3], [5.0], [5.1], [5.2], [5.3]], [0] * 5 + [1] * 3
        >>> NCL().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 3, 5, 6, 7]
    """

    name = "ncl"
    jobs = ("balance",)
    needs_minority = True

    n_neighbors: Count = 3
    threshold_cleaning: Annotated[float, Between(0)] = 0.5

    def _choose(self, rows: Rows) -> Choice:
        editable, class_sizes = self._editable(rows), rows.counts[rows.labels]
        large = class_sizes >= self.threshold_cleaning * class_sizes[~editable].min()

        editing = Editing(rows, np.ones(len(rows), dtype=bool), self.n_neighbors)
        k, wrong = editing.k, editing.outvoted(editing.k)
        editing.remove(wrong[editable[wrong]], f"outvoted by its {k} nearest")

        # Ties do not count here, or one stray row would remove all the copies around it.
        outvoted_minority = wrong[~editable[wrong]]
        removable = np.flatnonzero(editable & large & editing.kept)
        gone = np.intersect1d(editing.near.rows[outvoted_minority, :k], removable)
        nearest = rows.search.nearest(1, gone, outvoted_minority)
        editing.remove(gone, f"among the {k} nearest of an outvoted minority row", nearest)
        return editing.choice(editable, n_neighbors=k)

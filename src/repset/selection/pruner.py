"""Passes of removals over a subset, as the DROP methods and C-Pruner make them.

A query is a row whose k-NN label counts in the tests. It lists its nearest members of the subset.
The first k + 1 are in use, and the rest are spares, so that most removals need no search. A
member's associates are the queries that have it in use.
"""

from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Int, Ints, Mask
from repset.neighbors import Search, SubsetTree, closest, evict, make_pool
from repset.neighbors.tree import ROOT
from repset.runtime.compiling import bare_kernel, step
from repset.runtime.progress import progress
from repset.sampler import Choice, Rows

MAX_COPIES = 32
MIN_STAGE = 512
ROWS_PER_CALL = 128
SPARES = 12
NOBODY = np.int64(-1)  # a plain -1 would have a type of its own, and compile a step twice

# The tests. A row goes if:
DROP_TEST = 0  # its associates are labelled at least as well without it
DROP4_FILTER = 1  # that holds, and its own neighbours outvote it
NOISE_TEST = 2  # it is outvoted, and fewer than k classmates have it among their k nearest
C_PRUNER_TEST = 3  # it is noise, or it and those classmates are right with and without it


class Pruner:
    """A subset that starts as `among`, or as the whole table, and why each row has left it.

    A removal is tested on the labels of the rows that it started with: all of them if
    `count_removed`, or else only those still kept.
    """

    def __init__(
        self, rows: Rows, k: int, *, count_removed: bool = True, among: Mask | None = None
    ) -> None:
        self.search, self.labels = rows.search, rows.labels
        self.k, self.count_removed = int(min(k, len(rows))), count_removed
        self.queries = np.ones(len(rows), dtype=bool) if among is None else among
        self.kept = self.queries.copy()
        self.reasons = np.empty(len(rows), dtype=object)

    def remove(self, removed: Mask, why: str) -> None:
        self.reasons[removed & self.kept] = why
        self.kept &= ~removed

    def enemy_distances(self) -> Floats:
        """For each kept row in turn, the distance to its nearest kept enemy."""
        return self.search.nearest_enemy(self.labels, self.kept, self.kept).distances

    def run(self, keys: Array | None, test: int, why: str) -> bool:
        """Test each kept row, by ascending `keys` or by position, and say whether any went."""
        order = np.flatnonzero(self.kept)
        before = len(order)
        if keys is not None:
            order = order[np.argsort(keys, kind="stable")]
        self._remove_spare_copies()
        order = order[self.kept[order]]
        pool = make_pool(self.search, self.kept, self.kept)
        with progress("Pruning", len(order)) as advance:
            for stage in _stages(order) if self.count_removed else [order]:
                queries = self._queries(stage, test)
                lists = _make_lists(self.search, self.labels, self.k, queries, self.kept)
                for part in np.split(stage, range(ROWS_PER_CALL, len(stage), ROWS_PER_CALL)):
                    _prune(lists, pool, part, test, self.count_removed)
                    advance(len(part))
                self.remove(~pool.members, why)
        return int(self.kept.sum()) < before

    def choice(self, why_kept: str) -> Choice:
        return Choice(self.kept, self.reasons, why_kept)

    def _remove_spare_copies(self) -> None:
        """Late copies of a row are in nobody's list, but testing them in turn is quadratic."""
        spare = self.kept.copy()
        spare[self.search.without_spare_copies(self.kept, max(MAX_COPIES, self.k + 2))] = False
        spare &= np.isin(self.labels, self.labels[self.kept & ~spare])
        self.remove(spare, "one of many identical rows")

    def _queries(self, stage: Ints, test: int) -> Mask:
        """The queries whose label could change while the rows of `stage` are tested.

        One that keeps k classmates closer than any enemy is right throughout. Leaving it out
        spares updating the list of every interior row as a class is peeled towards its border.
        """
        queries = self.queries.copy() if self.count_removed else self.kept.copy()
        untouched = self.kept.copy()
        untouched[stage] = False
        if test in (DROP_TEST, DROP4_FILTER) and untouched.any():
            radii = self.search.nearest_enemy(self.labels, queries, self.kept).distances
            closer = self.search.count_closer(radii, queries, untouched, cap=self.k)
            queries[np.flatnonzero(queries)[closer == self.k]] = False
        return queries


def _stages(order: Ints) -> list[Ints]:
    """The first half of `order`, then half of the rest, and so on."""
    if len(order) <= MIN_STAGE:
        return [order]
    return [order[: len(order) // 2], *_stages(order[len(order) // 2 :])]


class NeighborLists(NamedTuple):
    """Each query's nearest members, and each member's associates as a linked list.

    Query q has k + 1 nodes for those lists, numbered from q × (k + 1). A member's list starts at
    its `first_link`, follows `next_link`, and ends at -1.
    """

    k: int
    labels: Ints
    class_sizes: Ints
    queries: Mask
    near: Ints
    """Per query, members by distance, then -1 if they run out."""
    next_spare: Ints
    first_link: Ints
    next_link: Ints
    votes: Ints
    distances: Floats


def _make_lists(
    search: Search, labels: Ints, k: int, queries: Mask, members: Mask
) -> NeighborLists:
    n_rows, width = len(labels), k + 1 + SPARES
    near = np.full((n_rows, width), -1)
    near[queries] = search.nearest(width, queries, members).rows
    class_sizes = np.bincount(labels[members], minlength=labels.max() + 1)
    lists = NeighborLists(
        k,
        labels,
        class_sizes,
        queries.copy(),
        near,
        next_spare=np.full(n_rows, k + 1),
        first_link=np.full(n_rows, -1),
        next_link=np.full(n_rows * (k + 1), -1),
        votes=np.zeros_like(class_sizes),
        distances=np.empty(width),
    )
    _link_all(lists)
    return lists


@bare_kernel
def _prune(
    lists: NeighborLists, pool: SubsetTree, order: Ints, test: int, count_removed: bool
) -> None:
    """Remove each row of `order` that meets `test`, but leave k + 1 rows and one of each class."""
    for row in order:
        if pool.tree.sizes[ROOT] <= lists.k + 1:
            return
        if lists.class_sizes[lists.labels[row]] == 1 or not _meets(lists, row, test):
            continue
        evict(pool, row)
        lists.class_sizes[lists.labels[row]] -= 1
        lists.queries[row] &= count_removed
        link = lists.first_link[row]
        while link >= 0:
            next_link, query = lists.next_link[link], link // (lists.k + 1)
            if lists.queries[query]:
                if not _replace(lists, pool.members, query, row):
                    closest(pool, query, lists.near[query], lists.distances, np.inf)
                    lists.next_spare[query] = lists.k + 1
                _link(lists, link, lists.near[query, lists.k])
            link = next_link


@bare_kernel
def _link_all(lists: NeighborLists) -> None:
    for query in range(len(lists.near)):
        for place in range(lists.k + 1):
            _link(lists, query * (lists.k + 1) + place, lists.near[query, place])


@step
def _link(lists: NeighborLists, link: int, member: int) -> None:
    if member >= 0:
        lists.next_link[link] = lists.first_link[member]
        lists.first_link[member] = link


@step
def _replace(lists: NeighborLists, members: Mask, query: int, removed: int) -> bool:
    """Take `removed` off a query's list, and append a spare. False if there is none left."""
    near, passed = lists.near[query], False
    for place in range(lists.k):
        passed |= near[place] == removed
        near[place] = near[place + passed]
    for place in range(lists.next_spare[query], len(near)):
        if near[place] < 0 or members[near[place]]:
            near[lists.k], lists.next_spare[query] = near[place], place + 1
            return True
    return False


@step
def _meets(lists: NeighborLists, row: int, test: int) -> bool:
    right = not lists.queries[row] or _is_right(lists, row, NOBODY)
    if test == DROP4_FILTER and right:
        return False
    gain, covered, critical = 0, 0, False
    link = lists.first_link[row]
    while link >= 0:
        query = link // (lists.k + 1)
        if lists.queries[query] and lists.near[query, lists.k] != row:
            before, after = _is_right(lists, query, NOBODY), _is_right(lists, query, row)
            gain += int(after) - int(before)
            if lists.labels[query] == lists.labels[row]:
                covered += 1
                critical |= not (before and after)
        link = lists.next_link[link]
    if test in (DROP_TEST, DROP4_FILTER):
        return gain >= 0
    if right:
        return test == C_PRUNER_TEST and not critical
    return covered < lists.k


@step
def _is_right(lists: NeighborLists, query: int, without: Int) -> bool:
    """Whether a query's k nearest label it correctly. A tie goes to the nearest voter's class."""
    voters = lists.near[query, : lists.k + (without >= 0)]
    most, winner = 0, -1
    for voter in voters:
        if voter >= 0 and voter != without:
            lists.votes[lists.labels[voter]] += 1
    for voter in voters:
        if voter >= 0 and voter != without:
            label = lists.labels[voter]
            if lists.votes[label] > most:
                most, winner = lists.votes[label], label
            lists.votes[label] = 0
    return bool(winner == lists.labels[query])

"""A subset of the rows that grows or shrinks one row at a time, inside a kernel.

`closest` suits a step that depends on the one before. Where many queries are known at once,
`Search` answers them several times faster. A pool belongs to one thread.
"""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors.collectors import NEAREST, Collector, Nearest, sort_heap
from repset.neighbors.group import Group, Queries
from repset.neighbors.instructions import LINE
from repset.neighbors.search import Among, Search
from repset.neighbors.tree import LEAF, KDTree, build_tree
from repset.neighbors.walk import walk
from repset.runtime.compiling import bare_kernel, inlined_kernel, step


class SubsetTree(NamedTuple):
    """A tree with a slot for every candidate. The slots of those left out count as empty."""

    tree: KDTree
    members: Mask
    query: Queries
    group: Group
    n_pushed: Ints


def make_pool(search: Search, members: Among = None, candidates: Among = None) -> SubsetTree:
    """A pool that starts with `members`, and can ever hold only `candidates`."""
    tree = build_tree(search.sketch, search.positions(candidates), search.threads)
    query = Queries(search.points, search.sketch, np.zeros(1, dtype=np.int64), np.zeros(1), True)
    group = Group.for_tree(tree, Collector.nearest(LINE, query.radii))
    pool = SubsetTree(tree, tree.slots >= 0, query, group, np.zeros(1, dtype=np.int64))
    _evict_all(pool, np.setdiff1d(tree.rows, search.positions(members)))
    return pool


@inlined_kernel
def closest(
    pool: SubsetTree, row: int, rows: Ints, distances: Floats, within: float = np.inf
) -> None:
    """Fill `rows` and `distances` as `Search.nearest` would, with the members nearest to `row`."""
    k = len(rows)
    for place in range(k):
        rows[place], distances[place] = -1, within
    pool.query.rows[0], pool.query.radii[0], pool.n_pushed[0] = row, within, 0
    heap = Nearest(rows.reshape(1, k), distances.reshape(1, k))
    if k:
        collector = Collector(NEAREST, k, heap, pool.n_pushed, pool.n_pushed[:0])
        walk(pool.tree, pool.query.points, pool.query, collector, pool.group)
    sort_heap(rows, distances)


@inlined_kernel
def admit(pool: SubsetTree, row: int) -> None:
    _set_member(pool, row, True)


@inlined_kernel
def evict(pool: SubsetTree, row: int) -> None:
    _set_member(pool, row, False)


@bare_kernel
def _evict_all(pool: SubsetTree, rows: Ints) -> None:
    for place in range(len(rows)):
        _set_member(pool, rows[place], False)


@step
def _set_member(pool: SubsetTree, row: int, is_member: bool) -> None:
    tree, change = pool.tree, is_member - pool.members[row]
    if change:
        leaf, lane = tree.slots[row] // LEAF, tree.slots[row] % LEAF
        tree.squares[leaf, lane] = pool.query.sketch.terms[row].square if is_member else np.inf
        pool.members[row] = is_member
        node = len(tree.sizes) // 2 + leaf
        while node:
            tree.sizes[node] += change
            node //= 2

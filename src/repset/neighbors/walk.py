"""Taking groups of queries through a tree."""

import numpy as np

from repset.neighbors.collectors import COUNT, NEAREST, Collector
from repset.neighbors.exact import rounded
from repset.neighbors.group import (
    GROUP,
    Group,
    Queries,
    narrow,
    prefetch_point,
    set_radius,
    shortlist,
    verify,
)
from repset.neighbors.instructions import (
    below,
    count_bits,
    highest_bit,
    least_sums,
    lowest_bit,
    prefetch,
    reaching,
)
from repset.neighbors.tile import screen
from repset.neighbors.tree import LEAF, ROOT, KDTree
from repset.runtime.compiling import bare_kernel, inlined_step, step
from repset.space import Points

# From so many members on, it pays to screen a leaf for all of them, and so for its own rows too.
NEARLY_ALL = 48


@bare_kernel
def walk(
    tree: KDTree, points: Points, queries: Queries, collector: Collector, group: Group
) -> None:
    """Hand `collector` every row of the tree that it needs within each query's radius."""
    sketch, n_leaves = queries.sketch, len(tree.sizes) // 2
    for first in range(0, len(queries.rows), GROUP):
        everyone, own_leaf = _load(group, tree, queries, first, collector.job)
        group.pending[0].node, group.pending[0].members, waiting = ROOT, everyone, 1
        while waiting:
            waiting -= 1
            visit, due = group.pending[waiting], 0
            node = visit.node
            active = visit.members if tree.sizes[node] else 0
            # Testing only every other level halves the work where boxes rule out little.
            if not highest_bit(node) - highest_bit(n_leaves) & 1:
                active = reaching(
                    active,
                    group.columns,
                    sketch.vectors,
                    group.rows,
                    group.reaches,
                    tree.low,
                    tree.high,
                    node,
                )
            if active and node < n_leaves:
                on_left = active & below(group.columns, tree.axes[node], tree.cuts[node])
                far = 2 * node + (2 * count_bits(on_left) > count_bits(active))
                near = group.pending[waiting + 1]
                visit.node, visit.members, near.node, near.members = far, active, far ^ 1, active
                waiting += 2
            elif active:
                leaf = node - n_leaves
                hits = _screen(tree, leaf, queries, group, active, own_leaf)
                if collector.job == NEAREST and collector.wanted <= group.bounds.shape[1]:
                    narrow(tree.gaps, leaf, sketch, collector.wanted, group, hits)
                due = shortlist(tree, points, leaf, sketch, collector, group, hits)
            due = due if waiting else everyone
            while due:
                verify(tree, points, queries, collector, group, lowest_bit(due), not waiting)
                due &= due - 1


@inlined_step
def _load(group: Group, tree: KDTree, queries: Queries, first: int, job: int) -> tuple[int, int]:
    """Make the queries from `first` on the group's members.

    Return their set, and the leaf whose rows they are: -1 if none is, or there are no `floors`.
    """
    sketch, everyone = queries.sketch, 0
    size, own_leaf = np.minimum(GROUP, len(queries.rows) - first), -1
    if size == LEAF and len(queries.floors):
        own_leaf = tree.slots[queries.rows[first]] // LEAF
    for i in range(size):
        member, row, radius = group.members[i], queries.rows[first + i], queries.radii[first + i]
        terms = sketch.terms[row]
        member.query, member.listed, member.bound = first + i, 0, np.inf
        member.gap, member.box_margin = terms.gap, terms.box_margin
        member.blur = terms.rounding + sketch.max_rounding
        member.own = member.own_slot = -1
        if queries.skip_self:
            member.own, member.own_slot = row, tree.slots[row]
        if member.own_slot != own_leaf * LEAF + i:
            own_leaf = -1
        if sketch.is_whole and job & COUNT and terms.gap < np.inf:
            radius = _between_whole_squares(radius)
        group.rows[i], group.squares[i] = row, terms.square
        set_radius(group, i, radius, sketch.zoom)
        for axis in range(len(group.columns)):
            group.columns[axis, i] = sketch.vectors[row, axis]
        for place in range(group.bounds.shape[1]):
            group.bounds[i, place] = np.inf
        everyone |= 1 << i

        if job == NEAREST and not sketch.is_whole:
            prefetch_point(queries.points, row)
        if first + GROUP + i < len(queries.rows):
            coming = queries.rows[first + GROUP + i]
            prefetch(sketch.terms, coming)
            prefetch(sketch.vectors, coming)
            prefetch(sketch.words, coming)
            prefetch(sketch.starts, coming)
            prefetch(tree.slots, coming)
    for leaf in range(own_leaf):
        prefetch(queries.floors, _pair(leaf, own_leaf))
    return everyone, own_leaf


@step
def _between_whole_squares(radius: float) -> float:
    """A radius with the same rows strictly inside, and none on its edge for the bounds to doubt."""
    square = np.rint(radius * radius)
    if not 0 < radius < 1e4:
        return radius
    return float(np.sqrt(square + (rounded(np.sqrt(square)) < radius) - 0.5))


@inlined_step
def _screen(
    tree: KDTree, leaf: int, queries: Queries, group: Group, active: int, own_leaf: int
) -> int:
    """Score a leaf for the `active` members, and return those for which any row passes."""
    prefetch(tree.gaps, leaf)
    is_for_both = 0 <= own_leaf < leaf and count_bits(active) >= NEARLY_ALL
    if is_for_both:
        active = -1
    elif leaf < own_leaf:
        active &= below(queries.floors, _pair(leaf, own_leaf), group.ceilings)
    sketch = queries.sketch
    hits: int = screen(
        tree.panels,
        tree.squares,
        leaf,
        sketch.words,
        sketch.runs,
        sketch.starts,
        sketch.weight,
        sketch.slack,
        group.rows,
        group.limits,
        group.reaches,
        active,
        is_for_both,
        group.scores,
    )
    if is_for_both:
        least_sums(group.scores, group.squares, queries.floors, _pair(own_leaf, leaf))
    return hits


@step
def _pair(earlier: int, later: int) -> int:
    return later * (later - 1) // 2 + earlier

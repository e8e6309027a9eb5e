"""A k-d tree whose leaves are panels of sketches, ready for the tile."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.neighbors.instructions import CACHE_LINE, SET_SIZE
from repset.neighbors.sketch import MAX_SLIP, TERMS, Sketch
from repset.neighbors.tile import LANES
from repset.runtime.compiling import bare_kernel
from repset.runtime.threads import in_chunks

ROOT = 1
LEAF = SET_SIZE
SAMPLED_PER_CUT = 16
# A thread builds whole subtrees of this many levels, up to so many of them at once.
SUBTREE_LEVELS, SUBTREES_AT_ONCE = 8, 4
LOW_HALF = 2**32 - 1


class KDTree(NamedTuple):
    """The root is node 1, and node i has the children 2i and 2i + 1.

    The second half of the nodes are the leaves. Leaf j holds the rows from slot j × LEAF on, so the
    last leaves may be empty.
    """

    rows: Ints
    """The row in each slot."""
    slots: Ints
    """The slot of each row of the table, or -1."""
    panels: Ints
    """Per leaf, the words of its rows, with a column for each."""
    squares: Floats
    """Per leaf, the `square` terms. Infinite for an empty slot, so that it passes no screen."""
    gaps: Floats
    sizes: Ints
    """The number of rows under each node."""
    axes: Ints
    cuts: Floats
    low: Floats
    high: Floats


def build_tree(sketch: Sketch, rows: Ints, threads: int = 1) -> KDTree:
    n_leaves = -(-len(rows) // LEAF)
    levels = max(n_leaves - 1, 0).bit_length()
    sizes, axes = np.zeros((2, 2 << levels), dtype=np.int64)
    low, high = np.full((2, 2 << levels, sketch.vectors.shape[1]), np.inf, dtype=np.float32)
    tree = KDTree(
        rows.astype(np.int64),
        np.full(len(sketch.words), -1),
        aligned((n_leaves, LEAF // LANES, sketch.words.shape[1], LANES), np.int32),
        aligned((n_leaves, LEAF), np.float32),
        aligned((n_leaves, LEAF), np.float32),
        sizes,
        axes,
        np.full(2 << levels, np.inf, dtype=np.float32),
        low,
        -high,
    )

    def finish(slots: slice) -> None:
        for level in range(min(levels, SUBTREE_LEVELS), 0, -1):
            _divide(tree, sketch.vectors, level, slots)
        _fill_leaves(tree, sketch, slots)

    for level in range(levels, SUBTREE_LEVELS, -1):
        divide = partial(_divide, tree, sketch.vectors, level)
        list(in_chunks(divide, len(rows), LEAF << level, threads, "Indexing rows"))
    subtree = LEAF << SUBTREE_LEVELS
    size = subtree * min(round(len(rows) / subtree / threads) or 1, SUBTREES_AT_ONCE)
    list(in_chunks(finish, len(rows), size, threads, "Indexing rows"))
    if np.count_nonzero(tree.slots >= 0) < len(rows):
        tree.gaps[:] = np.inf  # a row that is there twice could otherwise count for itself
    for level in reversed(range(levels)):
        for values, join in (tree.low, np.minimum), (tree.high, np.maximum), (sizes, np.add):
            children = values[2 << level : 4 << level]
            values[1 << level : 2 << level] = join(children[::2], children[1::2])
    return tree


def near_together(tree: KDTree, sketch: Sketch, rows: Ints, are_own: bool) -> Ints:
    """An order of `rows` in which neighbours in space follow each other."""
    # Spare copies are left out of a tree. They come last, so that the rest go leaf by leaf.
    if are_own and np.count_nonzero((slots := tree.slots[rows]) < 0) <= len(rows) // LEAF:
        return np.argsort(slots.astype(np.uint32))
    n_leaves = len(tree.sizes) // 2
    starts, nodes = rows * np.int64(sketch.vectors.shape[1]), np.full(len(rows), ROOT)
    for _ in range(n_leaves.bit_length() - 1):
        values = sketch.vectors.take(starts + tree.axes.take(nodes))
        nodes += nodes + (values >= tree.cuts.take(nodes))
    return np.argsort(nodes.astype(np.min_scalar_type(2 * n_leaves)), kind="stable")


def aligned(shape: tuple[int, ...], dtype: type[np.int32 | np.float32]) -> Array:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE // 4, dtype=dtype)
    return spare[-spare.ctypes.data % CACHE_LINE // 4 :][:size].reshape(shape)


def _divide(tree: KDTree, vectors: Floats, level: int, slots: slice) -> None:
    """Cut the nodes over these slots, so many levels above the leaves, across their widest axes."""
    size, half = LEAF << level, LEAF << level - 1
    node = (len(tree.sizes) >> level + 1) + slots.start // size
    rows, sampled = tree.rows[slots], SAMPLED_PER_CUT + 4 * level
    in_full_nodes = len(rows) // size * size
    for nodes in rows[:in_full_nodes].reshape(-1, size), rows[None, in_full_nodes:]:
        if len(nodes) and nodes.shape[1] > half:
            axes = tree.axes[node : node + len(nodes)]
            _add_keys(nodes, vectors, vectors.view(np.int32), sampled, axes)
            nodes.partition(half)
            tree.cuts[node : node + len(nodes)] = vectors[nodes[:, half] & LOW_HALF, axes]
        node += len(nodes)


@bare_kernel
def _add_keys(nodes: Ints, vectors: Floats, bits: Ints, sampled: int, axes: Ints) -> None:
    """Choose each node's axis, and give each row its place on that as its high half, to sort by.

    `bits` are the `vectors` as integers, which sort alike once the negative ones are flipped.
    """
    for node in range(len(nodes)):
        step, widest = nodes.shape[1] // sampled, -1.0
        for axis in range(vectors.shape[1]):
            total = squares = 0.0
            for place in range(sampled):
                value = np.float64(vectors[nodes[node, place * step] & LOW_HALF, axis])
                total, squares = total + value, squares + value * value
            width = squares - total * total / sampled
            if width > widest:
                axes[node], widest = axis, width
        chosen = np.uint64(axes[node])
        for place in range(nodes.shape[1]):
            row = nodes[node, place] & LOW_HALF
            key = bits[row, chosen]
            nodes[node, place] = (key ^ 0x7FFFFFFF if key < 0 else key) << 32 | row


def _fill_leaves(tree: KDTree, sketch: Sketch, slots: slice) -> None:
    rows = tree.rows[slots]
    rows &= LOW_HALF
    tree.slots[rows] = np.arange(slots.start, slots.stop)
    # The last row fills up the last leaf, which leaves its box as it is.
    padded = np.concatenate([rows, rows[-1:].repeat(-len(rows) % LEAF)]).reshape(-1, LEAF)
    leaves = slice(slots.start // LEAF, slots.start // LEAF + len(padded))
    panels = sketch.for_leaves(padded.reshape(-1, LEAF // LANES, LANES))
    tree.panels[leaves] = panels.swapaxes(2, 3)
    # Unlike records, floats are taken without the GIL.
    terms = sketch.terms[:, None].view(np.float32).take(padded, axis=0).view(TERMS)[..., 0]
    tree.squares[leaves], tree.gaps[leaves] = terms["square"], terms["gap"]
    tree.squares.ravel()[slots.stop : leaves.stop * LEAF] = np.inf

    nodes = len(tree.sizes) // 2 + np.arange(leaves.start, leaves.stop)
    tree.sizes[nodes] = np.minimum(len(rows) - LEAF * np.arange(len(padded)), LEAF)
    vectors = sketch.vectors.take(padded.T, axis=0)
    is_unbounded = np.isinf(terms["box_margin"]).any(axis=1, keepdims=True)
    extent = np.where(is_unbounded, np.inf, MAX_SLIP * sketch.in_bytes)  # see Sketcher._project
    tree.low[nodes], tree.high[nodes] = vectors.min(axis=0) - extent, vectors.max(axis=0) + extent

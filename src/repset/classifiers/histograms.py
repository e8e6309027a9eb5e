"""Regression trees on binned columns, grown leaf by leaf from histograms of the gradients.

A tree is an array of leaves in the order of their making. Leaf 0 starts with every row, and each
later one takes from its `parent` the rows whose bin in `column` lies from `low` to `high`. Bins
count from 1, so an unused leaf, which is all zeros, takes none.
Positions are unsigned throughout, which spares Numba a test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats
from repset.runtime.compiling import bare_kernel, step

_RULE = [("parent", np.uint8), ("low", np.uint8), ("high", np.uint8), ("column", np.uint32)]
# While a tree grows, a leaf has the rows `order[start:stop]`, and the rule of its best split.
BUD = np.dtype([*_RULE, ("start", np.uint32), ("stop", np.uint32), ("gain", float)], align=True)
LEAF = np.dtype([*_RULE, ("value", float)], align=True)
GRADIENT, HESSIAN, COUNT = range(3)
LAST_BIN = 255


class Training(NamedTuple):
    """The rows that the trees learn from, and room to work in.

    Attributes:
        bins: Rows × columns.
        histograms: Leaves × columns × bins × the sums of gradients, of Hessians and of rows.
    """

    bins: Array
    n_bins: Array
    histograms: Floats
    buds: Array
    order: Array
    spare: Array
    min_leaf_rows: int
    l2: float
    learning_rate: float


@bare_kernel
def find_bins(values: Floats, edges: Floats, bins: Array) -> None:
    """Count the edges below each value, from 1. NaN lies above them all."""
    for row in range(len(values)):
        value, above = values[row], 0
        for at in range(len(edges)):
            above += value <= edges[at]
        bins[row] = 1 + len(edges) - above


@bare_kernel
def grow_tree(
    rows: Training, columns: Array, gradients: Floats, hessians: Floats, tree: Array, scores: Floats
) -> None:
    """Fill an empty tree, splitting on these `columns`, and add its values to the rows' scores."""
    buds, order, parent, n_leaves = rows.buds, rows.order, 0, 0
    for at in range(len(order)):
        order[at] = at
    buds[0].start, buds[0].stop = 0, len(order)
    while True:
        _tally(rows, columns, gradients, hessians, n_leaves, parent)
        for leaf in (parent, n_leaves):
            tree[leaf].value = rows.learning_rate * _find_split(rows, columns, leaf)
        n_leaves += 1
        for leaf in range(n_leaves):
            if buds[leaf].gain > buds[parent].gain:
                parent = leaf
        if n_leaves == len(tree) or not buds[parent].gain:
            break
        _split(rows, buds[parent], buds[n_leaves], tree[n_leaves])
    for leaf in range(n_leaves):
        for row in order[buds[leaf].start : buds[leaf].stop]:
            scores[row] += tree[leaf].value


@step
def _tally(
    rows: Training, columns: Array, gradients: Floats, hessians: Floats, leaf: int, parent: int
) -> None:
    """Sum a new leaf's histogram, and take it from its parent's."""
    own, bud = rows.histograms[leaf], rows.buds[leaf]
    flat = rows.histograms.reshape((len(rows.buds), len(own), own[0].size))
    for column in columns:
        flat[leaf, column, : 3 * rows.n_bins[column]] = 0
    for row in rows.order[bud.start : bud.stop]:
        gradient, hessian, bins = gradients[row], hessians[row], rows.bins[row]
        for column in columns:
            sums = own[column, bins[column]]
            sums[GRADIENT] += gradient
            sums[HESSIAN] += hessian
            sums[COUNT] += 1
    for column in columns[: len(columns) if leaf else 0]:
        taken, rest = flat[leaf, column], flat[parent, column]
        for at in range(3 * rows.n_bins[column]):
            rest[at] -= taken[at]


@step
def _find_split(rows: Training, columns: Array, leaf: int) -> float:
    """Note in a leaf's bud its best split, and return its value: a Newton step."""
    histogram, bud, least, l2 = rows.histograms[leaf], rows.buds[leaf], rows.min_leaf_rows, rows.l2
    all_gradient, all_hessian, n_rows = 0.0, 0.0, float(bud.stop - bud.start)
    for at in range(rows.n_bins[columns[0]]):
        all_gradient += histogram[columns[0], at, GRADIENT]
        all_hessian += histogram[columns[0], at, HESSIAN]
    unsplit = all_gradient**2 / (all_hessian + l2)
    best = unsplit + 1e-9
    bud.parent, bud.gain = leaf, 0
    for column in columns[: len(columns) if n_rows >= 2 * least else 0]:
        gradient = hessian = count = 0.0
        for at in range(rows.n_bins[column]):
            sums = histogram[column, at]
            gradient += sums[GRADIENT]
            hessian += sums[HESSIAN]
            count += sums[COUNT]
            if count > n_rows - least:
                break
            below, above = hessian + l2, all_hessian - hessian + l2
            merit = gradient**2 * above + (all_gradient - gradient) ** 2 * below
            if count >= least and merit > best * below * above and sums[COUNT]:
                best = merit / (below * above)
                bud.column, bud.gain = column, best - unsplit
                # The new leaf takes the smaller side, as only its histogram is summed anew.
                bud.low, bud.high = (0, at) if 2 * count < n_rows else (at + 1, LAST_BIN)
    return all_gradient / (all_hessian + l2)


@step
def _split(rows: Training, bud: Array, new: Array, leaf: Array) -> None:
    """Move the rows that a bud's rule takes to a new leaf."""
    leaf["parent"], leaf["column"] = bud["parent"], bud["column"]
    leaf["low"], leaf["high"] = low, high = bud["low"], bud["high"]
    own, bins, n_taken = rows.order[bud["start"] : bud["stop"]], rows.bins[:, bud["column"]], 0
    for at in range(len(own)):
        row = own[np.uint64(n_taken)] = rows.spare[np.uint64(at - n_taken)] = own[at]
        n_taken += (bins[row] >= low) & (bins[row] <= high)
    rest = own[n_taken:]
    for at in range(len(rest)):
        rest[at] = rows.spare[at]
    new["start"], new["stop"] = bud["start"], bud["start"] + n_taken
    bud["start"] += n_taken


@bare_kernel
def add_values(trees: Array, bins: Array, leaves: Array, values: Floats, scores: Floats) -> None:
    """Add the trees' values to each row's score. Here `bins` is columns × rows.

    Every rule is put to every row, without a branch, so a vector instruction serves up to 64.
    """
    for tree in trees:
        leaves[:] = 0
        for number, rule in enumerate(tree):
            values[number] = rule.value
            column, parent, low, high = bins[rule.column], rule.parent, rule.low, rule.high
            for row in range(len(leaves) if high else 0):
                is_taken = (leaves[row] == parent) & (column[row] >= low) & (column[row] <= high)
                leaves[row] = np.uint8(number) if is_taken else leaves[row]
        for row in range(len(leaves)):
            scores[row] += values[leaves[row]]

"""Growing a tree until no test gains anything, on plain arrays."""

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask
from repset.classifiers.c45.flow import Flow, count, divide, enter, new_flow, next_node
from repset.classifiers.c45.gain import Gains, best_column, new_gains
from repset.classifiers.c45.prune import collapse, prune
from repset.classifiers.c45.tree import EFFORT, EPSILON, Sample, Tree, blank_tree, compacted, weigh
from repset.runtime.compiling import kernel, step

PAUSED, NEEDS_NODES, NEEDS_ROOM = range(3)


def fit_tree(
    values: Floats,
    is_category: Mask,
    labels: Ints,
    weights: Floats | None = None,
    *,
    n_classes: int = 0,
    n_levels: Ints | int = 0,
    min_leaf: float = 2,
    confidence: float | None = 0.25,
    raises: bool = True,
) -> Tree:
    """Grow and prune a tree.

    Args:
        values: Rows × columns, with codes from 0 for categories and NaN where missing.
        is_category: For each column.
        labels: Class codes from 0.
        weights: How many rows each row counts as. They are scaled up if they average below 1.
        n_classes: The number of classes, if the last ones may have no rows.
        n_levels: Each column's number of categories, if the last ones may have no rows.
        min_leaf: The weight that two branches of every test must reach.
        confidence: Lower values prune more. None does not prune.
        raises: Whether pruning may put a node's heaviest branch in its place.
    """
    n_classes = max(n_classes, int(labels.max()) + 1)
    if weights is None:
        weights = np.ones(len(labels))
    elif not weights.all():
        values, labels, weights = values[weights > 0], labels[weights > 0], weights[weights > 0]
    columns = np.array(values.T, np.float64, order="C")
    levels = np.zeros(len(columns), np.int64)
    levels[is_category] = np.fmax.reduce(columns[is_category], axis=1, initial=0) + 1
    sample = Sample(
        columns,
        np.maximum(levels, n_levels * is_category),
        labels.astype(np.uint32),
        # Boosting's weights add up to 1, which would be less than one leaf.
        np.asarray(weights, np.float64) / min(1.0, weights.mean()),
        bool(np.isnan(columns).any()),
    )
    tree = grow(sample, n_classes, min_leaf)
    collapse(tree)
    if confidence is not None:
        prune(sample, tree, confidence, raises)
    return compacted(tree)


def grow(sample: Sample, n_classes: int, min_leaf: float) -> Tree:
    """The full tree, in which two branches of every test weigh at least `min_leaf`."""
    numbers = np.flatnonzero(sample.n_levels == 0)
    sorted_by = numbers if len(numbers) else np.zeros(1, np.intp)  # there is always a first lane
    order = np.argsort(sample.values[sorted_by], axis=1).astype(np.uint32)
    tree = blank_tree(256, n_classes)
    flow = new_flow(sample, order, sorted_by, tree.n_nodes, room=2 if sample.has_missing else 1)
    gains = new_gains(sample, n_classes, min_leaf)
    node, n_nodes = 0, 1
    while node >= 0:
        node, n_nodes, state = _grow(sample, tree, flow, gains, order, node, n_nodes)
        if state == NEEDS_NODES:
            tree = Tree._make(map(_doubled, tree))
            flow = flow._replace(spans=_doubled(flow.spans), shares=_doubled(flow.shares))
        elif state == NEEDS_ROOM:
            flow = flow._replace(lanes=_doubled(flow.lanes, 1), undivided=_doubled(flow.undivided))
    return Tree._make(array[:n_nodes] for array in tree)


def _doubled(array: Array, axis: int = 0) -> Array:
    return np.concatenate([array, np.zeros_like(array)], axis)


@kernel
def _grow(
    sample: Sample, tree: Tree, flow: Flow, gains: Gains, order: Ints, node: int, n_nodes: int
) -> tuple[int, int, int]:
    """Grow on from `node`. Returns the node to go on from, or -1; the tree's size; and a state."""
    effort = 0
    while node >= 0 and effort < EFFORT:
        if n_nodes + len(flow.cursors) > len(tree.parent):
            return node, n_nodes, NEEDS_NODES
        if node > 0 and not enter(sample, tree, flow, node):
            return node, n_nodes, NEEDS_ROOM
        effort += count(sample, flow, node, tree.counts) * len(sample.values)
        total, errors = weigh(tree.counts, node)
        column = -1
        if errors > EPSILON and total > 2 * gains.min_leaf - EPSILON:
            column = best_column(sample, flow, gains, tree.counts, node, total)
        if column < 0:
            node = next_node(tree, flow, node, 0)
            continue

        tree.column[node], tree.first_child[node] = column, n_nodes
        tree.n_children[node], tree.threshold[node] = sample.n_levels[column], np.nan
        if sample.n_levels[column] == 0:
            tree.n_children[node] = 2
            tree.threshold[node] = _threshold(sample, flow, gains, order, column)
        for _ in range(tree.n_children[node]):
            tree.parent[n_nodes] = node
            n_nodes += 1
        divide(sample, tree, flow, node)
        node = tree.first_child[node]
    return node, n_nodes, PAUSED


@step
def _threshold(sample: Sample, flow: Flow, gains: Gains, order: Ints, column: int) -> float:
    """The largest value in the whole training set that is not above the middle of the cut."""
    lane = 0
    while flow.sorted_by[lane] != column:
        lane += 1
    below = sample.values[column, flow.lanes[lane, gains.cut[column] - 1]]
    above = sample.values[column, flow.lanes[lane, gains.cut[column]]]
    middle = below / 2 + above / 2
    low, high = 0, order.shape[1]
    while high - low > 1:
        halfway = (low + high) // 2
        value = sample.values[column, order[lane, halfway]]
        if value - middle < gains.resolution[column] / 10 and value < above:
            low = halfway
        else:
            high = halfway
    return sample.values[column, order[lane, low]]

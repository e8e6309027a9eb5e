"""Pruning by pessimistic estimates of error, with subtree raising."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.c45.flow import (
    FREE,
    START,
    STOP,
    Flow,
    count,
    divide,
    enter,
    new_flow,
    next_node,
    rejoin,
)
from repset.classifiers.c45.tree import (
    EFFORT,
    EPSILON,
    Sample,
    Tree,
    branch_of,
    is_last_child,
    list_subtree,
    weigh,
)
from repset.runtime.compiling import kernel, step

MARGIN = 0.1 + EPSILON  # in errors; the smaller tree wins within it
DONE, NEEDS_ROOM = -1, -2


class Pruning(NamedTuple):
    confidence: float
    deviate: float  # the normal one for that confidence
    raises: bool
    estimates: Floats  # of the errors under each node that is pruned already
    trial: Floats  # the counts if a subtree were raised
    nodes: Ints  # working space


def collapse(tree: Tree) -> None:
    """Cut off the subtrees that make no fewer training errors than a leaf would."""
    _collapse(tree, np.zeros(tree.n_nodes))


def prune(sample: Sample, tree: Tree, confidence: float, raises: bool) -> None:
    """Replace subtrees by a leaf, or by their heaviest branch, where that should err no more."""
    n_nodes, deviate = tree.n_nodes, -NormalDist().inv_cdf(confidence)
    work = np.empty(n_nodes), np.empty_like(tree.counts), np.empty(n_nodes, np.int64)
    pruning = Pruning(float(confidence), deviate, bool(raises), *work)
    order, node = np.arange(len(sample.labels))[None], NEEDS_ROOM
    room = 8 if sample.has_missing else 1
    while node != DONE:
        if node == NEEDS_ROOM:  # starting again is safe: what is pruned stays as it is
            flow = new_flow(sample, order, np.zeros(1, np.intp), n_nodes, room)
            node, room = 0, 4 * room
        node = _prune(sample, tree, flow, pruning, node)


@kernel
def _collapse(tree: Tree, below: Floats) -> None:
    for node in range(len(below) - 1, -1, -1):
        errors = weigh(tree.counts, node)[1]
        below[tree.parent[node]] += (below[node] if tree.n_children[node] else errors) * (node > 0)
        if below[node] >= errors - 1e-3:
            tree.n_children[node] = 0


@kernel
def _prune(sample: Sample, tree: Tree, flow: Flow, pruning: Pruning, node: int) -> int:
    """Send rows down from `node`, and prune on the way back. Returns where to go on."""
    effort = 0
    while effort < EFFORT:
        if node > 0 and not enter(sample, tree, flow, node):
            return NEEDS_ROOM
        effort += count(sample, flow, node, tree.counts)
        pruning.estimates[node] = _estimate(pruning, tree.counts, node)
        is_open = tree.n_children[node] > 0
        while not is_open and node > 0 and is_last_child(tree, node):
            node = tree.parent[node]
            rejoin(flow, node)
            effort += 10 * (flow.spans[node, STOP] - flow.spans[node, START])
            as_leaf, as_tree, heaviest = pruning.estimates[node], 0.0, _heaviest_child(tree, node)
            for branch in range(tree.n_children[node]):
                as_tree += pruning.estimates[tree.first_child[node] + branch]
            raised = _estimate_raised(sample, tree, flow, pruning, heaviest)
            if np.isnan(raised):
                return NEEDS_ROOM
            if as_leaf <= min(as_tree, raised) + MARGIN:
                tree.n_children[node] = 0
            elif raised <= as_tree + MARGIN:
                _raise(tree, heaviest)
                is_open = tree.n_children[node] > 0
            else:
                pruning.estimates[node] = as_tree
        if is_open:
            divide(sample, tree, flow, node)
            node = tree.first_child[node]
        elif node == 0:
            return DONE
        else:
            node += 1
    return node


@step
def _heaviest_child(tree: Tree, node: int) -> int:
    heaviest, most = 0, 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        weight = weigh(tree.counts, child)[0]
        if weight > most - EPSILON:
            heaviest, most = child, weight
    return heaviest


@step
def _raise(tree: Tree, child: int) -> None:
    node = tree.parent[child]
    tree.column[node], tree.threshold[node] = tree.column[child], tree.threshold[child]
    tree.first_child[node], tree.n_children[node] = tree.first_child[child], tree.n_children[child]
    for branch in range(tree.n_children[node]):
        tree.parent[tree.first_child[node] + branch] = node


@step
def _estimate_raised(sample: Sample, tree: Tree, flow: Flow, pruning: Pruning, child: int) -> float:
    """The estimate for a child's subtree with all its parent's rows; NaN for lack of room."""
    if not pruning.raises:
        return np.inf
    size = list_subtree(tree, child, pruning.nodes)
    if not sample.has_missing:
        _add_siblings(sample, tree, flow, pruning, child, size)
    elif not _send_all(sample, tree, flow, pruning.trial, child):
        return np.nan
    estimate = 0.0
    for place in range(size):
        if tree.n_children[pruning.nodes[place]] == 0:
            estimate += _estimate(pruning, pruning.trial, pruning.nodes[place])
    return estimate


@step
def _add_siblings(
    sample: Sample, tree: Tree, flow: Flow, pruning: Pruning, child: int, size: int
) -> None:
    """With no value missing, the child's own rows stay in place, and only the others move."""
    for place in range(size):
        for label in range(tree.counts.shape[1]):
            pruning.trial[pruning.nodes[place], label] = tree.counts[pruning.nodes[place], label]
    for place in range(flow.spans[tree.parent[child], START], flow.spans[tree.parent[child], STOP]):
        if not flow.spans[child, START] <= place < flow.spans[child, STOP]:
            row, node = flow.lanes[0, place], child
            while tree.n_children[node]:
                value = sample.values[tree.column[node], row]
                node = tree.first_child[node] + branch_of(tree, node, value)
            pruning.trial[node, sample.labels[row]] += flow.weights[row]


@step
def _send_all(sample: Sample, tree: Tree, flow: Flow, counts: Floats, child: int) -> bool:
    for part in (START, STOP, FREE):
        flow.spans[child, part] = flow.spans[tree.parent[child], part]
    node = child
    while node >= 0:
        if node != child and not enter(sample, tree, flow, node):
            return False
        if tree.n_children[node]:
            divide(sample, tree, flow, node)
            node = tree.first_child[node]
        else:
            count(sample, flow, node, counts)
            node = next_node(tree, flow, node, child)
    return True


@step
def _estimate(pruning: Pruning, counts: Floats, node: int) -> float:
    """The upper confidence limit of a leaf's errors."""
    weight, errors = weigh(counts, node)
    if weight < EPSILON:
        return 0.0
    z, at_least_one = pruning.deviate, max(errors, 1.0)
    limit = max(weight, at_least_one)
    if at_least_one + 0.5 < weight:
        rate = (at_least_one + 0.5) / weight
        spread = z * np.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight * weight))
        limit = weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight)
    if errors >= 1:
        return limit
    # The normal approximation fails below one error, where the limit for none is exact.
    none = weight * (1 - pruning.confidence ** (1 / weight))
    return none + errors * (limit - none)

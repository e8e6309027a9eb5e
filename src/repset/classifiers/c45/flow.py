"""How training rows flow down a tree, depth first.

A node's rows are one span of each lane. A lane is sorted by one column, once, and dividing a span
among the children keeps that order. Rows that lack the tested value go to every child with a
share of their weight, so such a child gets a new span, beyond those in use.
"""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.c45.tree import EPSILON, Sample, Tree, branch_of, is_last_child
from repset.runtime.compiling import step

START, MISSING, STOP, FREE = range(4)


class Flow(NamedTuple):
    """The state of one walk through a tree."""

    lanes: Ints  # lanes × room: row numbers
    sorted_by: Ints  # each lane's column
    spans: Ints  # for each node: the start of its rows and of those missing, their end, free room
    shares: Floats  # for each node: its part of the parent's weight
    weights: Floats  # for each row: its weight at the current node
    undivided: Floats  # beside the first lane: the unshared weights of rows missing a value
    branches: Ints  # the rest is working space
    cursors: Ints
    spare: Ints


def new_flow(sample: Sample, order: Ints, sorted_by: Ints, n_nodes: int, room: int) -> Flow:
    """All rows at the root, in the lanes `order`, which get `room` times their length."""
    n_rows = len(sample.labels)
    lanes = np.empty((len(order), room * n_rows), np.uint32)
    lanes[:, :n_rows] = order
    spans = np.zeros((n_nodes, 4), np.int64)
    spans[0, MISSING:] = n_rows
    branches, spare = np.empty((2, n_rows), np.uint32)
    cursors = np.empty(max(2, sample.n_levels.max()) + 1, np.uint32)
    shares, weights, undivided = np.zeros(n_nodes), sample.weights.copy(), np.empty(room * n_rows)
    return Flow(lanes, sorted_by, spans, shares, weights, undivided, branches, cursors, spare)


@step
def divide(sample: Sample, tree: Tree, flow: Flow, node: int) -> None:
    """Group a node's rows by child, with those that lack the value last."""
    start, stop = flow.spans[node, START], flow.spans[node, STOP]
    first, n_children = tree.first_child[node], tree.n_children[node]
    for branch in range(n_children):
        flow.cursors[branch], flow.shares[first + branch] = 0, 0.0
    column, known = tree.column[node], 0.0
    for place in range(start, stop):
        row = flow.lanes[0, place]
        branch = branch_of(tree, node, sample.values[column, row])
        flow.branches[row] = branch
        if branch < n_children:
            flow.cursors[branch] += 1
            flow.shares[first + branch] += flow.weights[row]
            known += flow.weights[row]

    missing = start
    for child in range(first, first + n_children):
        flow.shares[child] = flow.shares[child] / known if known > EPSILON else 1 / n_children
        flow.spans[child, START] = missing
        missing += flow.cursors[child - first]
        flow.spans[child, STOP] = missing
    flow.spans[node, MISSING] = missing

    for lane in range(len(flow.lanes)):
        if n_children == 2 and missing == stop:
            _divide_in_two(flow.lanes[lane, start:stop], flow.branches, flow.spare)
            continue
        for branch in range(n_children):
            flow.cursors[branch] = flow.spans[first + branch, START] - start
        flow.cursors[n_children] = missing - start
        for place in range(start, stop):
            row = flow.lanes[lane, place]
            flow.spare[flow.cursors[flow.branches[row]]] = row
            flow.cursors[flow.branches[row]] += 1
        for place in range(start, stop):
            flow.lanes[lane, place] = flow.spare[place - start]
    for place in range(missing, stop):
        flow.undivided[place] = flow.weights[flow.lanes[0, place]]


@step
def _divide_in_two(rows: Ints, branches: Ints, spare: Ints) -> None:
    """The usual case, whose two cursors stay in registers."""
    left = right = np.uint64(0)
    for row in rows:
        rows[left] = spare[right] = row
        left += np.uint64(branches[row] == 0)
        right += np.uint64(branches[row])
    for place in range(right):
        rows[left + place] = spare[place]


@step
def enter(sample: Sample, tree: Tree, flow: Flow, node: int) -> bool:
    """Give a child its share of the rows that lack the value. False if there is no room."""
    parent = tree.parent[node]
    start, stop = flow.spans[node, START], flow.spans[node, STOP]
    missing, end, free = (
        flow.spans[parent, MISSING],
        flow.spans[parent, STOP],
        flow.spans[parent, FREE],
    )
    flow.spans[node, FREE] = free
    if missing == end or flow.shares[node] <= EPSILON:
        return True
    beyond = free + (stop - start) + (end - missing)
    if beyond > flow.lanes.shape[1]:
        return False
    for place in range(missing, end):
        flow.weights[flow.lanes[0, place]] = flow.undivided[place] * flow.shares[node]
    for lane in range(len(flow.lanes)):
        column, own, shared = flow.sorted_by[lane], start, missing
        for place in range(free, beyond):
            takes_own = shared == end
            if own < stop and shared < end:
                other = sample.values[column, flow.lanes[lane, shared]]
                takes_own = np.isnan(other) or sample.values[column, flow.lanes[lane, own]] <= other
            flow.lanes[lane, place] = flow.lanes[lane, own if takes_own else shared]
            own += takes_own
            shared += not takes_own
    flow.spans[node, START], flow.spans[node, STOP], flow.spans[node, FREE] = free, beyond, beyond
    return True


@step
def rejoin(flow: Flow, node: int) -> None:
    """Undo the sharing of weight among a node's children."""
    for place in range(flow.spans[node, MISSING], flow.spans[node, STOP]):
        flow.weights[flow.lanes[0, place]] = flow.undivided[place]


@step
def next_node(tree: Tree, flow: Flow, node: int, root: int) -> int:
    """The node to enter after this leaf, or -1 at the end of the subtree under `root`."""
    while node != root and is_last_child(tree, node):
        node = tree.parent[node]
        rejoin(flow, node)
    return -1 if node == root else node + 1


@step
def count(sample: Sample, flow: Flow, node: int, counts: Floats) -> int:
    """Add up a node's weight by class, and return its number of rows."""
    for label in range(counts.shape[1]):
        counts[node, label] = 0.0
    for place in range(flow.spans[node, START], flow.spans[node, STOP]):
        row = flow.lanes[0, place]
        counts[node, sample.labels[row]] += flow.weights[row]
    return flow.spans[node, STOP] - flow.spans[node, START]

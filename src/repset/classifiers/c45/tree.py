"""A tree and its training rows as flat arrays, which kernels walk without recursion."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.runtime.compiling import kernel, step
from repset.runtime.threads import in_chunks

EPSILON = 1e-6  # J48 takes numbers that are closer than this as equal
EFFORT = 20_000_000  # the cells that a kernel visits before it lets Python see Ctrl-C
CHUNK = 50_000


class Sample(NamedTuple):
    """The rows that a tree learns from."""

    values: Floats  # columns × rows
    n_levels: Ints  # of each column; 0 for a column of numbers
    labels: Ints
    weights: Floats
    has_missing: bool


class Tree(NamedTuple):
    """One entry for each node. The root is 0, and a node's children lie together, after it."""

    column: Ints
    threshold: Floats  # NaN where there is a child for each category
    first_child: Ints
    n_children: Ints  # 0 for a leaf
    parent: Ints
    counts: Floats  # nodes × classes: the training weight that arrived

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.n_children == 0))


def blank_tree(n_nodes: int, n_classes: int) -> Tree:
    column, first_child, n_children, parent = np.zeros((4, n_nodes), np.int64)
    counts = np.zeros((n_nodes, n_classes))
    return Tree(column, np.zeros(n_nodes), first_child, n_children, parent, counts)


def compacted(tree: Tree) -> Tree:
    """The tree without the nodes that were cut off."""
    kept = np.zeros(tree.n_nodes, np.int64)
    kept = kept[: _list_nodes(tree, kept)]
    renumbered = np.zeros(tree.n_nodes, np.int64)
    renumbered[kept] = np.arange(len(kept))
    tree = Tree._make(array[kept] for array in tree)
    return tree._replace(first_child=renumbered[tree.first_child], parent=renumbered[tree.parent])


@kernel
def _list_nodes(tree: Tree, nodes: Ints) -> int:
    return list_subtree(tree, 0, nodes)


@step
def list_subtree(tree: Tree, root: int, nodes: Ints) -> int:
    """Put a subtree's nodes into `nodes`, level by level, and return their number."""
    nodes[0], place, size = root, 0, 1
    while place < size:
        for branch in range(tree.n_children[nodes[place]]):
            nodes[size] = tree.first_child[nodes[place]] + branch
            size += 1
        place += 1
    return size


@step
def branch_of(tree: Tree, node: int, value: float) -> int:
    """Which of a node's children a value leads to. NaN gives the number after the last."""
    if np.isnan(value):
        return tree.n_children[node]
    if np.isnan(tree.threshold[node]):
        return int(value)
    return int(value > tree.threshold[node])


@step
def is_last_child(tree: Tree, node: int) -> bool:
    parent = tree.parent[node]
    return node + 1 == tree.first_child[parent] + tree.n_children[parent]


@step
def weigh(counts: Floats, node: int) -> tuple[float, float]:
    """A node's weight, and the part of it that a leaf there would get wrong."""
    total = most = 0.0
    for label in range(counts.shape[1]):
        total += counts[node, label]
        most = max(most, counts[node, label])
    return total, total - most


def tree_probabilities(tree: Tree, values: Floats) -> Floats:
    """Rows × classes: the class shares in each row's leaf.

    NaN mixes all branches by their training weight. A category that no training row brought to
    a node gets that node's shares.
    """
    probabilities = np.zeros((len(values), tree.counts.shape[1]))
    totals = tree.counts.sum(axis=1)

    def predict(chunk: slice) -> None:
        rows = np.array(values[chunk], np.float64, order="C")  # one type, so one compilation
        stack = np.empty(tree.n_nodes, np.int64), np.empty(tree.n_nodes)
        _predict(tree, totals, rows, probabilities[chunk], *stack)

    list(in_chunks(predict, len(values), CHUNK, threads=1, label="Predicting"))
    return probabilities


@kernel
def _predict(
    tree: Tree, totals: Floats, values: Floats, result: Floats, nodes: Ints, shares: Floats
) -> None:
    for row in range(len(values)):
        nodes[0], shares[0], pending = 0, 1.0, 1
        while pending:
            pending -= 1
            node, share = nodes[pending], shares[pending]
            while tree.n_children[node] and not np.isnan(values[row, tree.column[node]]):
                branch = branch_of(tree, node, values[row, tree.column[node]])
                child = tree.first_child[node] + branch
                if not 0 <= branch < tree.n_children[node] or totals[child] < EPSILON:
                    break
                node = child
            if tree.n_children[node] and np.isnan(values[row, tree.column[node]]):
                for branch in range(tree.n_children[node]):
                    child = tree.first_child[node] + branch
                    if totals[child] > 0:
                        nodes[pending] = child
                        shares[pending] = share * totals[child] / totals[node]
                        pending += 1
            else:
                for label in range(result.shape[1]):
                    result[row, label] += share * tree.counts[node, label] / totals[node]

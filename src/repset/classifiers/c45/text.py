"""A tree as indented text."""

from collections.abc import Iterator, Sequence

import numpy as np

from repset.arrays import Array
from repset.classifiers.c45.tree import EPSILON, Tree
from repset.tables import Column, Kind


def tree_text(tree: Tree, columns: Sequence[Column], classes: Array) -> str:
    """One line for each branch. A leaf adds its class, then its weight and the errors among it."""
    if tree.n_nodes == 1:
        return _leaf(tree, 0, classes)
    lines = []
    for node, depth in _depth_first(tree):
        leaf = "" if tree.n_children[node] else f": {_leaf(tree, node, classes)}"
        lines.append("|   " * depth + _test(tree, node, columns) + leaf)
    return "\n".join(lines)


def _depth_first(tree: Tree) -> Iterator[tuple[int, int]]:
    pending = [(0, -1)]
    while pending:
        node, depth = pending.pop()
        if node:
            yield node, depth
        children = tree.first_child[node] + np.arange(tree.n_children[node])
        pending += [(child, depth + 1) for child in children[::-1].tolist()]


def _test(tree: Tree, node: int, columns: Sequence[Column]) -> str:
    parent = tree.parent[node]
    column, branch = columns[tree.column[parent]], node - tree.first_child[parent]
    name, threshold = _printable(column.name), tree.threshold[parent]
    if np.isnan(threshold):
        return f"{name} = {_printable(column.choices[branch])}"
    value = f"{threshold:.15g}"
    if column.kind is Kind.DATE and column.format is not None:
        value = str(column.format.write(np.array([threshold]))[0])
    return f"{name} {'>' if branch else '<='} {value}"


def _leaf(tree: Tree, node: int, classes: Array) -> str:
    weight = tree.counts[node].sum()
    counts = tree.counts[node if weight > EPSILON else tree.parent[node]]
    label = np.argmax(counts > counts.max() - EPSILON)
    errors = weight - tree.counts[node, label]
    shown = [weight, errors] if errors > EPSILON else [weight]
    numbers = "/".join(f"{round(number, 2):.15g}" for number in shown)
    return f"{_printable(str(classes[label]))} ({numbers})"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)

"""C4.5 as a scikit-learn classifier, and its tree as text."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from sklearn.utils.validation import check_is_fitted

from repset.arrays import Array, Floats
from repset.classifiers.base import WeightedClassifier
from repset.classifiers.c45.grow import fit_tree
from repset.classifiers.c45.tree import EPSILON, Tree, tree_probabilities
from repset.parameters import Between, Count
from repset.space.words import Texts
from repset.tables import Column, Data, Kind, Table, target_of


class C45Classifier(WeightedClassifier):
    """The C4.5 decision tree (Quinlan 1993), as Weka's J48 builds it.

    A category column gets a branch for each category, and a row with a missing value goes down
    every branch with a share of its weight. A row of weight 2 counts as two rows; weights that
    average below 1 are scaled up to that average.

    >>> rows = [["sun"], ["sun"], ["rain"], ["rain"]]
    >>> C45Classifier().fit(rows, ["go", "go", "stay", "stay"]).predict([["rain"]]).tolist()
    ['stay']

    Args:
        confidence: Of the error estimates in pruning (J48's C). Lower values prune more, and None
            does not prune.
        min_samples_leaf: The weight that two branches of every test must reach (J48's M).
        subtree_raising: Whether pruning may put a node's heaviest branch in its place.

    Attributes:
        n_leaves_: The number of leaves, empty ones included.
        n_nodes_: The number of leaves and tests.
        tree_: The nodes, as arrays.
    """

    confidence: Annotated[float, Between(1e-9, 0.5)] | None = 0.25
    min_samples_leaf: Count = 2
    subtree_raising: bool = True

    def _fit(self, data: Data) -> None:
        self._texts = Texts(data.table)
        table = self._texts.table(data.table)
        self._features = table.features
        n_levels = np.array([len(column.choices) for column in table.features])
        self.tree_ = fit_tree(
            table.values,
            n_levels > 0,
            target_of(data).values,
            data.weights,
            n_classes=len(self.classes_),
            n_levels=n_levels,
            min_leaf=self.min_samples_leaf,
            confidence=self.confidence,
            raises=self.subtree_raising,
        )
        self.n_leaves_, self.n_nodes_ = self.tree_.n_leaves, self.tree_.n_nodes

    def _probabilities(self, table: Table) -> Floats:
        return tree_probabilities(self.tree_, self._texts.table(table).values)

    def to_text(self) -> str:
        """The tree, one branch to a line, with each leaf's class and (rows/errors)."""
        check_is_fitted(self)
        return _tree_text(self.tree_, self._features, self.classes_)


def _tree_text(tree: Tree, columns: Sequence[Column], classes: Array) -> str:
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

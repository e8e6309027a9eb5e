"""Many trees on samples of one matrix. `cart` grows them, and scikit-learn's classes hold them."""

from collections.abc import Callable
from copy import copy
from itertools import chain
from typing import Any

import numpy as np
from sklearn import config_context

from repset.arrays import Array, Floats, Ints, blocks
from repset.classifiers.cart import Limits, Scratch, TreeRows, grow_nodes
from repset.parameters import draw_seed
from repset.runtime.threads import in_chunks, thread_count

TREES_AT_ONCE, CELLS_AT_ONCE = 4, 2**16


class TreeGrower:
    """Fits a `DecisionTreeClassifier` or `Regressor` with these `options` on any sample of rows.

    Args:
        matrix: float32, dense or sparse, with NaN where a value is missing.
        truth: Numbers as floats, or classes as whole numbers. A tree has a column for each class,
            so in a sparse matrix every sample must hold them all.
        weights: Above 0 for each row.
        random_cuts: Whether a node tries `max_features` random cuts, in place of all the cuts of
            so many columns. It is quicker, needs dense rows, and heeds no `min_samples_leaf`.
    """

    def __init__(
        self,
        matrix: Any,
        truth: Array,
        weights: Floats | None = None,
        *,
        random_cuts: bool = False,
        **options: Any,
    ) -> None:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        self._matrix, self._truth = matrix, truth
        self._weights = 1.0 if weights is None else weights
        if truth.dtype.kind == "f":
            self._offset = np.median(truth)  # which would swamp the sums of squares
            outputs, values = np.zeros(len(truth), np.intp), truth - np.float64(self._offset)
            blank, examples = DecisionTreeRegressor(**options), np.zeros(1, np.intp)
        else:
            _, firsts, outputs = np.unique(truth, return_index=True, return_inverse=True)
            self._offset, values = 0, np.ones(len(truth))
            blank, examples = DecisionTreeClassifier(**options), firsts.repeat(2)
        # Fitted on a few rows, it checks the options and has every fitted attribute.
        self._blank = blank.set_params(random_state=0).fit(matrix[examples], truth[examples])
        self._rows = None
        is_usual = blank.criterion in ("gini", "squared_error") and blank.splitter == "best"
        if isinstance(matrix, np.ndarray) and is_usual:
            ranks = _ranks(matrix[:, :0] if random_cuts else matrix)
            # One layout compiles once, and unsigned positions need no test for a negative one.
            matrix, outputs = np.require(matrix, requirements=["C", "W"]), outputs.astype(np.uint32)
            self._rows = TreeRows(matrix, ranks, outputs, values, values)

    def grow(self, drawn: Ints, rng: np.random.Generator) -> Any:
        """A tree on these rows. One that was drawn twice weighs twice as much."""
        times = np.bincount(drawn, minlength=len(self._truth))
        rows, weights = np.flatnonzero(times > 0).astype(np.uint32), times * self._weights
        tree = copy(self._blank)
        tree.random_state = draw_seed(rng)
        if self._rows is None:
            with config_context(skip_parameter_validation=True):
                return tree.fit(self._matrix[rows], self._truth[rows], weights[rows])

        # The nodes get into scikit-learn's `Tree` in the way that unpickling puts them there.
        cls, arguments, state = tree.tree_.__reduce__()
        nodes = np.zeros(2 * len(rows), state["nodes"].dtype)
        means = np.zeros((len(nodes), state["values"].shape[2]))
        depth = tree.max_depth or len(rows)
        limits = Limits(tree.max_features_, depth, tree.min_samples_split, tree.min_samples_leaf)
        data = self._rows._replace(weights=weights)
        scratch = Scratch.of(len(rows), len(data.ranks), means.shape[1])
        count, depth = grow_nodes(data, rows, limits, tree.random_state, scratch, nodes, means)
        means[:count, 0] += self._offset
        tree.tree_ = cls(*arguments)
        own = {"node_count": count, "nodes": nodes[:count], "values": means[:count, None]}
        tree.tree_.__setstate__(state | own | {"max_depth": depth})
        return tree

    def bagging(
        self,
        draw: Callable[[np.random.Generator], Ints],
        n_trees: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        *,
        keep_trees: bool = True,
        out_of_bag: bool = False,
    ) -> tuple[list[Any], Floats]:
        """Grow trees in threads, each on the rows that `draw` gives.

        Returns the trees and, with `out_of_bag`, each row's mean class shares by those that it was
        not drawn for.
        """
        seeds, n_rows = rng.integers(2**31, size=n_trees).tolist(), len(self._truth)

        def grow_one(seed: int) -> tuple[Any, Ints, Any]:
            rng = np.random.default_rng(seed)
            tree = self.grow(drawn := draw(rng), rng)
            if not out_of_bag:
                return tree, drawn, None
            unseen = np.flatnonzero(np.bincount(drawn, minlength=n_rows) == 0)
            return tree, unseen, tree.tree_.predict(self._matrix[unseen])

        def grow_some(chunk: slice) -> list[tuple[Any, Ints, Any]]:
            return [grow_one(seed) for seed in seeds[chunk]]

        trees, n_votes = [], np.zeros(n_rows if out_of_bag else 0)
        totals = np.zeros((len(n_votes), self._blank.tree_.max_n_classes))
        chunks = in_chunks(grow_some, n_trees, TREES_AT_ONCE, thread_count(n_jobs), "Growing trees")
        for tree, unseen, shares in chain.from_iterable(chunks):
            if keep_trees:
                trees.append(tree)
            if out_of_bag:
                totals[unseen] += shares
                n_votes[unseen] += 1
        return trees, totals / n_votes.clip(1)[:, None]


def _ranks(matrix: Array) -> Array:
    """Columns × rows: each value's rank among the distinct ones of its column, with NaN last."""
    ranks, width = np.zeros(matrix.shape[::-1], np.int32), CELLS_AT_ONCE // len(matrix) + 1
    for span in blocks(len(ranks), width):
        columns = np.fmin(matrix[:, span].T, np.inf, order="C")
        order, ordered = np.argsort(columns), np.sort(columns)
        rises = np.cumsum(ordered[:, 1:] > ordered[:, :-1], axis=1, dtype=np.int32)
        np.put_along_axis(ranks[span], order[:, 1:], rises, axis=1)
    return ranks

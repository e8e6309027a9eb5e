"""Predictions for every row, by a forest and other models that saw neither it nor its group."""

import warnings
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.booster import Boosting
from repset.classifiers.cart import LEAF
from repset.classifiers.trees import TreeGrower
from repset.counting import deal
from repset.crossval import Fold, run_folds
from repset.crossval.learner import Learner, suits_boosting
from repset.parameters import draw_seed
from repset.runtime.compiling import kernel
from repset.runtime.threads import in_chunks, thread_count
from repset.space.words import Texts
from repset.tables import Data, Table, Target, target_of

FOLDS = 3
TREE: dict[str, Any] = {"min_samples_split": 4, "max_depth": 100}
ROUNDS, ROW_ROUNDS = (20, 100), 200_000  # a small table can afford more rounds of trees
MAX_MODEL_ROWS = 40_000
LINEAR = {"max_iter": 30}  # stopping early also regularises
BOOSTER = Boosting(n_rounds=25, learning_rate=0.3, l2=10, n_leaves=10, n_bins=64)
LARGEST = 1e15
MAX_DEVIATIONS = 5  # from a column's median, for the linear model
SPARSE_AXES = 64


class HeldOut:
    """Predicts any target for the rows of `data`, which are in canonical order."""

    def __init__(self, data: Data, rng: np.random.Generator, n_jobs: int | None) -> None:
        self._table, self._rng, self._n_jobs = data.table, rng, n_jobs
        self._values = _forest_matrix(data.table, draw_seed(rng))
        groups = np.arange(len(data)) if data.groups is None else data.groups.values
        # Each group goes by its first row, so that its name plays no part.
        _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
        self._leaders, self.units = np.unique(firsts[codes], return_inverse=True)

    def by_all(self, target: Target, shrinkages: tuple[float, ...]) -> list[Floats]:
        """Outputs × rows for each of the forest's shrinkages, and for each other model."""
        return [*self.by_forest(target, shrinkages), *self._by_models(target)]

    def by_forest(self, target: Target, shrinkages: tuple[float, ...]) -> Floats:
        """For each shrinkage, outputs × rows: the classes' probabilities, or one number.

        A node's estimate is shrunk towards its parent's, which counts as so many rows.
        """
        n_rows, n_features = self._values.shape
        n_cuts, priors = max(3, isqrt(n_features) // 2), np.array(shrinkages, np.float64)
        grower = TreeGrower(
            self._values, target.values, random_cuts=True, max_features=n_cuts, **TREE
        )
        n_rounds = int(np.clip(ROW_ROUNDS // n_rows, *ROUNDS))
        rngs = np.random.default_rng(draw_seed(self._rng)).spawn(n_rounds)

        def grow(chunk: slice) -> Floats:
            totals = np.zeros((n_rows, len(shrinkages), len(target.classes) or 1), np.float32)
            for rng in rngs[chunk]:
                for train, test in self._folds(target, rng):
                    tree = grower.grow(train, rng).tree_
                    nodes = tree.children_left, tree.n_node_samples, tree.value
                    _add_shrunk(*nodes, priors, test, tree.apply(self._values[test]), totals)
            return totals

        size, threads = n_rounds // ROUNDS[0], thread_count(self._n_jobs)
        totals: Any = sum(in_chunks(grow, n_rounds, size, threads, "Growing a forest"))
        return np.ascontiguousarray(totals.transpose(1, 2, 0)) / n_rounds

    def _by_models(self, target: Target) -> list[Floats]:
        """Outputs × rows, by a linear model and, where it is affordable, by a small booster."""
        from sklearn import linear_model, pipeline, preprocessing

        table, is_numeric = self._table, target.is_numeric
        linear = linear_model.Ridge() if is_numeric else linear_model.LogisticRegression(**LINEAR)
        if _stays_sparse(table):
            scaled = pipeline.make_pipeline(preprocessing.MaxAbsScaler(), linear)
            return [self._by_model(scaled, Data(table, target))]
        values = _standardised(table, np.float64)
        np.clip(values, -MAX_DEVIATIONS, MAX_DEVIATIONS, values, where=~table.is_category)
        found = [self._by_model(linear, Data(_holding(table, values), target))]
        if suits_boosting(data := Data(_holding(table, table.values), target)):
            found.append(self._by_model(BOOSTER, data))
        return found

    def _by_model(self, estimator: Any, data: Data) -> Floats:
        from sklearn.exceptions import ConvergenceWarning

        folds = [(a[:MAX_MODEL_ROWS], b) for a, b in self._folds(target_of(data), self._rng)]
        task = partial(_fit_and_predict, estimator, draw_seed(self._rng))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            pooled = np.concatenate(list(run_folds([task], data, folds)))
        return pooled[np.argsort(np.concatenate([test for _, test in folds]))].T

    def _folds(self, target: Target, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
        """Dealt, where `make_folds` would also even out the groups: each round needs new ones."""
        fold_of = deal(_strata(target)[self._leaders], FOLDS, rng)[self.units]
        return [(np.flatnonzero(fold_of != n), np.flatnonzero(fold_of == n)) for n in range(FOLDS)]


@kernel
def _add_shrunk(
    lefts: Ints,
    sizes: Ints,
    means: Floats,
    priors: Floats,
    rows: Ints,
    leaves: Ints,
    totals: Floats,
) -> None:
    """Add to each row's totals its leaf's estimates. A right child comes just after the left."""
    estimates = np.empty((len(lefts), means.shape[2]), np.float32)
    for level, prior in enumerate(priors):
        for output in range(means.shape[2]):
            estimates[0, output] = means[0, 0, output]
        for parent, left in enumerate(lefts):
            if left == LEAF:
                continue
            for node in range(left, left + 2):
                trust = sizes[node] / (sizes[node] + prior)
                for output in range(means.shape[2]):
                    above = estimates[parent, output]
                    estimates[node, output] = above + trust * (means[node, 0, output] - above)
        for at, row in enumerate(rows):
            for output in range(means.shape[2]):
                totals[row, level, output] += estimates[leaves[at], output]


def _strata(target: Target) -> Ints:
    return np.zeros(len(target), np.intp) if target.is_numeric else target.values.astype(np.intp)


def _stays_sparse(table: Table) -> bool:
    return table.is_sparse and len(table.features) > SPARSE_AXES


def _holding(table: Table, values: Floats) -> Table:
    """A dense table with the same features, and these values."""
    return Table.of_values(values, table.schema)


def _forest_matrix(table: Table, seed: int) -> Floats:
    """The values to split on. Categories give their codes, and words and sparse rows their axes."""
    if not _stays_sparse(table):
        return _standardised(Texts(table).table(table), np.float32)
    from sklearn.utils.extmath import randomized_svd

    matrix = table.stored.copy()
    np.nan_to_num(matrix.data, copy=False)
    axes = randomized_svd(matrix, SPARSE_AXES, random_state=seed)[0]
    return np.ascontiguousarray(axes, np.float32)


def _standardised(table: Table, dtype: type) -> Floats:
    standard: Floats = np.empty(table.values.shape, dtype)
    for place, column in enumerate(table.values.T):
        known = column[~np.isnan(column)]
        if len(known) and not table.is_category[place]:
            low, middle, high = np.quantile(known, [0.01, 0.5, 0.99])
            bulk = known.clip(low, high) if low < high else known  # far markers would flatten it
            unit = np.abs(bulk - middle).max() or 1  # the squares of huge values would overflow
            spread = unit * ((bulk - middle) / unit).std() or 1
            with np.errstate(over="ignore"):
                column = ((column - middle) / spread).clip(-LARGEST, LARGEST)
        standard[:, place] = column
    return standard


def _fit_and_predict(estimator: Any, seed: int, train: Data, test: Data, _: Fold) -> Floats:
    model = Learner(estimator, train, seed)
    batches = np.array_split(np.arange(len(test)), len(test) // MAX_MODEL_ROWS + 1)
    return np.concatenate([model.predict(test.take(rows)) for rows in batches], dtype=np.float32)

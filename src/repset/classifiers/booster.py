"""Gradient boosting for the library's own use, where many small models are fitted and asked.

It is the histogram algorithm of LightGBM (Ke et al. 2017) and scikit-learn. Their costs for each
tree and each prediction would be most of the work here, and their OpenMP threads hang after a fork.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from repset.arrays import Array, Floats, blocks
from repset.classifiers.histograms import BUD, LEAF, Training, add_values, find_bins, grow_tree
from repset.tables import Target

MIN_COLUMNS = 5  # for each tree, which could otherwise miss how few columns act together
BINNED_ROWS = 20_000  # which are enough to place the edges
ROWS_AT_ONCE = 2048  # whose bins and scores stay in the cache


class Boosting(NamedTuple):
    """A booster's settings. It grows `n_rounds` trees for each class, or for a pair of them."""

    n_rounds: int = 100
    learning_rate: float = 0.1
    column_share: float = 1
    l2: float = 1
    n_leaves: int = 31
    min_leaf_rows: int = 20
    n_bins: int = 128


class Booster:
    """Boosted trees, fitted on a matrix in which NaN is a missing value."""

    def __init__(
        self,
        values: Floats,
        target: Target,
        weights: Floats,
        settings: Boosting,
        rng: np.random.Generator,
    ) -> None:
        n_rows, n_columns = values.shape
        sample = values[rng.integers(n_rows, size=BINNED_ROWS)] if n_rows > BINNED_ROWS else values
        self._edges = [_edges(column, settings.n_bins) for column in sample.T]
        self._n_classes, weights = len(target.classes), weights / weights.mean()
        if target.is_numeric:
            self._centre = np.average(target.values, weights=weights)
            self._spread = np.abs(target.values - self._centre).mean() or 1.0
            truth = (target.values[None] - self._centre) / self._spread
        else:
            truth = 1.0 * (target.values == np.arange(self._n_classes)[:, None])
        self._start = np.zeros(1) if target.is_numeric else np.log(truth @ weights + 0.01)
        # Of two classes, the first keeps its starting score.
        grown = range(self._n_classes == 2, len(truth))
        # Steps for all classes at once would overshoot (Friedman 2001).
        damped = weights * len(grown) / max(1, len(grown) - 1)
        n_tried = max(MIN_COLUMNS, round(settings.column_share * n_columns))
        self._trees = np.zeros((len(truth), settings.n_rounds, settings.n_leaves), LEAF)
        rows, scores = self._training(values, settings), self._start[:, None].repeat(n_rows, axis=1)
        for number in range(settings.n_rounds):
            # Without AVX-512, NumPy's exp is vectorised only in float32.
            fitted = scores if target.is_numeric else softmax(scores.astype(np.float32), axis=0)
            for k in grown:
                gradients = (truth[k] - fitted[k]) * weights
                hessians = weights if target.is_numeric else fitted[k] * (1 - fitted[k]) * damped
                columns = rng.permutation(n_columns)[:n_tried].astype(np.uint32)
                grow_tree(rows, columns, gradients, hessians, self._trees[k, number], scores[k])

    def predict(self, values: Floats) -> Floats:
        """A column of probabilities for each class, or one column of numbers."""
        scores = self._start[:, None].repeat(len(values), axis=1)
        leaf_values = np.empty(self._trees.shape[2])
        for block in blocks(len(values), ROWS_AT_ONCE):
            bins = self._bins(values[block])
            for k in range(self._n_classes == 2, len(scores)):
                add_values(self._trees[k], bins, bins[0].copy(), leaf_values, scores[k, block])
        if self._n_classes:
            return softmax(scores, axis=0).T
        return (self._centre + self._spread * scores).T

    def _bins(self, values: Floats) -> Array:
        """Columns × rows."""
        columns, bins = np.array(values.T, float, order="C"), np.empty(values.shape[::-1], np.uint8)
        for own in zip(columns, self._edges, bins, strict=True):
            find_bins(*own)
        return bins

    def _training(self, values: Floats, settings: Boosting) -> Training:
        n_bins = np.array([len(edges) + 2 for edges in self._edges], np.uint32)
        return Training(
            self._bins(values).T.copy(),
            n_bins,
            np.empty((settings.n_leaves, len(n_bins), n_bins.max(), 3)),
            np.zeros(settings.n_leaves, BUD),
            np.empty(len(values), np.uint32),
            np.empty(len(values), np.uint32),
            settings.min_leaf_rows,
            float(settings.l2),
            float(settings.learning_rate),
        )


def _edges(column: Floats, n_bins: int) -> Floats:
    """Between bins of about equal size. The last edge sets the missing values apart."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    middles = levels[:-1] / 2 + levels[1:] / 2
    if len(levels) > n_bins:
        # One common value must not use up the bins of the others.
        filled = counts.clip(max=counts.sum() / n_bins).cumsum()
        middles = middles[np.diff(n_bins * filled // filled[-1]) > 0]
    return np.r_[middles, np.inf]

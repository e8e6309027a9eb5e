"""The map under which Euclidean distance is Mahalanobis distance."""

import numpy as np

from repset.arrays import Floats

EXPLAINED_WHEN_WIDE = 0.95


def fit_whitening(centred: Floats) -> Floats:
    """A matrix with one column for each principal component worth keeping."""
    n_rows = len(centred)
    _, lengths, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    kept = int(np.count_nonzero(lengths > lengths.max(initial=0) * 1e-8))
    if kept >= n_rows - 1 > 1:
        # With a component for every row, all rows would be equally far apart.
        explained = np.cumsum(lengths**2) / np.sum(lengths**2)
        kept = min(int(np.searchsorted(explained, EXPLAINED_WHEN_WIDE)) + 1, (n_rows - 1) // 2)
    whitening: Floats = axes[:kept].T / lengths[:kept] * np.sqrt(n_rows - 1)
    return whitening

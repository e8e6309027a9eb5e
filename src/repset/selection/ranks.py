"""Every row's order of all the others, for methods that look it up many times."""

import numpy as np

from repset.arrays import Ints
from repset.neighbors import pairwise
from repset.runtime.threads import in_chunks
from repset.space import Points

CELLS_AT_ONCE = 500_000


def block_size(n_columns: int) -> int:
    """How many rows of a distance matrix to hold at a time."""
    return max(1, CELLS_AT_ONCE // max(n_columns, 1))


def ranked_neighbors(points: Points, threads: int) -> Ints:
    """Per row, all rows by distance and then position, with itself last. Under 32,768 rows."""
    n_rows = points.n_rows
    ranked = np.empty((n_rows, n_rows), dtype=np.int16)

    def rank(block: slice) -> None:
        distances = pairwise(points.take(block), points)
        np.fill_diagonal(distances[:, block], np.inf)
        ranked[block] = np.argsort(distances, axis=1, kind="stable")

    list(in_chunks(rank, n_rows, block_size(n_rows), threads, "Ranking neighbours"))
    return ranked

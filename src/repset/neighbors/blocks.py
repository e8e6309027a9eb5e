"""Whole rows of the distance matrix, a few at a time, for methods that need every distance."""

from collections.abc import Callable

import numpy as np

from repset.arrays import Floats, Ints
from repset.neighbors.exact import pairwise
from repset.runtime.threads import in_chunks
from repset.space import Points

CELLS_AT_ONCE = 500_000


def in_blocks(rows: Ints, n_columns: int) -> list[Ints]:
    """`rows` in runs whose distances to so many columns can be held at once."""
    size = _block_size(n_columns)
    return np.split(rows, range(size, len(rows), size))


def ranked_neighbors(points: Points, threads: int) -> Ints:
    """Per row, all rows by distance and then position, with itself last. Under 32,768 rows."""
    ranked = np.empty((points.n_rows, points.n_rows), dtype=np.int16)

    def rank(block: slice, distances: Floats) -> None:
        ranked[block] = np.argsort(distances, axis=1, kind="stable")

    _each_block(rank, points, np.inf, threads, "Ranking neighbours")
    return ranked


def total_distances(points: Points, threads: int) -> Floats:
    """Per row, the sum of its distances to all the others."""
    totals = np.empty(points.n_rows)

    def add_up(block: slice, distances: Floats) -> None:
        totals[block] = distances.sum(axis=1)

    _each_block(add_up, points, 0, threads, "Rating rows")
    return totals


def _each_block(
    task: Callable[[slice, Floats], None],
    points: Points,
    to_itself: float,
    threads: int,
    label: str,
) -> None:
    def run(block: slice) -> None:
        distances = pairwise(points.take(block), points)
        np.fill_diagonal(distances[:, block], to_itself)
        task(block, distances)

    list(in_chunks(run, points.n_rows, _block_size(points.n_rows), threads, label))


def _block_size(n_columns: int) -> int:
    return max(1, CELLS_AT_ONCE // max(n_columns, 1))

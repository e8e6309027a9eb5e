"""How many rows a time budget allows."""

import time
from collections.abc import Callable

import numpy as np

from repset.arrays import Ints
from repset.counting import copy_numbers
from repset.tables import Data, TargetKind, target_of

PILOT_ROWS, GROWTH = 1_000, 4
POWER = 1.2  # a fit's time grows about as this power of its rows
WANTED_FOLDS = 3
MIN_OF_CLASS = 10


def affordable_rows(
    run: Callable[[int], object], n_rows: int, least: int, n_folds: int, deadline: float
) -> tuple[int, bool]:
    """The training rows with which a few folds would end by the deadline; and whether one would.

    `run` tries every candidate on one fold of so many rows. Each try is a few times the last, as a
    method's time cannot be foretold from much further off.
    """
    size, is_warm = max(least, PILOT_ROWS), False
    while 2 * size < n_rows:
        start = time.perf_counter()
        run(size)
        seconds = time.perf_counter() - start
        n_more = max(deadline - start - seconds, 0) / seconds
        usual = (n_more / min(n_folds, WANTED_FOLDS)) ** (1 / POWER)
        # One fold still ends in time if a method's time grows as the square of its rows.
        factor = max(1, min(usual, n_more**0.5))
        is_first, is_warm = not is_warm, True
        if is_first and 1 < factor < GROWTH:  # that try also paid for imports and kernels
            continue
        if factor < GROWTH or 2 * GROWTH * size >= n_rows:
            return min(n_rows, int(factor * size)), n_more >= 1
        size *= GROWTH
    return n_rows, True


def thinned(rows: Ints, data: Data, size: int) -> Ints:
    """About `size` of these rows in canonical order, each class at its share or ten rows."""
    target = target_of(data)
    if target.kind is not TargetKind.CLASSES or size >= len(rows):
        return rows[:size]
    labels = target.values[rows]
    quotas = np.maximum(np.bincount(labels) * size / len(rows), MIN_OF_CLASS)
    return rows[copy_numbers(labels) < quotas[labels]]

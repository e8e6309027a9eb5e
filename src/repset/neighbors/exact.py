"""The distance between two points, which every query ends in; and whole blocks of distances."""

from collections.abc import Callable

import numpy as np

from repset.arrays import Floats, Ints
from repset.neighbors.instructions import count_unequal, round_bits, sum_differences
from repset.runtime.compiling import kernel, step
from repset.runtime.threads import in_chunks
from repset.space import Form, Points

TIE = 1e-12
"""Distances within this share of each other are tied in a vote."""

NOISY_BITS = 11
SQUARES, MEAN_OF_KNOWN = Form.SQUARES, Form.MEAN_OF_KNOWN
CELLS_AT_ONCE = 500_000


@step
def distance(these: Points, i: int, those: Points, j: int) -> float:
    """The distance from point `i` of `these` to point `j` of `those`, for use in kernels.

    The last bits, under a relative 3e-13, are rounded away. Distances that are equal on paper
    then compare equal, whatever the order of their terms.
    """
    form, a, b = these.form, these.coordinates, those.coordinates
    numbers, known = 0.0, 0
    if not (these.has_nan or those.has_nan):
        numbers, known = sum_differences(a, i, b, j, form == SQUARES), a.shape[1]
    else:
        for axis in range(a.shape[1]):
            difference = abs(a[i, axis] - b[j, axis])
            if difference >= 0:
                numbers += difference * difference if form == SQUARES else difference
                known += 1
            elif form == SQUARES:
                numbers += these.missing_costs[axis]

    c, d = these.codes, those.codes
    categories, unequal = 0.0, count_unequal(c, i, d, j)
    if unequal >= 0:
        categories += unequal
        known += c.shape[1]
    else:
        for column in range(c.shape[1]):
            one, other = c[i, column], d[j, column]
            if one | other >= 0:
                categories += one != other
                known += 1
            elif form != MEAN_OF_KNOWN:
                categories += these.missing_mismatches[one if one > other else other]

    if form == MEAN_OF_KNOWN:
        return rounded((numbers + categories) / known if known else 1.0)
    total = numbers + categories
    if these.has_spread or those.has_spread:
        total += these.spread[i] + those.spread[j]
    return rounded(np.sqrt(total) if form == SQUARES else total)


@step
def rounded(exact: float) -> float:
    """A distance without its last bits."""
    return float(round_bits(np.float64(exact), NOISY_BITS))


def obeys_triangle(points: Points) -> bool:
    """Whether the triangle inequality is sure to hold."""
    return not points.has_nan and points.form != MEAN_OF_KNOWN


@kernel
def _fill(these: Points, those: Points, distances: Floats) -> None:
    for i in range(distances.shape[0]):
        for j in range(distances.shape[1]):
            distances[i, j] = distance(these, i, those, j)


def pairwise(these: Points, those: Points | None = None) -> Floats:
    """All distances from `these` to `those`, or among `these`. The caller bounds the size."""
    others = these if those is None else those
    distances = np.empty((these.n_rows, others.n_rows))
    _fill(these, others, distances)
    if those is None:
        np.fill_diagonal(distances, 0)
    return distances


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
    task: Callable[[slice, Floats], None], points: Points, to_self: float, threads: int, label: str
) -> None:
    def run(block: slice) -> None:
        distances = pairwise(points.take(block), points)
        np.fill_diagonal(distances[:, block], to_self)
        task(block, distances)

    list(in_chunks(run, points.n_rows, _block_size(points.n_rows), threads, label))


def _block_size(n_columns: int) -> int:
    return max(1, CELLS_AT_ONCE // max(n_columns, 1))

"""What a query does with the rows that it finds."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.neighbors.instructions import prefetch
from repset.runtime.compiling import bare_kernel, step

LOOK_AHEAD = 8
# A heap up to this size is kept fully in order. That takes more steps, but predictable ones.
MAX_IN_ORDER = 256
DONE = -1.0
NEAREST, LIST, COUNT = 1, 2, 4
ENOUGH = COUNT | 8


class Nearest(NamedTuple):
    """Per query, a heap of the nearest rows so far with the worst on top. Empty places are -1."""

    rows: Ints
    distances: Floats

    @classmethod
    def empty(cls, k: int, within: Floats) -> "Nearest":
        return cls(np.full((len(within), k), -1), within.repeat(k).reshape(len(within), k))


@step
def push(heaps: Nearest, query: int, row: int, distance: float, n_empty: int) -> float:
    """Offer a row to a heap with at least so many empty places, and return its worst distance."""
    rows, distances = heaps.rows[query], heaps.distances[query]
    if len(rows) <= MAX_IN_ORDER:
        ahead = n_empty - 1 if n_empty > 0 else 0
        for place in range(ahead, len(rows)):
            if not _before(distance, row, distances[place], rows[place]):
                break
            rows[ahead], distances[ahead] = rows[place], distances[place]
            rows[place], distances[place], ahead = row, distance, place
    elif _before(distance, row, distances[0], rows[0]):
        _sink(rows, distances, len(rows), row, distance)
    return distances[0]


@bare_kernel
def sort_heaps(heaps: Nearest, places: Ints, found: Nearest) -> None:
    """Copy each heap, sorted, to its place in `found`, which takes the first and the last ones."""
    skipped = heaps.rows.shape[1] - found.rows.shape[1]
    for query in range(len(places)):
        rows, distances, place = heaps.rows[query], heaps.distances[query], places[query]
        coming = places[np.minimum(query + LOOK_AHEAD, len(places) - 1)]
        prefetch(found.rows, coming)
        prefetch(found.distances, coming)
        is_in_order = len(rows) <= MAX_IN_ORDER  # and so only has to be read from its end
        if not is_in_order:
            sort_heap(rows, distances)
        for column in range(found.rows.shape[1]):
            rank = column + skipped * (column > 0)
            entry = len(rows) - 1 - rank if is_in_order else rank
            found.rows[place, column] = rows[entry]
            found.distances[place, column] = distances[entry] if rows[entry] >= 0 else np.inf


@step
def sort_heap(rows: Ints, distances: Floats) -> None:
    """Turn a heap into a list, nearest first. Empty places get an infinite distance."""
    for last in range(len(rows) - 1, -1, -1):
        top, top_distance = rows[0], distances[0]
        _sink(rows, distances, last, rows[last], distances[last])
        rows[last], distances[last] = top, top_distance if top >= 0 else np.inf


@step
def _before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@step
def _sink(rows: Ints, distances: Floats, size: int, row: int, distance: float) -> None:
    """Replace the top of a heap, and sift the new entry down to its place."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _before(distances[child], rows[child], distances[child + 1], rows[child + 1])
        if not _before(distance, row, distances[child], rows[child]):
            break
        rows[place], distances[place] = rows[child], distances[child]
        place = child
    rows[place], distances[place] = row, distance


class Collector(NamedTuple):
    """Does any of a search's jobs. It is one type, so that the search compiles only once.

    ENOUGH is a COUNT that only has to say whether it reaches `wanted`.
    """

    job: int
    wanted: int
    """How many rows a query wants: the k nearest, or the count at which to stop."""
    found: Nearest
    """A heap for each query, or one line for all the pairs listed."""
    counts: Ints
    """Per query, the rows pushed, or strictly inside its radius. Or, alone, the number of pairs."""
    finders: Ints
    """Per row of the table, the queries that counted it. Or the query of each pair listed."""

    @classmethod
    def nearest(cls, k: int, within: Floats) -> "Collector":
        return cls(NEAREST, int(k), Nearest.empty(k, within), _zeros(len(within)), _zeros(0))

    @classmethod
    def counting(cls, job: int, n_queries: int, cap: int, n_rows: int = 0) -> "Collector":
        """A count may pass `cap` before it stops. Give `n_rows` to fill `finders` too."""
        nothing = Nearest(_zeros(0, 0), np.zeros((0, 0)))
        return cls(job, int(cap), nothing, _zeros(n_queries), _zeros(n_rows))

    @classmethod
    def listing(cls, room: int) -> "Collector":
        """Pairs past the `room` are only counted."""
        return cls(LIST, 0, Nearest(_zeros(1, room), np.empty((1, room))), _zeros(1), _zeros(room))


@step
def take(collector: Collector, query: int, row: int, distance: float, radius: float) -> float:
    """Record a row within a query's radius, and return the radius from then on, or DONE."""
    found, counts, finders = collector.found, collector.counts, collector.finders
    if collector.job == NEAREST:
        counts[query] += 1
        return push(found, query, row, distance, collector.wanted + 1 - counts[query])
    if collector.job & COUNT:
        counts[query] += distance < radius
        if len(finders):
            finders[row] += distance < radius
        return radius if counts[query] < collector.wanted else DONE
    place = counts[0]
    if place < len(finders):
        finders[place] = query
        found.rows[0, place], found.distances[0, place] = row, distance
    counts[0] += 1
    return radius


def _zeros(*shape: int) -> Ints:
    return np.zeros(shape, dtype=np.int64)

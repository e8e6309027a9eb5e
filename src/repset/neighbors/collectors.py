"""What a query does with the rows that it finds.

A collector is a named tuple of arrays with one `take` step. The step gets a row within the query's
radius, and returns the radius from then on: smaller to narrow the search, or DONE to end it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba.extending import overload

from repset.arrays import Floats, Ints
from repset.runtime.compiling import kernel, step

DONE = -1.0

Take = TypeVar("Take", bound=Callable[..., float])
_takes: dict[type, Callable[..., float]] = {}


def take(collector: Any, query: int, row: int, distance: float, radius: float) -> float:
    return _takes[type(collector)](collector, query, row, distance, radius)


@overload(take, jit_options={"_nrt": False, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_take(collector: Any, query: Any, row: Any, distance: Any, radius: Any) -> Any:
    return _takes[collector.instance_class]


def takes_for(collector: type) -> Callable[[Take], Take]:
    def register(function: Take) -> Take:
        _takes[collector] = function
        return function

    return register


class Nearest(NamedTuple):
    """Per query, a heap of the nearest rows so far with the worst on top. Empty places are -1."""

    rows: Ints
    distances: Floats


@takes_for(Nearest)
def _keep_if_nearer(heaps: Nearest, query: int, row: int, distance: float, radius: float) -> float:
    rows, distances = heaps.rows[query], heaps.distances[query]
    if _before(distance, row, distances[0], rows[0]):
        _sink(rows, distances, len(rows), row, distance)
    return distances[0]


@kernel
def sort_heaps(heaps: Nearest) -> None:
    """Turn each heap into a list, nearest first."""
    for query in range(len(heaps.rows)):
        sort_heap(heaps.rows[query], heaps.distances[query])


@step
def sort_heap(rows: Ints, distances: Floats) -> None:
    for last in range(len(rows) - 1, 0, -1):
        row, distance = rows[last], distances[last]
        rows[last], distances[last] = rows[0], distances[0]
        _sink(rows, distances, last, row, distance)


@step
def _before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@step
def _sink(rows: Ints, distances: Floats, size: int, row: int, distance: float) -> None:
    """Replace the top of a heap, and let the newcomer sink to its place."""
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


class Count(NamedTuple):
    """Per query, the number of rows strictly inside its radius, up to `cap`."""

    counts: Ints
    cap: int


@takes_for(Count)
def _count(tally: Count, query: int, row: int, distance: float, radius: float) -> float:
    tally.counts[query] += distance < radius
    return radius if tally.counts[query] < tally.cap else DONE


class Listing(NamedTuple):
    """Every pair found, while there is room. `found[0]` goes on counting when there is none."""

    queries: Ints
    rows: Ints
    distances: Floats
    found: Ints

    @classmethod
    def with_room(cls, size: int) -> "Listing":
        queries, rows = np.empty((2, size), dtype=np.int64)
        return cls(queries, rows, np.empty(size), np.zeros(1, dtype=np.int64))


@takes_for(Listing)
def _list(pairs: Listing, query: int, row: int, distance: float, radius: float) -> float:
    place = pairs.found[0]
    if place < len(pairs.rows):
        pairs.queries[place], pairs.rows[place], pairs.distances[place] = query, row, distance
    pairs.found[0] += 1
    return radius

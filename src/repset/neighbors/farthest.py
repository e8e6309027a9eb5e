"""The farthest rows.

Two rows are at most as far apart as their distances from a central point add up to. So rows are
tried from the outside in, until none can be far enough.
"""

import numpy as np

from repset.arrays import Floats, Ints
from repset.neighbors.collectors import Nearest, push, sort_heaps
from repset.neighbors.exact import TIE, distance, obeys_triangle, pairwise
from repset.neighbors.search import Among, Neighbors, Search
from repset.runtime.compiling import kernel
from repset.runtime.threads import in_chunks
from repset.space import Points

CHUNK_PAIRS = 4_000_000


def farthest(search: Search, k: int, of: Among = None, among: Among = None) -> Neighbors:
    """The k farthest rows, farthest first. Where rows run out: -1 and minus infinity."""
    of = search.positions(of)
    among, outer, radii = _outside_in(search, search.without_spare_copies(among, k + 1))
    found = Nearest(np.empty((len(of), k), np.int64), np.empty((len(of), k)))

    def find(span: slice) -> None:
        places = np.arange(span.start, span.stop)
        heaps = Nearest.empty(k, np.full(len(places), np.inf))
        _scan(search.points, of[span], outer, among, radii, heaps)
        sort_heaps(heaps, places, found)

    size = 1 + CHUNK_PAIRS // (1 + len(among))
    list(in_chunks(find, len(of), size, search.threads, "Finding the farthest rows"))
    return Neighbors(found.rows, -found.distances)


def farthest_pair(search: Search, among: Among = None) -> tuple[int, int, float]:
    """The two rows farthest apart, lower position first, and their distance."""
    among, outer, radii = _outside_in(search, search.without_spare_copies(among, 2))
    radii = radii[among]
    best = [(np.inf, -1, -1)]

    def find(span: slice) -> None:
        best.append(_best_pair(outer, among, radii, span.start, span.stop, min(best)))

    size = 1 + CHUNK_PAIRS // len(among)
    list(in_chunks(find, len(among), size, search.threads, "Finding the farthest pair"))
    negated, first, second = min(best)
    return first, second, -negated


def central_radii(search: Search, among: Ints) -> Floats:
    """Each row's distance from the middle of `among`, rounded up."""
    points = search.points
    if not (obeys_triangle(points) and len(among)):
        return np.full(points.n_rows, np.inf)
    middle = points.take(among[:1])._replace(
        coordinates=points.coordinates[among].mean(axis=0, keepdims=True), spread=np.zeros(1)
    )
    return pairwise(points, middle)[:, 0] * (1 + 10 * TIE)


def _outside_in(search: Search, among: Ints) -> tuple[Ints, Points, Floats]:
    """`among` from the outside in, their points, and every row's central radius."""
    radii = central_radii(search, among)
    among = among[np.argsort(-radii[among])]
    return among, search.points.take(among), radii


@kernel
def _scan(
    points: Points, of: Ints, outer: Points, among: Ints, radii: Floats, heaps: Nearest
) -> None:
    for query, own in enumerate(of):
        negated = np.inf
        for place, row in enumerate(among):
            if radii[own] + radii[row] < -negated:
                break
            if row != own:
                negated = push(heaps, query, row, -distance(points, own, outer, place), 0)


@kernel
def _best_pair(
    outer: Points, among: Ints, radii: Floats, start: int, stop: int, best: tuple[float, int, int]
) -> tuple[float, int, int]:
    for i in range(start, stop):
        for j in range(i + 1, len(among)):
            if radii[i] + radii[j] < -best[0]:
                break
            negated = -distance(outer, i, outer, j)
            if negated <= best[0]:
                pair = negated, min(among[i], among[j]), max(among[i], among[j])
                best = pair if pair < best else best
    return best

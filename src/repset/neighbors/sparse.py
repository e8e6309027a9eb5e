"""Exact queries on sparse rows, in memory that grows with their non-zeros.

A query's products with all rows are added up column by column, which touches only the rows that
share a column with it. They give distances to screen by, and survivors are measured directly.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.errors import InputError
from repset.neighbors.collectors import Collector, take
from repset.neighbors.exact import rounded
from repset.neighbors.search import Among, Of, Result, Search, Walk
from repset.runtime.compiling import kernel, step
from repset.runtime.threads import in_chunks, thread_count
from repset.space import Points, Space
from repset.space.points import first_copies
from repset.space.sparse import SparseSpace, squared_lengths

# A share of the squared lengths, far above what rounding can take from a sum of products.
ALLOWANCE = 1e-9
BLOCK = 64
STEP_COST = 50  # of one row screened, in the dense screen's multiplications


class Lines(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one."""

    values: Floats
    places: Array
    starts: Ints

    @classmethod
    def of(cls, matrix: Any) -> Self:
        places = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.data, places, matrix.indptr.astype(np.int64))


class Side(NamedTuple):
    """Some `rows` of the points that `lines` and `spread` describe."""

    rows: Ints
    lines: Lines
    spread: Floats
    floors: Floats
    """Per one of `rows`, a little less than its squared distance from the origin."""

    @classmethod
    def of(cls, points: Points, rows: Ints, squares: Floats) -> Self:
        floors = (squares[rows] + points.spread[rows]) * (1 - ALLOWANCE)
        return cls(rows.astype(np.int64), Lines.of(points.coordinates), points.spread, floors)


class SparseSearch(Search):
    """`Search` on a sparse space. `dense` makes the search for whatever needs dense points."""

    def __init__(
        self, space: SparseSpace, n_jobs: int | None, dense: Callable[[], Search] | None = None
    ) -> None:
        self._points, self._make_dense = space.points, dense
        self.n_rows, self.threads = space.points.n_rows, thread_count(n_jobs)
        self._squares = squared_lengths(self._points.coordinates)
        self.first_copies = first_copies(self._points)
        self._indexes: list[tuple[Side, Lines]] = []

    @property
    def points(self) -> Points:  # type: ignore[override]
        return self._dense.points

    @property
    def sketch(self) -> Any:  # type: ignore[override]
        return self._dense.sketch

    def points_of(self, rows: Ints) -> Points:
        return self._points.take(rows)

    def sweep(
        self,
        task: Callable[[Ints, Walk], Result],
        radius: Floats | float,
        of: Of,
        among: Among,
        results_per_query: int = 1,
    ) -> Iterator[Result]:
        if not isinstance(of, Points):
            queries = Side.of(self._points, self.positions(of), self._squares)
        elif isinstance(of.coordinates, np.ndarray):
            return self._dense.sweep(task, radius, of, among, results_per_query)
        else:
            queries = Side.of(of, np.arange(of.n_rows), squared_lengths(of.coordinates))
        (candidates, columns), n_queries = self._index(self.positions(among)), len(queries.rows)
        radii = np.broadcast_to(np.asarray(radius, dtype=np.float64), n_queries)
        are_own = not isinstance(of, Points)

        def run(span: slice) -> Result:
            chunk = np.arange(*span.indices(n_queries))
            some = queries._replace(rows=queries.rows[chunk], floors=queries.floors[chunk])
            sums = np.zeros(len(candidates.rows))
            walk = partial(_walk, some, radii[chunk], are_own, candidates, columns, sums)
            return task(chunk, walk)

        size = self._chunk_size(n_queries, STEP_COST * len(candidates.rows) + 1, results_per_query)
        return in_chunks(run, n_queries, size, self.threads, "Finding neighbours")

    @cached_property
    def _dense(self) -> Search:
        if self._make_dense is None:
            raise InputError("This needs dense rows. Give X.toarray().")
        return self._make_dense()

    def _index(self, rows: Ints) -> tuple[Side, Lines]:
        """These rows, shortest first, as those are the likeliest to be near; and by column."""
        rows = rows[np.lexsort((rows, self._squares[rows]))]
        for side, columns in self._indexes:
            if np.array_equal(side.rows, rows):
                return side, columns
        matrix: Any = self._points.coordinates
        index = Side.of(self._points, rows, self._squares), Lines.of(matrix[rows].tocsc())
        self._indexes = [index, *self._indexes[:1]]
        return index


def search_for(
    space: Space | SparseSpace, n_jobs: int | None, dense: Callable[[], Search] | None = None
) -> Search:
    return Search(space, n_jobs) if isinstance(space, Space) else SparseSearch(space, n_jobs, dense)


@kernel
def _walk(
    queries: Side,
    radii: Floats,
    are_own: bool,
    candidates: Side,
    columns: Lines,
    sums: Floats,
    collector: Collector,
) -> None:
    for query in range(len(queries.rows)):
        row, radius = queries.rows[query], radii[query]
        if radius < 0:
            continue
        _screen(queries.lines, row, columns, candidates.floors, sums)
        limit = radius * radius * (1 + ALLOWANCE) - queries.floors[query]
        for start in range(0, len(sums), BLOCK):
            stop = min(start + BLOCK, len(sums))
            if radius < 0 or _all_over(sums, start, stop, limit):
                continue
            for place in range(start, stop):
                other = candidates.rows[place]
                if sums[place] > limit or radius < 0 or (are_own and other == row):
                    continue
                spread = queries.spread[row] + candidates.spread[other]
                squares = _squares(queries.lines, row, candidates.lines, other)
                distance = rounded(np.sqrt(squares + spread))
                if distance <= radius:
                    radius = take(collector, query, other, distance, radius)
                    limit = radius * radius * (1 + ALLOWANCE) - queries.floors[query]


@step
def _screen(lines: Lines, row: int, columns: Lines, floors: Floats, sums: Floats) -> None:
    """Each candidate's squared length, less twice its product with `row`."""
    for place in range(len(sums)):
        sums[place] = floors[place]
    for entry in range(lines.starts[row], lines.starts[row + 1]):
        column, factor = lines.places[entry], 2 * lines.values[entry]
        for at in range(np.uint64(columns.starts[column]), np.uint64(columns.starts[column + 1])):
            sums[columns.places[at]] -= factor * columns.values[at]


@step
def _all_over(sums: Floats, start: int, stop: int, limit: float) -> bool:
    over = 0
    for place in range(np.uint64(start), np.uint64(stop)):
        over += sums[place] > limit
    return over == stop - start


@step
def _squares(these: Lines, i: int, those: Lines, j: int) -> float:
    """The sum of squared differences, by merging two rows."""
    a, a_stop = these.starts[i], these.starts[i + 1]
    b, b_stop = those.starts[j], those.starts[j + 1]
    total = 0.0
    while a < a_stop or b < b_stop:
        in_a = a < a_stop and (b == b_stop or these.places[a] <= those.places[b])
        in_b = b < b_stop and (a == a_stop or those.places[b] <= these.places[a])
        difference = (these.values[a] if in_a else 0.0) - (those.values[b] if in_b else 0.0)
        total += difference * difference
        a, b = a + in_a, b + in_b
    return total

"""Queries for the nearest rows, and for the rows within a radius."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from repset.arrays import Floats, Int, Ints, Mask
from repset.counting import copy_numbers
from repset.neighbors.collectors import COUNT, DONE, ENOUGH, Collector, Nearest, sort_heaps
from repset.neighbors.group import GROUP, Group, Queries
from repset.neighbors.sketch import Sketcher
from repset.neighbors.tree import KDTree, build_tree, near_together
from repset.neighbors.walk import walk
from repset.runtime.threads import in_chunks, meanwhile, thread_count
from repset.space import Points, Space
from repset.space.points import first_copies
from repset.tables.table import as_positions

Among: TypeAlias = Ints | Mask | None
Of: TypeAlias = Among | Points
Walk: TypeAlias = Callable[[Collector], None]
Result = TypeVar("Result")

# A chunk takes at most this many multiplications, a fraction of a second, and finds this many rows.
CHUNK_WORK = 4_000_000_000
CHUNK_RESULTS = 2_000_000
MIN_CHUNK_WORK = 30_000_000
CHUNKS_PER_THREAD = 8
# From this length of sketch on, a tile costs enough to be used for both of its sides.
BOTH_SIDES_FROM_WORDS = 12
OVERLAP_FROM_ROWS = 20_000


class Neighbors(NamedTuple):
    """Per query, rows by distance and then by position. Where rows run out: -1 and infinity."""

    rows: Ints
    distances: Floats


def comes_before(distances: Floats, rows: Ints | Int, others: Floats, other_rows: Ints) -> Mask:
    """Whether one neighbour precedes another, by distance and then by position."""
    return (distances < others) | ((distances == others) & (rows < other_rows))


class Pairs(NamedTuple):
    """Queries, by their place in `of`, each paired with a row that it found."""

    queries: Ints
    rows: Ints
    distances: Floats


class Search:
    """Exact queries on the points of a space.

    Each takes `of`, the query rows, and `among`, the rows that may be found: positions, a mask,
    or None for all. `of` may also be other points of the space. Results follow the order of `of`
    and name rows by position in the whole. A row never finds itself.

    Examples:
        >>> from repset.tables import read_table
        >>> search = Search(Space(read_table([[0.5], [1.5], [4.5]]), scale=None))
        >>> rows, distances = search.nearest(1)
        >>> rows.ravel().tolist(), distances.ravel().tolist()
        ([1, 0, 1], [1.0, 1.0, 3.0])
    """

    def __init__(self, space: Space, n_jobs: int | None = None) -> None:
        self.points, self.n_rows = space.points, space.points.n_rows
        self.threads = thread_count(n_jobs)
        threads = self.threads if self.n_rows >= OVERLAP_FROM_ROWS else 1
        find_copies = meanwhile(partial(first_copies, self.points), threads)
        self._sketcher = Sketcher(space, self.threads)
        # For each row, the first at the very same point. None if no two rows coincide.
        self.first_copies = find_copies()
        self.sketch = self._sketcher.own
        self._trees: list[tuple[Ints, KDTree]] = []

    def nearest(
        self, k: int, of: Of = None, among: Among = None, within: Floats | float = np.inf
    ) -> Neighbors:
        """The k nearest rows, of those strictly closer than `within`."""
        return self._nearest(k, of, among, within, k)

    def first_and_kth(self, k: int, of: Of = None, among: Among = None, last: int = 1) -> Neighbors:
        """The nearest row and the `last` up to the k-th, in memory that does not grow with k."""
        return self._nearest(k, of, among, np.inf, min(k, 1 + last))

    def nearest_enemy(self, labels: Ints, of: Among = None, among: Among = None) -> Neighbors:
        """The nearest row with another label, as flat arrays."""
        of, among = self.positions(of), self.positions(among)
        found = Neighbors(np.full(len(of), -1), np.full(len(of), np.inf))
        for label in np.unique(labels[of]):
            in_class = labels[of] == label
            rows, distances = self.nearest(1, of[in_class], among[labels[among] != label])
            found.rows[in_class], found.distances[in_class] = rows[:, 0], distances[:, 0]
        return found

    def count_closer(
        self, radius: Floats | float, of: Of = None, among: Among = None, cap: int | None = None
    ) -> Ints:
        """How many rows are strictly closer than `radius`. Counting stops at `cap`."""
        return self._count(COUNT, radius, of, among, self.n_rows if cap is None else cap)

    def fewer_closer(
        self, k: int, radius: Floats | float, of: Of = None, among: Among = None
    ) -> Mask:
        """Whether fewer than k rows are strictly closer than `radius`. Quicker than counting."""
        return self._count(ENOUGH, radius, of, among, k) < k

    def count_both_ways(self, radii: Floats, of: Among, among: Among) -> tuple[Ints, Ints]:
        """How many rows each query has strictly inside its radius, and how many have each row."""
        found, found_by = np.zeros(len(radii), np.int64), np.zeros(self.n_rows, np.int64)

        def count(chunk: Ints, walk: Walk) -> Ints:
            walk(counted := Collector.counting(COUNT, len(chunk), self.n_rows + 1, self.n_rows))
            found[chunk] = counted.counts
            return counted.finders

        for finders in self.sweep(count, np.where(radii > 0, radii, DONE), of, among):
            found_by += finders
        return found, found_by

    def pairs_within(
        self, radius: Floats | float, of: Of = None, among: Among = None
    ) -> Iterator[Pairs]:
        """Every row at most `radius` away, in batches. A query's pairs come in one batch."""

        def list_pairs(chunk: Ints, walk: Walk) -> Pairs:
            walk(pairs := Collector.listing(64 * len(chunk)))
            if (size := pairs.counts[0]) > len(pairs.finders):
                walk(pairs := Collector.listing(size))
            rows, distances = pairs.found
            return Pairs(chunk[pairs.finders[:size]], rows[0, :size], distances[0, :size])

        return self.sweep(list_pairs, radius, of, among, results_per_query=self.size(among))

    def sweep(
        self,
        task: Callable[[Ints, Walk], Result],
        radius: Floats | float,
        of: Of,
        among: Among,
        results_per_query: int = 1,
    ) -> Iterator[Result]:
        """Yield `task(chunk, walk)` for chunks of nearby queries, run on threads.

        `chunk` holds their places in `of`; `walk(collector)` searches for them.
        """
        rows: Ints
        if isinstance(of, Points):
            points, rows = of, np.arange(of.n_rows)
            sketch = self._sketcher.sketch_others(of)
        else:
            points, rows, sketch = self.points, self.positions(of).astype(np.int64), self.sketch
        tree, are_own = self._tree(self.positions(among)), sketch is self.sketch
        is_everyone = of is None and len(tree.rows) == len(rows) and (tree.slots >= 0).all()
        order = tree.rows if is_everyone else near_together(tree, sketch, rows, are_own)
        radii = np.broadcast_to(np.asarray(radius, dtype=np.float64), len(rows))
        floors = self._floors(tree, are_own and len(rows) >= len(tree.rows))

        def run(span: slice) -> Result:
            chunk = order[span]
            queries = Queries(points, sketch, rows[chunk], radii[chunk], are_own, floors)

            def walk_chunk(collector: Collector) -> None:
                group = Group.for_tree(tree, collector)
                walk(tree, self.points, queries, collector, group)
                if len(found_by := group.found_by[: len(tree.rows)].astype(np.int64)):
                    np.add.at(collector.finders, tree.rows, found_by)

            return task(chunk, walk_chunk)

        size = self._chunk_size(len(rows), tree.panels.size + 1, results_per_query)
        return in_chunks(run, len(rows), size, self.threads, "Finding neighbours")

    def positions(self, rows: Among) -> Ints:
        return np.arange(self.n_rows) if rows is None else as_positions(rows)

    def points_of(self, rows: Ints) -> Points:
        return self.points.take(rows)

    def size(self, rows: Of) -> int:
        return rows.n_rows if isinstance(rows, Points) else len(self.positions(rows))

    def copy_counts(self, among: Among = None) -> Ints:
        """For each row, how many rows of `among` lie at its point, itself included."""
        firsts = self.positions(None) if self.first_copies is None else self.first_copies
        return np.bincount(firsts[self.positions(among)], minlength=len(firsts))[firsts]

    def _nearest(
        self, k: int, of: Of, among: Among, within: Floats | float, n_kept: int
    ) -> Neighbors:
        shape = self.size(of), n_kept
        rows, distances = np.empty((2, *shape))  # as one, they take fewer page faults
        found = Nearest(rows.view(np.int64), distances)
        radii = np.broadcast_to(np.asarray(within, dtype=np.float64), shape[0])

        def find(chunk: Ints, walk: Walk) -> None:
            walk(nearest := Collector.nearest(k, radii[chunk]))
            sort_heaps(nearest.found, chunk, found)

        if k:
            list(self.sweep(find, radii, of, self.without_spare_copies(among, k + 1), k))
        return Neighbors(*found)

    def _count(self, job: int, radius: Floats | float, of: Of, among: Among, cap: int) -> Ints:
        counts = np.zeros(self.size(of), dtype=np.int64)

        def count(chunk: Ints, walk: Walk) -> None:
            walk(closer := Collector.counting(job, len(chunk), cap))
            counts[chunk] = np.minimum(closer.counts, cap)

        radius = np.where(np.greater(radius, 0) & (cap > 0), radius, DONE)
        list(self.sweep(count, radius, of, self.without_spare_copies(among, cap + 1)))
        return counts

    def without_spare_copies(self, among: Among, needed: int) -> Ints:
        """`among`, with only the first `needed` rows at any one point."""
        if self.first_copies is None or np.bincount(self.first_copies).max() <= needed:
            return self.positions(among)
        among = np.sort(self.positions(among))
        return among[copy_numbers(self.first_copies[among]) < needed]

    def _tree(self, rows: Ints) -> KDTree:
        """The tree of `rows`. The last two are kept, as methods tend to alternate."""
        for known, tree in self._trees:
            if np.array_equal(known, rows):
                return tree
        tree = build_tree(self.sketch, rows, self.threads)
        self._trees = [(rows.copy(), tree), *self._trees[:1]]
        return tree

    def _floors(self, tree: KDTree, is_asked_by_all: bool) -> Floats:
        """Room for `Queries.floors`, where they pay and take no more memory than the points."""
        n_pairs = len(tree.panels) * (len(tree.panels) - 1) // 2
        fit = 4 * n_pairs * GROUP <= self.points.coordinates.nbytes + self.points.codes.nbytes
        pay = is_asked_by_all and self.sketch.words.shape[1] >= BOTH_SIDES_FROM_WORDS
        return np.zeros((n_pairs if fit and pay else 0, GROUP), dtype=np.float32)

    def _chunk_size(self, n_queries: int, work_per_query: int, results_per_query: int) -> int:
        size = min(
            max(n_queries // (CHUNKS_PER_THREAD * self.threads), MIN_CHUNK_WORK // work_per_query),
            CHUNK_WORK // work_per_query,
            CHUNK_RESULTS // max(results_per_query, 1),
        )
        return (size // GROUP + 1) * GROUP

"""KNN-Und's two queries, across partitions.

The points are regrouped by region. Each region searches the minority, block by block, to find its
rows' radii, and counts its own rows inside them. The rows still short of k are pending: they go in
batches through the other regions that they can reach, and drop out on reaching k.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask, blocks
from repset.balancing.knn_und import Overlap, inside
from repset.counting import copy_numbers
from repset.distributed.regions import Box, Regions
from repset.distributed.rows import PartitionedRows
from repset.distributed.tasks import (
    Task,
    each,
    fetch,
    keep,
    reduced,
    shared,
    task,
    thread_total,
)
from repset.neighbors import Search
from repset.neighbors.votes import pile_voters
from repset.space import Points, Space
from repset.space.points import first_copies, joined_points

BLOCK_CELLS = 4_000_000
"""The most numbers in a block of the minority, a batch of queries, or a list of distances."""


class Masks(NamedTuple):
    """For each region, a mask of its rows and how many are marked."""

    masks: list[Task]
    counts: Ints


class PendingQueries(NamedTuple):
    """Rows that have fewer than k others inside their radius so far."""

    points: Points
    radii: Floats
    counts: Ints
    regions: Ints
    positions: Ints

    def take(self, rows: Ints | slice) -> "PendingQueries":
        arrays: tuple[Array, ...] = self[1:]
        return PendingQueries(self.points.take(rows), *(array[rows] for array in arrays))


class PartitionedOverlap(Overlap):
    """`regions` gives those of the rows, which all classes share."""

    def __init__(self, regions: Callable[[], Regions], *arguments: Any) -> None:
        self._regions = regions()
        super().__init__(*arguments)

    def _find_minority(self, rows: PartitionedRows, classes: Ints) -> int:
        regions = self._regions
        self._space, self._points = regions.space, regions.points
        self._block_rows = max(1, BLOCK_CELLS // len(rows.schema.features))
        parts = each(_of_classes, self._points, regions.labels, classes)
        runs = _runs(regions.tally[:, classes].sum(axis=1), self._block_rows)
        taken = [[task(Points.take, parts[at], span) for at, span in run] for run in runs]
        blocks = keep(each(joined_points, taken))
        voters = []
        for at, block in enumerate(blocks):
            earlier, later = _copies(block, blocks[:at]), _copies(block, blocks[at:])
            everywhere = _copies(block, [self._points[part] for part in regions.boxes])
            voters.append(task(_voters, block, earlier, later, everywhere, self.k))
        voters = keep(voters)
        sizes = fetch([block.n_rows for block in voters], "Counting copies")
        self._minority = [block for block, size in zip(voters, sizes, strict=True) if size]
        return sum(sizes)

    def _all_and_none(self, rows: PartitionedRows, label: int) -> tuple[Masks, Masks]:
        counts, labels = self._regions.tally[:, label], self._regions.labels
        everyone, nobody = each(np.equal, labels, label), each(np.zeros_like, labels, bool)
        return Masks(everyone, counts), Masks(nobody, np.zeros_like(counts))

    def _count(self, masks: Masks) -> int:
        return int(masks.counts.sum())

    def _decide(self, threshold: int, surely: Masks, possibly: Masks) -> Masks:
        undecided = possibly.counts - surely.counts
        if not (regions := np.flatnonzero(undecided).tolist()):
            return surely
        starts = []
        for region in regions:
            rows = task(_between, surely.masks[region], possibly.masks[region])
            points = self._points[region]
            radii = self._radii(points, rows, int(undecided[region]), threshold)
            starts.append(task(_count_in_own, self._space, points, region, rows, radii, self.k))
        starts = keep(starts)
        found = fetch(each(_reach, starts, shared(self._regions.boxes)), "Searching regions")
        sizes = np.array([size for size, _ in found])

        runs = _runs(sizes, min(self._block_rows, int(sizes.sum()) // thread_total() + 1))
        removed: list[list[Task]] = [[] for _ in surely.masks]
        for run in runs:
            parts = [task(PendingQueries.take, starts[at], span) for at, span in run]
            batch = task(_joined_queries, parts)
            # Regions of like numbers lie close together, and settle the most rows.
            reached, own = set().union(*(found[at][1] for at, _ in run)), regions[run[0][0]]
            for other in sorted(reached, key=lambda other: abs(other - own)):
                visited = self._points[other], other, self._regions.boxes[other]
                batch = task(_count_in_other, self._space, *visited, batch, self.k)
            for at, _ in run:
                removed[regions[at]].append(task(_positions_in, batch, regions[at]))
        masks = keep(each(_marked, surely.masks, removed))
        counts = fetch(each(np.count_nonzero, masks), "Searching across them")
        return Masks(masks, np.array(counts))

    def _radii(self, points: Task, rows: Task, size: int, threshold: int) -> list[Task]:
        radii, step = [], BLOCK_CELLS // threshold + 1
        for span in blocks(size, step):
            some, nearest = rows[span], None
            for block in self._minority:
                nearest = task(_nearer, self._space, block, points, some, threshold, nearest)
            radii.append(task(_radius, nearest))
        return radii


def _runs(sizes: Ints, length: int) -> list[list[tuple[int, slice]]]:
    """Cut pieces of these sizes into runs of `length` rows: which piece, and which of its rows."""
    runs: list[list[tuple[int, slice]]] = []
    room = 0
    for piece, size in enumerate(sizes.tolist()):
        start = 0
        while start < size:
            if not room:
                runs.append([])
                room = length
            taken = min(room, size - start)
            runs[-1].append((piece, slice(start, start + taken)))
            start, room = start + taken, room - taken
    return runs


def _search(space: Space, points: Points) -> Search:
    return Search(space.holding(points), n_jobs=1)  # Dask runs a task on each thread


def _of_classes(points: Points, labels: Ints, classes: Ints) -> Points:
    return points.take(np.flatnonzero(np.isin(labels, classes)))


def _copies(block: Task, parts: list[Task]) -> Task:
    """For each point of `block`, how many points of `parts` are identical to it."""
    return reduced(sum, each(_copies_in, block, parts)) if parts else 0


def _firsts(points: Points) -> Ints:
    firsts = first_copies(points)
    return np.arange(points.n_rows) if firsts is None else firsts


def _copies_in(block: Points, part: Points) -> Ints:
    own, others = np.split(_firsts(joined_points([block, part])), [block.n_rows])
    return np.bincount(others, minlength=block.n_rows)[own]


def _voters(block: Points, earlier: Ints, later: Ints, everywhere: Ints, k: int) -> Points:
    """The block's rows that vote, given their copies in other blocks and in the whole table."""
    numbers = earlier + copy_numbers(_firsts(block))
    return block.take(np.flatnonzero(pile_voters(numbers, earlier + later, everywhere, k)))


def _between(surely: Mask, possibly: Mask) -> Ints:
    return np.flatnonzero(possibly & ~surely)


def _nearer(
    space: Space, block: Points, points: Points, rows: Ints, t: int, so_far: Floats | None
) -> Floats:
    """Each row's t shortest distances, in order, to this block and the ones before it."""
    within = np.inf if so_far is None else so_far[:, -1]
    found = _search(space, block).nearest(t, points.take(rows), within=within).distances
    return found if so_far is None else np.sort(np.hstack([so_far, found]))[:, :t].copy()


def _radius(nearest: Floats) -> Floats:
    return inside(nearest[:, -1])


def _count_in_own(
    space: Space, points: Points, region: int, rows: Ints, pieces: list[Floats], k: int
) -> PendingQueries:
    radii = np.concatenate(pieces)
    counts = _search(space, points).count_closer(radii, rows, cap=k)
    everyone = PendingQueries(points.take(rows), radii, counts, np.full(len(rows), region), rows)
    return everyone.take(np.flatnonzero(counts < k))


def _must_search(batch: PendingQueries, other: int, box: Box) -> Ints:
    """The rows of a batch that have to search another region."""
    return np.flatnonzero((batch.regions != other) & box.is_reached(batch.points, batch.radii))


def _reach(batch: PendingQueries, boxes: dict[int, Box]) -> tuple[int, set[int]]:
    """The size of a batch, and the regions that it has to search."""
    return len(batch.radii), {at for at, box in boxes.items() if len(_must_search(batch, at, box))}


def _joined_queries(parts: list[PendingQueries]) -> PendingQueries:
    points, *arrays = zip(*parts, strict=True)
    return PendingQueries(joined_points(points), *map(np.concatenate, arrays))


def _count_in_other(
    space: Space, points: Points, other: int, box: Box, batch: PendingQueries, k: int
) -> PendingQueries:
    if not len(rows := _must_search(batch, other, box)):
        return batch
    counts, queries = batch.counts.copy(), batch.points.take(rows)
    counts[rows] += _search(space, points).count_closer(batch.radii[rows], queries, cap=k)
    return batch._replace(counts=counts).take(np.flatnonzero(counts < k))


def _positions_in(batch: PendingQueries, region: int) -> Ints:
    return batch.positions[batch.regions == region]


def _marked(mask: Mask, removed: list[Ints]) -> Mask:
    mask = mask.copy()
    for positions in removed:
        mask[positions] = True
    return mask

"""Splits that put neighbours in different parts, so that the parts come out alike.

They divide the rows into cells, each of an anchor row and its nearest free rows.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.counting import apportion, members_of
from repset.neighbors import Search, SubsetTree, closest, evict, make_pool
from repset.neighbors.collectors import Nearest, push
from repset.parameters import Between, Seeded
from repset.runtime.compiling import kernel
from repset.runtime.progress import progress
from repset.space import Scale
from repset.splitting.base import DesignedSplitter, Stratum
from repset.tables import Data, TargetKind

CELLS_PER_CALL = 256


class MatchedSplitter(Seeded, DesignedSplitter):
    """A split that matches single rows. A group is matched by its most central row."""

    def _match(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        raise NotImplementedError

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        if stratum.groups is None:
            return self._match(stratum, sizes)
        groups = members_of(stratum.groups)
        centres = stratum.central_rows(np.arange(len(stratum)), stratum.groups)
        order = np.argsort(centres)
        # Counted in groups; the base class evens out the rows afterwards.
        counts = apportion(len(groups), sizes)
        for part in np.flatnonzero(counts == 0)[: max(counts.max() - 1, 0)]:
            counts[counts.argmax()] -= 1
            counts[part] = 1
        matched: list[Ints] = [np.arange(len(groups))]
        if np.count_nonzero(counts) > 1:
            matched = self._match(stratum.take(centres[order]), counts[counts > 0])
        picks = [centres[:0]] * len(sizes)
        for part, chosen in zip(np.flatnonzero(counts), matched, strict=True):
            picks[part] = np.concatenate([groups[group] for group in order[chosen]])
        return picks


class NearestNeighborSplit(MatchedSplitter):
    """Draw a row at random, and deal it and its nearest free rows to different parts.

    Borovicka et al. (2012), extended to any sizes: each cell of neighbours holds one row for the
    smallest part and, in proportion, rows for the others.
    """

    name = "nearest-neighbor"

    def _match(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        shares = _cell_shares(sizes, sizes.min())
        rows = self._cells(stratum, shares.sum(axis=1))
        cells, parts = np.divmod(np.arange(shares.size).repeat(shares.ravel()), len(sizes))
        dealt = parts[np.lexsort((stratum.rows.rng.random(len(rows)), cells))]
        return [rows[places] for places in members_of(dealt)]

    def _cells(self, stratum: Stratum, sizes: Ints) -> Ints:
        return cells_in_order(stratum.search, sizes, stratum.rows.rng.permutation(len(stratum)))


class ClosestPairSplit(NearestNeighborSplit):
    """Deal the closest free pair, and the rows nearest to it, to different parts; repeat.

    Borovicka et al. (2012), extended to any sizes like the nearest-neighbour split.
    """

    name = "closest-pair"

    def _cells(self, stratum: Stratum, sizes: Ints) -> Ints:
        return cells_by_closest_pair(stratum.search, sizes)


class Twinning(MatchedSplitter):
    """Walk from neighbour to neighbour, holding out rows at an even pace, to make twin parts.

    Vakayil and Joseph (2022). A row goes to the small part and its nearest free rows to the large
    one; the walk goes on from the farthest of those. The target counts as one more column. Of
    several parts, the smallest is taken first.

    Args:
        start: The position of the row to start from. By default a random one.
    """

    name = "twinning"
    biases_test_error = True

    scale: Scale = "standard"
    start: Annotated[int, Between(0)] | None = None

    def _measures_target(self, data: Data) -> bool:
        return data.target is not None and not (
            self.by_class and data.target.kind is TargetKind.CLASSES
        )

    def _match(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        picks, left = {}, np.arange(len(stratum))
        largest, *others = np.argsort(-sizes, kind="stable")
        for part in reversed(others):
            rest = stratum.take(left)
            first = rest.find(self.start)
            if first is None:
                first = int(stratum.rows.rng.integers(len(rest)))
            cells = _cell_shares(np.array([len(rest)]), sizes[part])[:, 0]
            anchors = cells_in_chain(rest.search, cells, first)[np.cumsum(cells) - cells]
            picks[part], left = left[anchors], np.delete(left, anchors)
        picks[largest] = left
        return [picks[part] for part in sorted(picks)]


def _cell_shares(sizes: Ints, n_cells: int) -> Ints:
    """Cells × parts: each part's rows, spread over the cells as evenly as can be."""
    dealt_so_far = (np.arange(n_cells + 1)[:, None] * sizes + n_cells - 1) // n_cells
    return np.diff(dealt_so_far, axis=0)


class MatchedCells(NamedTuple):
    """Cell i holds `rows[starts[i]:starts[i + 1]]`: its anchor, then the others, nearest first."""

    starts: Ints
    rows: Ints
    distances: Floats


def cells_in_order(search: Search, sizes: Ints, anchors: Ints) -> Ints:
    """The rows, cell by cell, where each anchor is the first free row of `anchors`."""
    waiting = np.zeros(1, dtype=np.int64)
    return _fill(search, sizes, _anchor_in_order, anchors, waiting)


def cells_in_chain(search: Search, sizes: Ints, first: int) -> Ints:
    """Likewise, where each anchor is the free row nearest to the last row of the cell before."""
    return _fill(search, sizes, _anchor_in_chain, first)


def cells_by_closest_pair(search: Search, sizes: Ints) -> Ints:
    """Likewise, where each anchor is the first row of the closest free pair."""
    nearest = search.nearest(1)
    partners, distances = nearest.rows[:, 0].copy(), nearest.distances[:, 0]
    order = np.argsort(distances, kind="stable")
    # Negated, because the engine's heap keeps the largest on top.
    heap = Nearest(-order[None], -distances[order][None])
    return _fill(search, sizes, _anchor_at_closest_pair, heap, partners)


def _fill(search: Search, sizes: Ints, fill: Callable[..., None], *state: object) -> Ints:
    pool, n_rows = make_pool(search), search.points.n_rows
    cells = MatchedCells(
        np.r_[0, np.cumsum(sizes)], np.empty(n_rows, dtype=np.int64), np.empty(n_rows)
    )
    with progress("Matching rows", len(sizes)) as advance:
        for start in range(0, len(sizes), CELLS_PER_CALL):
            stop = min(start + CELLS_PER_CALL, len(sizes))
            fill(pool, cells, start, stop, *state)
            advance(stop - start)
    return cells.rows


@kernel
def _gather(pool: SubsetTree, cells: MatchedCells, cell: int, anchor: int) -> None:
    start, stop = cells.starts[cell], cells.starts[cell + 1]
    cells.rows[start] = anchor
    closest(pool, anchor, cells.rows[start + 1 : stop], cells.distances[start + 1 : stop], np.inf)
    for row in cells.rows[start:stop]:
        evict(pool, row)


@kernel
def _anchor_in_order(
    pool: SubsetTree, cells: MatchedCells, start: int, stop: int, anchors: Ints, waiting: Ints
) -> None:
    for cell in range(start, stop):
        while not pool.members[anchors[waiting[0]]]:
            waiting[0] += 1
        _gather(pool, cells, cell, anchors[waiting[0]])


@kernel
def _anchor_in_chain(
    pool: SubsetTree, cells: MatchedCells, start: int, stop: int, first: int
) -> None:
    for cell in range(start, stop):
        place = cells.starts[cell]
        anchor, distance = cells.rows[place : place + 1], cells.distances[place : place + 1]
        if cell:
            closest(pool, cells.rows[place - 1], anchor, distance, np.inf)
        _gather(pool, cells, cell, anchor[0] if cell else first)


@kernel
def _anchor_at_closest_pair(
    pool: SubsetTree, cells: MatchedCells, start: int, stop: int, heap: Nearest, partners: Ints
) -> None:
    """A row whose partner is taken gets a new, farther one only once it tops the heap."""
    cell = start
    while cell < stop:
        row, place = -heap.rows[0, 0], cells.starts[cell]
        if not pool.members[row]:
            push(heap, 0, -row, -np.inf, 0)
        elif pool.members[partners[row]]:
            _gather(pool, cells, cell, row)
            cell += 1
        else:
            distance = cells.distances[place : place + 1]
            closest(pool, row, partners[row : row + 1], distance, np.inf)
            push(heap, 0, -row, -distance[0], 0)

"""A cut to any size, to the subset that best covers each row with its own class.

A query is a row with a list of close candidates. Its score is its own class's share in the total
closeness of the chosen ones, and the objective is the weighted sum of the scores. A small
background closeness belongs to no class, so that a query with no chosen row near it scores 0.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from repset.arrays import Floats, Ints, Mask
from repset.counting import copy_numbers, rank_bands
from repset.neighbors import Search
from repset.runtime.compiling import kernel, step
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.cut import Keep, class_quotas, rarest_labels, rows_to_keep
from repset.space import Space
from repset.tables import TargetKind, read_table

NEIGHBORS = 31
FALL_OFF = 10
ROWS_PER_PICK = 20
TARGET_BANDS = 10
SECOND_VIEW_WEIGHT = 0.4
LISTED_AT_ONCE = 65_536
FULL_WEIGHT_SHARE = 0.25
EXCHANGES = 10
EXCHANGED_SHARE = 0.15


class Representative(DistanceSampler):
    """Cut a table to a size, keeping the rows that best stand for their neighbours.

    A row is well covered if kept rows of its own class are close by, and closer than others. Rows
    are added greedily to cover the most, then improved by exchanges. Neighbours are found twice:
    as the metric has them, and with the columns that separate classes stretched, as a tree would
    see them. Classes keep their shares; a numeric target counts as ten bands, and of several
    labels the rarest counts as the row's class. Our own method.

    Args:
        keep: The share of rows to keep, or their number.
        weighted: Give each kept row the total weight of the rows of its class nearest to it.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = Representative(keep=6).fit_resample(*load_iris(return_X_y=True))
        >>> y.tolist()
        [0, 0, 1, 1, 2, 2]
    """

    name = "representative"
    jobs = ("select",)
    target_kinds = TargetKind.ANY | TargetKind.LABELS

    keep: Keep = 0.1
    weighted: bool = False

    def _choose(self, rows: Rows) -> Choice:
        size = rows_to_keep(self.keep, len(rows))
        strata = _strata(rows, size)
        quotas = class_quotas(size, np.bincount(strata))
        # Canonical order is as good as random, and more rows than this per pick add little.
        candidates = np.flatnonzero(copy_numbers(strata) < ROWS_PER_PICK * quotas[strata])
        views = [_View(rows.search, candidates, 1)]
        if len(np.unique(strata)) > 1 and not np.isnan(rows.values).all():
            vectors = rows.space.vectors(rows.points.take(candidates))
            stretched = _stretch(vectors, strata[candidates])
            search = Search(Space(read_table(stretched), scale=None), self.n_jobs)
            views.append(_View(search, np.arange(len(candidates)), SECOND_VIEW_WEIGHT))
        weights = rows.data.row_weights
        coverage = Coverage.of(
            sparse.vstack([block for view in views for block in view.closeness()], format="csr"),
            strata[candidates],
            np.concatenate([view.weight * weights[candidates] for view in views]),
            background=np.exp(-FALL_OFF),
        )
        kept = candidates[_best_subset(coverage, quotas)]

        stand_in, distance = np.arange(len(rows)), np.zeros(len(rows))
        for stratum in np.flatnonzero(quotas):
            removed = np.setdiff1d(np.flatnonzero(strata == stratum), kept)
            nearest = rows.search.nearest(1, removed, kept[strata[kept] == stratum])
            stand_in[removed], distance[removed] = nearest.rows[:, 0], nearest.distances[:, 0]
        totals = np.bincount(stand_in, weights, len(rows)).astype(float)
        return Choice(
            kept,
            why_removed="a kept row stands for it",
            why_kept="it stands for its neighbours",
            neighbor=np.where(stand_in == np.arange(len(rows)), -1, stand_in),
            distance=distance,
            weights=totals if self.weighted else None,
        )


class _View(NamedTuple):
    """One way of finding neighbours, and its weight in the objective."""

    search: Search
    candidates: Ints
    weight: float

    def closeness(self) -> list[sparse.csr_array]:
        """Per candidate, how close it and its neighbours are: from 1 down to e^−FALL_OFF."""
        n_rows, blocks = len(self.candidates), []
        place_of = np.zeros(self.candidates[-1] + 1, dtype=np.int32)
        place_of[self.candidates] = np.arange(n_rows)
        for start in range(0, n_rows, LISTED_AT_ONCE):
            own = self.candidates[start : start + LISTED_AT_ONCE]
            near = self.search.nearest(min(NEIGHBORS, n_rows - 1), own, self.candidates)
            # Measured from the nearest, as in many columns all neighbours are about equally far.
            squares = near.distances**2 - near.distances[:, :1] ** 2
            squares = np.c_[np.zeros(len(own)), squares / squares[:, -1:].clip(1e-300)]
            places = place_of[np.c_[own, near.rows]]
            starts = np.arange(0, places.size + 1, places.size // len(own), dtype=np.int32)
            closeness = np.exp(-FALL_OFF * squares, dtype=np.float32)
            parts = closeness.ravel(), places.ravel(), starts
            blocks.append(sparse.csr_array(parts, shape=(len(own), n_rows)))
        return blocks


def _strata(rows: Rows, size: int) -> Ints:
    if rows.data.target is None:
        return np.zeros(len(rows), dtype=np.int64)
    if rows.has_classes:
        return rows.labels
    if rows.has_labels:
        return rarest_labels(rows.target.values)
    return rank_bands(rows.target.values, min(TARGET_BANDS, size))


def _stretch(vectors: Floats, strata: Ints) -> Floats:
    """Lengthen each column by how well it tells the strata apart."""
    centred = vectors - vectors.mean(axis=0)
    members = sparse.csr_array((np.ones(len(strata)), (strata, np.arange(len(strata)))))
    sums, sizes = members @ centred, np.bincount(strata).clip(1)[:, None]
    total = np.einsum("ij,ij->j", centred, centred).clip(1e-300)
    explained = ((sums**2 / sizes).sum(axis=0) / total).clip(1e-6, 0.95)
    # Narrow columns, such as those of rare categories, are not blown up to the width of the rest.
    within = np.sqrt(total.clip(np.median(total)) * (1 - explained) / len(strata))
    return centred * (explained / (1 - explained)) ** 0.25 / within


class Coverage(NamedTuple):
    """For each candidate, the queries that list it; for each query, its totals so far."""

    starts: Ints
    queries: Ints
    closeness: Floats
    same_class: Mask
    labels: Ints
    totals: Floats
    """Per query: the closeness of the chosen rows of its class, that of all, and its weight."""

    @classmethod
    def of(cls, closeness: Any, labels: Ints, weights: Floats, background: float) -> "Coverage":
        """From a sparse queries × candidates matrix. Each candidate is a query once per view."""
        lists = closeness.tocsc()
        own = labels.astype(np.min_scalar_type(labels.max()))
        query_labels = np.resize(own, len(weights))
        same_class = query_labels[lists.indices] == own.repeat(np.diff(lists.indptr))
        # A query with far fewer classmates around it than is usual in its class may be mislabelled.
        classmates = (np.bincount(lists.indices[same_class], minlength=len(weights)) - 1).clip(0.01)
        usual = np.bincount(query_labels, classmates) / np.bincount(query_labels).clip(1)
        weights = weights * np.minimum(1, classmates / (FULL_WEIGHT_SHARE * usual[query_labels]))
        totals = np.c_[np.zeros(len(weights)), np.full(len(weights), background), weights]
        return cls(lists.indptr, lists.indices, lists.data, same_class, labels, totals)


def _best_subset(coverage: Coverage, quotas: Ints) -> Mask:
    """Fill each class's quota greedily; then, several times, overfill it and drop the worst."""
    labels = coverage.labels
    chosen = np.zeros(len(labels), dtype=bool)
    available = np.bincount(labels, minlength=len(quotas))
    overfull = np.minimum(np.ceil(quotas * (1 + EXCHANGED_SHARE)).astype(np.int64), available)
    stages = [quotas, *[overfull, quotas] * EXCHANGES]
    with progress("Choosing rows", len(stages)) as advance:
        for sizes in stages:
            wanted = sizes - np.bincount(labels[chosen], minlength=len(quotas))
            movable = np.flatnonzero(np.where(chosen, wanted[labels] < 0, wanted[labels] > 0))
            _flip_best(coverage, chosen, movable, np.abs(wanted))
            advance(1)
    return chosen


@kernel
def _flip_best(coverage: Coverage, chosen: Mask, movable: Ints, flips: Ints) -> None:
    """Add or drop the best of `movable`, one by one, until each class has had its `flips`.

    A gain is brought up to date only when it reaches the top of the heap.
    """
    heap = [(-_gain(coverage, row, chosen[row]), row) for row in movable]
    heapq.heapify(heap)
    remaining = flips.sum()
    while remaining:
        row = heapq.heappop(heap)[1]
        if not flips[coverage.labels[row]]:
            continue
        loss = -_gain(coverage, row, chosen[row])
        if len(heap) and loss > heap[0][0]:
            heapq.heappush(heap, (loss, row))
            continue
        for link in range(coverage.starts[row], coverage.starts[row + 1]):
            change = coverage.closeness[link] * (-1.0 if chosen[row] else 1.0)
            coverage.totals[coverage.queries[link], 0] += change * coverage.same_class[link]
            coverage.totals[coverage.queries[link], 1] += change
        chosen[row] = not chosen[row]
        flips[coverage.labels[row]] -= 1
        remaining -= 1


@step
def _gain(coverage: Coverage, row: int, dropping: bool) -> float:
    gain, sign, totals = 0.0, -1.0 if dropping else 1.0, coverage.totals
    for link in range(np.uint64(coverage.starts[row]), np.uint64(coverage.starts[row + 1])):
        query, change = np.uint64(coverage.queries[link]), coverage.closeness[link] * sign
        own, every, weight = totals[query, 0], totals[query, 1], totals[query, 2]
        after = (own + change * coverage.same_class[link]) / (every + change)
        gain += weight * (after - own / every)
    return gain

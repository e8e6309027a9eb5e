"""A cut to any size: our own method."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from repset.arrays import Floats, Ints
from repset.counting import copy_numbers, rank_bands
from repset.neighbors import Search
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.coverage import Coverage, best_subset
from repset.selection.size import Keep, class_quotas, rarest_labels, rows_to_keep
from repset.space import Space
from repset.tables import TargetKind, read_table

NEIGHBORS = 31
FALL_OFF = 10
ROWS_PER_PICK = 20
TARGET_BANDS = 10
SECOND_VIEW_WEIGHT = 0.4
LISTED_AT_ONCE = 65_536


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
            stretched = _stretch(
                rows.space.vectors(rows.points.take(candidates)), strata[candidates]
            )
            search = Search(Space(read_table(stretched), scale=None), self.n_jobs)
            views.append(_View(search, np.arange(len(candidates)), SECOND_VIEW_WEIGHT))
        weights = rows.data.row_weights
        coverage = Coverage.of(
            sparse.vstack([block for view in views for block in view.closeness()], format="csr"),
            strata[candidates],
            np.concatenate([view.weight * weights[candidates] for view in views]),
            background=np.exp(-FALL_OFF),
        )
        kept = candidates[best_subset(coverage, quotas)]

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

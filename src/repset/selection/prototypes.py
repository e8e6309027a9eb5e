"""Replacing clusters by their centres, and two ways to find so many: k-means and a k-d tree."""

from dataclasses import replace
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.errors import InputError, warn
from repset.parameters import Seeded, Share
from repset.runtime.progress import Advance, progress
from repset.sampler import Choice, DistanceSampler, Rows, Sampler, Synthetic, UnderSampler
from repset.sampler.choice import NOT_REDUCED
from repset.sampler.kmeans import k_means
from repset.sampler.strategy import Sizes
from repset.selection.cut import Keep, sizes_to_keep
from repset.space.centers import centers, central_members

DEFAULT_KEEP = 0.1
MAX_PAIRS = 10**10


class Prototyper(Sampler):
    """A sampler whose rows stand for clusters.

    Args:
        weighted: Whether a centre weighs as much as its rows together, in `sample_weight_`.
            Otherwise it has their mean weight, if they have weights.
    """

    weighted: bool = False

    def _centers(self, rows: Rows, clusters: Ints, members: Ints | None = None) -> Choice:
        """Replace each cluster by its centre. A row that is alone in its cluster stays itself.

        `clusters` has an entry for each row or, where clusters overlap, for each of `members`.
        """
        order = np.argsort(clusters, kind="stable")
        members = order if members is None else members[order]
        sizes = np.unique(clusters, return_counts=True)[1]
        starts, merged = np.cumsum(sizes) - sizes, sizes > 1
        firsts = members[starts]
        totals = np.add.reduceat(self._weights(rows, members), starts)

        synthetic, parent = None, np.full(len(rows), -1)
        if merged.any():
            replaced = members[merged.repeat(sizes)]
            parent[replaced] = firsts[merged].repeat(sizes[merged])
            synthetic = Synthetic.from_templates(
                centers(rows.values[replaced], sizes[merged], rows.data.table.is_category),
                firsts[merged],
                np.array([f"the centre of {size:,} rows" for size in sizes[merged].tolist()]),
            )
            if self.weighted or rows.data.weights is not None:
                synthetic = synthetic._replace(
                    weights=(totals if self.weighted else totals / sizes)[merged]
                )
        alone, weights = firsts[~merged], None
        if self.weighted:
            weights = np.bincount(alone, totals[~merged], len(rows)).astype(float)
        why = "replaced by the centre of its cluster", "no other row shares its cluster"
        return Choice(np.unique(alone), *why, neighbor=parent, synthetic=synthetic, weights=weights)

    def _weights(self, rows: Rows, members: Ints) -> Floats:
        """What `members` bring to their clusters. A row in several divides its weight."""
        n_clusters = np.bincount(members)[members] if self.weighted else 1
        return rows.data.row_weights[members] / n_clusters


def clusters_of_all(rows: Rows, by_class: list[Ints]) -> Ints:
    """One cluster number for each row, from numbers within each of `rows.classes`."""
    clusters = np.empty(len(rows), dtype=np.int64)
    for label, numbers in zip(rows.classes, by_class, strict=True):
        clusters[rows.of_class(label)] = numbers + label * len(rows)
    return clusters


def _warn_if_short(rows: Rows, by_class: list[Ints], sizes: Ints) -> None:
    for label, numbers in zip(rows.classes, by_class, strict=True):
        if (found := len(np.unique(numbers))) < sizes[label]:
            warn(
                f"Class {rows.name(label)!r} ends with {found:,} rows rather than "
                f"{sizes[label]:,}, because too few of its rows differ."
            )


class ClusterCenters(Prototyper, UnderSampler, Seeded, DistanceSampler):
    """Replace the rows of each class by the centres of its k-means clusters.

    After Bezdek and Kuncheva (2001). With `keep` it shrinks every class alike. With
    `sampling_strategy` it brings the large classes down to a size, as imbalanced-learn's
    ClusterCentroids does.

    Our reading: a tenth is kept by default, and no class has more clusters than distinct rows.
    Time grows with a class's rows × clusters, which may be up to ten billion.

    Args:
        keep: The share of the rows to end with, or their count. 0.1 if no size is given.
        sampling_strategy: In place of `keep`, the sizes to balance to: "auto", minority ÷ majority
            as a number, a dict of counts by class, or the classes to even out.
        medoids: Whether to keep each cluster's most central row, rather than make its centre.
    """

    name = "cluster-centers"
    jobs = ("select", "balance")

    keep: Keep | None = None
    sampling_strategy: Sizes | None = None  # type: ignore[assignment]
    medoids: bool = False

    def _choose(self, rows: Rows) -> Choice:
        sizes = self._class_sizes(rows)
        if (too_large := (sizes < rows.counts) & (sizes * rows.counts > MAX_PAIRS)).any():
            label = too_large.argmax()
            raise InputError(
                f"cluster-centers finds up to {MAX_PAIRS // rows.counts[label]:,} clusters in "
                f"{rows.counts[label]:,} rows, and class {rows.name(label)!r} needs "
                f"{sizes[label]:,}. Use maxdiff to select, or knn-und-random to balance."
            )
        vectors = rows.vectors()
        by_class = [
            k_means(vectors[rows.of_class(label)], sizes[label], rows.rng, self.n_jobs)
            if sizes[label] < rows.counts[label]
            else np.arange(sizes[label])
            for label in rows.classes
        ]
        _warn_if_short(rows, by_class, sizes)
        clusters = np.unique(clusters_of_all(rows, by_class), return_inverse=True)[1]
        if not self.medoids:
            choice = self._centers(rows, clusters)
        else:
            medoids = central_members(vectors, clusters)
            nearest, everyone = medoids[clusters], np.arange(len(rows))
            totals = np.bincount(nearest, self._weights(rows, everyone), len(rows)).astype(float)
            choice = Choice(
                medoids,
                "its cluster has a more central row",
                "the most central row of its cluster",
                neighbor=np.where(nearest == everyone, -1, nearest),
                weights=totals if self.weighted else None,
            )
        whole = (sizes == rows.counts)[rows.labels]
        return replace(choice, why_kept=np.where(whole, NOT_REDUCED, choice.why_kept))

    def _class_sizes(self, rows: Rows) -> Ints:
        if self.sampling_strategy is None:
            keep = DEFAULT_KEEP if self.keep is None else self.keep
            return sizes_to_keep(keep, rows.counts)
        if self.keep is not None:
            raise InputError(
                "keep shrinks every class, and sampling_strategy balances them. Give only one; "
                "`repset select` takes --keep, and `repset balance` takes --ratio."
            )
        return self._sizes(rows)


class _Cut(NamedTuple):
    """A leaf's next cut. Cuts at a gap come before halvings, then the widest, then the oldest."""

    halves: bool
    negated_width: float
    age: int
    axis: int
    last_below: float
    members: Ints


class Maxdiff(Prototyper):
    """Cut each class at its widest gaps, and replace each piece by its centre.

    The Maxdiff k-d tree of Narayan, Murthy and Pal (2006): wide gaps separate distant clusters
    first, and then the longest side of any leaf is halved.

    Our reading is all the rest: one tree per class, on range-scaled columns, grown to a size.

    Args:
        keep: The share of the rows to end with, or their count.
        gap: A gap is wide if it is more than this share of its column's range.
    """

    name = "maxdiff"
    jobs = ("select",)

    keep: Keep = 0.1
    gap: Share = 0.1

    def _choose(self, rows: Rows) -> Choice:
        sizes = sizes_to_keep(self.keep, rows.counts)
        vectors = rows.vectors()
        with progress("Cutting", int(sizes.sum()) - len(rows.classes)) as advance:
            by_class = [
                self._leaves(vectors[rows.of_class(label)], sizes[label], advance)
                for label in rows.classes
            ]
        _warn_if_short(rows, by_class, sizes)
        return self._centers(rows, clusters_of_all(rows, by_class))

    def _leaves(self, vectors: Floats, n_leaves: int, advance: Advance) -> Ints:
        """Each row's leaf."""
        cuts: list[_Cut] = []
        ages = count()

        def plan_cut(members: Ints) -> None:
            ordered = np.sort(vectors[members].T, axis=1)
            sides = ordered[:, -1] - ordered[:, 0]
            if not sides.any():
                return
            gaps = np.diff(ordered, axis=1)
            axis, place = divmod(int(gaps.argmax()), len(members) - 1)
            width, last_below = gaps[axis, place], ordered[axis, place]
            if halve := width <= self.gap:
                axis = int(sides.argmax())
                width, low, high = sides[axis], ordered[axis, 0], ordered[axis, -1]
                last_below = min(low + width / 2, np.nextafter(high, low))
            heappush(cuts, _Cut(halve, -width, next(ages), axis, last_below, members))

        leaves = np.zeros(len(vectors), dtype=np.int64)
        plan_cut(np.arange(len(vectors)))
        for leaf in range(1, n_leaves):
            if not cuts:
                break
            cut = heappop(cuts)
            above = vectors[cut.members, cut.axis] > cut.last_below
            leaves[cut.members[above]] = leaf
            plan_cut(cut.members[~above])
            plan_cut(cut.members[above])
            advance(1)
        return leaves

"""Methods that choose rows by where they lie, without trying a classifier on them."""

from itertools import combinations
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from repset.arrays import Floats, Ints, Mask
from repset.counting import to_fraction
from repset.errors import InputError
from repset.neighbors.exact import total_distances
from repset.parameters import Count, Seeded, Share
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows, Sampler
from repset.sampler.kmeans import k_means
from repset.selection.prototypes import Prototyper
from repset.space.centers import central_members

CLUSTERS_PER_CLASS = 6


class POP(Sampler):
    """Remove the rows that lie between classmates along every column.

    Patterns by ordered projections, of Riquelme, Aguilar-Ruiz and Toro (2003). It needs no
    distance, and removes little from a table with many columns.

    Our reading: equal values are arranged by class so that labels change as seldom as possible.
    Each level of a category spares the one row that other columns need most. A missing value counts
    as lying between classmates, and a constant column is ignored.
    """

    name = "pop"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        values, is_category = rows.values, rows.data.table.is_category
        varies = np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0)
        # The paper's weakness is the number of columns less this count.
        borders = np.zeros(len(rows), dtype=np.int64)
        for column in values.T[varies & ~is_category]:
            known = np.flatnonzero(~np.isnan(column))
            order = known[_projection(column[known], rows.labels[known])]
            changes = np.diff(rows.labels[order], prepend=-1, append=-1) != 0
            borders[order] += changes[:-1] | changes[1:]
        for column in values.T[varies & is_category]:
            known = np.flatnonzero(~np.isnan(column))
            order = known[np.argsort(-borders[known], kind="stable")]
            borders[order[np.unique(column[order], return_index=True)[1]]] += 1
        return Choice(borders > 0, "between classmates in every column", "at a border in a column")


def _projection(values: Floats, labels: Ints) -> Ints:
    """The rows by value. Among equals, each class is one run, next to its class if it can be."""
    n_classes = labels.max() + 1
    runs, run_of_row = np.unique(
        np.unique(values, return_inverse=True)[1] * n_classes + labels, return_inverse=True
    )
    ranks, classes = np.divmod(runs, n_classes)
    starts = np.searchsorted(ranks, np.arange(ranks[-1] + 3))
    arranged, places = classes.tolist(), np.arange(len(runs))
    for rank in np.flatnonzero(np.diff(starts) > 1):
        start, stop, next_stop = starts[rank : rank + 3].tolist()
        here, following = arranged[start:stop], arranged[stop:next_stop]
        first = [label for label in arranged[max(start - 1, 0) : start] if label in here]
        last = [label for label in here if label in following and label not in first][:1]
        middle = [label for label in here if label not in first + last]
        arranged[start:stop] = first + middle + last
        places[start:stop] = start + np.argsort(arranged[start:stop])
    return np.argsort(places[run_of_row], kind="stable")


class POCNN(Prototyper, DistanceSampler):
    """Keep the pairs of enemies whose bisectors cut the table into pure regions.

    POC-NN of Raicharoen and Lursinsap (2005), for each pair of classes. In a mixed region, take
    the row of the smaller class nearest to the mean of the larger, and the row of the larger
    nearest to that one. Keep both, cut the region midway between them, and go on in each half.
    1-NN on the result need not label every row right.

    Our reading: enemies that coincide are both kept, and the search goes on without them and their
    copies. Categories become one axis per level, and the cuts are Euclidean under any metric.

    Args:
        alpha: Rows on the wrong side of a cut are ignored within this share of the pair's distance.
        replace: Whether to return the centre of each pure region, rather than the pairs.
    """

    name = "poc-nn"
    jobs = ("select",)

    alpha: Share = 0.0
    replace: bool = False

    def _choose(self, rows: Rows) -> Choice:
        if self.weighted and not self.replace:
            raise InputError("poc-nn weighs only the centres that it makes. Set replace=True too.")
        vectors, partner = rows.vectors(), np.full(len(rows), -1)
        regions: dict[bytes, Ints] = {}
        with progress("Cutting", len(rows) * (len(rows.classes) - 1)) as advance:
            for low, high in combinations(rows.classes, 2):
                stack = [np.flatnonzero((rows.labels == low) | (rows.labels == high))]
                while stack:
                    region = stack.pop()
                    is_low = rows.labels[region] == low
                    if is_low.all() or not is_low.any():
                        if self.replace and len(region):
                            regions[region.tobytes()] = region
                        advance(len(region))
                        continue
                    larger = is_low if 2 * is_low.sum() >= len(region) else ~is_low
                    pair, parts = self._cut(vectors[region], larger)
                    partner[region[pair]] = region[pair[::-1]]
                    stack += [region[part] for part in parts]
        if not self.replace:
            why = "not needed for any cut", "one of a pair that cuts between classes"
            return Choice(partner >= 0, *why, neighbor=partner)
        clusters = np.arange(len(regions)).repeat([len(region) for region in regions.values()])
        return self._centers(rows, clusters, np.concatenate(list(regions.values())))

    def _cut(self, vectors: Floats, larger: Mask) -> tuple[list[int], list[Mask]]:
        """The pair of a mixed region, and the parts into which it cuts the region."""

        def squares(point: Floats) -> Floats:
            return cdist(point[None], vectors, "sqeuclidean")[0]

        q = int(np.where(larger, np.inf, squares(vectors[larger].mean(axis=0))).argmin())
        to_q = squares(vectors[q])
        p = int(np.where(larger, to_q, np.inf).argmin())
        if not to_q[p]:
            return [p, q], [to_q > 0, (to_q == 0) & larger, (to_q == 0) & ~larger]
        # How far each row is on p's side of the bisector, in units of the pair's distance.
        side = (to_q - squares(vectors[p])) / (2 * to_q[p])
        with_p = side >= 0
        counted = (with_p == larger) | (abs(side) >= self.alpha)
        return [p, q], [with_p & counted, ~with_p & counted]


class OSC(Seeded, DistanceSampler):
    """Cluster the table; keep the middle of each pure cluster and the borders in each mixed one.

    Object selection by clustering, of Olvera-López, Carrasco-Ochoa and Martínez-Trinidad (2007).
    k-means ignores the labels. In a mixed cluster, each row outside the largest class finds its
    nearest row of that class. That row is kept, with its own nearest row of the first row's class.

    Our reading: there are six clusters for each class by default.

    Args:
        n_clusters: The number of clusters in the whole table.
    """

    name = "osc"
    jobs = ("select",)

    n_clusters: Count | None = None

    def _choose(self, rows: Rows) -> Choice:
        n_clusters = self.n_clusters or CLUSTERS_PER_CLASS * len(rows.classes)
        vectors = rows.vectors()
        clusters = k_means(vectors, n_clusters, rows.rng, self.n_jobs)
        middles = central_members(vectors, clusters)
        kept, pure = np.zeros((2, len(rows)), dtype=bool)
        for middle in middles:
            members = np.flatnonzero(clusters == clusters[middle])
            labels = rows.labels[members]
            in_largest = labels == np.bincount(labels).argmax()
            if in_largest.all():
                kept[middle] = pure[members] = True
            for label in np.unique(labels[~in_largest]):
                others = members[labels == label]
                border = np.unique(rows.search.nearest(1, others, members[in_largest]).rows)
                kept[border] = kept[rows.search.nearest(1, border, others).rows] = True
        return Choice(
            kept,
            np.where(pure, "its pure cluster has a more central row", "not at a class border"),
            np.where(pure, "the most central row of a pure cluster", "at a class border"),
            details={"clusters": len(middles)},
        )


class PSR(DistanceSampler):
    """Keep the most typical rows of each class, and their nearest rows in every other class.

    Prototype selection by relevance, of Olvera-López, Carrasco-Ochoa and Martínez-Trinidad (2008),
    who measure with metric="hvdm".

    Our reading: relevance falls with a row's mean distance to its classmates, and the border rows
    that are added bring in no further ones.

    Args:
        relevant: The share of each class that counts as typical. Border rows come on top of it.
    """

    name = "psr"
    jobs = ("select",)
    row_limit = 100_000

    relevant: Share = 0.3

    def _choose(self, rows: Rows) -> Choice:
        share = to_fraction(self.relevant)
        typical, nearest_to = np.zeros(len(rows), dtype=bool), np.full(len(rows), -1)
        for members in map(rows.of_class, rows.classes):
            totals = total_distances(rows.points.take(members), rows.search.threads)
            size = max(1, ceil(share * len(members)))
            typical[members[np.argsort(totals, kind="stable")[:size]]] = True
        for label in rows.classes:
            queries = np.flatnonzero(typical & (rows.labels != label))
            border = rows.search.nearest(1, queries, rows.labels == label).rows[:, 0]
            nearest_to[border] = queries
        return Choice(
            typical | (nearest_to >= 0),
            "neither typical of its class nor at its border",
            np.where(typical, "typical of its class", "nearest to a typical row of another class"),
            neighbor=np.where(typical, -1, nearest_to),
        )

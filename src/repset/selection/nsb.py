"""The nearest sub-class classifier's prototypes, by maximum variance clustering."""

from typing import Annotated, NamedTuple

import numpy as np

from repset.arrays import Floats, Int, Ints, Mask
from repset.neighbors.exact import ranked_neighbors
from repset.parameters import Between, Seeded
from repset.runtime.compiling import kernel, step
from repset.runtime.progress import progress
from repset.runtime.threads import thread_count
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.prototypes import Prototyper, clusters_of_all

OUTER_NEIGHBORS = 3
ISOLATING_EPOCHS = 100
UNCHANGED_EPOCHS = 10
ROUNDING = 1e-12


class NSB(Prototyper, Seeded, DistanceSampler):
    """Replace each class by the centres of clusters whose variance is within a limit.

    The nearest sub-class classifier of Veenman and Reinders (2005). Starting from single rows, a
    cluster above the limit sheds a far row. One within it unites with a neighbouring cluster if
    both fit, or else takes over a row that lies better with it. The limit is no guarantee, since
    taking over can exceed it. The paper tunes it by cross-validation.

    Our reading: clusters are visited in random order, a row is taken over if that lowers the total
    squared error, and the limit is a share of the table's variance.

    Args:
        variance: The limit, as a share of the table's total variance.
    """

    name = "nsb"
    jobs = ("select",)
    row_limit = 10_000
    beyond_limit = "cluster-centers"

    variance: Annotated[float, Between(0, 1e12)] = 0.1

    def _choose(self, rows: Rows) -> Choice:
        vectors = rows.vectors()
        vectors = vectors - vectors.mean(axis=0)
        total = float(vectors.var(axis=0).sum())
        by_class = []
        with progress("Clustering", len(rows)) as advance:
            for members in map(rows.of_class, rows.classes):
                ranked = ranked_neighbors(rows.points.take(members), thread_count(self.n_jobs))
                by_class.append(self._cluster(vectors[members], ranked, total, rows.rng))
                advance(len(members))
        return self._centers(rows, clusters_of_all(rows, by_class))

    def _cluster(
        self, vectors: Floats, ranked: Ints, total: float, rng: np.random.Generator
    ) -> Ints:
        n_rows = len(vectors)
        sizes, errors = np.ones(n_rows, dtype=np.int64), np.zeros(n_rows)
        clusters = _Clusters(vectors, np.arange(n_rows), sizes, vectors.copy(), errors)
        border = _Border(ranked, np.empty(n_rows, dtype=np.int64), np.zeros(n_rows, dtype=bool))
        limit, least_gain = self.variance * total, ROUNDING * total
        epoch = unchanged = 0
        while unchanged < UNCHANGED_EPOCHS:
            visits, draws = rng.permutation(np.flatnonzero(sizes)), rng.random(n_rows)
            isolating = epoch < ISOLATING_EPOCHS
            changed = _epoch(clusters, border, visits, draws, limit, least_gain, isolating)
            epoch, unchanged = epoch + 1, 0 if changed else unchanged + 1
        return clusters.of_row


class _Clusters(NamedTuple):
    vectors: Floats
    of_row: Ints
    sizes: Ints
    means: Floats
    errors: Floats
    """Per cluster, the sum of squared distances to its mean."""


class _Border(NamedTuple):
    """Each row's neighbours in order, and room for the border of one cluster."""

    ranked: Ints
    rows: Ints
    listed: Mask


@kernel
def _epoch(
    clusters: _Clusters,
    border: _Border,
    visits: Ints,
    draws: Floats,
    limit: float,
    least_gain: float,
    isolating: bool,
) -> bool:
    changed = False
    for cluster in visits:
        if not clusters.sizes[cluster]:
            continue
        over_limit = clusters.errors[cluster] > limit * clusters.sizes[cluster]
        inner = over_limit and isolating
        found = _find_border(clusters, border, cluster, inner)
        if not over_limit and _unite(clusters, cluster, border.rows[:found], limit):
            changed = True
            continue
        # Of a sample, the row that gains most by leaving this cluster, or by joining it.
        chosen, most = -1, -1.0 if inner else least_gain
        for place in range(int(np.sqrt(found))):
            other = place + int(draws[(cluster + place) % len(draws)] * (found - place))
            row, border.rows[other] = border.rows[other], border.rows[place]
            gain = _error_of(clusters, row, clusters.of_row[row])
            if not inner:
                gain -= _error_of(clusters, row, cluster)
            if gain > most:
                chosen, most = row, gain
        if chosen >= 0:
            # An isolated row takes the number of an empty cluster.
            _move(clusters, chosen, clusters.sizes.argmin() if inner else cluster)
            changed = True
    return changed


@step
def _find_border(clusters: _Clusters, border: _Border, cluster: int, inner: bool) -> int:
    """List each member's farthest fellow member, or its nearest outsiders. Return their count."""
    n_rows, found = len(clusters.of_row), 0
    for member in range(n_rows):
        if clusters.of_row[member] != cluster:
            continue
        wanted = 1 if inner else OUTER_NEIGHBORS
        for rank in range(n_rows - 1):
            row = border.ranked[member, n_rows - 2 - rank if inner else rank]
            if (clusters.of_row[row] == cluster) == inner:
                if not border.listed[row]:
                    border.listed[row], border.rows[found] = True, row
                    found += 1
                wanted -= 1
                if not wanted:
                    break
    for place in range(found):
        border.listed[border.rows[place]] = False
    return found


@step
def _unite(clusters: _Clusters, cluster: int, outsiders: Ints, limit: float) -> bool:
    """Take in the outsider's cluster that gives the least variance, if that is within the limit."""
    sizes, errors = clusters.sizes, clusters.errors
    best, least = -1, np.inf
    for row in outsiders:
        other = clusters.of_row[row]
        size = sizes[cluster] + sizes[other]
        apart = _squared_distance(clusters.means[cluster], clusters.means[other])
        error = errors[cluster] + errors[other] + sizes[cluster] * sizes[other] / size * apart
        if error / size < least:
            best, least = other, error / size
    if least > limit:
        return False
    for row in range(len(sizes)):
        if clusters.of_row[row] == best:
            _move(clusters, row, cluster)
    return True


@step
def _move(clusters: _Clusters, row: int, target: Int) -> None:
    for cluster, sign in ((clusters.of_row[row], -1), (target, 1)):
        error = clusters.errors[cluster] + sign * _error_of(clusters, row, cluster)
        clusters.sizes[cluster] += sign
        size, mean = clusters.sizes[cluster], clusters.means[cluster]
        clusters.errors[cluster] = max(error, 0.0) if size > 1 else 0.0
        for axis in range(len(mean)):
            mean[axis] += sign * (clusters.vectors[row, axis] - mean[axis]) / max(size, 1)
    clusters.of_row[row] = target


@step
def _error_of(clusters: _Clusters, row: int, cluster: Int) -> float:
    """How much higher a cluster's squared error is with a row than without it."""
    size = clusters.sizes[cluster]
    other_size = size - 1 if clusters.of_row[row] == cluster else size + 1
    square = _squared_distance(clusters.vectors[row], clusters.means[cluster])
    return size / other_size * square if other_size else 0.0


@step
def _squared_distance(one: Floats, other: Floats) -> float:
    total = 0.0
    for axis in range(len(one)):
        total += (one[axis] - other[axis]) ** 2
    return total

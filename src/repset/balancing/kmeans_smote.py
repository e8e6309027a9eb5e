"""K-means SMOTE (Douzas, Bacao and Last 2018)."""

from typing import Annotated, Literal

import numpy as np

from repset.arrays import Floats, Ints
from repset.balancing.interpolation import (
    Segments,
    draw_quotas,
    draw_segments,
    neighborhoods_within,
    plain_segments,
    usable_k,
)
from repset.balancing.smote import SMOTE
from repset.neighbors import pairwise
from repset.parameters import Between, Count, Share
from repset.sampler import Rows
from repset.sampler.kmeans import k_means

# The canonical order is a shuffle, so the first rows are a fair sample.
SAMPLE_PER_CENTRE = 500
SAMPLE_FOR_DISTANCE = 256
MAX_PREFERENCE = 10


class KMeansSMOTE(SMOTE):
    """SMOTE inside the clusters that a class holds, most of all in the sparse ones.

    Douzas et al. (2018). A cluster's quota follows its sparsity: the mean distance between the
    class's rows in it, to the power `density_exponent`, divided by their number.

    Args:
        n_clusters: The number of k-means clusters.
        cluster_balance_threshold: The share of a cluster that the class must hold. "auto" is a
            half or, where no cluster reaches that, the class's share of the whole table.
        density_exponent: "auto" is the paper's, the number of columns, but lowered where that
            would favour one cluster over another more than tenfold for its distances alone.
    """

    name = "kmeans-smote"

    k_neighbors: Count = 2
    n_clusters: Count = 8
    cluster_balance_threshold: Share | Literal["auto"] = "auto"
    density_exponent: Annotated[float, Between(0, 1e6)] | Literal["auto"] = "auto"

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.k_neighbors)
        vectors, n_fitted = rows.vectors(), SAMPLE_PER_CENTRE * self.n_clusters
        clusters = k_means(vectors, self.n_clusters, rows.rng, self.n_jobs, n_fitted)
        parts = [
            members[clusters[members] == usable] for usable in self._usable(rows, label, clusters)
        ]
        if not parts:
            because = f"No cluster holds enough rows of class {rows.name(label)!r}"
            return [plain_segments(rows, label, k, count, because)]
        quotas = draw_quotas(count, self._sparsities(rows, parts), rows.rng)
        why = "between neighbours in one cluster"
        return [
            draw_segments(rows, neighborhoods_within(rows, min(k, len(part) - 1), part), quota, why)
            for part, quota in zip(parts, quotas.tolist(), strict=True)
            if quota
        ]

    def _usable(self, rows: Rows, label: int, clusters: Ints) -> Ints:
        sizes = np.bincount(clusters)
        inside = np.bincount(clusters[rows.labels == label], minlength=len(sizes))
        shares = np.where(inside > 1, inside / sizes.clip(1), -1)
        if self.cluster_balance_threshold != "auto":
            return np.flatnonzero(shares >= self.cluster_balance_threshold)
        if (shares >= 0.5).any():
            return np.flatnonzero(shares >= 0.5)
        if len(usable := np.flatnonzero(shares >= inside.sum() / len(rows))):
            rows.notes.append(
                f"Class {rows.name(label)!r} holds half of no cluster, so rows are made in those "
                "where it is at least as common as in the whole table."
            )
        return usable

    def _sparsities(self, rows: Rows, parts: list[Ints]) -> Floats:
        def mean_distance(sample: Ints) -> float:
            return pairwise(rows.points.take(sample)).sum() / (len(sample) * (len(sample) - 1))

        distances = np.array([mean_distance(part[:SAMPLE_FOR_DISTANCE]) for part in parts])
        relative = distances / distances.max() if distances.any() else np.ones(len(parts))
        power = self.density_exponent
        if power == "auto":
            log_ratio = -np.log(relative[relative > 0].min())
            power = min(rows.values.shape[1], np.log(MAX_PREFERENCE) / max(log_ratio, 1e-12))
        return relative**power / [len(part) for part in parts]

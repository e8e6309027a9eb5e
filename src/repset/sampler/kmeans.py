"""scikit-learn's k-means with quicker seeding, for every method that clusters."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from repset.arrays import Floats, Ints
from repset.runtime.threads import thread_count
from repset.tables.hashing import hash_rows

# With thousands of clusters, scikit-learn's defaults spend most of their time on the last percent
# of the error: in trying many seeds against every row, and in the late rounds.
SEEDING_ROWS_PER_CLUSTER = 4
MIN_SEEDING_ROWS = 1000
TRIALS_PER_SEED = 2
MAX_ROUNDS = 12
BATCH_SHARE = 1 / 8  # of the seeds so far; so few seldom fall into one gap
MAX_BATCH = 16


def k_means(
    vectors: Floats,
    n_clusters: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    n_fitted: int | None = None,
) -> Ints:
    """Each row's cluster. There are no more clusters than distinct rows.

    With `n_fitted`, the centres are fitted on only so many of the first rows.
    """
    if n_clusters == 1 or not vectors.size:
        return np.zeros(len(vectors), dtype=np.int64)
    # GNU OpenMP ties its workers to the thread that started them, and in a forked child that thread
    # waits for them for ever. A new thread neither finds such workers nor leaves any behind.
    pool = ThreadPoolExecutor(1)
    result = pool.submit(_cluster, vectors, n_clusters, rng, thread_count(n_jobs), n_fitted)
    pool.shutdown(wait=False)
    return result.result()


def _cluster(
    vectors: Floats, n_clusters: int, rng: np.random.Generator, threads: int, n_fitted: int | None
) -> Ints:
    from sklearn.cluster import KMeans

    fitted = vectors[:n_fitted]
    _, firsts, copy_of, copies = np.unique(hash_rows(fitted), True, True, True)
    distinct = fitted[firsts]
    if len(distinct) <= n_clusters and len(fitted) == len(vectors):
        return copy_of
    n_clusters, mean = min(n_clusters, len(distinct)), distinct.mean(axis=0)
    distinct -= mean
    n_seeding = max(MIN_SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER * n_clusters)
    sample = rng.permutation(len(distinct))[:n_seeding]
    with _thread_pools().limit(limits=threads):
        first = _seeds(distinct[sample], copies[sample], n_clusters, rng)
        model = KMeans(n_clusters, init=first, n_init=1, max_iter=MAX_ROUNDS)
        model.fit(distinct, sample_weight=copies)
        if len(fitted) < len(vectors):
            return model.predict(vectors - mean)
    return model.labels_[copy_of]


def _seeds(vectors: Floats, weights: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), which here adds a batch at a time."""
    squares, ones = np.einsum("ij,ij->i", vectors, vectors), np.ones(len(vectors))
    # A product of these two gives squared distances.
    left, right = np.c_[-2 * vectors, squares, ones], np.c_[vectors, ones, squares].T.copy()
    chosen = [rng.choice(len(vectors), p=weights / weights.sum())]
    nearest = left[chosen[0]] @ right
    is_open = np.arange(len(vectors)) != chosen[0]
    while missing := count - len(chosen):
        size = min(missing, 1 + int(BATCH_SHARE * len(chosen)), MAX_BATCH)
        rows = np.flatnonzero(is_open)
        # The highest of these are a draw in proportion to the squared distance.
        keys = (weights * nearest)[rows] / rng.exponential(size=len(rows))
        n_tried = min(TRIALS_PER_SEED * size, len(rows))
        tried = rows[np.argpartition(-keys, n_tried - 1)[:n_tried]]
        with_each = np.minimum(left[tried] @ right, nearest)
        best = np.argsort(with_each @ weights, kind="stable")[:size]
        nearest, is_open[tried[best]] = with_each[best].min(axis=0), False
        chosen += tried[best].tolist()
    return vectors[chosen]


# Finding the libraries takes longer than clustering a small table.
_thread_pools = cache(ThreadpoolController)

"""scikit-learn's k-means, set up once for every method that clusters."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from repset.arrays import Floats, Ints
from repset.parameters import draw_seed
from repset.runtime.threads import thread_count
from repset.tables.hashing import hash_rows

# With thousands of clusters, scikit-learn's defaults spend most of their time on the last percent
# of the error: in trying many seeds against every row, and in the late rounds.
SEEDING_ROWS_PER_CLUSTER = 4
MIN_SEEDING_ROWS = 1000
TRIALS_PER_SEED = 2
MAX_ROUNDS = 12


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
    from sklearn.cluster import KMeans, kmeans_plusplus

    fitted = vectors[:n_fitted]
    _, firsts, copy_of, copies = np.unique(hash_rows(fitted), True, True, True)
    distinct = fitted[firsts]
    if len(distinct) <= n_clusters and len(fitted) == len(vectors):
        return copy_of
    n_clusters, mean = min(n_clusters, len(distinct)), distinct.mean(axis=0)
    distinct -= mean
    seed = draw_seed(rng)
    n_seeding = max(MIN_SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER * n_clusters)
    sample = rng.permutation(len(distinct))[:n_seeding]
    with _thread_pools().limit(limits=threads):
        first, _ = kmeans_plusplus(
            distinct[sample],
            n_clusters,
            sample_weight=copies[sample],
            random_state=seed,
            n_local_trials=TRIALS_PER_SEED,
        )
        model = KMeans(n_clusters, init=first, n_init=1, max_iter=MAX_ROUNDS)
        model.fit(distinct, sample_weight=copies)
        if len(fitted) < len(vectors):
            return model.predict(vectors - mean)
    return model.labels_[copy_of]


# Finding the libraries takes longer than clustering a small table.
_thread_pools = cache(ThreadpoolController)

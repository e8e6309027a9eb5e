"""The neighbour engine beside other exact searches, on real tables, and on two threads.

python benchmarks/neighbors.py [FOLDER]

FOLDER holds Nursery.csv, Splice-ie.csv and Letter-A.csv. A search that is hopeless on a table (a
tree over many columns, brute force over few) is timed on 2% of the queries first, and left out if
it is then over twice as slow as the best.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from imblearn.under_sampling import EditedNearestNeighbours
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale

from repset import KNNUnd
from repset.neighbors import Search
from repset.space import Space
from repset.tables import read_table
from timing import print_header, print_row, table, timed

K = 5


def ours(X, threads=1):
    return Search(Space(read_table(X), scale=None), threads).nearest(K)


def with_faiss(X, queries):
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))
    return index.search(queries.astype(np.float32), K + 1)


PEERS = {
    "scikit-learn": lambda X, queries: NearestNeighbors().fit(X).kneighbors(queries, K + 1),
    "SciPy's k-d tree": lambda X, queries: cKDTree(X).query(queries, K + 1),
    "faiss, flat": with_faiss,
}


def nearest_neighbors():
    print_header("Rows × columns", "Fastest peer", "Its time", "repset", "Ratio", "Two threads")
    for shape in [(100_000, 8), (50_000, 32), (20_000, 256)]:
        X, _ = table(*shape)
        trials = {n: timed(partial(p, X, X[::50]), repeats=1)[0] for n, p in PEERS.items()}
        hopeful = [name for name, seconds in trials.items() if seconds < 2 * min(trials.values())]
        slow, name = min((timed(partial(PEERS[n], X, X), patience=3)[0], n) for n in hopeful)
        one, two = (timed(partial(ours, X, threads), threads)[0] for threads in (1, 2))
        times = f"{slow:.2f} s", f"{one:.2f} s", f"{slow / one:.1f}×", f"{one / two:.2f}×"
        print_row(f"{shape[0]:,} × {shape[1]}", name, *times)


def real_tables(folder):
    warnings.simplefilter("ignore")
    print_header("Table", "k", "imbalanced-learn's ENN", "KNNUnd()", "Ratio")
    for name in ("Nursery", "Splice-ie", "Letter-A"):
        X = pd.read_csv(Path(folder, f"{name}.csv"))
        y, sampler = X.pop("class"), KNNUnd(n_jobs=1)
        fast = timed(partial(sampler.fit_resample, X, y))[0]
        peer = EditedNearestNeighbours(n_neighbors=sampler.n_neighbors_)
        slow = timed(partial(peer.fit_resample, minmax_scale(pd.get_dummies(X)), y), patience=3)[0]
        print_row(
            name, sampler.n_neighbors_, f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.1f}×"
        )


if __name__ == "__main__":
    KNNUnd().fit(*table(2000, 8))  # compiles
    nearest_neighbors()
    for folder in sys.argv[1:]:
        print()
        real_tables(folder)

"""KNN-Und at threshold 1 beside imbalanced-learn's ENN, which keeps the same rows.

python benchmarks/knn_und.py [THREADS]
"""

import sys
from functools import partial
from statistics import geometric_mean

from imblearn.under_sampling import EditedNearestNeighbours

from repset import KNNUnd
from timing import in_fresh_process, print_header, print_row, table, timed

SHAPES = [(100_000, 8), (50_000, 32), (20_000, 256)]


def with_defaults():
    KNNUnd().fit_resample(*table(200_000, 32))


def main(threads=1):
    KNNUnd().fit_resample(*table(2000, 8))  # compiles
    print_header("Rows × columns", "k", "imbalanced-learn", "repset", "Ratio")
    ratios = []
    for n_rows, n_columns in SHAPES:
        X, y = table(n_rows, n_columns)
        for k in (5, round(n_rows**0.5) | 1):
            peer = EditedNearestNeighbours(n_neighbors=k, n_jobs=threads)
            ours = KNNUnd(n_neighbors=k, threshold=1, scale=None, n_jobs=threads)
            slow, fast = (timed(partial(s.fit_resample, X, y), threads)[0] for s in (peer, ours))
            assert sorted(peer.sample_indices_) == ours.sample_indices_.tolist(), "other rows"
            ratios.append(slow / fast)
            shape = f"{n_rows:,} × {n_columns}"
            print_row(shape, k, f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.1f}×")
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}×, least {min(ratios):.1f}×.")
    seconds, megabytes = in_fresh_process(with_defaults)
    print(f"200,000 × 32 with the default k and t: {seconds:.1f} s, {megabytes:.0f} MB at peak.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""KNN-Und beside imbalanced-learn's ENN.

python benchmarks/knn_und.py [SETTING ...] [--threads N] [--categories]

A setting is COLUMNS:K, such as 8:5, and with none given all six run. They use the threshold 1, at
which the two keep the same rows. A setting may also be a CSV or Parquet file with a column
`class`. `KNNUnd()` then runs with its defaults on up to 30,000 of its rows, beside one ENN pass
with the same k on columns that are one-hot and scaled already.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from imblearn.under_sampling import EditedNearestNeighbours
from sklearn.preprocessing import minmax_scale

from repset import KNNUnd
from timing import SHAPES, print_header, print_row, table, timed

SETTINGS = [f"{width}:{k}" for width, rows in SHAPES.items() for k in (5, round(rows**0.5) | 1)]
MAX_ROWS = 30_000


def generated(setting, threads):
    width, k = map(int, setting.split(":"))
    X, y = table(SHAPES[width], width)
    ours = KNNUnd(n_neighbors=k, threshold=1, scale=None, n_jobs=threads)
    peer = EditedNearestNeighbours(n_neighbors=k, n_jobs=threads)
    fast = timed(partial(ours.fit_resample, X, y), threads)[0]
    slow = timed(partial(peer.fit_resample, X, y), threads, patience=3)[0]
    assert sorted(peer.sample_indices_) == ours.sample_indices_.tolist(), "other rows"
    return f"{len(X):,} × {width}", k, slow, fast


def real(path, threads, categories):
    X = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    X = X.sample(min(len(X), MAX_ROWS), random_state=0)
    y, ours = X.pop("class"), KNNUnd(n_jobs=threads)
    X = X.astype("category") if categories else X
    best_time = partial(timed, threads=threads, repeats=100, patience=3)
    fast = best_time(partial(ours.fit_resample, X, y))[0]
    numbers = minmax_scale(pd.get_dummies(X).apply(pd.to_numeric).astype(float))
    peer = EditedNearestNeighbours(n_neighbors=ours.n_neighbors_, n_jobs=threads)
    slow = best_time(partial(peer.fit_resample, numbers, y))[0]
    return f"{path.stem}, {len(X):,} × {X.shape[1]}", ours.n_neighbors_, slow, fast


def main(settings, threads, categories):
    warnings.simplefilter("ignore")
    KNNUnd().fit_resample(*table(2000, 8))  # compiles
    print_header("Table", "k", "imbalanced-learn", "repset", "Ratio")
    ratios = []
    for setting in settings or SETTINGS:
        if (path := Path(setting)).suffix:
            name, k, slow, fast = real(path, threads, categories)
        else:
            name, k, slow, fast = generated(setting, threads)
        ratios.append(slow / fast)
        print_row(name, k, f"{slow:.2f} s", f"{fast:.3f} s", f"{slow / fast:.1f}×")
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}×, least {min(ratios):.1f}×.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help=", ".join(SETTINGS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--categories", action="store_true", help="read every column as one")
    main(**vars(parser.parse_args()))

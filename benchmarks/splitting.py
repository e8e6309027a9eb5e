"""Kennard-Stone and twinning beside PyPI's packages, and every designed split on a large table.

python benchmarks/splitting.py [THREADS] [SHRINK]

SHRINK divides the number of rows, for a quick trial.
"""

import logging
import sys
import warnings
from functools import partial

import fpsample
import kennard_stone
import twinning

import repset
from timing import in_fresh_process, print_header, print_row, table, timed

DESIGNED = ["kennard-stone", "spxy", "duplex", "nearest-neighbor", "closest-pair", "twinning"]


def compare(name, X, peer, ours, threads):
    slow, fast = timed(peer, threads, patience=3)[0], timed(ours, threads)[0]
    shape = f"{len(X):,} × {X.shape[1]}"
    print_row(shape, name, f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.1f}×")


def large_split(method, n_rows, threads):
    X, _ = table(n_rows, 16)
    y = X[:, 0] * X[:, 1] if method == "spxy" else None
    repset.split(X, y, method=method, n_jobs=threads, random_state=0)


def main(threads=1, shrink=1):
    warnings.simplefilter("ignore")
    logging.disable()  # kennard-stone logs every step
    for method in DESIGNED:
        large_split(method, 2000, threads)  # compiles
    split = partial(repset.split, n_jobs=threads)

    print_header("Rows × columns", "Peer", "Its time", "repset", "Ratio")
    X, _ = table(10_000 // shrink, 32)
    ours = partial(split, X, method="kennard-stone", sizes=(0.75, 0.25), scale="standard")
    peer = partial(kennard_stone.train_test_split, X, test_size=0.25, n_jobs=threads)
    compare("kennard-stone", X, peer, ours, threads)
    peer = partial(fpsample.fps_sampling, X, len(X) * 3 // 4, start_idx=0)
    compare("fpsample", X, peer, partial(ours, scale=None, start=0), threads)
    for n_rows, n_columns in [(100_000, 8), (30_000, 32)]:
        X, _ = table(n_rows // shrink, n_columns)
        ours = partial(split, X, method="twinning", sizes=(0.8, 0.2), start=0)
        compare("twinning", X, partial(twinning.twin, X, 5, u1=0), ours, threads)

    print()
    print_header(f"{100_000 // shrink:,} × 16, in three parts", "Time", "Peak memory")
    for method in DESIGNED:
        seconds, megabytes = in_fresh_process(large_split, method, 100_000 // shrink, threads)
        print_row(method, f"{seconds:.1f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

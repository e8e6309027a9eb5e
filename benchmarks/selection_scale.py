"""Time and peak memory of the selection methods on a large table, each in a process of its own.

python benchmarks/selection_scale.py [ROWS] [THREADS] [METHOD]...
"""

import sys

from threadpoolctl import threadpool_limits

from repset.catalog import make_for
from timing import in_fresh_process, print_header, print_row, table

METHODS = ("cnn", "fcnn", "drop3", "icf", "representative")
COLUMNS = 16


def main(n_rows=100_000, threads=1, *methods):
    print(f"{int(n_rows):,} × {COLUMNS}, threads: {threads}.\n")
    print_header("Method", "Time", "Peak memory")
    for name in methods or METHODS:
        select(name, 2000, 1)  # compiles
        seconds, megabytes = in_fresh_process(select, name, int(n_rows), int(threads))
        print_row(name, f"{seconds:.1f} s", f"{megabytes:.0f} MB")


def select(name, n_rows, threads):
    X, y = table(n_rows, COLUMNS)
    sampler = make_for("select", name, {"n_jobs": threads}, seed=0)
    with threadpool_limits(threads):
        sampler.fit_resample(X, y)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Whole commands on 1,000,000 × 16 with 1% minority, from CSV file to CSV file, on all cores.

python benchmarks/million.py [ROWS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from timing import in_fresh_process, print_header, print_row, table

COMMANDS = [
    "balance --method random-under",
    "balance",
    "balance --method knn-und",
    "select --keep 10%",
]


def write_table(path, n_rows):
    X, y = table(n_rows, 16, minority=0.01)
    csv.write_csv(pa.table([*X.T, y], [*(f"x{i}" for i in range(16)), "y"]), path)


def run(command, path):
    """Seconds and peak megabytes."""
    files = [path, "--target", "y", "--out", path.with_name("out.csv"), "--force"]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "repset", *command.split(), *files], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e3 if sys.platform == "linux" else 1e6)


def main(n_rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_table(small, 2000)
        run(COMMANDS[1], small), run(COMMANDS[3], small)  # compiles
        in_fresh_process(write_table, large, n_rows)
        print_header(f"{n_rows:,} × 16, {large.stat().st_size / 1e6:.0f} MB", "Time", "Peak memory")
        for command in COMMANDS:
            seconds, megabytes = run(command, large)
            print_row(f"`repset {command}`", f"{seconds:.0f} s", f"{megabytes:,.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

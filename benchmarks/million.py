"""Whole commands on a million rows, from CSV file to CSV file.

python benchmarks/million.py           on 16 columns with 1% minority, on all cores
python benchmarks/million.py TABLE...  random-under beside a script, each on one core

A TABLE is a Parquet file with the label `class`, and is drawn with replacement up to the size. Ten
random columns of numbers are raced as well.
"""

import os
import subprocess
import sys
import tempfile
import time
from compileall import compile_dir
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import repset
from timing import in_fresh_process, print_header, print_row, table

N_ROWS = 1_000_000
REPEATS = 5
COMMANDS = [
    "balance --method random-under",
    "balance",
    "balance --method knn-und",
    "select --keep 10%",
]
PEER_SCRIPT = """
import sys, pandas as pd
from imblearn.under_sampling import RandomUnderSampler
X = pd.read_csv(sys.argv[1])
y = X.pop("class")
pd.concat(RandomUnderSampler().fit_resample(X, y), axis=1).to_csv(sys.argv[2], index=False)
"""


def write_table(path, n_rows):
    X, y = table(n_rows, 16, minority=0.01)
    csv.write_csv(pa.table([*X.T, y], [*(f"x{i}" for i in range(16)), "class"]), path)


def run(*arguments):
    """The seconds and the peak megabytes of Python with these arguments."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e3 if sys.platform == "linux" else 1e6)


def run_command(command, path):
    files = [path, "--target", "class", "--out", path.with_name("out.csv"), "--force"]
    return run("-m", "repset", *command.split(), *files)


def time_commands(path):
    write_table(path, 2000)
    for command in COMMANDS:  # compiles
        run_command(command, path)
    in_fresh_process(write_table, path, N_ROWS)
    print_header(f"{N_ROWS:,} × 16, {path.stat().st_size / 1e6:.0f} MB", "Time", "Peak memory")
    for command in COMMANDS:
        seconds, megabytes = run_command(command, path)
        print_row(f"`repset {command}`", f"{seconds:.1f} s", f"{megabytes:,.0f} MB")


def race(path, sources):
    if hasattr(os, "sched_setaffinity"):  # the script uses one core, so we get no more
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(N_ROWS, 10)).round(5)).add_prefix("x")
    tables = {
        source.stem: pd.read_parquet(source).sample(N_ROWS, replace=True, random_state=0)
        for source in sources
    } | {"10 numbers": numbers.assign(**{"class": 1 * (rng.random(N_ROWS) < 0.1)})}
    print_header("Table", "repset", "Script", "Ratio")
    for name, frame in tables.items():
        frame.to_csv(path, index=False)
        ours, peer = np.min(
            [
                (run_command(COMMANDS[0], path)[0], run("-c", PEER_SCRIPT, path, f"{path}.out")[0])
                for _ in range(REPEATS)
            ],
            axis=0,
        )
        print_row(name, f"{ours:.2f} s", f"{peer:.2f} s", f"{peer / ours:.2f}×")


if __name__ == "__main__":
    compile_dir(Path(repset.__file__).parent, quiet=1)  # as pip has done for the peers
    with tempfile.TemporaryDirectory() as folder:
        if sources := [*map(Path, sys.argv[1:])]:
            race(Path(folder, "in.csv"), sources)
        else:
            time_commands(Path(folder, "in.csv"))

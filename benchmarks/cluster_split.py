"""The CPU time of `repset split` on a folder, in all its processes and with their start.

python benchmarks/cluster_split.py [--rows 2000000] [--columns 6]

The table has no entity, copies or time, so the safe default only has to look for them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_PER_FILE, RUNS = 250_000, 3


def cpu_seconds(*arguments):
    before = sum(os.times()[2:4])
    subprocess.run([sys.executable, "-m", "repset", *arguments], check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--columns", type=int, default=6)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as place:
        (source := Path(place, "in")).mkdir()
        for start in range(0, arguments.rows, ROWS_PER_FILE):
            x = rng.normal(size=(arguments.columns, min(ROWS_PER_FILE, arguments.rows - start)))
            columns = {f"x{at}": values for at, values in enumerate(x)}
            table = pa.table(columns | {"class": np.where(x[0] > 2, "rare", "common")})
            pq.write_table(table, source / f"{start}.parquet")
        split = "split", source, "--target", "class", "--out", Path(place, "out"), "--force"
        print(f"{min(cpu_seconds(*split) for _ in range(RUNS)):.2f} s")


if __name__ == "__main__":
    main()

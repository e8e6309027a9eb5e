"""The CPU time of `repset split` on a folder, with its tasks run in this process.

python benchmarks/cluster_split.py [--rows 2000000] [--columns 6]

It has no entity, copies or time, so the safe default only has to look for them.
"""

import argparse
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cluster import ROWS_PER_FILE, command

import repset.jobs.partitioned as job


def cpu_seconds(*arguments):
    start = time.process_time()
    command(*arguments)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--columns", type=int, default=6)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    job.local_cluster = lambda workers: nullcontext()
    with tempfile.TemporaryDirectory() as place, dask.config.set(scheduler="synchronous"):
        (source := Path(place, "in")).mkdir()
        for start in range(0, arguments.rows, ROWS_PER_FILE):
            x = rng.normal(size=(arguments.columns, min(ROWS_PER_FILE, arguments.rows - start)))
            columns = {f"x{at}": values for at, values in enumerate(x)}
            table = pa.table(columns | {"class": np.where(x[0] > 2, "rare", "common")})
            pq.write_table(table, source / f"{start}.parquet")
        split = "split", source, "--target", "class", "--out", Path(place, "out"), "--force"
        for options in ((), ("--method", "stratified")):
            best = min(cpu_seconds(*split, *options) for _ in range(3))
            print(" ".join(["split", *options]), f"{best:.2f} s")


if __name__ == "__main__":
    main()

"""The time that a first run spends compiling, beside an older checkout.

    python benchmarks/first_use.py OLD_PYTHONPATH

Each call runs on the example table with an empty cache of kernels, and then again. The figure is
the difference in CPU seconds. Both checkouts share one core, so that its changes of pace fall on
both alike. Linux only.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import print_header, print_row

ROOT = Path(__file__).parents[1]
ON_EXAMPLE = [ROOT / "examples/abalone.csv", "--target=age"]
COMMANDS = (
    "balance --method knn-und --out out.csv --force",
    "balance --out out.csv --force",
    "select --keep 10% --out out.csv --force",
    "split --out parts --force",
    "evaluate --folds 2 --repeats 1 --jobs 1",
)


def cpu_seconds(command, path, folder):
    environment = os.environ | {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": folder}
    arguments = [sys.executable, "-m", "repset", *command.split(), *ON_EXAMPLE]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(arguments, env=environment, cwd=folder, **silent)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def compiling_seconds(command, path):
    with TemporaryDirectory() as folder:
        return cpu_seconds(command, path, folder) - cpu_seconds(command, path, folder)


def main(old):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print_header("Command", "Seconds", "Old seconds", "Ratio")
    for command in COMMANDS:
        with ThreadPoolExecutor(2) as pool:
            ours, theirs = pool.map(partial(compiling_seconds, command), (ROOT / "src", old))
        name = command.partition(" --out")[0]
        print_row(f"`{name}`", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main(sys.argv[1])

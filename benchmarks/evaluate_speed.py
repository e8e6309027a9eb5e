"""`repset evaluate` on the example with no options but a seed, beside an older checkout.

    python benchmarks/evaluate_speed.py OLD_PYTHONPATH [SEED ...]

Times are wall seconds of the whole command on every core, with kernels compiled. The seed decides
whether a second repeat of the folds is run.
"""

import json
import os
import subprocess
import sys
import time
from compileall import compile_dir
from pathlib import Path

from timing import print_header, print_row

ROOT = Path(__file__).parents[1]


def run(path, *options):
    """The seconds that the command takes, and the number of folds that it runs."""
    command = [sys.executable, "-m", "repset", "evaluate", ROOT / "examples/abalone.csv"]
    command += ["--target=age", "--json", *options]
    environment = os.environ | {"PYTHONPATH": str(path)}
    start = time.perf_counter()
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    return time.perf_counter() - start, json.loads(output)["folds_run"]


def main(old, *seeds):
    paths = ROOT / "src", old
    for path in paths:
        for folder in str(path).split(os.pathsep):
            compile_dir(folder, quiet=2)  # as an installer does
        run(path, "--folds=2", "--repeats=1")  # compiles the kernels
    print_header("Seed", "Seconds", "Folds", "Old seconds", "Old folds", "Ratio")
    for seed in seeds or range(5):
        (ours, folds), (theirs, old_folds) = (run(path, f"--seed={seed}") for path in paths)
        print_row(seed, f"{ours:.2f}", folds, f"{theirs:.2f}", old_folds, f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Every command and public method with its defaults, beside its peer, worst ratio first.

python benchmarks/everything.py TABLES... [--only PATTERN] [--skip PATTERN] [--rows N]...

TABLES are CSV or Parquet files, or folders of them. The label is the column `class`, or `target`
if it is a number. Times are CPU time on one thread, the best of a few runs.
"""

import os

# Before any library loads, and for the commands too.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")

import re
import signal
import sys
import tempfile
import time
import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from compileall import compile_dir
from math import inf
from pathlib import Path
from subprocess import CalledProcessError
from typing import NamedTuple

import dask
import pandas as pd
from calls import calls

import repset
from repset.tables import TargetKind
from timing import print_header, print_row

READERS = {".csv": pd.read_csv, ".parquet": pd.read_parquet}
MOST_RUNS = 20
ENOUGH_SECONDS = 0.1


class Timing(NamedTuple):
    call: str
    table: str
    ours: float
    peer: float | None
    note: str = ""

    def worst_first(self):
        return self.peer / self.ours if self.peer else inf, -self.ours

    def cells(self):
        ours, peer = (f"{1000 * each:,.1f}" if each else "" for each in (self.ours, self.peer))
        ratio = f"{self.peer / self.ours:.2f}×" if self.peer else ""
        return self.call, self.table, ours, peer, ratio, self.note


def cpu_seconds():
    """Of this process and of the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def best_time(work, least_runs):
    times = []
    while len(times) < least_runs or (len(times) < MOST_RUNS and sum(times[1:]) < ENOUGH_SECONDS):
        start = cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
        if len(times) >= least_runs and times[-1] > 5 * ENOUGH_SECONDS:
            break
    return min(times)


def peer_time(work, limit):
    """Seconds and a note. Some peers would take hours, so they are stopped at `limit`."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        return best_time(work, least_runs=1), ""
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_PROF)[0]:
            raise  # the user's own
        return limit, "at least: the peer was stopped"
    except (ValueError, RuntimeError) as error:
        return None, f"the peer failed: {str(error).splitlines()[0]}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def measure(call, table, peer_limit):
    try:
        ours = best_time(call.ours, least_runs=2)  # the first may compile
    except repset.InputError as error:
        return Timing(call.name, table, 0, None, f"refused: {error}")
    except CalledProcessError as error:
        return Timing(call.name, table, 0, None, error.stderr.decode().splitlines()[-1])
    peer = peer_time(call.peer, peer_limit) if call.peer else (None, "")
    return Timing(call.name, table, ours, *peer)


def tables(paths, sizes):
    """Per table and size: a name, X, y and the kind of y."""
    for given in paths:
        for path in sorted(given.iterdir()) if given.is_dir() else [given]:
            if path.suffix not in READERS:
                continue
            whole = READERS[path.suffix](path)
            classes = "class" in whole
            for n_rows in sorted({min(size, len(whole)) for size in sizes}):
                X = whole.sample(n_rows, random_state=0).sort_index().reset_index(drop=True)
                y = X.pop("class" if classes else "target")
                name = f"{path.stem}, {n_rows:,} × {X.shape[1]}"
                yield name, X, y, TargetKind.CLASSES if classes else TargetKind.NUMBER


def main(paths, only, skip, rows, with_peer, peer_limit):
    warnings.simplefilter("ignore")
    dask.config.set(scheduler="synchronous")
    compile_dir(Path(repset.__file__).parent, quiet=1)  # as pip has done for the peers
    timings = []
    for table, X, y, kind in tables(paths, rows or [1000, inf]):
        with tempfile.TemporaryDirectory() as folder:
            for call in calls(X, y, kind, Path(folder)):
                named = re.search(only, call.name) and not (skip and re.search(skip, call.name))
                if named and (call.peer or not with_peer):
                    timings.append(measure(call, table, peer_limit))
                    print(*timings[-1].cells(), sep="  ", file=sys.stderr)
    print_header("Call", "Table", "repset, ms", "Peer, ms", "Ratio", "Note")
    for timing in sorted(timings, key=Timing.worst_first):
        print_row(*timing.cells())


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    option = parser.add_argument
    option("paths", nargs="+", type=Path, metavar="TABLES")
    option("--only", default="", help="calls to run, as a regular expression: 'smote|^command'")
    option("--skip", help="calls to leave out, likewise")
    option("--rows", type=int, action="append", help="cut to this size (default: 1,000 and whole)")
    option("--with-peer", action="store_true", help="only the calls that have a peer")
    option("--peer-limit", type=float, default=30, help="seconds after which a peer is stopped")
    main(**vars(parser.parse_args()))

"""Where one machine would cut a table by time, found without gathering its times."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.distributed.partitions import Partitions, cells_of
from repset.distributed.tasks import Task, each, keep, merged, shared
from repset.errors import InputError, unnumbered_rows
from repset.splitting.by_time import time_cuts
from repset.tables import Column
from repset.tables.containers import Container

N_STRETCHES = 4000


class Instants(NamedTuple):
    """Distinct times in ascending order, and the rows at each."""

    times: Floats
    counts: Ints


def read_times(partitions: Partitions, column: Column, may_be_missing: bool) -> list[Task]:
    """Each row's instant, or minus infinity for an undated row."""
    return keep(partitions.map(_times, shared(column), may_be_missing, columns=[column.name]))


def find_cuts(times: list[Task], sizes: Ints) -> Floats:
    """`time_cuts` of all instants, of which only those near a cut matter.

    The others are counted by stretches, each as if it were its first instant.
    """
    step = int(sizes.sum()) // N_STRETCHES + 1
    starts = merged(_merge, each(_sampled, times, step), "Reading times").times
    edges = shared(starts)
    stretches = merged(_merge, each(_coarse, times, edges), "Counting")
    at_cuts = np.searchsorted(stretches.counts.cumsum(), sizes.cumsum()[:-1])
    # A cut moves by one instant at most for each part that would otherwise be empty.
    near = (at_cuts[:, None] + np.arange(-len(sizes), len(sizes) + 1)).ravel()
    exact = edges, shared(np.isin(np.arange(len(starts)), near))
    instants = merged(_merge, each(_coarse, times, *exact), "Finding the cuts")
    return time_cuts(instants.times, instants.counts, sizes)


def _times(partition: Container, column: Column, may_be_missing: bool) -> Floats:
    cells = cells_of(partition, column.name)
    with unnumbered_rows():
        times = column.read(cells) if cells.null_count < len(cells) else np.full(len(cells), np.nan)
    if not may_be_missing and not np.isfinite(times).all():
        raise InputError("The time is missing. Fill or remove such rows.")
    return np.where(np.isnan(times), -np.inf, times)


def _sampled(times: Floats, step: int) -> Instants:
    return Instants(*np.unique(np.sort(times)[::step], return_counts=True))


def _coarse(times: Floats, starts: Floats, is_exact: Mask | None = None) -> Instants:
    stretches = np.searchsorted(starts, times := np.sort(times), side="right") - 1
    keeps_own = False if is_exact is None else is_exact[stretches]
    return Instants(*np.unique(np.where(keeps_own, times, starts[stretches]), return_counts=True))


def _merge(parts: list[Instants]) -> Instants:
    every, counts = map(np.concatenate, zip(*parts, strict=True))
    times, places = np.unique(every, return_inverse=True)
    return Instants(times, np.bincount(places, counts).astype(np.int64))

"""Dealing the rows of a table in partitions into parts: at random, by groups, or by time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from repset.arrays import Floats, Ints, Mask
from repset.counting import apportion
from repset.distributed.constraints import SplitRequest, find_constraints
from repset.distributed.draws import deal_quotas
from repset.distributed.groups import Bucket, Grouping, by_group
from repset.distributed.rows import PartitionedRows
from repset.distributed.tasks import Task, count_equal, each, fetch, keep, merged, shared
from repset.errors import InputError, counted
from repset.parameters import draw_seed, generator
from repset.splitting import Plan, Splitter
from repset.splitting.at_random import MAX_BANDS, RandomSplit, StratifiedSplit
from repset.splitting.base import warn_of_absent_classes
from repset.splitting.by_time import check_has_rows, group_parts, parts_at, time_cuts, time_notes
from repset.splitting.groups import deal_groups, even_out, main_classes
from repset.splitting.leaks import Leak
from repset.splitting.partition import UNUSED, named_parts
from repset.tables.time import Time

BAND_SAMPLE_ROWS = 100_000
N_STRETCHES = 4000


class PartitionedSplit(NamedTuple):
    """A splitter's result: for each partition, its rows' `parts`, or -1 for those left out."""

    parts: list[Task]
    counts: Ints  # classes × parts
    leaks: Sequence[Leak] = ()
    time_notes: Sequence[str] | None = None

    def records(self, firsts: list[int], names: Sequence[str]) -> list[Task]:
        """For each partition, its lines of the record."""
        return each(_record, self.parts, firsts, tuple(names))


def divide(
    splitter: Splitter, rows: PartitionedRows, plan: Plan, request: SplitRequest
) -> PartitionedSplit:
    assert isinstance(splitter, RandomSplit)
    groups, time, leaks = find_constraints(splitter, rows, request)
    if time is None:
        parts, notes = _at_random(splitter, rows, plan, groups), None
    else:
        parts, notes = _by_time(*time, plan, groups)
    shape = len(rows.counts), len(plan.sizes)
    counts = merged(sum, each(_tally, rows.labels, parts, shape), "Counting rows")
    for name, size in zip(plan.names, counts.sum(axis=0).tolist(), strict=True):
        check_has_rows(size, name)
    if rows.has_classes:
        absent: list[Ints] = [np.flatnonzero(part == 0) for part in counts.T]
        warn_of_absent_classes(rows.target.classes, absent, plan)
    return PartitionedSplit(parts, counts, leaks, notes)


def _at_random(
    splitter: RandomSplit, rows: PartitionedRows, plan: Plan, groups: Grouping | None
) -> list[Task]:
    rng = generator(splitter.random_state)
    strata, n_strata = rows.labels, len(rows.counts)
    if not isinstance(splitter, StratifiedSplit):
        strata, n_strata = each(np.zeros_like, strata), 1
    elif rows.is_numeric:
        n_units = len(rows) if groups is None else groups.n_groups
        n_strata = int(np.clip(n_units // len(plan.sizes), 1, MAX_BANDS))
        strata = _bands(rows, n_strata)
    if groups is None:
        tally = rows.tally if strata is rows.labels else rows.count(strata, n_strata)
        return deal_quotas(strata, tally, plan.quotas(tally.sum(axis=0)), rng)
    if groups.n_groups < len(plan.sizes):
        raise InputError(
            f"{counted(groups.n_groups, 'group')} cannot fill {len(plan.sizes):,} parts."
        )
    return by_group(groups.keys, strata, partial(_deal_bucket, plan.sizes, draw_seed(rng)))


def _bands(rows: PartitionedRows, n_bands: int) -> list[Task]:
    """A numeric target in bands that are about equally full."""
    numbers, step = rows.target_values or [], len(rows) // BAND_SAMPLE_ROWS + 1
    some = fetch([own[::step].copy() for own in each(np.sort, numbers)], "Reading the target")
    edges = np.quantile(np.concatenate(some), np.arange(1, n_bands) / n_bands)
    return keep(each(np.searchsorted, edges, numbers))


def _deal_bucket(sizes: Ints, seed: int, bucket: Bucket) -> Ints:
    groups, labels, repeats = bucket.groups, bucket.values.astype(np.int64), bucket.repeats
    rng = np.random.default_rng([seed, bucket.number])
    parts = deal_groups(groups, labels, sizes, rng, repeats)
    if groups[-1] + 1 < len(sizes):
        return parts
    strata = main_classes(groups, labels, repeats)[groups]
    own_sizes = apportion(int(repeats.sum()), sizes.astype(object))
    return even_out(parts, groups, strata, own_sizes, False, repeats)


def _by_time(
    time: Time, times: list[Task], plan: Plan, groups: Grouping | None
) -> tuple[list[Task], tuple[str, ...]]:
    cuts = find_cuts(times, plan.sizes)
    parts = keep(each(parts_at, times, cuts, time.gap))
    n_gap, n_strays = count_equal(parts, UNUSED), None
    if groups is not None:
        parts = by_group(groups.keys, parts, _in_group_part)
        n_strays = count_equal(parts, UNUSED) - n_gap
    return parts, time_notes(time, plan, cuts, n_gap, n_strays)


def _in_group_part(bucket: Bucket) -> Ints:
    parts = bucket.values
    return np.where(group_parts(parts, bucket.groups, bucket.repeats) == parts, parts, UNUSED)


def _tally(labels: Ints, parts: Ints, shape: tuple[int, int]) -> Ints:
    """Classes × parts."""
    used = parts != UNUSED
    cells = labels[used].astype(np.int64) * shape[1] + parts[used]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _record(parts: Ints, first: int, names: tuple[str, ...]) -> pa.Table:
    return pa.table({"row": first + np.arange(len(parts)), "part": named_parts(parts, names)})


class Instants(NamedTuple):
    """Distinct times in ascending order, and the rows at each."""

    times: Floats
    counts: Ints


def find_cuts(times: list[Task], sizes: Ints) -> Floats:
    """`time_cuts` of all instants, without gathering them: only those near a cut matter.

    The others are counted by stretches, each as if it were its first instant.
    """
    step = int(sizes.sum()) // N_STRETCHES + 1
    starts = merged(_merge_instants, each(_sampled_instants, times, step), "Reading times").times
    edges = shared(starts)
    stretches = merged(_merge_instants, each(_coarse_instants, times, edges), "Counting")
    at_cuts = np.searchsorted(stretches.counts.cumsum(), sizes.cumsum()[:-1])
    # A cut moves by one instant at most for each part that would otherwise be empty.
    near = (at_cuts[:, None] + np.arange(-len(sizes), len(sizes) + 1)).ravel()
    exact = edges, shared(np.isin(np.arange(len(starts)), near))
    instants = merged(_merge_instants, each(_coarse_instants, times, *exact), "Finding the cuts")
    return time_cuts(instants.times, instants.counts, sizes)


def _sampled_instants(times: Floats, step: int) -> Instants:
    return Instants(*np.unique(np.sort(times)[::step], return_counts=True))


def _coarse_instants(times: Floats, starts: Floats, is_exact: Mask | None = None) -> Instants:
    stretches = np.searchsorted(starts, times := np.sort(times), side="right") - 1
    keeps_own = False if is_exact is None else is_exact[stretches]
    return Instants(*np.unique(np.where(keeps_own, times, starts[stretches]), return_counts=True))


def _merge_instants(parts: list[Instants]) -> Instants:
    every, counts = map(np.concatenate, zip(*parts, strict=True))
    times, places = np.unique(every, return_inverse=True)
    return Instants(times, np.bincount(places, counts).astype(np.int64))

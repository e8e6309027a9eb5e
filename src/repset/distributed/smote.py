"""SMOTE, with the class that grows on every worker, and its synthetic rows made in blocks."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from repset.arrays import Ints
from repset.balancing.interpolation import (
    BETWEEN_NEIGHBORS,
    draw_segments,
    interpolate,
    neighborhoods_of,
    refuse_lone_rows,
    usable_k,
)
from repset.balancing.smote import SMOTE
from repset.counting import apportion
from repset.distributed.partitions import container_of, rows_marked
from repset.distributed.results import SyntheticBlock, SyntheticRows
from repset.distributed.rows import PartitionedRows, Reading, as_whole_table, encode
from repset.distributed.tasks import Task, each, fetch, keep, shared, task
from repset.errors import InputError
from repset.parameters import generator
from repset.sampler import Choice, Rows
from repset.space import Space
from repset.tables import Data

BLOCK_ROWS = 20_000
MAX_CLASS_BYTES = 500_000_000


class ClassRows(Rows):
    """The rows of one class, with the distance of the whole table."""

    def __init__(self, data: Data, whole: Space, seed: int) -> None:
        super().__init__(data, SMOTE(random_state=seed, n_jobs=1))
        self._whole = whole

    @cached_property
    def space(self) -> Space:
        return self._whole.holding(encode(self._whole, self.values))


def synthetic_blocks(sampler: SMOTE, rows: PartitionedRows) -> Iterator[SyntheticBlock]:
    additions = sampler._additions(rows, dense=False)
    refuse_lone_rows(rows, additions, sampler.name)
    if not additions:
        return
    reading, space = shared(rows.reading), rows.fit_space(rows.values())
    rng, firsts = generator(sampler.random_state), rows.partitions.firsts
    for label, count in additions.items():
        members, k = _whole_class(rows, label), usable_k(rows, label, sampler.k_neighbors)
        ids = task(np.concatenate, each(_ids, rows.labels, label, firsts))
        for bases, n_rows in _blocks(int(rows.counts[label]), count):
            seed = int(rng.integers(2**63))
            made = task(_make_block, members, ids, reading, space, bases, k, n_rows, seed)
            counts = n_rows * (np.arange(len(rows.counts)) == label)
            yield SyntheticBlock(made.rows, made.record, counts)


def _blocks(n_members: int, count: int) -> Iterator[tuple[slice, int]]:
    """Runs of a class's rows, each with the number of synthetic rows that start from it."""
    n_runs = min(n_members, count // BLOCK_ROWS + 1)
    edges = np.arange(n_runs + 1) * n_members // n_runs
    for run, share in enumerate(apportion(count, np.diff(edges)).tolist()):
        # A share is only too large for one block where it all falls to one row.
        for start in range(0, share, 2 * BLOCK_ROWS):
            yield slice(int(edges[run]), int(edges[run + 1])), min(2 * BLOCK_ROWS, share - start)


def _whole_class(rows: PartitionedRows, label: int) -> Task:
    pieces = keep(rows.partitions.map(rows_marked, rows.labels, label))
    size = sum(fetch(each(sizeof, pieces), "Gathering a class"))
    if size > MAX_CLASS_BYTES:
        raise InputError(
            f"smote gives every worker the class that grows, and class {rows.name(label)!r} takes "
            f"{size / 1e6:,.0f} MB, over the limit of {MAX_CLASS_BYTES / 1e6:,.0f}. "
            "A class of that size needs no synthetic rows: use knn-und-random or random-under."
        )
    filled = [pieces[at] for at in np.flatnonzero(rows.tally[:, label])]
    return keep([task(as_whole_table, filled, shared(rows.schema))])[0]


def _ids(labels: Ints, label: int, first: int) -> Ints:
    return first + np.flatnonzero(labels == label)


def _make_block(
    members: Any,
    ids: Ints,
    reading: Reading,
    space: Space,
    bases: slice,
    k: int,
    count: int,
    seed: int,
) -> SyntheticRows:
    rows = ClassRows(reading.data(container_of(members), None), space, seed)
    everyone = np.arange(len(rows))
    neighborhoods = neighborhoods_of(rows, k, everyone[bases], everyone)
    made = interpolate(rows, draw_segments(rows, neighborhoods, count, BETWEEN_NEIGHBORS))
    return SyntheticRows.of(Choice(everyone[:0], made=made), rows.data, ids[rows.order])

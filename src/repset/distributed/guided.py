"""A table in partitions, as the guided methods see it.

Their loop runs in the client, and fits its models there on bounded samples. Each partition scores
its own rows, and only the best of them are gathered.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from repset.arrays import Array, Floats, Ints, Mask
from repset.counting import copy_numbers
from repset.distributed.draws import draw
from repset.distributed.partitions import HeldPartitions, container_of
from repset.distributed.results import PartitionedChoice, partition_record
from repset.distributed.rows import PartitionedRows, Reading, as_whole_table
from repset.distributed.shards import Sharded, choose_in_shards
from repset.distributed.tasks import Task, fetch, keep, shared, task
from repset.parameters import generator
from repset.sampler import Choice, UnderSampler
from repset.sampler.choice import NOT_REDUCED
from repset.selection.cut import rows_to_keep
from repset.selection.guided.base import GuidedSampler, reasons
from repset.selection.guided.models import Teacher
from repset.selection.guided.pool import Pool, Request, Shortlist
from repset.tables import Data, Role
from repset.tables.containers import Container

MAX_KEPT = 5_000_000  # the client holds a few numbers for each; more are chosen shard by shard
STRIDE = 64  # of the gains that a partition shows, to find how high a gain must be


class PartitionedPool:
    """A `Source` whose rows stay on the workers."""

    def __init__(self, rows: PartitionedRows) -> None:
        self.counts, self._rows, self._reading = rows.counts, rows, shared(rows.reading)
        used = rows.schema.with_role(Role.FEATURE, Role.WEIGHT)
        self._held = HeldPartitions(rows.partitions, [column.name for column in used])

    def draw(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        drawn = fetch(draw(self._rows.labels, self._rows.tally, sizes, rng), "Drawing rows")
        return np.concatenate(
            [own + first for own, first in zip(drawn, self._held.firsts, strict=True)]
        )

    def take(self, ids: Ints) -> Data:
        order, reading = np.argsort(ids), self._rows.reading
        positions = self._held.positions(ids[order])
        tasks = self._held.map(_taken, self._rows.target_values, positions)
        wanted = [part for part, own in zip(tasks, positions, strict=True) if len(own)]
        parts, targets = zip(*fetch(wanted, "Gathering rows"), strict=True)
        rows = container_of(as_whole_table(parts, reading.schema))
        return reading.data(rows, np.concatenate(targets)).take(np.argsort(order))

    def consult(self, teacher: Teacher) -> None:
        self._taught = keep(self._each_pool(_consult, shared(teacher)))

    def shortlist(self, request: Request) -> Shortlist:
        kept = self._held.positions(np.sort(request.kept))
        common = shared(request._replace(kept=request.kept[:0]))
        lists = self._each_pool(_shortlist, self._taught, common, kept)
        lists = [own for own, size in zip(lists, self._held.sizes, strict=True) if size]
        floors = task(_floors, [task(_shown, own) for own in lists], request.lengths)
        best = fetch([task(_above, own, floors) for own in lists], "Scoring rows")
        return Shortlist.joined(best).best(request.lengths)

    def _each_pool(self, function: Callable[..., Any], *arguments: object) -> list[Task]:
        own = self._rows.target_values, self._held.firsts
        return self._held.map(_on_pool, self._reading, *own, function, *arguments)


def choose_guided(sampler: GuidedSampler, rows: PartitionedRows) -> PartitionedChoice:
    if len(rows) > MAX_KEPT and _size(sampler, rows) > MAX_KEPT:
        return choose_in_shards(Sharded(sampler, random_state=sampler.random_state), rows)
    growth = sampler.grow(rows, PartitionedPool(rows), generator(sampler.random_state))
    rows.notes += growth.notes
    order, partitions = np.argsort(growth.ids), rows.partitions
    positions = partitions.positions(growth.ids[order])
    marks = keep([task(_marks, *both) for both in zip(rows.labels, positions, strict=True)])
    kept = rows.count(marks).sum(axis=0)
    ranks = np.split(order, np.cumsum(list(map(len, positions)))[:-1])
    why = reasons(growth), kept == rows.counts
    records = [
        task(_record, *why, labels, first, own, growth.rounds[at], growth.gains[at])
        for labels, first, own, at in zip(
            rows.labels, partitions.firsts, positions, ranks, strict=True
        )
    ]
    return PartitionedChoice(marks, records, kept)


def _size(sampler: GuidedSampler, rows: PartitionedRows) -> int:
    if isinstance(sampler, UnderSampler):
        return int(sampler._sizes(rows).sum())
    asked = sampler.get_params()["keep"]
    return 0 if asked == "auto" else rows_to_keep(asked, len(rows))


def _marks(labels: Ints, positions: Ints) -> Ints:
    marks = np.full_like(labels, -1)
    marks[positions] = labels[positions]
    return marks


def _record(
    why: tuple[str, ...],
    is_whole: Mask,
    labels: Ints,
    first: int,
    kept: Ints,
    rounds: Ints,
    gains: Floats,
) -> pa.Table:
    """Only the kept rows' gains are known, as the others' are never gathered."""
    all_rounds, all_gains = np.full(len(labels), -1), np.full(len(labels), np.nan)
    all_rounds[kept], all_gains[kept] = rounds, gains
    kinds = np.where(is_whole[labels], 2, all_rounds.clip(0, 1))
    columns = {"round": np.ma.masked_less(all_rounds, 0), "gain": np.ma.masked_invalid(all_gains)}
    choice = Choice(kept, why[0], np.array([*why[1:], NOT_REDUCED], object)[kinds], columns=columns)
    return partition_record(choice, first, len(labels))


def _taken(partition: Container, target: Array, positions: Ints) -> tuple[object, Array]:
    return partition.take(positions, []), target[positions]


def _on_pool(
    partition: Container, reading: Reading, target: Array, first: int, function: Any, *rest: Any
) -> Any:
    if not partition.n_rows:
        return None
    return function(Pool(reading.data(partition, target), first=first), first, *rest)


def _consult(pool: Pool, first: int, teacher: Teacher) -> Floats:
    pool.consult(teacher)
    return pool.taught


def _shortlist(pool: Pool, first: int, taught: Floats, request: Request, kept: Ints) -> Shortlist:
    pool.taught = taught
    return pool.shortlist(
        request._replace(kept=first + kept.astype(np.int64), seed=request.seed + first)
    )


def _where(shortlist: Shortlist, rows: Array) -> Shortlist:
    return Shortlist._make(column[rows] for column in shortlist)


def _shown(shortlist: Shortlist) -> Shortlist:
    """Each of these rows stands for `STRIDE` rows whose gain is at least its own."""
    ranked = _where(shortlist, np.argsort(-shortlist.gains))
    return _where(ranked, copy_numbers(ranked.quotas) % STRIDE == STRIDE - 1)


def _floors(shown: Sequence[Shortlist], lengths: Ints) -> Floats:
    """For each quota, a gain that at least so many rows reach."""
    needed = -(-lengths // STRIDE)
    best, floors = Shortlist.joined(shown).best(needed), np.full(len(lengths), np.inf)
    np.minimum.at(floors, best.quotas, best.gains)
    return np.where(np.bincount(best.quotas, minlength=len(lengths)) < needed, -np.inf, floors)


def _above(shortlist: Shortlist, floors: Floats) -> Shortlist:
    return _where(shortlist, shortlist.gains >= floors[shortlist.quotas])

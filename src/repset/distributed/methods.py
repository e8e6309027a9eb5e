"""The partitioned form of each sampler that has one, found by the sampler's name."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from typing import Any, cast

import numpy as np
from dask.sizeof import sizeof

from repset.arrays import Array, Ints
from repset.balancing.knn_und import OverlapSampler
from repset.balancing.random import RandomUnderSampler
from repset.balancing.smote import (
    BETWEEN_NEIGHBORS,
    SMOTE,
    draw_segments,
    interpolate,
    neighborhoods_of,
    refuse_lone_rows,
    usable_k,
)
from repset.counting import apportion
from repset.distributed.draws import deal_quotas
from repset.distributed.guided import choose_guided
from repset.distributed.overlap import PartitionedOverlap
from repset.distributed.partitions import container_of, rows_marked
from repset.distributed.regions import Regions
from repset.distributed.results import PartitionedChoice, SyntheticBlock, SyntheticRows, records_of
from repset.distributed.rows import (
    NEEDS_TARGET,
    PartitionedRows,
    Reading,
    as_whole_table,
    encode,
    kinds_on_partitions,
)
from repset.distributed.shards import Sharded, choose_in_shards
from repset.distributed.tasks import Task, each, fetch, keep, shared, task
from repset.errors import InputError, listing
from repset.parameters import DistanceParameters, generator, parts_of
from repset.registry import check_runs_on_partitions
from repset.sampler import Choice, Rows, Sampler
from repset.sampler.base import check_classes
from repset.sampler.choice import NOT_DRAWN
from repset.selection.cut import RandomCut, sizes_to_keep
from repset.space import Space
from repset.space.space import OWN_SCALE
from repset.tables import Data, TargetKind

# These need no more of a table than its extremes and some sums.
METRICS = ("euclidean", "manhattan", "cosine", "heom", "gower")
SCALES = ("range", None)

BLOCK_ROWS = 20_000
MAX_CLASS_BYTES = 500_000_000


def unwrapped(method: Any) -> Any:
    return method.sampler if isinstance(method, Sharded) else method


def check_method(method: Any) -> None:
    """Refuse what cannot run on partitions, before any work."""
    if not isinstance(method, Sharded):
        check_runs_on_partitions(method)
        _check_distances(method)
    method.check_parameters()
    unwrapped(method).check_parameters()
    if any(getattr(part, "replacement", False) for part in parts_of(method)):
        raise InputError("replacement=True does not work on a table in partitions. Leave it out.")
    if getattr(unwrapped(method), "names_rare_values", False):
        raise InputError("relevance, above and below need the whole table in memory.")
    if callable(getattr(unwrapped(method), "sampling_strategy", None)):
        raise InputError(
            "A function as sampling_strategy needs all labels in memory. On a table in "
            "partitions, give a ratio, or a dict of sizes."
        )


def _check_distances(method: Any) -> None:
    if isinstance(method, DistanceParameters):
        scale = OWN_SCALE.get(method.metric, method.scale)
        for option, given, able in (("metric", method.metric, METRICS), ("scale", scale, SCALES)):
            if given not in able:
                raise InputError(
                    f"{option}={given!r} needs the whole table in memory. On a table in "
                    f"partitions, use one of {listing(able)}."
                )


def choose(method: Sampler | Sharded, rows: PartitionedRows) -> PartitionedChoice:
    sampler = unwrapped(method)
    if rows.target_name is None and TargetKind.NONE not in kinds_on_partitions(sampler):
        raise InputError(NEEDS_TARGET)
    if kinds_on_partitions(sampler) is TargetKind.CLASSES:
        check_classes(rows)
    form = choose_in_shards if isinstance(method, Sharded) else SAMPLER_FORMS[sampler.name]
    choice = form(cast(Any, method), rows)
    sampler.set_fitted(rows.columns, dict(choice.details), tuple(rows.notes))
    return choice


def _knn_und(sampler: OverlapSampler, rows: PartitionedRows) -> PartitionedChoice:
    regions, cleared = cache(partial(Regions, rows)), rows.labels
    cuts = sampler.cuts(rows, cast(Any, partial(PartitionedOverlap, regions)))
    reasons = np.full(len(rows.counts), "", object)
    for label, (overlap, t) in cuts.by_class.items():
        cleared = each(_without, cleared, regions().marks(overlap.removed(t).masks))
        reasons[label] = cuts.reason(t)
    marks = cleared = keep(cleared)
    tally = rows.count(cleared)
    sizes = tally.sum(axis=0) if cuts.sizes is None else cuts.sizes
    if cuts.sizes is not None:
        marks = _drawn(sampler, cleared, tally, sizes)
    records = records_of(rows.partitions, marks, each(_why_removed, rows.labels, cleared, reasons))
    return PartitionedChoice(marks, records, sizes, details=cuts.details(rows))


def _without(labels: Ints, marks: Ints) -> Ints:
    return np.where(marks < 0, labels, -1)


def _why_removed(labels: Ints, cleared: Ints, reasons: Array) -> Array:
    return np.where(cleared < 0, reasons[labels], NOT_DRAWN)


def _random_under(sampler: RandomUnderSampler, rows: PartitionedRows) -> PartitionedChoice:
    return _at_random(sampler, rows, sampler._sizes(rows))


def _random_cut(sampler: RandomCut, rows: PartitionedRows) -> PartitionedChoice:
    return _at_random(sampler, rows, sizes_to_keep(sampler.keep, rows.counts))


def _at_random(sampler: Sampler, rows: PartitionedRows, sizes: Ints) -> PartitionedChoice:
    marks = _drawn(sampler, rows.labels, rows.tally, sizes)
    return PartitionedChoice(marks, records_of(rows.partitions, marks, NOT_DRAWN), sizes)


def _drawn(sampler: Any, labels: list[Task], tally: Ints, sizes: Ints) -> list[Task]:
    return deal_quotas(labels, tally, sizes[:, None], generator(sampler.random_state))


def _smote(sampler: SMOTE, rows: PartitionedRows) -> PartitionedChoice:
    records, blocks = records_of(rows.partitions, rows.labels), _synthetic_blocks(sampler, rows)
    return PartitionedChoice(rows.labels, records, rows.counts, list(blocks))


class ClassRows(Rows):
    """The rows of one class, with the distance of the whole table."""

    def __init__(self, data: Data, whole: Space, seed: int) -> None:
        super().__init__(data, SMOTE(random_state=seed, n_jobs=1))
        self._whole = whole

    @cached_property
    def space(self) -> Space:
        return self._whole.holding(encode(self._whole, self.values))


def _synthetic_blocks(sampler: SMOTE, rows: PartitionedRows) -> Iterator[SyntheticBlock]:
    """Every worker gets the class that grows, and makes blocks of its synthetic rows."""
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
            synthetic = task(_make_block, members, ids, reading, space, bases, k, n_rows, seed)
            counts = n_rows * (np.arange(len(rows.counts)) == label)
            yield SyntheticBlock(synthetic.rows, synthetic.record, counts)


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
    synthetic = interpolate(rows, draw_segments(rows, neighborhoods, count, BETWEEN_NEIGHBORS))
    return SyntheticRows.of(Choice(everyone[:0], synthetic=synthetic), rows.data, ids[rows.order])


SAMPLER_FORMS: dict[str, Callable[[Any, PartitionedRows], PartitionedChoice]] = {
    "guided": choose_guided,
    "guided-under": choose_guided,
    "knn-und": _knn_und,
    "knn-und-random": _knn_und,
    "random-cut": _random_cut,
    "random-under": _random_under,
    "smote": _smote,
}

"""The partitioned form of each sampler that has one, found by the sampler's name."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numpy as np
import pyarrow as pa

from repset.arrays import Array, Ints
from repset.balancing.knn_und import OverlapSampler
from repset.balancing.random import RandomUnderSampler
from repset.balancing.smote import SMOTE
from repset.distributed.draws import deal
from repset.distributed.guided import choose_guided
from repset.distributed.overlap import PartitionedOverlap
from repset.distributed.regions import Regions
from repset.distributed.results import PartitionedChoice, partition_record, plain_records
from repset.distributed.rows import PartitionedRows, target_kinds
from repset.distributed.shards import Sharded, choose_in_shards
from repset.distributed.smote import synthetic_blocks
from repset.distributed.tasks import Task, keep, task
from repset.errors import InputError, listing
from repset.parameters import DistanceParameters, generator, parts_of
from repset.registry import check_runs_on_partitions
from repset.sampler import Choice, Sampler
from repset.sampler.base import check_classes
from repset.sampler.choice import NOT_DRAWN
from repset.selection.random_cut import RandomCut
from repset.selection.size import sizes_to_keep
from repset.space.space import OWN_SCALE
from repset.tables import TargetKind

# These need no more of a table than its extremes and some sums.
METRICS = ("euclidean", "manhattan", "cosine", "heom", "gower")
SCALES = ("range", None)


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
    if rows.target_name is None and TargetKind.NONE not in target_kinds(sampler):
        raise InputError("This method needs a target. Name its column (--target).")
    if target_kinds(sampler) is TargetKind.CLASSES:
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
        removed = zip(regions().in_partitions(overlap.removed(t).masks), cleared, strict=True)
        cleared = [task(np.where, mask, -1, part) for mask, part in removed]
        reasons[label] = f"{t} or more minority rows among its {cuts.k} nearest"
    tally = rows.count(marks := (cleared := keep(cleared)))
    sizes = tally.sum(axis=0) if cuts.sizes is None else cuts.sizes
    if cuts.sizes is not None:
        marks = _drawn(sampler, cleared, tally, sizes)
    parts = zip(rows.labels, cleared, marks, rows.partitions.firsts, strict=True)
    records = [task(_overlap_record, reasons, *part) for part in parts]
    return PartitionedChoice(marks, records, sizes, details=cuts.details(rows))


def _overlap_record(
    reasons: Array, labels: Ints, cleared: Ints, marks: Ints, first: int
) -> pa.Table:
    why_removed = np.where(cleared < 0, reasons[labels], NOT_DRAWN)
    return partition_record(Choice(marks >= 0, why_removed), first, len(marks))


def _random_under(sampler: RandomUnderSampler, rows: PartitionedRows) -> PartitionedChoice:
    return _at_random(sampler, rows, sampler._sizes(rows))


def _random_cut(sampler: RandomCut, rows: PartitionedRows) -> PartitionedChoice:
    return _at_random(sampler, rows, sizes_to_keep(sampler.keep, rows.counts))


def _at_random(sampler: Sampler, rows: PartitionedRows, sizes: Ints) -> PartitionedChoice:
    marks = _drawn(sampler, rows.labels, rows.tally, sizes)
    return PartitionedChoice(marks, plain_records(rows.partitions, marks, NOT_DRAWN), sizes)


def _drawn(sampler: Any, labels: list[Task], tally: Ints, sizes: Ints) -> list[Task]:
    return deal(labels, tally, sizes[:, None], generator(sampler.random_state))


def _smote(sampler: SMOTE, rows: PartitionedRows) -> PartitionedChoice:
    records, blocks = plain_records(rows.partitions, rows.labels), synthetic_blocks(sampler, rows)
    return PartitionedChoice(rows.labels, records, rows.counts, list(blocks))


SAMPLER_FORMS: dict[str, Callable[[Any, PartitionedRows], PartitionedChoice]] = {
    "guided": choose_guided,
    "guided-under": choose_guided,
    "knn-und": _knn_und,
    "knn-und-random": _knn_und,
    "random-cut": _random_cut,
    "random-under": _random_under,
    "smote": _smote,
}

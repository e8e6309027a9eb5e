"""The partitioned form of each sampler that has one, found by the sampler's name."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numpy as np

from repset.arrays import Array, Ints
from repset.balancing.knn_und import OverlapSampler
from repset.balancing.random import RandomUnderSampler
from repset.balancing.smote import SMOTE
from repset.distributed.draws import deal
from repset.distributed.guided import choose_guided
from repset.distributed.overlap import PartitionedOverlap
from repset.distributed.regions import Regions
from repset.distributed.results import PartitionedChoice, records_of
from repset.distributed.rows import NEEDS_TARGET, PartitionedRows, target_kinds
from repset.distributed.shards import Sharded, choose_in_shards
from repset.distributed.smote import synthetic_blocks
from repset.distributed.tasks import Task, each, keep
from repset.errors import InputError, listing
from repset.parameters import DistanceParameters, generator, parts_of
from repset.registry import check_runs_on_partitions
from repset.sampler import Sampler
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
        raise InputError(NEEDS_TARGET)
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
        cleared = each(_without, cleared, regions().marks(overlap.removed(t).masks))
        reasons[label] = f"{t} or more minority rows among its {cuts.k} nearest"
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
    return deal(labels, tally, sizes[:, None], generator(sampler.random_state))


def _smote(sampler: SMOTE, rows: PartitionedRows) -> PartitionedChoice:
    records, blocks = records_of(rows.partitions, rows.labels), synthetic_blocks(sampler, rows)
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

"""Any sampler, run on each of several random shards of a table."""

import warnings
from collections.abc import Mapping
from dataclasses import field
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from repset.arrays import Array, Floats, Ints
from repset.counting import apportion
from repset.distributed.draws import deal_quotas
from repset.distributed.partitions import container_of
from repset.distributed.results import (
    PartitionedChoice,
    SyntheticBlock,
    SyntheticRows,
    Weights,
    renumbered,
    with_weights,
)
from repset.distributed.rows import PartitionedRows, Reading, as_whole_table
from repset.distributed.tasks import Piece, each, fetch, keep, pieces, shared, shuffle
from repset.errors import InputError, RepsetWarning, counted, unnumbered_rows, warn
from repset.parameters import Count, Seeded, generator, parts_of, reseeded
from repset.sampler import Choice, Sampler
from repset.sampler.strategy import ClassSampler
from repset.selection.cut import rows_to_keep
from repset.splitting import Plan
from repset.tables.containers import Container

SHARD_ROWS, SHARD_CELLS = 500_000, 4_000_000
MAX_MESSAGES = 5


class Sharded(Seeded):
    """Run any sampler on stratified random shards of a table in partitions, each on its own.

    The result is approximate, since a row meets only the rows of its own shard.

    Args:
        sampler: The method. Its `keep`, or its sizes by class, hold for the whole table.
        shard_rows: The most rows in a shard. By default up to 500,000, and fewer in a wide table.
    """

    sampler: Sampler = field(kw_only=False)
    shard_rows: Count | None = None


class ShardResult(NamedTuple):
    """What the client needs to know of one shard's result."""

    kept: Ints  # by class, like `synthetic`
    synthetic: Ints
    has_weights: bool
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


class Shard(NamedTuple):
    """One shard's result, on a worker."""

    ids: Ints
    choice: Choice
    kept: pa.Table  # the ids and the weights of those rows
    synthetic: SyntheticRows | None
    result: ShardResult


def choose_in_shards(sharded: Sharded, rows: PartitionedRows) -> PartitionedChoice:
    partitions, rng = rows.partitions, generator(sharded.random_state)
    quotas = _quotas(sharded, rows)
    samplers = _samplers(sharded.sampler, rows, quotas, rng)
    reading, places = shared(rows.reading), deal_quotas(rows.labels, rows.tally, quotas, rng)
    sent = partitions.map(_to_shards, places, partitions.firsts, rows.target_values)
    shards = keep(each(_run, list(map(shared, samplers)), shuffle(sent, len(samplers)), reading))
    results: list[ShardResult] = fetch([shard.result for shard in shards], "Working on shards")
    _pass_on_messages(results, rows)

    kept, weights = keep(partitions.regrouped([shard.kept for shard in shards])), None
    if any(result.has_weights for result in results):
        weights = Weights(rows.weight_name, each(_kept_weights, kept))
    blocks = each(_synthetic_rows, [shard.synthetic for shard in shards], weights and weights.name)
    synthetic = [
        SyntheticBlock(block, shard.synthetic.record, result.synthetic)
        for block, shard, result in zip(blocks, shards, results, strict=True)
        if result.synthetic.any()
    ]
    records = partitions.regrouped(each(_record, shards))
    sizes = np.sum([result.kept for result in results], axis=0)
    details = {"shards": len(shards)}
    return PartitionedChoice(partitions.marks(kept), records, sizes, synthetic, weights, details)


def _quotas(sharded: Sharded, rows: PartitionedRows) -> Ints:
    """Classes × shards: the rows that each gets."""
    usual = min(SHARD_ROWS, SHARD_CELLS // rows.n_columns, sharded.sampler.row_limit or SHARD_ROWS)
    if (n_shards := -(-len(rows) // (sharded.shard_rows or usual))) == 1:
        return rows.counts[:, None]
    return Plan.of_folds(n_shards, len(rows)).quotas(rows.counts)


def _samplers(
    sampler: Sampler, rows: PartitionedRows, quotas: Ints, rng: np.random.Generator
) -> list[Sampler]:
    """A copy for each shard, with a seed of its own and its share of any size that was asked."""
    whole, shards = clone(sampler), range(quotas.shape[1])
    for step in list(parts_of(whole))[1:]:
        if isinstance(getattr(step, "keep", None), Integral) or _sizes_asked(step):
            raise InputError("On shards, the steps of a sampler take shares, not counts of rows.")
    settings: list[dict[str, Any]] = [{} for _ in shards]
    if isinstance(whole, ClassSampler) and whole.get_params()["sampling_strategy"] is not None:
        _check_classes_reach_every_shard(whole, rows, quotas)
        if not len(rows.tiny_classes(sets_sizes=True)):
            whole.tiny_classes = "include"  # though a shard's share of a class may be tiny
    if isinstance(size := getattr(whole, "keep", None), Real):
        shares = apportion(rows_to_keep(cast(float, size), len(rows)), quotas.sum(axis=0))
        _check_no_share_is_empty(shares)
        settings = [{"keep": share} for share in shares.tolist()]
    for label, size in _sizes_asked(whole).items():
        _check_no_share_is_empty(shares := apportion(size, quotas[rows.target.code(label)]))
        for own, share in zip(settings, shares.tolist(), strict=True):
            own.setdefault("sampling_strategy", {})[label] = share
    if "n_jobs" in whole.parameter_names():
        whole.set_params(n_jobs=1)  # Dask runs a task on each thread
    if (seed := getattr(whole, "random_state", None)) is not None:
        rng = generator(seed)
    return [reseeded(whole, rng).set_params(**own) for own in settings]


def _sizes_asked(sampler: object) -> Mapping[Any, int]:
    strategy = getattr(sampler, "sampling_strategy", None)
    return strategy if isinstance(strategy, Mapping) else {}


def _check_classes_reach_every_shard(
    sampler: ClassSampler, rows: PartitionedRows, quotas: Ints
) -> None:
    """A shard that lacked the rarest class would take another for its minority."""
    if not rows.has_classes or sampler.get_params()["sampling_strategy"] == "all":
        return
    if len(lacking := np.flatnonzero((sampler._counts(rows) > 0) & ~quotas.all(axis=1))):
        raise InputError(
            f"Class {rows.name(lacking[0])!r} has {counted(int(rows.counts[lacking[0]]), 'row')}, "
            f"too few for {quotas.shape[1]:,} shards. Raise shard_rows (--shard-rows)."
        )


def _check_no_share_is_empty(shares: Ints) -> None:
    if not shares.all():
        raise InputError(
            f"A size of {counted(int(shares.sum()), 'row')} is too small for {len(shares):,} "
            "shards. Ask for more, or raise shard_rows (--shard-rows)."
        )


def _pass_on_messages(results: list[ShardResult], rows: PartitionedRows) -> None:
    where = ""
    if len(results) > 1:
        where = "In a shard: "
        rows.notes.append(
            f"The result is approximate: the method ran on {len(results):,} stratified random "
            f"shards of about {len(rows) // len(results):,} rows, each on its own."
        )
    notes = dict.fromkeys(where + note for result in results for note in result.notes)
    rows.notes += list(notes)[:MAX_MESSAGES]
    texts = dict.fromkeys(where + text for result in results for text in result.warnings)
    for text in list(texts)[:MAX_MESSAGES]:
        warn(text)


def _to_shards(partition: Container, places: Ints, first: int, target: Array | None) -> list[Piece]:
    def content(own: Ints) -> tuple[Any, ...]:
        return first + own, partition.take(own, []), None if target is None else target[own]

    return pieces(places, first, content)


def _run(sampler: Sampler, received: list[Piece], reading: Reading) -> Shard:
    ids, parts, targets = zip(*(piece.content for piece in received), strict=True)
    target = None if reading.target is None else np.concatenate(targets)
    data = reading.data(container_of(as_whole_table(parts, reading.schema)), target)
    sampler, all_ids = clone(sampler), np.concatenate(ids)
    with warnings.catch_warnings(record=True) as caught, unnumbered_rows():
        warnings.simplefilter("always", RepsetWarning)
        try:
            result = sampler.resample(data, strict=True)
        except InputError as error:
            raise InputError(f"In a shard of {len(data):,} rows: {error}") from None
    choice, n_kept = sampler.choice_, len(sampler.choice_.positions)
    labels, n_classes = np.zeros(len(result), np.intp), 1
    if result.target is not None and not result.target.is_numeric:
        labels, n_classes = result.target.values, len(result.target.classes)
    summary = ShardResult(
        np.bincount(labels[:n_kept], minlength=n_classes),
        np.bincount(labels[n_kept:], minlength=n_classes),
        choice.weights is not None
        or bool(choice.synthetic and choice.synthetic.weights is not None),
        choice.notes,
        tuple(str(warning.message) for warning in caught if warning.category is RepsetWarning),
    )
    synthetic = choice.synthetic and SyntheticRows.of(choice, data, all_ids)
    kept = pa.table({"row": all_ids[choice.positions], "weight": result.row_weights[:n_kept]})
    return Shard(all_ids, choice, kept, synthetic, summary)


def _synthetic_rows(synthetic: SyntheticRows, weight_name: str | None) -> Any:
    rows, weights, _ = synthetic
    if weight_name is None:
        return rows
    return with_weights(rows, weight_name, np.ones(len(rows)) if weights is None else weights)


def _kept_weights(kept: pa.Table) -> Floats:
    return kept["weight"].to_numpy() if len(kept) else np.empty(0)


def _record(shard: Shard) -> pa.Table:
    """The lines of the shard's real rows."""
    return renumbered(shard.choice.record(len(shard.ids))[: len(shard.ids)], shard.ids)

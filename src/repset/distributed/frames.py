"""From a Dask data frame to Dask data frames."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import clear_known_categories

from repset.distributed.constraints import SplitRequest
from repset.distributed.methods import check_method, choose, unwrapped
from repset.distributed.partitions import (
    Partitions,
    container_of,
    first_free_label,
    rows_marked,
    synthetic_labels,
)
from repset.distributed.results import with_weights
from repset.distributed.rows import PartitionedRows
from repset.distributed.shards import Sharded
from repset.distributed.splits import divide
from repset.distributed.tasks import Task, each, fetch, shared
from repset.errors import InputError, warn
from repset.options import Names
from repset.sampler import Sampler
from repset.splitting import Plan, Splitter, make_splitter
from repset.splitting.partition import DEFAULT_SIZES, Size
from repset.tables import Role
from repset.tables.cells import decoded
from repset.tables.naming import as_list, find_column
from repset.tables.time import Gap


def resample(sampler: Sampler | Sharded, frame: Any, target: str | None = None) -> Any:
    """Cut or balance a Dask data frame, and return one of the rows kept, then any synthetic ones.

    The rows are chosen at once, on Dask's current scheduler, and taken when the result is
    computed. `sampler` gets the attributes that describe the run, but none that list rows.

    Args:
        sampler: GuidedCut, GuidedUnderSampler, KNNUnd, KNNUndRandom, RandomCut, RandomUnderSampler
            or SMOTE; or any other, in `Sharded`.
        frame: The table, with its target.
        target: The name of the column to predict.
    """
    check_method(sampler)
    if not isinstance(sampler, Sampler | Sharded):
        raise InputError("resample takes a sampler. To split, use repset.distributed.split.")
    partitions = FramePartitions(frame, target)
    rows = PartitionedRows(partitions, unwrapped(sampler), target)
    choice = choose(sampler, rows)
    kept, empty = choice.each_kept(partitions, pd.DataFrame), partitions.empty
    if choice.weights is not None:
        empty = with_weights(empty, choice.weights.name, np.empty(0))
    if not choice.synthetic:
        return _frame(kept, empty)
    starts = choice.synthetic_starts(partitions.free_label)
    synthetic = each(_labelled, choice.synthetic_rows, shared(partitions.empty.index), starts)
    # Synthetic rows lack identifiers and have mean weights, so all need the types that hold those.
    [empty] = fetch([synthetic[0].iloc[:0]], "Making rows")
    changed = [c.position for c in rows.schema.columns if c.identifies or c.role is Role.WEIGHT]
    types = empty.iloc[:, changed].select_dtypes("number").dtypes.to_dict()
    kept = each(pd.DataFrame.astype, kept, types)
    return _frame(kept + synthetic, clear_known_categories(empty))


def split(
    frame: Any,
    target: str | None = None,
    *,
    sizes: Sequence[Size] = DEFAULT_SIZES,
    method: str | Splitter | None = None,
    groups: Names = None,
    time: str | None = None,
    gap: Gap = None,
    **parameters: Any,
) -> list[Any]:
    """Divide a Dask data frame into frames, as `repset.split` divides a table.

    Unless a method is named, entities and copies stay in one part, and if the labels drift with a
    date, the latest rows are held out. A warning says so.

    Args:
        frame: The table, with any target.
        target: The name of the column to predict.
        sizes: Shares, percentages or row counts, as for `repset.split`.
        method: stratified or random.
        groups: The names of columns whose rows stay in one part; or "none".
        time: The name of the column whose latest rows are held out, "index" or "none".
        gap: How long before each held-out part the rows are left out, such as "7d".
        parameters: Those of the method, such as `random_state`.
    """
    splitter = make_splitter(method, target is not None, **parameters)
    check_method(splitter)
    is_named = isinstance(groups, str | list | tuple | None) and isinstance(time, str | None)
    if not is_named or not all(isinstance(key, str) for key in as_list(groups)):
        raise InputError("On a Dask data frame, groups and time are the names of its columns.")
    partitions = FramePartitions(frame, target)
    rows = PartitionedRows(partitions, splitter, target)
    plan = Plan.of_sizes(sizes, len(rows))
    request = SplitRequest(method is None, groups, time, gap, parameters.get("group_copies"))
    result = divide(splitter, rows, plan, request)
    for leak in result.leaks:
        warn(str(leak))
    return [
        _frame(partitions.map(rows_marked, result.parts, part), partitions.empty)
        for part in range(len(plan.sizes))
    ]


class FramePartitions(Partitions):
    """The partitions of a frame, which must come out the same each time that it is computed.

    Attributes:
        free_label: The number from which synthetic rows are labelled in the index.
    """

    def __init__(self, frame: Any, target: str | None) -> None:
        if not isinstance(frame, dd.DataFrame):
            raise InputError(
                f"This takes a Dask data frame, not a {type(frame).__name__}. For a table in "
                "memory, use the sampler's fit_resample, or repset.split."
            )
        if not all(isinstance(name, str) for name in frame.columns):
            raise InputError("Each column needs a name, as text. Use the frame's rename.")
        if not isinstance(target, str | None):
            raise InputError("Give the target as the name of one of the frame's columns.")
        self._frames = list(frame.to_delayed())
        if target is not None:  # a misspelt name is refused before any work
            find_column(target, container_of(frame._meta).labels)
        looks = fetch(each(_first_look, self._frames), "Reading partitions")
        sizes, self._checksums, free_labels = zip(*looks, strict=True)
        super().__init__(frame._meta, [f"partition {at}" for at in range(len(sizes))], sizes)
        self.free_label: int = max(free_labels)

    def _map(self, columns: tuple[str, ...], *call: Any) -> list[Task]:
        return each(_if_unchanged, self._frames, list(self._checksums), *call)


def _first_look(partition: Any) -> tuple[int, int, int]:
    return len(partition), _checksum(partition), first_free_label(partition.index)


def _checksum(partition: Any) -> int:
    checksum = zlib.crc32(pd.util.hash_pandas_object(partition.index).to_numpy())
    for cells in map(container_of(partition).cells, range(partition.shape[1])):
        values = decoded(cells).to_numpy(zero_copy_only=False)
        checksum = zlib.crc32(pd.util.hash_array(values, categorize=False), checksum)
    return checksum


def _if_unchanged(
    partition: Any, checksum: int, function: Callable[..., Any], *arguments: Any
) -> Any:
    if _checksum(partition) != checksum:
        raise InputError(
            "The frame gives other rows, or another order, each time that it is computed, as "
            "after a shuffle or a merge. Write it to Parquet first, or call its persist()."
        )
    return function(partition, *arguments)


def _labelled(block: Any, index: Any, start: int) -> Any:
    return block.set_axis(synthetic_labels(index, start, len(block)))


def _frame(parts: list[Task], empty: Any) -> Any:
    with dask.config.set({"dataframe.convert-string": False}):  # or cells would change type
        return dd.from_delayed(parts, meta=empty, verify_meta=False)

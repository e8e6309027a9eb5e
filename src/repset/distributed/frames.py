"""From a Dask data frame to Dask data frames."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import clear_known_categories

from repset.distributed.methods import balance, check_method, divide, taken
from repset.distributed.partitions import Partitions, cells_of
from repset.distributed.rows import Reading
from repset.distributed.tasks import Task, fetch, shared, task
from repset.errors import InputError, unknown
from repset.sampler import Sampler
from repset.splitting import Splitter, make_splitter
from repset.splitting.sizes import DEFAULT_SIZES, Size
from repset.tables.cells import decoded
from repset.tables.index import extend_index


def resample(sampler: Sampler, frame: Any, target: str) -> Any:
    """Balance a Dask data frame, and return one of the rows kept, then any made.

    The rows are chosen at once, on Dask's current scheduler, and taken when the result is
    computed. `sampler` gets the attributes that describe the run, but none that list rows.

    Args:
        sampler: KNNUnd, KNNUndRandom, RandomUnderSampler or SMOTE.
        frame: The table, with its target.
        target: The name of the column that holds the classes.
    """
    check_method(sampler)
    if not isinstance(sampler, Sampler):
        raise InputError("resample takes a sampler. To split, use repset.distributed.split.")
    partitions = FramePartitions(frame, target)
    result = balance(sampler, partitions, Reading(target))
    kept = partitions.map(taken, result.marks)
    if not result.made:
        return _frame(kept, partitions.empty)
    earlier, made = 0, []
    for block, length in result.made:
        made.append(task(_indexed, block, shared(partitions.last_labels), earlier))
        earlier += length
    # Made rows leave identifiers empty, so all partitions need types that allow gaps.
    [empty] = fetch([made[0].iloc[:0]], "Making rows")
    identifiers = empty[[column.name for column in result.rows.columns if column.identifies]]
    types = identifiers.select_dtypes("integer").dtypes.to_dict()
    empty = clear_known_categories(empty)
    return _frame([task(pd.DataFrame.astype, part, types) for part in kept] + made, empty)


def split(
    frame: Any,
    target: str,
    *,
    sizes: Sequence[Size] = DEFAULT_SIZES,
    method: str | Splitter | None = None,
    **parameters: Any,
) -> list[Any]:
    """Divide a Dask data frame at random into frames that have the same mix of classes.

    Args:
        frame: The table, with its target.
        target: The name of the column that holds the classes.
        sizes: Shares, percentages or row counts, as for `repset.split`. They are met to the row.
        method: Only stratified works on partitions.
        parameters: Those of the method, such as `random_state`.
    """
    splitter = make_splitter(method, True, **parameters)
    check_method(splitter)
    partitions = FramePartitions(frame, target)
    result = divide(splitter, partitions, Reading(target, target_may_be_numeric=True), sizes)
    return [
        _frame(partitions.map(taken, result.parts, part), partitions.empty)
        for part in range(len(result.plan.sizes))
    ]


class FramePartitions(Partitions):
    """The partitions of a frame, which must come out the same each time that it is computed.

    Attributes:
        last_labels: An index with the highest label of each partition, if they are numbers.
    """

    def __init__(self, frame: Any, target: str) -> None:
        if not isinstance(frame, dd.DataFrame):
            raise InputError(
                f"This takes a Dask data frame, not a {type(frame).__name__}. For a table in "
                "memory, use the sampler's fit_resample, or repset.split."
            )
        names = list(frame.columns)
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise InputError("Each column needs its own name, as text. Use the frame's rename.")
        if not isinstance(target, str):
            raise InputError("Give the target as the name of one of the frame's columns.")
        if target not in names:
            raise unknown("column", target, names)
        self._parts = frame.to_delayed()
        super().__init__(frame._meta, [f"partition {at}" for at in range(len(self._parts))])
        firsts = fetch([task(_first_look, part) for part in self._parts], "Reading partitions")
        self._digests, labels = zip(*firsts, strict=True)
        self.last_labels = labels[0].append(list(labels[1:]))

    def _apply(
        self, at: int, function: Callable[..., Any], columns: list[str] | None, *arguments: Any
    ) -> Task:
        return task(_if_unchanged, self._parts[at], self._digests[at], function, *arguments)


def _first_look(partition: Any) -> tuple[int, Any]:
    index = partition.index
    last = [index.argmax()] if len(index) and index.dtype.kind in "iuf" else []
    return _digest(partition), index.take(last)


def _digest(partition: Any) -> int:
    digest = zlib.crc32(pd.util.hash_pandas_object(partition.index).to_numpy())
    for name in partition:
        cells = decoded(cells_of(partition, name))
        hashes = pd.util.hash_array(cells.to_numpy(zero_copy_only=False), categorize=False)
        digest = zlib.crc32(hashes, digest)
    return digest


def _if_unchanged(
    partition: Any, digest: int, function: Callable[..., Any], *arguments: Any
) -> Any:
    if _digest(partition) != digest:
        raise InputError(
            "The frame gives other rows, or another order, each time that it is computed, as "
            "after a shuffle or a merge. Write it to Parquet first, or call its persist()."
        )
    return function(partition, *arguments)


def _indexed(made: Any, last_labels: Any, earlier: int) -> Any:
    rows, is_made = np.zeros(len(made), np.intp), np.ones(len(made), bool)
    return made.set_axis(extend_index(last_labels, rows, is_made, earlier))


def _frame(parts: list[Task], empty: Any) -> Any:
    with dask.config.set({"dataframe.convert-string": False}):  # or cells would change type
        return dd.from_delayed(parts, meta=empty, verify_meta=False)

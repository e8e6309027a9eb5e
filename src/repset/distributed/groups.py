"""Groups whose rows may lie in any partition.

A row's group is a 64-bit key, hashed from its cells. All that is known of a group goes to one
bucket, where the code of one machine decides on it, and the answer comes back to its rows.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from repset.arrays import Array, Ints, Mask
from repset.distributed.partitions import Partitions, cells_of
from repset.distributed.tasks import Piece, Task, each, fetch, keep, pieces, shuffle
from repset.errors import InputError
from repset.tables import Column
from repset.tables.cells import Cells, comparable, floats, is_text
from repset.tables.containers import Container
from repset.tables.date_formats import TypedTimes
from repset.tables.hashing import GOLDEN, Hashes, hash_rows, mix
from repset.tables.row_values import group_names
from repset.tables.vectors import vector_values

BUCKET_PAIRS = 500_000
MAX_LINK_ROUNDS = 25


class Bucket(NamedTuple):
    """Distinct pairs of a group and a value, in ascending order, and the rows that have each.

    Its groups are numbered from 0.
    """

    groups: Ints
    values: Array
    repeats: Ints
    number: int


class Grouping(NamedTuple):
    """For each partition, its rows' `keys`, and the `sizes` of their groups."""

    keys: list[Task]
    sizes: list[Task]
    n_shared: int  # rows that are not alone in their group
    largest: int
    n_groups: int

    @classmethod
    def of(cls, keys: list[Task]) -> "Grouping":
        keys = keep(keys)
        sizes = by_group(keys, each(np.zeros_like, keys, np.int8), attrgetter("repeats"))
        shared, largest, groups = np.array(fetch(each(_figures, sizes), "Counting groups")).T
        return cls(keys, sizes, int(shared.sum()), int(largest.max()), round(groups.sum()))

    def without_groups_over(self, limit: float, firsts: list[int]) -> "Grouping":
        if self.largest <= limit:
            return self
        return self.of(each(_alone_where, self.keys, [own > limit for own in self.sizes], firsts))

    def linked(self, other: "Grouping") -> "Grouping | None":
        """Groups that join the rows which share one in either; or None for too long chains."""
        names = self.keys
        for _ in range(MAX_LINK_ROUNDS):
            lowest = by_group(other.keys, names, _lowest)
            if all(fetch(each(np.array_equal, names, lowest), "Linking groups")):
                return self if names is self.keys else self.of(names)
            names = by_group(self.keys, lowest, _lowest)
        return None

    def crossed(self, other: "Grouping") -> "Grouping":
        """A group for each combination."""
        return self.of(each(mix, self.keys, other.keys))


def column_keys(partitions: Partitions, name: str, may_be_missing: bool) -> list[Task]:
    """The key of each row's cell. A row without one is a group of its own."""
    return partitions.map(_column_keys, name, may_be_missing, partitions.firsts, columns=[name])


def row_keys(partitions: Partitions, columns: Sequence[Column]) -> list[Task]:
    """Keys that only rows with the same cells in these columns share."""
    names = tuple(column.name for column in columns)
    return partitions.map(_row_keys, names, columns=names)


def by_group(keys: list[Task], values: list[Task], answer: Callable[[Bucket], Array]) -> list[Task]:
    """For each partition, what `answer` gives for each row's pair of a group and a value."""
    pairs = keep(each(_distinct, keys, values))
    n_buckets = sum(fetch([own.keys.size for own in pairs], "Reading groups")) // BUCKET_PAIRS + 1
    buckets = shuffle(each(_to_buckets, pairs, range(len(pairs)), n_buckets), n_buckets)
    answers = shuffle(each(_answer, buckets, range(n_buckets), answer), len(pairs))
    return keep(each(_for_rows, pairs, answers, n_buckets))


class _GroupValues(NamedTuple):
    keys: Hashes
    values: Array
    repeats: Ints
    places: Ints  # of each entry that they were made from


def _distinct(keys: Hashes, values: Array, repeats: Ints | None = None) -> _GroupValues:
    order = np.lexsort((values, keys))
    keys, values, is_new = keys[order], values[order], np.ones(len(order), bool)
    is_new[1:] = (keys[1:] != keys[:-1]) | (values[1:] != values[:-1])
    places = np.empty(len(order), np.int32)
    places[order] = np.cumsum(is_new) - 1
    return _GroupValues(
        keys[is_new], values[is_new], np.bincount(places, repeats).astype(np.int64), places
    )


def _buckets(keys: Hashes, n_buckets: int) -> Ints:
    # The least of several keys names linked groups, so the high bits are not spread evenly.
    return (keys % n_buckets).astype(np.int64)


def _to_buckets(pairs: _GroupValues, sender: int, n_buckets: int) -> list[Piece]:
    buckets = _buckets(pairs.keys, n_buckets)
    return pieces(buckets, sender, lambda own: [column[own] for column in pairs[:3]])


def _answer(received: list[Piece], number: int, answer: Callable[[Bucket], Array]) -> list[Piece]:
    if not received:
        return []
    pairs = _distinct(*map(np.concatenate, zip(*(p.content for p in received), strict=True)))
    groups = np.cumsum(np.r_[False, pairs.keys[1:] != pairs.keys[:-1]])
    answers = answer(Bucket(groups, pairs.values, pairs.repeats, number))
    places = np.split(pairs.places, np.cumsum([len(p.content[0]) for p in received])[:-1])
    return [Piece(p.sender, number, answers[own]) for p, own in zip(received, places, strict=True)]


def _for_rows(pairs: _GroupValues, received: list[Piece], n_buckets: int) -> Array:
    if not received:
        return pairs.values
    in_order = np.concatenate([piece.content for piece in received])
    answers = np.empty_like(in_order)
    answers[np.argsort(_buckets(pairs.keys, n_buckets), kind="stable")] = in_order
    return answers[pairs.places]


def _lowest(bucket: Bucket) -> Array:
    return bucket.values[np.searchsorted(bucket.groups, bucket.groups)]


def _figures(sizes: Ints) -> tuple[float, ...]:
    return (sizes > 1).sum(), sizes.max(initial=0), (1 / sizes).sum()


def _alone_where(keys: Hashes, alone: Mask, first: int) -> Hashes:
    ids = np.arange(first, first + len(keys), dtype=np.uint64)
    return np.where(alone, mix(ids * GOLDEN, ~ids), keys)


def _column_keys(partition: Container, name: str, may_be_missing: bool, first: int) -> Hashes:
    keys, missing = _cell_keys(cells_of(partition, name))
    if missing.any() and not may_be_missing:
        raise InputError(f"The group is missing in {name!r}. Fill or remove such rows.")
    return _alone_where(keys, missing, first)


def _row_keys(partition: Container, names: Sequence[str]) -> Hashes:
    def keys(position: int) -> Hashes:
        if vectors := partition.vectors(position):
            return hash_rows(vector_values(vectors).astype(float))
        return _cell_keys(partition.cells(position))[0]

    return reduce(mix, (keys(partition.labels.index(name)) for name in names))


def _cell_keys(cells: Cells) -> tuple[Hashes, Mask]:
    """A hash of each cell, and which are missing. Whole numbers hash alike in every type."""
    cells = comparable(cells)
    if is_text(cells):
        coded = cells.dictionary_encode(null_encoding="encode")
        names = group_names(coded.dictionary)
        bits = pd.util.hash_array(names.fill_null("").to_numpy(False), categorize=False)
        bits, cells = bits[coded.indices.to_numpy()], names.take(coded.indices)
    elif pa.types.is_integer(cells.type):
        bits = cells.fill_null(0).to_numpy().astype(np.uint64)
    else:
        is_time = pa.types.is_temporal(cells.type)
        values = np.nan_to_num(TypedTimes(cells.type).read(cells) if is_time else floats(cells))
        whole = values.clip(-(2.0**62), 2.0**62).astype(np.int64)
        bits = np.where(whole == values, whole.view(np.uint64), values.view(np.uint64))
    missing = cells.is_null().to_numpy(zero_copy_only=False)
    return np.where(missing, 0, mix(bits * GOLDEN, bits + 1)), missing

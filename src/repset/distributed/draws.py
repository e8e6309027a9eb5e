"""Random draws of exact sizes, for which no partition needs another's rows.

A row's place in its class follows from the counts of the partitions before it. A seeded
permutation of those places, which can be worked out for one row at a time, deals the rows.
So the draw does not depend on where the partitions begin and end.
"""

import numpy as np

from repset.arrays import BLOCK_CELLS, Array, Ints, blocks
from repset.distributed.tasks import Task, each, keep
from repset.tables.hashing import mix

ROUNDS = 12


def deal_quotas(
    labels: list[Task], tally: Ints, quotas: Ints, rng: np.random.Generator
) -> list[Task]:
    """Each row's part, or -1 for a row that is left over or has the label -1.

    `tally` is partitions × classes, and `quotas` is classes × parts.
    """
    keys = rng.integers(2**64, size=(len(quotas), ROUNDS), dtype=np.uint64)
    totals, befores = tally.sum(axis=0), tally.cumsum(axis=0) - tally
    return keep(each(_deal, labels, list(befores), totals, quotas, keys))


def draw(labels: list[Task], tally: Ints, sizes: Ints, rng: np.random.Generator) -> list[Task]:
    """For each partition, the positions of its share of so many random rows of each class.

    Unlike `deal_quotas`, this works only on the rows that it draws.
    """
    keys = rng.integers(2**64, size=(len(sizes), ROUNDS), dtype=np.uint64)
    befores = tally.cumsum(axis=0) - tally
    places: list[dict[int, Ints]] = [{} for _ in labels]
    for label in np.flatnonzero(sizes).tolist():
        drawn = np.sort(shuffled(np.arange(sizes[label]), int(tally[:, label].sum()), keys[label]))
        for at, own in enumerate(np.split(drawn, np.searchsorted(drawn, befores[1:, label]))):
            places[at][label] = own - befores[at, label]
    return each(_positions, labels, places)


def _positions(labels: Ints, places: dict[int, Ints]) -> Ints:
    found = [np.flatnonzero(labels == label)[own] for label, own in places.items()]
    return np.concatenate([np.arange(0), *found])


def _deal(labels: Ints, before: Ints, totals: Ints, quotas: Ints, keys: Array) -> Ints:
    parts = np.full(len(labels), -1, dtype=np.int32)
    for label in np.flatnonzero(np.bincount(labels + 1)[1:]):
        members = np.flatnonzero(labels == label)
        places = shuffled(before[label] + np.arange(len(members)), int(totals[label]), keys[label])
        dealt = np.searchsorted(quotas[label].cumsum(), places, side="right")
        parts[members] = np.where(dealt < quotas.shape[1], dealt, -1)
    return parts


def shuffled(places: Ints, size: int, keys: Array) -> Ints:
    """Where a permutation of `size` things takes these places.

    A Feistel network permutes the numbers below a power of four, and is applied again to those
    that land past the end.
    """
    half = max(3, (size.bit_length() + 1) // 2)
    mask, halves = 2**half - 1, np.arange(2**half, dtype=np.uint64)
    # A round looks up each half, of which there are far fewer than places.
    bits = mix(keys.repeat(len(halves)), np.tile(halves, len(keys))) & mask
    rounds, result = bits.view(np.int64).reshape(len(keys), -1), places.astype(np.int64)
    for block in blocks(len(result), BLOCK_CELLS):
        moving = np.arange(*block.indices(len(result)))
        while len(moving):
            left, right = result[moving] >> half, result[moving] & mask
            for scrambled in rounds:
                left ^= scrambled.take(right)
                left, right = right, left
            result[moving] = moved = (left << half) | right
            moving = moving[moved >= size]
    return result

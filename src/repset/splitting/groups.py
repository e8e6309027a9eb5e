"""Rows that must stay together.

Where a function takes `repeats`, each entry stands for so many rows, as on partitions.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from repset.arrays import Array, Floats, Ints, Mask
from repset.counting import by_appearance
from repset.runtime.compiling import kernel
from repset.tables import Data
from repset.tables.grouping import linked

# Groups are exchanged until every part is within this share of its size, or none helps.
TOLERANCE = 0.03
# Outweighs any difference in how full the parts are.
MISSING_CLASS_COST = 1e9


def group_codes(data: Data, with_copies: bool = False) -> Ints | None:
    """Each row's group, numbered by first appearance so that names do not matter."""
    codes = None if data.groups is None else data.groups.values
    if with_copies:
        copies = np.unique(data.table.hashes(), return_inverse=True)[1]
        codes = copies if codes is None else linked(codes, copies)
    return None if codes is None else by_appearance(codes)


def main_classes(groups: Ints, labels: Ints, repeats: Ints | None = None) -> Ints:
    """For each group, the class that has the largest share of its rows in that group."""
    counts = _class_counts(groups, labels, repeats)
    shares = counts.data / np.bincount(labels, repeats)[counts.indices]
    owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    return counts.indices[np.lexsort((-shares, owners))[counts.indptr[:-1]]]


def deal_groups(
    groups: Ints,
    labels: Ints | Mask,
    sizes: Ints,
    rng: np.random.Generator,
    repeats: Ints | None = None,
) -> Ints:
    """Each row's part, with groups dealt at random so that the parts get like shares of a class.

    `labels` has each row's class, or is rows × labels.
    """
    if labels.ndim == 1:
        counts = _class_counts(groups, labels, repeats)
    else:
        rows, marked = np.nonzero(np.c_[labels, np.ones(len(labels), bool)])
        counts = _class_counts(groups[rows], marked)
    totals = counts.sum(axis=0)
    weight = np.maximum.reduceat(counts.data / totals[counts.indices], counts.indptr[:-1])
    # Groups with a large share of a class tend to come first, so that small ones can even out.
    order = np.argsort(-weight * rng.random(len(weight)))
    parts = np.empty(len(order), dtype=np.int64)
    _deal(
        order,
        counts.indptr.astype(np.int64),
        counts.indices.astype(np.int64),
        counts.data,
        np.outer(totals, sizes / sizes.sum()),
        np.zeros((len(totals), len(sizes))),
        np.bincount(counts.indices),
        parts,
    )
    return parts[groups]


def even_out(
    parts: Ints,
    groups: Ints,
    strata: Ints,
    sizes: Ints,
    only_empty: bool,
    repeats: Ints | None = None,
) -> Ints:
    """Move and swap groups so that no part is empty, and each comes near its size."""
    weights = np.bincount(groups, repeats).astype(np.int64)
    owners, kinds = np.empty((2, len(weights)), dtype=np.int64)
    owners[groups], kinds[groups] = parts, strata
    for empty in np.flatnonzero(np.bincount(owners, minlength=len(sizes)) == 0):
        spare = np.flatnonzero(np.bincount(owners)[owners] > 1)
        owners[spare[np.abs(weights[spare] - sizes[empty]).argmin()]] = empty
    # Where most rows are alone, as beside a few copies, nothing prevents exact sizes.
    tolerance = 0.0 if 2 * (weights == 1).sum() > weights.sum() else TOLERANCE
    while not only_empty and _exchange(owners, kinds, weights, sizes, tolerance):
        pass
    return owners[groups]


def _exchange(owners: Ints, kinds: Ints, weights: Ints, sizes: Ints, tolerance: float) -> bool:
    """Make one move, or swap within a stratum, that brings two parts nearer to their sizes."""
    excess: Array = np.bincount(owners, weights) - sizes
    # A group's stratum and weight as one number, so that one sorted search finds its match.
    keys = kinds * 4.0 * sizes.sum() + weights
    for over, under in _uneven_pairs(excess, tolerance * sizes):
        difference = excess[over] - excess[under]
        givers, takers = np.flatnonzero(owners == over), np.flatnonzero(owners == under)
        takers = takers[np.argsort(keys[takers], kind="stable")]
        above = np.searchsorted(keys[takers], keys[givers] - difference / 2)
        matches = takers[np.clip([above - 1, above], 0, len(takers) - 1)]
        # No part gives away its last group of a stratum.
        alone = np.bincount(kinds[givers])[kinds[givers]] == 1
        moved = np.vstack([np.where(alone, 0, weights[givers]), keys[givers] - keys[matches]])
        gains = moved * (difference - moved)
        way, giver = np.unravel_index(gains.argmax(), gains.shape)
        if gains[way, giver] > 0:
            owners[givers[giver]] = under
            if way:
                owners[matches[way - 1, giver]] = over
            return True
    return False


def _uneven_pairs(excess: Floats, allowed: Floats) -> Iterator[tuple[int, int]]:
    """Each part that is too far off its size, beside the part farthest off the other way."""
    for part in np.argsort(-np.abs(excess), kind="stable").tolist():
        if excess[part] > allowed[part]:
            yield part, int(excess.argmin())
        elif -excess[part] > allowed[part]:
            yield int(excess.argmax()), part


def _class_counts(groups: Ints, labels: Array, repeats: Ints | None = None) -> csr_array:
    """The rows of each group in each class."""
    rows = np.ones(len(groups)) if repeats is None else repeats.astype(float)
    return coo_array((rows, (groups, labels))).tocsr()


@kernel
def _deal(
    order: Ints,
    starts: Ints,
    labels: Ints,
    counts: Floats,
    wanted: Floats,
    held: Floats,
    groups_left: Ints,
    parts: Ints,
) -> None:
    """Give each group to the part that is shortest of the group's classes.

    A part's fullness counts half of the group's rows, so that a large group goes to a large part.
    The last groups of a class are saved for the parts that have none of it.
    """
    for group in order:
        least = np.inf
        for part in range(held.shape[1]):
            cost = 0.0
            for entry in range(starts[group], starts[group + 1]):
                label, count = labels[entry], counts[entry]
                cost += count * (held[label, part] + count / 2) / wanted[label, part]
                if held[label, part] and groups_left[label] < held.shape[1]:
                    lacking = 0
                    for rows in held[label]:
                        lacking += rows == 0
                    cost += MISSING_CLASS_COST * (groups_left[label] <= lacking)
            if cost < least:
                least, parts[group] = cost, part
        for entry in range(starts[group], starts[group + 1]):
            held[labels[entry], parts[group]] += counts[entry]
            groups_left[labels[entry]] -= 1

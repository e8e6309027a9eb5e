"""Cuts to a size: how many rows each class keeps, and the random cut that others must beat."""

from fractions import Fraction
from numbers import Integral
from typing import TypeAlias

import numpy as np

from repset.arrays import Ints, Mask
from repset.counting import apportion, to_fraction
from repset.errors import InputError, listing, warn
from repset.parameters import Count, Seeded, Share
from repset.sampler import Choice, Rows, Sampler
from repset.sampler.choice import NOT_DRAWN
from repset.splitting.strata import stratify_labels
from repset.tables import TargetKind

Keep: TypeAlias = Count | Share
"""A whole number is a count of rows, and a float a share of them: 1 is one row, 1.0 all."""
SURE_ROWS = 2  # a label that is due fewer is given one before the draw


def rows_to_keep(keep: float, n_rows: int) -> int:
    """The size that `keep` asks for. A share goes to the nearest row, and gives at least one."""
    if keep <= 0:
        raise InputError("keep must be above 0: a share such as 0.1, or a count of rows.")
    if isinstance(keep, Integral):
        if keep > n_rows:
            raise InputError(f"Cannot keep {keep:,} rows of {n_rows:,}. Ask for fewer.")
        return int(keep)
    return max(1, int(to_fraction(keep) * n_rows + Fraction(1, 2)))


def sizes_to_keep(keep: float, counts: Ints) -> Ints:
    """How many rows each class keeps, of its `counts`."""
    return class_quotas(rows_to_keep(keep, int(counts.sum())), counts)


def class_quotas(size: int, counts: Ints) -> Ints:
    """Share `size` among classes in proportion to their `counts`, by largest remainders.

    Every class that has rows gets at least one, with a warning if that takes more than `size`.
    """
    sizes = (counts > 0).astype(np.int64)
    if size < (least := int(sizes.sum())):
        warn(f"Keeping {least:,} rows rather than {size:,}, so that every class has one.")
    if size <= least:
        return sizes
    # Lifting a small class to one row lowers the others' quotas, perhaps under one as well.
    sharing = np.flatnonzero(counts)
    while (small := counts[sharing] * (size - least + len(sharing)) < counts[sharing].sum()).any():
        sharing = sharing[~small]
    sizes[sharing] = apportion(size - least + len(sharing), counts[sharing])
    return sizes


def draw_by_class(labels: Ints, sizes: Ints, rng: np.random.Generator) -> Ints:
    """So many random rows of each class."""
    draws = [
        rng.choice(np.flatnonzero(labels == label), sizes[label], replace=False)
        for label in np.flatnonzero(sizes)
    ]
    return np.concatenate(draws)


def draw_by_labels(rows: Rows, size: int) -> Ints:
    """Random rows among which each label has its share, and at least one row if there is room."""
    marks, counts, kept = rows.target.values, rows.counts, np.zeros(len(rows), dtype=bool)
    lacking = (counts > 0) & (counts * size < SURE_ROWS * len(rows))
    for label in np.argsort(counts, kind="stable"):
        if lacking[label] and np.count_nonzero(kept) < size:
            row = rows.rng.choice(np.flatnonzero(marks[:, label]))
            kept[row], lacking = True, lacking & ~marks[row]
    rest = np.flatnonzero(~kept)
    sizes = np.array([size - np.count_nonzero(kept), len(rows) - size])
    if sizes.all():
        kept[rest] = stratify_labels(marks[rest], sizes, rows.rng) == 0
    else:
        kept[rest] = bool(sizes[0])
    if len(lost := np.flatnonzero((counts > 0) & ~marks[kept].any(axis=0))):
        warn(f"No row with the label {listing(map(rows.name, lost))} is left. Keep more rows.")
    return np.flatnonzero(kept)


def rarest_labels(marks: Mask) -> Ints:
    """For each row, a code for the rarest of its labels, or for having none."""
    by_rarity = marks[:, np.argsort(marks.sum(axis=0), kind="stable")]
    rarest = np.where(by_rarity.any(axis=1), by_rarity.argmax(axis=1), -1)
    return np.unique(rarest, return_inverse=True)[1]


class RandomCut(Seeded, Sampler):
    """Cut a table to a size at random, with each class or label keeping its share.

    Args:
        keep: The share of rows to keep, or their number.
    """

    name = "random-cut"
    jobs = ("select",)
    target_kinds = TargetKind.ANY | TargetKind.LABELS

    keep: Keep = 0.1

    def _choose(self, rows: Rows) -> Choice:
        if rows.has_labels:
            kept = draw_by_labels(rows, rows_to_keep(self.keep, len(rows)))
        else:
            strata = rows.labels if rows.has_classes else np.zeros(len(rows), dtype=np.int64)
            kept = draw_by_class(strata, sizes_to_keep(self.keep, np.bincount(strata)), rows.rng)
        return Choice(kept, NOT_DRAWN, undrawn=np.ones(len(rows), dtype=bool))

"""Cutting a table whose rows have several labels."""

import numpy as np

from repset.arrays import Ints, Mask
from repset.errors import listing, warn
from repset.sampler import Rows
from repset.splitting.strata import stratify_labels

SURE_ROWS = 2  # a label that is due fewer is given one before the draw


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

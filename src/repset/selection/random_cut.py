"""The cut that every other has to beat."""

import numpy as np

from repset.parameters import Seeded
from repset.sampler import Choice, Rows, Sampler
from repset.sampler.choice import NOT_DRAWN
from repset.selection.size import Keep, draw_by_class, draw_by_labels, rows_to_keep, sizes_to_keep
from repset.tables import TargetKind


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

"""The neighbourhood cleaning rule (Laurikkala 2001)."""

from typing import Annotated

import numpy as np

from repset.parameters import Between, Count
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.selection.editing import Editing


class NCL(Cleaner, DistanceSampler):
    """Remove the majority rows that are outvoted, and those that outvote a minority row.

    The neighbourhood cleaning rule (Laurikkala 2001). The minority is every class that
    `sampling_strategy` leaves out.

    Args:
        n_neighbors: k, the number of rows that vote.
        threshold_cleaning: A class loses rows for outvoting the minority only if it is at least
            this many times as large as the smallest minority class. This is our reading.

    Examples:
        >>> X, y = [[0.0], [0.1], [0.2], [0.3], [5.0], [5.1], [5.2], [5.3]], [0] * 5 + [1] * 3
        >>> NCL().fit(X, y).sample_indices_.tolist()
        [0, 1, 2, 3, 5, 6, 7]
    """

    name = "ncl"
    jobs = ("balance",)
    needs_minority = True

    n_neighbors: Count = 3
    threshold_cleaning: Annotated[float, Between(0)] = 0.5

    def _choose(self, rows: Rows) -> Choice:
        editable, class_sizes = self._editable(rows), rows.counts[rows.labels]
        large = class_sizes >= self.threshold_cleaning * class_sizes[~editable].min()

        editing = Editing(rows, np.ones(len(rows), dtype=bool), self.n_neighbors)
        k, wrong = editing.k, editing.outvoted(editing.k)
        editing.remove(wrong[editable[wrong]], f"outvoted by its {k} nearest")

        # Ties do not count here, or one stray row would remove all the copies around it.
        outvoted_minority = wrong[~editable[wrong]]
        removable = np.flatnonzero(editable & large & editing.kept)
        gone = np.intersect1d(editing.near.rows[outvoted_minority, :k], removable)
        nearest = rows.search.nearest(1, gone, outvoted_minority)
        editing.remove(gone, f"among the {k} nearest of an outvoted minority row", nearest)
        return editing.choice(editable, n_neighbors=k)

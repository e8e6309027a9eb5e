"""Removing the rows whose labels are probably wrong."""

import numpy as np

from repset.errors import warn
from repset.parameters import Seeded
from repset.sampler import Choice, Rows, Sampler
from repset.selection.wrong_labels.scores import KINDS, obstacle, score_labels
from repset.splitting import guard


class CleanLabels(Seeded, Sampler):
    """Remove the rows whose labels are probably wrong: those that `audit` lists.

    Models that have not seen a row judge its label, and as many rows go as are estimated to be
    wrong. Where classes merely overlap, that is few or none.

    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(400, centers=[[0, 0], [9, 9]], random_state=0)
    >>> y[:8] = 1 - y[:8]
    >>> CleanLabels(random_state=0).fit(X, y).sample_indices_[:3]
    array([ 8,  9, 10])

    Args:
        n_jobs: The number of threads. None uses every core.
    """

    name = "clean-labels"
    jobs = ("select",)
    target_kinds = KINDS

    n_jobs: int | None = None

    def _choose(self, rows: Rows) -> Choice:
        data, kept = guard(rows.data.skipping_checks("time")).data, np.ones(len(rows), bool)
        if reason := obstacle(data):
            warn(f"{reason} Every row is kept.")
            return Choice(kept, why_kept="its label could not be judged")
        found = score_labels(data, rows.rng, self.n_jobs)
        kept[found.worst()] = False
        return Choice(kept, "its label is probably wrong", details={"wrong labels": found.n_wrong})

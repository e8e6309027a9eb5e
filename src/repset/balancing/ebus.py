"""Evolutionary under-sampling."""

from typing import Annotated

import numpy as np

from repset.arrays import Floats, Mask
from repset.parameters import Between
from repset.runtime.threads import thread_count
from repset.sampler import Choice, Cleaner, Rows
from repset.sampler.choice import NOT_REDUCED
from repset.selection.evolution import Evolving, LeaveOneOutScore


class EBUS(Cleaner, Evolving):
    """Breed a balanced subset of the majority on which 1-NN has a high G-mean.

    EBUS-MS-GM of García and Herrera (2009): the CHC algorithm, with bits for the majority rows
    alone. Fitness is the leave-one-out G-mean of 1-NN, less `penalty` × |1 − minority ÷ majority|.

    Our reading for several classes: the G-mean is that of all their recalls, and the penalty is
    averaged over the classes that may lose rows. A class of one row has no recall.

    Args:
        penalty: The weight of imbalance in the fitness.
    """

    name = "ebus"
    jobs = ("balance",)
    row_limit = 10_000
    beyond_limit = "knn-und-random"

    penalty: Annotated[float, Between(0, 1000)] = 0.2

    def _choose(self, rows: Rows) -> Choice:
        reduced = self._classes(rows)
        free = np.isin(rows.labels, reduced)
        tested = np.flatnonzero(rows.counts > 1)
        if not (len(reduced) and len(tested)):
            return Choice(np.arange(len(rows)))
        one_nn = LeaveOneOutScore(rows.points, rows.labels, free, thread_count(self.n_jobs))
        in_tested = (rows.labels[:, None] == tested).astype(np.float32)
        in_reduced = (rows.labels[free, None] == reduced).astype(np.float32)
        minority = rows.counts[self._minority(rows)]

        def fitness(subsets: Mask) -> Floats:
            recalls = one_nn.right(subsets) @ in_tested / rows.counts[tested]
            sizes = subsets @ in_reduced
            imbalance = np.where(sizes > 0, abs(1 - minority / np.maximum(sizes, 1)), 1)
            g_mean = (recalls ** (1 / len(tested))).prod(axis=1)
            return g_mean - self.penalty * imbalance.mean(axis=1)

        kept = ~free
        kept[free] = best = self._evolve(fitness, int(free.sum()), rows.rng)
        why_kept = np.where(free, "in the fittest subset", NOT_REDUCED)
        details = {"fitness": float(fitness(best[None])[0])}
        return Choice(kept, "not in the fittest subset", why_kept, details=details)

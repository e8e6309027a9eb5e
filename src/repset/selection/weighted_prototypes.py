"""Editing by learnt weights."""

import numpy as np

from repset.arrays import Floats, Ints
from repset.neighbors import pairwise
from repset.parameters import Count, Share
from repset.runtime.compiling import kernel
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.cut import Keep, sizes_to_keep

MIN_WEIGHT = 0.001


class WeightedPrototypes(DistanceSampler):
    """Learn how far to push each row away, and remove those pushed farthest.

    After Paredes and Vidal (2000). Distances to a row are multiplied by its weight. Gradient
    descent lowers the sum, over all rows, of the distance to the nearest classmate divided by that
    to the nearest enemy. Mislabelled rows end with large weights, so this edits noise.

    Our reading: the formulas, one update per epoch, a floor of 0.001 under the weights, and the
    defaults. Each class keeps its row of least weight.

    Args:
        keep: The share of the rows to keep, or their count.
        learning_rate: The size of each step.
        epochs: The number of steps.
    """

    name = "weighted-prototypes"
    jobs = ("select",)
    row_limit = 5000
    beyond_limit = "enn"

    keep: Keep = 0.9
    learning_rate: Share = 0.01
    epochs: Count = 100

    def _choose(self, rows: Rows) -> Choice:
        size = sizes_to_keep(self.keep, rows.counts).sum()
        distances, weights = pairwise(rows.points), np.ones(len(rows))
        with progress("Learning weights", self.epochs) as advance:
            for _ in range(self.epochs):
                gradient = np.zeros(len(rows))
                _add_gradient(distances, rows.labels, weights, gradient)
                weights = np.maximum(weights - self.learning_rate * gradient, MIN_WEIGHT)
                advance(1)
        order = np.argsort(weights, kind="stable")
        best_of_class = np.unique(rows.labels[order], return_index=True)[1]
        kept = np.r_[order[best_of_class], np.delete(order, best_of_class)][:size]
        return Choice(kept, "its learnt weight is among the largest", "its learnt weight is small")


@kernel
def _add_gradient(distances: Floats, labels: Ints, weights: Floats, gradient: Floats) -> None:
    for row in range(len(labels)):
        classmate = enemy = -1
        to_classmate = to_enemy = np.inf
        for other in range(len(labels)):
            weighted = weights[other] * distances[row, other]
            if weighted >= max(to_classmate, to_enemy) or other == row:
                continue
            alike = labels[other] == labels[row]
            if weighted < (to_classmate if alike else to_enemy):
                if alike:
                    classmate, to_classmate = other, weighted
                else:
                    enemy, to_enemy = other, weighted
        if classmate >= 0 and to_enemy > 0:
            gradient[classmate] += to_classmate / to_enemy / weights[classmate]
            gradient[enemy] -= to_classmate / to_enemy / weights[enemy]

"""The decremental reduction procedures of Wilson and Martinez 2000, and C-Pruner, their variant."""

import numpy as np

from repset.parameters import Count
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.editing import outvoted
from repset.selection.pruner import (
    C_PRUNER_TEST,
    DROP4_FILTER,
    DROP_TEST,
    NOISE_TEST,
    Pruner,
)

NOISE = "outvoted by its nearest rows"
NOT_NEEDED = "the rows around it are labelled as well without it"
NEEDED = "the rows around it were labelled better with it, or too few were left"


def drop_from_the_inside(pruner: Pruner, *, repeat: bool) -> None:
    """Test the rows farthest from an enemy first, so that the border is the last to go."""
    while pruner.run(-pruner.enemy_distances(), DROP_TEST, NOT_NEEDED) and repeat:
        pass


class _Drop(DistanceSampler):
    """What the DROP methods share.

    Args:
        n_neighbors: The k of the k-NN classifier that the rows are chosen for.
    """

    jobs = ("select",)

    n_neighbors: Count = 3


class _DropInOnePass(_Drop):
    """A DROP method that its paper describes with a single pass.

    Args:
        repeat: Whether to repeat the pass until it removes nothing.
    """

    repeat: bool = False


class DROP1(_DropInOnePass):
    """Remove each row whose kept neighbours are labelled at least as well without it.

    Wilson and Martinez 2000. It keeps very few rows, and loses the most accuracy of the five DROP
    methods. The paper's figures match `repeat=True`. In our reading, k + 1 rows and one of each
    class always stay.
    """

    name = "drop1"

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors, count_removed=False)
        while pruner.run(None, DROP_TEST, NOT_NEEDED) and self.repeat:
            pass
        return pruner.choice(NEEDED)


class DROP2(_DropInOnePass):
    """Remove each row that the whole table's k-NN labels do not need, interior rows first.

    Wilson and Martinez 2000. Leave-one-out accuracy on the table never falls. The paper's figures
    match `repeat=True`. In our reading, k + 1 rows and one of each class always stay, and each
    pass is ordered by the enemies that are left.
    """

    name = "drop2"

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors)
        drop_from_the_inside(pruner, repeat=self.repeat)
        return pruner.choice(NEEDED)


class DROP3(_DropInOnePass):
    """Remove noise with ENN, then the rows that k-NN does not need, interior rows first.

    Wilson and Martinez 2000. In our reading, the rows that ENN removes still count in the test of
    later removals, which leave k + 1 rows and one of each class.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> len(DROP3().fit(X, y).sample_indices_) < len(X) / 4
        True
    """

    name = "drop3"

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors)
        pruner.remove(outvoted(rows.search, self.n_neighbors, rows.labels), NOISE)
        drop_from_the_inside(pruner, repeat=self.repeat)
        return pruner.choice(NEEDED)


class DROP4(_DropInOnePass):
    """DROP3 with a careful filter: an outvoted row goes only if that harms no other labels.

    Wilson and Martinez 2000. In our reading, the filter takes the rows one at a time, those that
    it removes still count in the test of later removals, and k + 1 rows and one of each class stay.
    """

    name = "drop4"

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors)
        pruner.run(None, DROP4_FILTER, f"{NOISE}, and not needed by them")
        drop_from_the_inside(pruner, repeat=self.repeat)
        return pruner.choice(NEEDED)


class DROP5(_Drop):
    """DROP2 that first smooths the border, by testing the rows nearest to an enemy first.

    Wilson and Martinez 2000. Passes from the inside follow until nothing goes. In our reading,
    each is ordered by the enemies that are left, and k + 1 rows and one of each class always stay.
    """

    name = "drop5"

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors)
        pruner.run(pruner.enemy_distances(), DROP_TEST, NOT_NEEDED)
        drop_from_the_inside(pruner, repeat=True)
        return pruner.choice(NEEDED)


class CPruner(DistanceSampler):
    """Remove noisy rows, then the correctly labelled rows that no classmate depends on.

    Zhao, Zhou, Guan and Zhou 2003. A row is noisy if it is outvoted and fewer than k classmates
    have it among their k nearest. Rows with the most classmates around them are tried first, then
    those farthest from an enemy. In our reading, k + 1 rows and one of each class always stay.

    Args:
        n_neighbors: The k of the k-NN classifier that the rows are chosen for.
    """

    name = "c-pruner"
    jobs = ("select",)

    n_neighbors: Count = 3

    def _choose(self, rows: Rows) -> Choice:
        pruner = Pruner(rows, self.n_neighbors, count_removed=False)
        pruner.run(None, NOISE_TEST, "outvoted, and near to few of its class")
        near = rows.search.nearest(pruner.k, pruner.kept, pruner.kept).rows
        classmates = ((near >= 0) & (rows.labels[near] == rows.labels[pruner.kept, None])).sum(1)
        ranks = np.argsort(np.lexsort((-pruner.enemy_distances(), -classmates)))
        pruner.run(ranks, C_PRUNER_TEST, "no row of its class depends on it")
        return pruner.choice("rows of its class depended on it, or too few were left")

"""The k-nearest-neighbour classifier."""

from copy import deepcopy
from functools import partial
from typing import Any, Literal

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.base import Classifier
from repset.neighbors import TIE, Pairs, Vote, vote
from repset.neighbors.sparse import search_for
from repset.parameters import Count, DistanceParameters
from repset.sampler import Rows
from repset.space import Points
from repset.tables import Data, Table


class KNNClassifier(DistanceParameters, Classifier):
    """Label each row by the vote of its nearest training rows.

    Every row tied at the k-th distance votes, but a pile of identical rows shares k votes. A tied
    vote goes to the class of the nearest voter. The probabilities are shares of the vote. With one
    neighbour, this is Aha's IB1, and every row of a pile has its own vote.

    Args:
        n_neighbors: k, the number of rows that vote.
        weights: "uniform" gives each one vote. "distance" gives it 1 ÷ its distance, so that an
            exact match decides alone.
        balanced: Whether to bring small classes closer: distances to a class are multiplied
            by its share of the rows, to the power 1 ÷ columns. This is our reading of Barandela
            et al. 2003.

    Examples:
        >>> model = KNNClassifier(n_neighbors=1).fit([[0.5], [1.5], [8.5]], ["low", "low", "high"])
        >>> model.predict([[7.0]]).tolist()
        ['high']
    """

    n_neighbors: Count = 5
    weights: Literal["uniform", "distance"] = "uniform"
    balanced: bool = False

    def _fit(self, data: Data) -> None:
        rows = Rows(data, self)
        self._space, self._labels = rows.search_space, rows.labels
        self._search = search_for(self._space, self.n_jobs)
        self._shrinkage = (rows.counts / len(rows)) ** (1 / len(data.table.features))

    def _probabilities(self, table: Table) -> Floats:
        points, k = self._space.points_of(table), min(self.n_neighbors, len(self._labels))
        if self.balanced:
            scores, winners = self._balanced_vote(points, k)
        else:
            weigh = _by_distance if self.weights == "distance" else None
            scores, winners = vote(
                self._search, k, self._labels, points, weigh=weigh, copy_counts=self._piles(k)
            )
        shares = np.zeros((len(table), len(self.classes_)))
        shares[:, : scores.shape[1]] = scores / scores.sum(axis=1, keepdims=True)
        # The winner of a tie leads by the last bit, so that it is also the likeliest class.
        tied = np.flatnonzero(shares.argmax(axis=1) != winners)
        shares[tied, winners[tied]] = np.nextafter(shares[tied].max(axis=1), 1)
        return shares

    def _piles(self, k: int) -> Ints | None:
        """The size of each row's pile. With one neighbour, no pile can outvote a closer row."""
        if self._search.first_copies is None:
            return None
        return self._search.copy_counts() if k > 1 else np.ones_like(self._labels)

    def _balanced_vote(self, points: Points, k: int) -> Vote:
        """Find how far the k nearest reach, then let each class vote with its rows in reach."""
        search, labels, present = self._search, self._labels, np.flatnonzero(self._shrinkage)
        nearest = np.full((points.n_rows, k), np.inf)
        by_class = np.full((points.n_rows, present[-1] + 1), np.inf)
        for label in present:
            shrunk = search.nearest(k, points, labels == label).distances * self._shrinkage[label]
            by_class[:, label] = shrunk[:, 0]
            nearest = np.sort(np.c_[nearest, shrunk])[:, :k]

        def weigh(shrinkage: float, pairs: Pairs) -> Floats:
            shrunk = pairs.distances * shrinkage
            in_reach = shrunk <= nearest[pairs.queries, -1] * (1 + TIE)
            if self.weights == "distance":
                return in_reach * _closeness(shrunk, nearest[pairs.queries, 0])
            return in_reach * 1.0

        scores, one_class = np.zeros_like(by_class), np.zeros_like(labels)
        counts = self._piles(k)
        for label in present:
            weights = partial(weigh, self._shrinkage[label])
            cast = vote(
                search, k, one_class, points, labels == label, weigh=weights, copy_counts=counts
            )
            scores[:, label] = cast.scores[:, 0]
        leading = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE)
        return Vote(scores, np.where(leading, by_class, np.inf).argmin(axis=1))

    def __getstate__(self) -> dict[str, Any]:
        # The search is laid out for this processor, and is quickly made again.
        return {name: value for name, value in super().__getstate__().items() if name != "_search"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_space" in state:
            self._space = deepcopy(self._space)  # the kernels do not take read-only memory maps
            self._search = search_for(self._space, self.n_jobs)


def _by_distance(pairs: Pairs) -> Floats:
    nearest = np.searchsorted(pairs.queries, pairs.queries)
    return _closeness(pairs.distances, pairs.distances[nearest])


def _closeness(distances: Floats, nearest: Floats) -> Floats:
    """1 ÷ distance, scaled to give the nearest voter 1, which also settles a distance of 0."""
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)

"""The k-nearest-neighbour vote.

Every row tied at the k-th distance takes part. But a pile of identical rows shares k votes, or a
few stray labels among thousands of copies would count as a whole neighbourhood.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask, blocks
from repset.neighbors.exact import TIE
from repset.neighbors.search import Among, Neighbors, Of, Pairs, Search
from repset.space import Points

LISTED_AT_ONCE = 2_000_000


class Vote(NamedTuple):
    scores: Floats
    """Per query and class, the votes cast."""
    winners: Ints
    """The class with most votes; of several, that of the nearest voter. -1 with no voters."""


def vote(
    search: Search,
    k: int,
    labels: Ints,
    of: Of = None,
    among: Among = None,
    *,
    weigh: Callable[[Pairs], Floats] | None = None,
    near: Neighbors | None = None,
    copy_counts: Ints | None = None,
) -> Vote:
    """Let the k nearest rows vote with their `labels`, each with weight 1 or by `weigh`.

    `near` saves the search, where the k + 1 or more nearest rows are known already. `copy_counts`
    gives the size of each row's pile, where piles reach beyond `among`.
    """
    if not isinstance(of, Points):
        of = search.positions(of)
    if copy_counts is None and search.first_copies is not None:
        copy_counts = search.copy_counts(among)
    n_classes = int(labels.max()) + 1
    scores = np.zeros((search.size(of), n_classes))
    winners = np.full(len(scores), -1)
    for pairs, copies in _voters(search, k, labels, of, search.positions(among), near):
        queries, voted = pairs.queries, labels[pairs.rows]
        weights = copies * (weigh(pairs) if weigh else 1.0)
        if copy_counts is not None:
            weights = weights * pile_weights(copy_counts[pairs.rows], k)
        np.add.at(scores.ravel(), queries * n_classes + voted, weights)
        asked, firsts, sizes = np.unique(queries, return_index=True, return_counts=True)
        most = np.repeat(scores[asked].max(axis=1), sizes)
        leading = np.flatnonzero(scores[queries, voted] >= most * (1 - TIE))
        winners[asked] = voted[leading[np.searchsorted(leading, firsts)]]
    return Vote(scores, winners)


def pile_weights(sizes: Ints, k: int) -> Floats:
    """The vote of a row that occurs `sizes` times: more than k copies of a row share k votes."""
    return k / np.maximum(sizes - 1, k)


def pile_voters(numbers: Ints, in_class: Ints, sizes: Ints, k: int) -> Mask:
    """`pile_weights` in whole votes: which rows of a class vote, so that the rest need not.

    Each row is copy `numbers`, from 0, of the `in_class` that the class has among `sizes` copies.
    """
    return (numbers + 1) * np.maximum(sizes - 1, k) <= in_class * k


def _voters(
    search: Search, k: int, labels: Ints, of: Ints | Points, among: Ints, near: Neighbors | None
) -> Iterator[tuple[Pairs, Ints | int]]:
    """Batches of voters by query, distance and position, with how many rows each stands for."""
    n_queries, step = search.size(of), max(1, LISTED_AT_ONCE // k)
    radii = np.full(n_queries, np.nan)
    for span in blocks(n_queries, step):
        if near is None:
            subset = of.take(span) if isinstance(of, Points) else of[span]
            rows, distances = search.nearest(k + 1, subset, among)
        else:
            rows, distances = near.rows[span], near.distances[span]
        reach = distances[:, k - 1] * (1 + TIE)
        tied = (rows[:, k] >= 0) & (distances[:, k] <= reach)
        radii[span][tied] = reach[tied]
        listed = np.nonzero((rows[:, :k] >= 0) & ~tied[:, None])
        yield Pairs(span.start + listed[0], rows[listed], distances[listed]), 1
    if len(places := np.flatnonzero(~np.isnan(radii))):
        subset = of.take(places) if isinstance(of, Points) else of[places]
        for pairs, copies in _tied_voters(search, radii[places], labels, subset, among):
            order = np.lexsort((pairs.rows, pairs.distances, pairs.queries))
            order = order[copies[order] > 0]
            voters = Pairs(places[pairs.queries[order]], pairs.rows[order], pairs.distances[order])
            yield voters, copies[order]


def _tied_voters(
    search: Search, radii: Floats, labels: Ints, of: Ints | Points, among: Ints
) -> Iterator[tuple[Pairs, Ints]]:
    """All rows within `radii`. The first of several identical rows votes for them all."""
    if search.first_copies is None:
        for pairs in search.pairs_within(radii, of, among):
            yield pairs, np.ones_like(pairs.rows)
        return
    keys = search.first_copies * (labels.max() + 1) + labels
    among = among[np.lexsort((among, keys[among]))]
    _, starts, sizes = np.unique(keys[among], return_index=True, return_counts=True)
    firsts = among[starts]
    copies, seconds, first_of = np.full((3, len(keys)), -1)
    copies[firsts], seconds[firsts] = sizes, among[starts + (sizes > 1)]
    first_of[among] = np.repeat(firsts, sizes)

    subset = of if isinstance(of, Points) else search.points_of(of)
    for pairs in search.pairs_within(radii, subset, firsts):
        votes = copies[pairs.rows]
        if not isinstance(of, Points):  # a row does not vote for itself
            own = of[pairs.queries]
            votes -= pairs.rows == first_of[own]
            pairs = pairs._replace(rows=np.where(pairs.rows == own, seconds[own], pairs.rows))
        yield pairs, votes

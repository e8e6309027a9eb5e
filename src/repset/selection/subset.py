"""A growing subset of the rows, and which rows 1-NN on it gets wrong."""

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask
from repset.errors import warn
from repset.neighbors import TIE, Neighbors, comes_before, pairwise, vote
from repset.runtime.progress import progress
from repset.sampler import Choice, Rows

BLOCK = 1024


def warn_of_conflicts(rows: Rows) -> None:
    """Warn of identical rows with different labels."""
    firsts = rows.search.first_copies
    if firsts is None:
        return
    disputed = firsts[rows.labels != rows.labels[firsts]]
    if count := np.isin(firsts, disputed).sum():
        warn(
            f"{count:,} rows have an identical row of another class, so no subset can label "
            "them all correctly."
        )


def is_wrong(own: Floats | float, enemy: Floats | float) -> Mask:
    """Whether 1-NN may fail, given the distances to the nearest kept classmate and enemy.

    A tie counts as wrong, so that a result holds under any tie rule. A row that is kept, or
    coincides with a kept classmate, counts as right: nothing more can be done for it.
    """
    return np.greater(own, 0) & np.greater_equal(own * (1 + TIE), enemy)


class Subset:
    """The members so far. Each row's distances cover the members that it was updated with.

    Attributes:
        members: In the order in which they joined.
        nearest: Each row's nearest member, or -1.
        own: The distance to the nearest member of the row's class, and `enemy` of another. The
            smaller of the two is exact; the larger may be overstated.
    """

    def __init__(self, rows: Rows) -> None:
        self.search, self.labels = rows.search, rows.labels
        self._joined, self._size = np.empty(len(rows), dtype=np.int64), 0
        self.nearest = np.full(len(rows), -1)
        self.own, self.enemy = np.full((2, len(rows)), np.inf)

    @property
    def members(self) -> Ints:
        return self._joined[: self._size]

    def add(self, rows: Ints) -> None:
        self._joined[self._size : self._size + len(rows)] = rows
        self._size += len(rows)
        self.nearest[rows], self.own[rows] = rows, 0

    def distance(self, rows: Ints) -> Floats:
        return np.minimum(self.own[rows], self.enemy[rows])

    def wrong(self, rows: Ints) -> Mask:
        return is_wrong(self.own[rows], self.enemy[rows])

    def update(self, rows: Ints, members: Ints) -> None:
        """Bring `rows` up to date with `members`."""
        rows = rows[self.own[rows] > 0]
        if not (len(rows) and len(members)):
            return
        near = self.search.nearest(2, rows, members, self._reach(rows))
        found = near.rows[:, 0] >= 0
        rows, nearest, distances = rows[found], near.rows[found], near.distances[found]
        same_class = self.labels[nearest[:, 0]] == self.labels[rows]
        other_class = ~same_class
        if len(tied := np.flatnonzero(distances[:, 1] <= distances[:, 0] * (1 + TIE))):
            near = Neighbors(nearest[tied], distances[tied])
            scores = vote(self.search, 1, self.labels, rows[tied], members, near=near).scores
            for_own = scores[np.arange(len(tied)), self.labels[rows[tied]]]
            same_class[tied], other_class[tied] = for_own > 0, for_own < scores.sum(axis=1)
        self._record(rows, nearest[:, 0], distances[:, 0], same_class, other_class)

    def scan(self, order: Ints, *, repeat: bool) -> None:
        """Visit the rows in `order`, and add each wrong one at once.

        A block of rows searches the members added since its last visit. Only the members
        that join from the block itself are taken one at a time.
        """
        blocks = np.split(order, range(BLOCK, len(order), BLOCK))
        known = [0] * len(blocks)
        while True:
            before = self._size
            with progress("Condensing", len(order)) as advance:
                for index, block in enumerate(blocks):
                    self.update(block, self.members[known[index] :])
                    self._scan_block(block)
                    known[index] = self._size
                    advance(len(block))
            if not repeat or self._size == before:
                return

    def choice(self, why_removed: str, why_kept: str | Array) -> Choice:
        """The members, with every other row's nearest one as the neighbour in the record."""
        everyone = np.arange(len(self.labels))
        neighbor = np.where(self.nearest == everyone, -1, self.nearest)
        distance = np.where(neighbor < 0, np.nan, self.distance(everyone))
        return Choice(self.members, why_removed, why_kept, neighbor, distance)

    def _scan_block(self, block: Ints) -> None:
        points, reach, start = self.search.points.take(block), self._reach(block), 0
        while len(wrong := np.flatnonzero(self.wrong(block[start:]))):
            joining = slice(start + wrong[0], start + wrong[0] + 1)
            self.add(block[joining])
            distances = pairwise(points.take(joining), points)[0]
            close = np.flatnonzero((distances < reach) & (self.own[block] > 0))
            rows, member = block[close], block[joining].repeat(len(close))
            same_class = self.labels[rows] == self.labels[member]
            self._record(rows, member, distances[close], same_class, ~same_class)
            start = joining.stop

    def _reach(self, rows: Ints) -> Floats:
        """Only a member closer than this can change a row's label."""
        return np.nextafter(self.distance(rows) * (1 + TIE), np.inf)

    def _record(
        self, rows: Ints, members: Ints, distances: Floats, same_class: Mask, other_class: Mask
    ) -> None:
        nearer = comes_before(distances, members, self.distance(rows), self.nearest[rows])
        self.nearest[rows[nearer]] = members[nearer]
        for least, found in ((self.own, same_class), (self.enemy, other_class)):
            least[rows[found]] = np.minimum(least[rows[found]], distances[found])

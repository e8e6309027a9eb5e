"""A growing subset of the rows, and which rows 1-NN on it gets wrong."""

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask
from repset.neighbors import TIE, Neighbors, comes_before, pairwise, vote
from repset.runtime.progress import progress
from repset.sampler import Choice, Rows

BLOCK = 1024


def is_wrong(own: Floats | float, enemy: Floats | float) -> Mask:
    """Whether 1-NN may fail, given the distances to the nearest kept classmate and enemy.

    A tie counts as wrong, so that a result holds under any tie rule. A row that is kept, or
    coincides with a kept classmate, counts as right: nothing more can be done for it.
    """
    return np.greater(own, 0) & np.greater_equal(own * (1 + TIE), enemy)


class Subset:
    """The members so far. A row knows only the members that it has met.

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

    def meet(self, rows: Ints, members: Ints) -> None:
        """Bring `rows` up to date with `members`."""
        rows = rows[self.own[rows] > 0]
        if not (len(rows) and len(members)):
            return
        near = self.search.nearest(2, rows, members, self._reach(rows))
        found = near.rows[:, 0] >= 0
        rows, nearest, distances = rows[found], near.rows[found], near.distances[found]
        friendly = self.labels[nearest[:, 0]] == self.labels[rows]
        hostile = ~friendly
        if len(tied := np.flatnonzero(distances[:, 1] <= distances[:, 0] * (1 + TIE))):
            near = Neighbors(nearest[tied], distances[tied])
            scores = vote(self.search, 1, self.labels, rows[tied], members, near=near).scores
            for_own = scores[np.arange(len(tied)), self.labels[rows[tied]]]
            friendly[tied], hostile[tied] = for_own > 0, for_own < scores.sum(axis=1)
        self._note(rows, nearest[:, 0], distances[:, 0], friendly, hostile)

    def scan(self, order: Ints, *, repeat: bool) -> None:
        """Visit the rows in `order`, and add each wrong one at once.

        A block of rows asks the engine about the members that it has not met. Only the members
        that join from the block itself are taken one at a time.
        """
        blocks = np.split(order, range(BLOCK, len(order), BLOCK))
        met = [0] * len(blocks)
        while True:
            before = self._size
            with progress("Condensing", len(order)) as advance:
                for index, block in enumerate(blocks):
                    self.meet(block, self.members[met[index] :])
                    self._scan_block(block)
                    met[index] = self._size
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
            friendly = self.labels[rows] == self.labels[member]
            self._note(rows, member, distances[close], friendly, ~friendly)
            start = joining.stop

    def _reach(self, rows: Ints) -> Floats:
        """Only a member closer than this can change a row's label."""
        return np.nextafter(self.distance(rows) * (1 + TIE), np.inf)

    def _note(
        self, rows: Ints, members: Ints, distances: Floats, friendly: Mask, hostile: Mask
    ) -> None:
        nearer = comes_before(distances, members, self.distance(rows), self.nearest[rows])
        self.nearest[rows[nearer]] = members[nearer]
        for least, met in ((self.own, friendly), (self.enemy, hostile)):
            least[rows[met]] = np.minimum(least[rows[met]], distances[met])

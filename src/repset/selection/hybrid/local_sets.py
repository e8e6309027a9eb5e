"""The local-set methods of Leyva, González and Pérez 2015.

A row's local set holds itself and every row strictly closer to it than its nearest enemy. The sets
are counted and never listed, since those of well-separated classes are quadratic in size.
"""

import numpy as np

from repset.arrays import Mask
from repset.neighbors import Neighbors
from repset.neighbors.reverse import count_both_ways
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.condensing.subset import Subset
from repset.selection.editing.base import Editor

HARMFUL = "the nearest enemy of more rows than have it in their local set"


class LSSm(Editor):
    """Local-set smoother: remove each row that is the nearest enemy of more rows than it serves.

    Leyva, González and Pérez 2015. A row serves those that have it closer than their nearest
    enemy and, in our reading, itself.
    """

    name = "lssm"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        enemy = rows.search.nearest_enemy(rows.labels)
        kept = ~(_harmful(rows, enemy) & self._editable(rows))
        return Choice(kept, HARMFUL, neighbor=enemy.rows, distance=enemy.distances)


class LSBo(DistanceSampler):
    """Local-set border: after LSSm, keep one row in every local set, smallest sets first.

    Leyva, González and Pérez 2015. A row's local set is the rows closer to it than its nearest
    enemy. Classify the result with 1-NN.
    """

    name = "lsbo"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        harmful = _harmful(rows, rows.search.nearest_enemy(rows.labels))
        clean = np.flatnonzero(~harmful)
        radii = rows.search.nearest_enemy(rows.labels, clean, clean).distances
        sizes = rows.search.count_closer(radii, clean, clean)
        subset = Subset(rows)
        # With the enemies of the whole clean table known, a row is wrong until its set is met.
        subset.enemy[clean] = radii
        subset.scan(clean[np.argsort(sizes, kind="stable")], repeat=False)
        reasons = np.array(["its local set has a kept row", HARMFUL], dtype=object)
        return Choice(subset.members, reasons[harmful.astype(int)], "its local set had no kept row")


def _harmful(rows: Rows, enemy: Neighbors) -> Mask:
    harm = np.bincount(enemy.rows, minlength=len(rows))
    # Every row serves itself, so only one that harms two or more can lose.
    served = 1 + count_both_ways(rows.search, enemy.distances, among=harm > 1).found_by
    return served < harm

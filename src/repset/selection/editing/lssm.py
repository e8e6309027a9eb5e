"""The local-set smoother of Leyva, González and Pérez 2015."""

import numpy as np

from repset.arrays import Mask
from repset.neighbors import Neighbors
from repset.sampler import Choice, Rows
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
        kept = ~(harmful_rows(rows, enemy) & self._editable(rows))
        return Choice(kept, HARMFUL, neighbor=enemy.rows, distance=enemy.distances)


def harmful_rows(rows: Rows, enemy: Neighbors) -> Mask:
    """The rows that are the nearest `enemy` of more rows than have them in their local set."""
    harm = np.bincount(enemy.rows, minlength=len(rows))
    # Every row serves itself, so only one that harms two or more can lose.
    served = 1 + rows.search.count_both_ways(enemy.distances, among=harm > 1).found_by
    return served < harm

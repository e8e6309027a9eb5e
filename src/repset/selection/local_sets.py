"""LSSm, ICF and LSBo, which choose rows by their local sets.

A row's local set holds itself and every row strictly closer to it than its nearest enemy. The sets
are counted and never listed, since those of well-separated classes are quadratic in size.
"""

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.neighbors import Neighbors
from repset.neighbors.exact import TIE, obeys_triangle
from repset.parameters import Count
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.drop import NOISE
from repset.selection.editing import Editor, outvoted
from repset.selection.subset import Subset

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
        kept = ~(_harmful_rows(rows, enemy) & self._editable(rows))
        return Choice(kept, HARMFUL, neighbor=enemy.rows, distance=enemy.distances)


def _harmful_rows(rows: Rows, enemy: Neighbors) -> Mask:
    """The rows that are the nearest `enemy` of more rows than have them in their local set."""
    harm = np.bincount(enemy.rows, minlength=len(rows))
    # Every row serves itself, so only one that harms two or more can lose.
    served = 1 + rows.search.count_both_ways(enemy.distances, None, harm > 1)[1]
    return served < harm


class ICF(DistanceSampler):
    """Iterative case filtering: after ENN, remove the rows that reach more rows than they cover.

    Brighton and Mellish 2002. In our reading, a row reaches those that are closer to it than its
    nearest enemy, and covers those that reach it. Both are counted afresh in each round, until
    nothing goes. Classes that lie far apart lose little.

    Args:
        n_neighbors: ENN's k.
    """

    name = "icf"
    jobs = ("select",)

    n_neighbors: Count = 3

    def _choose(self, rows: Rows) -> Choice:
        noisy = outvoted(rows.search, self.n_neighbors, rows.labels)
        kept = np.flatnonzero(~noisy)
        while len(np.unique(rows.labels[kept])) > 1:
            radii = rows.search.nearest_enemy(rows.labels, kept, kept).distances
            reach, cover = _count_local_sets(rows, kept, radii)
            if not (interior := reach > cover).any():
                break
            kept = kept[~interior]
        reasons = np.array(["more rows stand for it than it stands for", NOISE], dtype=object)
        return Choice(kept, reasons[noisy.astype(int)], "stands for as many rows as stand for it")


class LSBo(DistanceSampler):
    """Local-set border: after LSSm, keep one row in every local set, smallest sets first.

    Leyva, González and Pérez 2015. A row's local set is the rows closer to it than its nearest
    enemy. Classify the result with 1-NN.
    """

    name = "lsbo"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        harmful = _harmful_rows(rows, rows.search.nearest_enemy(rows.labels))
        clean = np.flatnonzero(~harmful)
        radii = rows.search.nearest_enemy(rows.labels, clean, clean).distances
        sizes = _count_local_sets(rows, clean, radii)[0]
        subset = Subset(rows)
        # With the enemies of the whole clean table known, a row is wrong until its set is met.
        subset.enemy[clean] = radii
        subset.scan(clean[np.argsort(sizes, kind="stable")], repeat=False)
        reasons = np.array(["its local set has a kept row", HARMFUL], dtype=object)
        return Choice(subset.members, reasons[harmful.astype(int)], "its local set had no kept row")


def _count_local_sets(rows: Rows, members: Ints, radii: Floats) -> tuple[Ints, Ints]:
    """For each of `members`, how many others its local set holds, and how many sets hold it."""
    labels = rows.labels[members]
    # Where classes lie far apart, a set is often a whole class, which needs no search.
    is_whole = np.zeros(len(members), dtype=bool)
    if obeys_triangle(rows.search.points_of(members[:1])):
        for label in np.unique(labels):
            in_class = members[labels == label]
            from_first = rows.search.nearest(1, in_class, in_class[:1]).distances[:, 0]
            from_first[0] = 0
            farthest = (from_first + from_first.max()) * (1 + 10 * TIE)
            is_whole[labels == label] = farthest < radii[labels == label]
    holds, held_by = rows.search.count_both_ways(np.where(is_whole, 0, radii), members, members)
    holds[is_whole] = np.bincount(labels)[labels[is_whole]] - 1
    whole_sets = np.bincount(labels[is_whole], minlength=len(rows.counts))[labels]
    return holds, held_by[members] + whole_sets - is_whole

"""The selective nearest neighbour rule of Ritter and others: a smallest set cover."""

from typing import Annotated

import numpy as np

from repset.arrays import Ints, Mask
from repset.errors import listing, warn
from repset.neighbors import pairwise
from repset.parameters import Between
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.subset import warn_of_conflicts


class SNN(DistanceSampler):
    """Selective nearest neighbour: the fewest rows that give each a classmate before any enemy.

    Ritter, Woodruff, Lowry and Isenhour 1975. Every row ends up nearer to a kept row of its class
    than to any row of another class in the whole table. The paper's rules shrink the problem, and
    a 0/1 programme solves the rest exactly. Classify the result with 1-NN.

    Args:
        max_seconds: The time for the 0/1 programmes, whose worst case is exponential. When it
            runs out, a warning says that the result may not be the smallest.
    """

    name = "snn"
    jobs = ("select",)
    row_limit = 5_000
    beyond_limit = "lsbo"

    max_seconds: Annotated[float, Between(0)] = 20

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        radii = rows.search.nearest_enemy(rows.labels).distances
        kept, unproved = np.zeros(len(rows), dtype=bool), []
        with progress("Covering", len(rows)) as advance:
            for label in rows.classes:
                group = rows.of_class(label)
                distances = pairwise(rows.points.take(group))
                covers = (distances < radii[group, None]) | (distances == 0)
                chosen, proved = _smallest_cover(covers, self.max_seconds * len(group) / len(rows))
                kept[group[chosen]] = True
                if not proved:
                    unproved.append(rows.name(label))
                advance(len(group))
        if unproved:
            warn(
                f"Fewer rows of class {listing(unproved)} might do: the search ran out of time. "
                "Raise max_seconds."
            )
        return Choice(
            kept,
            "a kept row of its class is nearer than any enemy",
            "in the smallest selective subset",
            details={"minimal": not unproved},
        )


def _smallest_cover(covers: Mask, seconds: float) -> tuple[Ints, bool]:
    """The fewest columns that have a True in every row, and whether that is proved."""
    from scipy.optimize import LinearConstraint, milp

    candidates, chosen = np.arange(covers.shape[1]), []
    shape = None
    while covers.shape != shape:
        shape = covers.shape
        forced = covers[covers.sum(axis=1) == 1].any(axis=0)
        chosen.append(candidates[forced])
        covers = covers[~covers[:, forced].any(axis=1)]
        # A column inside another is never needed; a row that contains another comes for free.
        useful = covers.any(axis=0) & ~_dominated(_inside(covers.T))
        covers, candidates = covers[:, useful], candidates[useful]
        covers = covers[~_dominated(_inside(covers).T)]
    if not len(covers):
        return np.concatenate(chosen), True
    ones = np.ones(len(candidates))
    result = milp(
        ones,
        constraints=LinearConstraint(covers, lb=1),
        integrality=ones,
        bounds=(0, 1),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    chosen.append(candidates if result.x is None else candidates[result.x > 0.5])
    return np.concatenate(chosen), bool(result.success)


def _inside(sets: Mask) -> Mask:
    """At i, j: whether set i lies inside set j."""
    numbers = sets.astype(np.float32)
    return numbers @ numbers.T == numbers.sum(axis=1, keepdims=True)


def _dominated(dominated_by: Mask) -> Mask:
    """Which items another dominates. Of two that dominate each other, only the later counts."""
    earlier = np.tri(len(dominated_by), k=-1, dtype=bool)
    return np.asarray((dominated_by & (~dominated_by.T | earlier)).any(axis=1))

"""SMOTE, and the variants that choose their base rows by the other classes around them."""

from typing import Literal

import numpy as np

from repset.balancing.interpolation import (
    Interpolator,
    Segments,
    draw_segments,
    enemy_shares,
    neighborhoods_of,
    plain_segments,
    usable_k,
)
from repset.parameters import Count
from repset.sampler import Rows


class SMOTE(Interpolator):
    """Make rows at random points between each row of a small class and its neighbours.

    Chawla et al. (2002). It takes every kind of column: a category is the commonest among the row
    and its neighbours, as in the paper's SMOTE-N. Given `groups`, it joins only rows of one group.

    Args:
        k_neighbors: How many neighbours in its class a row may be joined to.

    Examples:
        >>> X, y = [[0.0], [1.0], [2.0], [3.0], [8.5], [9.5]], ["a", "a", "a", "a", "b", "b"]
        >>> X_new, y_new = SMOTE(k_neighbors=1, random_state=0).fit_resample(X, y)
        >>> y_new[6:]
        ['b', 'b']
        >>> all(8.5 <= value <= 9.5 for (value,) in X_new[6:])
        True
    """

    name = "smote"

    k_neighbors: Count = 5

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        return [plain_segments(rows, label, usable_k(rows, label, self.k_neighbors), count)]


class BorderlineSMOTE(SMOTE):
    """SMOTE from only the rows on a class's border.

    Han et al. (2005). A row is on the border when half or more of its nearest rows, but not all,
    belong to other classes.

    Args:
        m_neighbors: How many nearest rows decide whether a row is on the border.
        kind: "borderline-2" also steps towards the nearest row of another class, up to halfway.
    """

    name = "borderline-smote"

    m_neighbors: Count = 10
    kind: Literal["borderline-1", "borderline-2"] = "borderline-1"

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.k_neighbors)
        shares = enemy_shares(rows, label, self.m_neighbors, members)
        border = members[(shares >= 0.5) & (shares < 1)]
        if not len(border):
            because = f"No row of class {rows.name(label)!r} lies on a border"
            return [plain_segments(rows, label, k, count, because)]
        neighborhoods = neighborhoods_of(rows, k, border, members)
        # The nearest enemy is one more partner, beside the k neighbours.
        outward = count // (k + 1) if self.kind == "borderline-2" else 0
        why = "between a border row and a neighbour"
        segments = [draw_segments(rows, neighborhoods, count - outward, why)]
        if outward:
            enemies = neighborhoods_of(rows, 1, border, np.flatnonzero(rows.labels != label))[:, 1]
            why = "from a border row towards another class"
            out = draw_segments(rows, neighborhoods, outward, why)
            out = out._replace(partners=enemies[out.sources], fractions=out.fractions / 2)
            segments.append(out)
        return segments


class ADASYN(Interpolator):
    """SMOTE that makes most rows where a class is most surrounded by others.

    He et al. (2008). Each row's quota follows the share of other classes among its nearest rows.

    Args:
        n_neighbors: How many nearest rows set a row's quota, and how many it may be joined to.
    """

    name = "adasyn"

    n_neighbors: Count = 5

    def _segments(self, rows: Rows, label: int, count: int) -> list[Segments]:
        members, k = rows.of_class(label), usable_k(rows, label, self.n_neighbors)
        shares = enemy_shares(rows, label, self.n_neighbors, members)
        if not (exposed := shares > 0).any():
            because = f"No row of class {rows.name(label)!r} has a neighbour in another class"
            return [plain_segments(rows, label, k, count, because)]
        neighborhoods = neighborhoods_of(rows, k, members[exposed], members)
        why = "between a row near other classes and a neighbour"
        return [draw_segments(rows, neighborhoods, count, why, shares[exposed])]

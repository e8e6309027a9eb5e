"""Splits that take the farthest row next."""

from typing import Annotated

import numpy as np

from repset.arrays import Ints
from repset.neighbors import Search, farthest_pair
from repset.parameters import Between
from repset.space import Space
from repset.splitting.base import DesignedSplitter, Stratum
from repset.splitting.maximin import Blend, grow_parts
from repset.tables import read_table


class KennardStone(DesignedSplitter):
    """Train on rows that cover the space evenly, starting from its edges.

    Kennard and Stone (1969), also called CADEX. It takes the farthest pair, and then always the
    row farthest from those taken. Each further part is chosen likewise from the rows left.

    Args:
        start: The position of the row to take first, in place of the farthest pair.
    """

    name = "kennard-stone"
    makes_folds = False
    biases_test_error = True
    weighs_groups = True

    start: Annotated[int, Between(0)] | None = None

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        picks, left, blend = [], np.arange(len(stratum)), self._blend(stratum)
        for size in sizes[:-1]:
            taken = left
            if len(left):
                rest = stratum.take(left) if len(left) < len(stratum) else stratum
                own = blend and blend._replace(targets=blend.targets[left])
                [places], others = grow_parts(rest, np.array([size]), own, rest.find(self.start))
                taken, left = left[places], left[others]
            picks.append(taken)
        return [*picks, left]

    def _blend(self, stratum: Stratum) -> Blend | None:
        return None


class SPXY(KennardStone):
    """Kennard-Stone on the features and the target together.

    Galvão et al. (2005). The distances in the features and in the target are each divided by
    their largest, and added. Two classes are 1 apart. Several targets are each scaled by their
    range, and their distance is Euclidean.
    """

    name = "spxy"

    by_class: bool = False

    def _blend(self, stratum: Stratum) -> Blend:
        target = stratum.rows.target
        values = target.values[stratum.members].astype(np.float64).reshape(len(stratum), -1)
        if not (spans := np.ptp(values, axis=0)).any():
            return Blend(values, 0.0, np.inf)
        widest = farthest_pair(stratum.search)[2] or 1.0
        if len(spans) > 1:
            values = (values - values.min(axis=0)) / np.where(spans, spans, 1)
            span = farthest_pair(Search(Space(read_table(values), scale=None)))[2]
            return Blend(values, widest / span, np.inf)
        if target.is_numeric:
            return Blend(values, widest / float(spans[0]), np.inf)
        return Blend(values, widest, 1.0)


class Duplex(DesignedSplitter):
    """Let the parts take turns at the row farthest from their own, so that each covers the space.

    Snee (1977). Each part starts with the farthest free pair. Turns are in proportion to the
    sizes, since strict alternation would fill a small part with extreme rows.
    """

    name = "duplex"
    weighs_groups = True

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        picks, left = grow_parts(stratum, sizes)
        if len(left):  # groups that would overfill any part
            shortest = (sizes - [len(rows) for rows in picks]).argmax()
            picks[shortest] = np.r_[picks[shortest], left]
        return picks

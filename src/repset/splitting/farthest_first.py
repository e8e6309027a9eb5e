"""Splits whose parts grow by taking the free row farthest from their own rows.

Each part keeps every free row's distance from it. Those only shrink, so a round takes the rows with
the largest, picks among them for as long as one still beats the best of the rest, and then brings
all distances up to date in one query. The picks are those of the plain loop.
"""

from typing import Annotated, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError
from repset.neighbors import TIE, Search, distance, farthest_pair, pairwise
from repset.neighbors.farthest import CHUNK_PAIRS, central_radii
from repset.parameters import Between
from repset.runtime.compiling import kernel
from repset.runtime.progress import progress
from repset.space import Points, Space
from repset.splitting.base import DesignedSplitter, Stratum
from repset.tables import read_table

MAX_BOUNDS = 100_000_000
CANDIDATES_PER_ROOT = 4
MIN_CANDIDATES = 300  # a round costs more than the distances to so many


class Blend(NamedTuple):
    """The target's term in a distance: `weight` times the difference between two rows' targets.

    `targets` is rows × targets. The Euclidean difference counts up to `cap`.
    With class codes, a cap of 1 makes it a 0/1 mismatch.
    """

    targets: Floats
    weight: float
    cap: float

    def extra(self, these: Ints, those: Ints) -> Floats:
        apart = _lengths(self.targets[these] - self.targets[those])
        return self.weight * np.minimum(apart, self.cap)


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
                [places], others = _grow_parts(rest, np.array([size]), own, rest.find(self.start))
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
        picks, left = _grow_parts(stratum, sizes)
        if len(left):  # groups that would overfill any part
            shortest = (sizes - [len(rows) for rows in picks]).argmax()
            picks[shortest] = np.r_[picks[shortest], left]
        return picks


class GrowingParts(NamedTuple):
    """The parts so far. A row's group is `grouped[starts[row]:][:weights[row]]`."""

    sizes: Ints
    counts: Ints
    growing: Mask
    owners: Ints
    """Each row's part, or -1."""
    taken: Ints
    """The rows in the order taken."""
    grouped: Ints
    starts: Ints
    weights: Ints

    def fitting(self, part: int) -> Ints:
        """The free rows whose group would bring a part nearer to its size."""
        room = self.sizes[part] - self.counts[part]
        return np.flatnonzero((self.owners < 0) & (self.weights < 2 * room))


class FarthestRows(NamedTuple):
    """Each part's farthest free rows, and the distance and position of the nearest of those."""

    rows: Ints
    floors: Floats
    floor_rows: Ints


def _grow_parts(
    stratum: Stratum, sizes: Ints, blend: Blend | None = None, start: int | None = None
) -> tuple[list[Ints], Ints]:
    """Grow parts to `sizes` by turns. Return their rows in the order taken, and the rows left."""
    n_rows, search = len(stratum), stratum.search
    if len(sizes) * n_rows > MAX_BOUNDS:
        raise InputError(
            f"{len(sizes):,} parts × {n_rows:,} rows is over this method's limit of "
            f"{MAX_BOUNDS:,}. Use fewer parts, or twinning."
        )
    blend = blend or Blend(np.zeros((n_rows, 1)), 0.0, np.inf)
    growth = _no_growth(sizes, np.arange(n_rows) if stratum.groups is None else stratum.groups)
    for part in range(len(sizes)):
        for row in _seeds(stratum, blend, growth, part) if start is None else [start]:
            if row == start or row in growth.fitting(part):
                _take(growth, part, row)

    bounds, done = np.full((len(sizes), n_rows), np.inf), 0
    with progress("Choosing rows", int(sizes.sum())) as advance:
        while growth.growing.any():
            new = growth.taken[done : growth.counts.sum()]
            done += len(new)
            advance(len(new))
            shortlist = _shortlist(search, blend, growth, bounds, new)
            _pick(search.points, blend, growth, bounds, shortlist)
    taken = growth.taken[: growth.counts.sum()]
    picks = [taken[growth.owners[taken] == part] for part in range(len(sizes))]
    return picks, np.flatnonzero(growth.owners < 0)


def _no_growth(sizes: Ints, groups: Ints) -> GrowingParts:
    members = np.bincount(groups)
    return GrowingParts(
        sizes=sizes,
        counts=np.zeros_like(sizes),
        growing=np.ones(len(sizes), dtype=bool),
        owners=np.full(len(groups), -1),
        taken=np.empty(len(groups), dtype=np.int64),
        grouped=np.argsort(groups, kind="stable"),
        starts=(np.cumsum(members) - members)[groups],
        weights=members[groups],
    )


def _seeds(stratum: Stratum, blend: Blend, growth: GrowingParts, part: int) -> list[int]:
    free = growth.fitting(part)
    if len(free) < 2:
        return free.tolist()
    if growth.sizes[part] == 1:
        return stratum.central_rows(free, np.zeros_like(free)).tolist()
    return list(_farthest_blended_pair(stratum.search, blend, free))


def _shortlist(
    search: Search, blend: Blend, growth: GrowingParts, bounds: Floats, new: Ints
) -> FarthestRows:
    """Update `bounds` with the rows just taken, and list each part's farthest rows."""
    n_parts, n_rows = bounds.shape
    length = max(CANDIDATES_PER_ROOT * int(n_rows**0.5), MIN_CANDIDATES)
    shortlist = FarthestRows(
        np.full((n_parts, length), -1), np.zeros(n_parts), np.full(n_parts, n_rows)
    )
    for part in np.flatnonzero(growth.growing).tolist():
        free = growth.fitting(part)
        if not len(free):
            growth.growing[part] = False
            continue
        if len(own := new[growth.owners[new] == part]):
            _tighten(search, blend, bounds[part], free, own)
        distances, rank = bounds[part, free], max(len(free) - length, 0)
        floor = np.partition(distances, rank)[rank]
        above = free[distances > floor]
        tied = free[distances == floor][: length - len(above)]
        shortlist.rows[part, : len(above) + len(tied)] = np.sort(np.r_[above, tied])
        if rank:  # or else no row is off the list
            shortlist.floors[part], shortlist.floor_rows[part] = floor, tied[-1]
    return shortlist


def _tighten(search: Search, blend: Blend, bounds: Floats, of: Ints, among: Ints) -> None:
    """Lower `bounds` at the rows `of` to their distance from the nearest of `among`."""
    of = of[bounds[of] > 0]
    if not len(of):
        return
    if not blend.weight:
        found = search.nearest(1, of, among, within=bounds[of]).distances[:, 0]
        bounds[of] = np.minimum(bounds[of], found)
        return
    for pairs in search.pairs_within(bounds[of], of, among):
        asking = of[pairs.queries]
        np.minimum.at(bounds, asking, pairs.distances + blend.extra(asking, pairs.rows))


def _farthest_blended_pair(search: Search, blend: Blend, among: Ints) -> tuple[int, int]:
    """As `farthest_pair`, trying rows from the outside in."""
    if not blend.weight:
        return farthest_pair(search, among)[:2]
    if search.first_copies is not None:  # of identical rows, two are enough
        kinds = np.c_[search.first_copies[among], blend.targets[among]]
        firsts = np.unique(kinds, axis=0, return_index=True)[1]
        among = np.union1d(among[firsts], among[:2])
    targets = blend.targets[among]
    off_centre = np.minimum(_lengths(targets - np.median(targets, axis=0)), blend.cap / 2)
    if blend.cap < np.inf:
        off_centre[:] = blend.cap / 2
    radii = (central_radii(search, among)[among] + blend.weight * off_centre) * (1 + TIE)
    order = np.argsort(-radii, kind="stable")
    among, radii = among[order], radii[order]
    outer = search.points.take(among)
    best, start = (np.inf, -1, -1), 0
    while (stop := int(np.count_nonzero(radii[start] + radii >= -best[0]))) > start + 1:
        end = min(stop - 1, start + 1 + min(start, CHUNK_PAIRS // (stop - start)))
        these, those = among[start:end], among[start:stop]
        block = pairwise(outer.take(slice(start, end)), outer.take(slice(start, stop)))
        block += blend.extra(these[:, None], those)
        np.fill_diagonal(block, -1)
        i, j = np.nonzero(block == block.max())
        low, high = np.minimum(these[i], those[j]), np.maximum(these[i], those[j])
        first = np.lexsort((high, low))[0]
        best, start = min(best, (-block.max(), int(low[first]), int(high[first]))), end
    return best[1:]


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(np.abs(vectors), axis=-1))


@kernel
def _take(growth: GrowingParts, part: int, row: int) -> None:
    done = 0
    for count in growth.counts:
        done += count
    for place in range(growth.weights[row]):
        member = growth.grouped[growth.starts[row] + place]
        growth.owners[member], growth.taken[done + place] = part, member
    growth.counts[part] += growth.weights[row]
    growth.growing[part] = growth.counts[part] < growth.sizes[part]


@kernel
def _pick(
    points: Points, blend: Blend, growth: GrowingParts, bounds: Floats, shortlist: FarthestRows
) -> None:
    """Take turns until the parts are full, or a row off the list might be the farthest."""
    while True:
        part, least = -1, np.inf
        for other in range(len(growth.sizes)):
            fullness = (growth.counts[other] + 0.5) / growth.sizes[other]
            if growth.growing[other] and fullness < least:
                part, least = other, fullness
        if part < 0:
            return
        own, floor = bounds[part], shortlist.floors[part]
        room = growth.sizes[part] - growth.counts[part]
        best, farthest = -1, -1.0
        for row in shortlist.rows[part]:
            is_free = row >= 0 and growth.owners[row] < 0
            if is_free and own[row] > farthest and growth.weights[row] < 2 * room:
                best, farthest = row, own[row]
        if farthest < floor or (farthest == floor and best > shortlist.floor_rows[part]):
            return
        _take(growth, part, best)
        for place in range(growth.weights[best]):
            member = growth.grouped[growth.starts[best] + place]
            for row in shortlist.rows[part]:
                if row >= 0 and growth.owners[row] < 0 and own[row] >= floor:
                    apart = 0.0
                    for at in range(blend.targets.shape[1] if blend.weight else 0):
                        apart = np.hypot(apart, blend.targets[row, at] - blend.targets[member, at])
                    extra = blend.weight * min(apart, blend.cap)
                    blended = distance(points, row, points, member) + extra
                    own[row] = min(own[row], blended)

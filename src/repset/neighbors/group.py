"""The queries that walk a tree together, and what becomes of the rows that pass their screen.

Exact distances cost most, so they come last.
"""

from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.neighbors.collectors import COUNT, DONE, ENOUGH, NEAREST, Collector, take
from repset.neighbors.exact import distance, rounded
from repset.neighbors.instructions import (
    LINE,
    SET_SIZE,
    below,
    count_bits,
    lowest_bit,
    merge_sums,
    prefetch,
    rank_pairs,
    sum_below,
)
from repset.neighbors.sketch import Sketch
from repset.neighbors.tree import LEAF, KDTree, aligned
from repset.runtime.compiling import inlined_step, step
from repset.space import Points

GROUP = SET_SIZE
MAX_DEPTH = 64
# Keeping more upper bounds in order costs more than it saves.
MAX_BOUNDS = 2048
# These cover the rounding, in float32, of a squared radius and of a distance to a box.
ALLOWANCE = 1 + 1e-5
BOX_ALLOWANCE = 1 + 1e-3

MEMBER = np.dtype(
    [
        ("query", np.int64),  # its place in the collector
        ("own", np.int64),  # the row that it must not find, or -1
        ("own_slot", np.int64),
        ("listed", np.int64),  # the length of its shortlist
        ("radius", np.float64),
        ("bound", np.float64),  # rows whose score and gap add up to more are the less likely
        ("gap", np.float64),
        ("box_margin", np.float64),
        ("blur", np.float64),
    ]
)
CANDIDATE = np.dtype([("slot", np.int32), ("score", np.float32), ("bound", np.float32)])
VISIT = np.dtype([("node", np.int64), ("members", np.int64)])
PAIR = np.dtype([("row", np.int64), ("distance", np.float64)])
# So many rows more or less make little difference to a merge of bounds, or to a batch.
FEW = 6


class Queries(NamedTuple):
    """Rows of `points` that look for others at most their radius away."""

    points: Points
    sketch: Sketch
    rows: Ints
    radii: Floats
    skip_self: bool
    floors: Floats = np.zeros((0, LEAF), dtype=np.float32)
    """Lets a tile serve both of its sides, where a tree's rows search that tree.

    Per pair of leaves and row of the later one, the least squared distance that the sketches give
    it from any row of the earlier one. 0 until the earlier leaf's rows have searched.
    """


class Group(NamedTuple):
    """One thread's working memory. Most arrays have an entry for each member."""

    members: Any
    rows: Ints
    columns: Floats
    """The members' vectors transposed, to test a box against all at once."""
    squares: Floats
    reaches: Floats
    """How far away, squared, a box or the levels of a row may be."""
    ceilings: Floats
    """How far away, squared, a row's sketch may be."""
    limits: Floats
    """How high a row's score may be: the ceiling, less the member's square."""
    scores: Floats
    """The scores of the current leaf."""
    shortlists: Array
    """The rows that passed the screen, and wait for their exact distance."""
    batch: Array
    """Those of them that are being verified, and room to put them in order."""
    bounds: Floats
    """In a search for the nearest rows, the least upper bounds so far, ascending."""
    found_by: Ints
    """Per slot, the queries that counted it without its exact distance, if that is wanted."""
    pending: Any
    """The stack of nodes still to visit, each with the members that reached its parent."""

    @classmethod
    def for_tree(cls, tree: KDTree, collector: Collector) -> "Group":
        k = collector.wanted if collector.job == NEAREST and collector.wanted <= MAX_BOUNDS else 0
        both_ways = collector.job == COUNT and len(collector.finders) > 0
        room = 4 * min(collector.wanted, MAX_BOUNDS) + 6 * LEAF
        squares, reaches, ceilings, limits = aligned((4, GROUP + LINE), np.float32)
        reaches[GROUP] = limits[GROUP] = -np.inf  # of the spare query that pads a tile
        return cls(
            np.zeros(GROUP, dtype=MEMBER),
            np.zeros(GROUP + 1, dtype=np.int64),
            aligned((tree.low.shape[1], GROUP), np.float32),
            squares,
            reaches,
            ceilings,
            limits,
            aligned((GROUP + 1, LEAF), np.float32),
            np.empty((GROUP, room), dtype=CANDIDATE),
            np.empty(2 * room, dtype=PAIR),
            aligned((GROUP, -(-k // LINE) * LINE), np.float32),
            np.zeros(tree.squares.size * both_ways, dtype=np.int32),
            np.zeros(MAX_DEPTH, dtype=VISIT),
        )


@step
def set_radius(group: Group, i: int, radius: float, zoom: float) -> None:
    """Give a member a radius, and the limits beyond which a box or a row is surely outside it."""
    member, reach, ceiling, limit = group.members[i], -np.inf, -np.inf, -np.inf
    member.radius = radius
    if radius >= 0:
        radius *= zoom
        reach = radius * radius * BOX_ALLOWANCE + member.box_margin
        radius += member.blur
        ceiling = radius * radius * ALLOWANCE + 1e-37  # above an unknown floor
        limit = ceiling - group.squares[i]
    group.reaches[i], group.ceilings[i], group.limits[i] = reach, ceiling, limit


@inlined_step
def narrow(gaps: Floats, leaf: int, sketch: Sketch, k: int, group: Group, hits: int) -> None:
    """Narrow the radius of each member in `hits` to its k-th least upper bound."""
    narrowed = 0
    while hits:
        i = lowest_bit(hits)
        hits &= hits - 1
        member = group.members[i]
        lower = sum_below(group.scores, i, gaps, leaf, group.bounds[i, k - 1])
        lower = _without(lower, member.own_slot - leaf * LEAF) if member.gap < np.inf else 0
        narrowed |= (lower != 0) << i
        # Merging a whole leaf at once may miss a bound, which costs little where few matter.
        part = -1 if k <= FEW or count_bits(lower) <= FEW else (1 << LINE) - 1
        while lower:
            merge_sums(group.bounds, i, group.scores, gaps, leaf, lower & part, k)
            lower &= ~part
            part <<= LINE
    while narrowed:
        i = lowest_bit(narrowed)
        narrowed &= narrowed - 1
        member = group.members[i]
        member.bound = group.bounds[i, k - 1]
        upper = np.sqrt(member.bound + group.squares[i] + member.gap) + member.blur
        radius = upper * (ALLOWANCE / sketch.zoom)
        radius = radius if radius < member.radius else member.radius  # it may be NaN
        set_radius(group, i, radius, sketch.zoom)


@inlined_step
def shortlist(
    tree: KDTree,
    points: Points,
    leaf: int,
    sketch: Sketch,
    collector: Collector,
    group: Group,
    hits: int,
) -> int:
    """List the rows of a leaf that passed the screen, and return the members that should verify."""
    due, shortlists, room = 0, group.shortlists, group.shortlists.shape[1] - LEAF
    is_fetched_early = collector.job == NEAREST and _is_short(points) and not sketch.is_whole
    while hits:
        i = lowest_bit(hits)
        hits &= hits - 1
        member, enough = group.members[i], room
        passed = _without(below(group.scores, i, group.limits[i]), member.own_slot - leaf * LEAF)
        if collector.job & COUNT:
            passed = _count_inside(tree.gaps, leaf, sketch, collector, group, i, passed)
            # Screening on is cheaper than verifying, unless the upper bounds settle little.
            enough = collector.wanted + 3 * collector.counts[member.query]
        elif collector.job == NEAREST and member.bound == np.inf:
            enough = collector.wanted
        listed = member.listed
        while passed:
            lane = lowest_bit(passed)
            passed &= passed - 1
            candidate, score = shortlists[i, np.uint64(listed)], group.scores[i, lane]
            candidate.slot, candidate.score = leaf * LEAF + lane, score
            candidate.bound = score + tree.gaps[leaf, lane]
            listed += 1
            if is_fetched_early and candidate.bound < np.inf:
                prefetch_point(points, tree.rows[np.uint64(candidate.slot)])
        member.listed = listed
        if listed >= room:
            member.listed, enough = 0, room // 2
            for place in range(listed):
                shortlists[i, member.listed] = shortlists[i, place]
                member.listed += shortlists[i, place].score < group.limits[i]
        due |= (member.listed >= enough) << i
    return due


@inlined_step
def verify(
    tree: KDTree,
    points: Points,
    queries: Queries,
    collector: Collector,
    group: Group,
    i: int,
    is_last: bool,
) -> None:
    """Work off a shortlist, and pass on the rows that are truly within the radius."""
    member, batch = group.members[i], group.batch
    # The likeliest rows go first, as they may make the others needless.
    bound, most, is_reversed, fewest = member.bound, len(batch), False, 1
    is_deciding = is_last and collector.job == ENOUGH
    if collector.job & COUNT:
        missing = collector.wanted - collector.counts[member.query]
        most = missing + FEW
        if is_deciding and member.radius >= 0:
            # A count that will fall short is settled sooner by ruling out the least likely rows.
            fewest, likely = missing, 0
            for place in range(member.listed if member.listed >= missing else 0):
                likely += group.shortlists[i, place].bound <= bound
            if likely < missing:
                most, is_reversed = member.listed - missing + FEW, True
    while member.listed >= fewest and member.radius >= 0:
        size, kept, limit = 0, 0, group.limits[i]
        for place in range(member.listed):
            candidate = group.shortlists[i, place]
            is_near = candidate.score < limit
            is_later = ((candidate.bound > bound) != is_reversed) | (size >= most)
            pair = batch[np.uint64(size)]
            pair.row, pair.distance = candidate.slot, candidate.score
            group.shortlists[i, np.uint64(kept)] = candidate
            size += is_near & ~is_later
            kept += is_near & is_later
        member.listed, bound, most, is_reversed = kept, np.inf, len(batch), False
        _measure(tree, points, queries, group, i, size)
        radius = member.radius
        # A heap takes rows soonest if they come in order.
        first = rank_pairs(batch, size, collector.wanted * (collector.job == NEAREST))
        for place in range(first, first + size):
            pair = batch[np.uint64(place)]
            if pair.distance <= radius and pair.row != member.own:
                after = take(collector, member.query, pair.row, pair.distance, radius)
                radius = after if after < radius else radius
        set_radius(group, i, radius, queries.sketch.zoom)
        if is_deciding:
            fewest = collector.wanted - collector.counts[member.query]


@inlined_step
def _measure(
    tree: KDTree, points: Points, queries: Queries, group: Group, i: int, size: int
) -> None:
    """Turn the slots and scores at the start of the batch into rows and exact distances."""
    is_whole = queries.sketch.is_whole and group.members[i].gap < np.inf
    for place in range(size):
        pair = group.batch[place]
        pair.row = tree.rows[np.uint64(pair.row)]
        if not (is_whole or _is_short(points)):
            prefetch_point(points, pair.row)
    for place in range(size):
        pair = group.batch[place]
        if is_whole:
            pair.distance = rounded(np.sqrt(abs(np.rint(pair.distance + group.squares[i]))))
        else:
            pair.distance = distance(queries.points, group.rows[i], points, pair.row)


@step
def prefetch_point(points: Points, row: int) -> None:
    prefetch(points.coordinates, row)
    prefetch(points.codes, row)
    if points.has_spread:
        prefetch(points.spread, row)


@step
def _is_short(points: Points) -> bool:
    """A short row is fetched when it is listed, or not at all; a long one just before its turn."""
    return bool(points.coordinates.shape[1] + points.codes.shape[1] <= LINE)


@step
def _without(lanes: int, lane: int) -> int:
    return lanes & ~((0 <= lane < LEAF) << lane % LEAF)


@inlined_step
def _count_inside(
    gaps: Floats, leaf: int, sketch: Sketch, collector: Collector, group: Group, i: int, passed: int
) -> int:
    """Count the rows that are surely inside a member's radius, and return those in doubt."""
    member = group.members[i]
    radius = member.radius * sketch.zoom - member.blur
    inner = np.float32(radius * abs(radius) * (1 / ALLOWANCE) - group.squares[i] - member.gap)
    inside: int = passed & sum_below(group.scores, i, gaps, leaf, inner)
    member.bound = (inner + group.limits[i] + member.gap) / 2
    collector.counts[member.query] += count_bits(inside)
    if len(group.found_by):
        for lane in range(LEAF):
            group.found_by[np.uint64(leaf * LEAF + lane)] += inside >> lane & 1
    if collector.counts[member.query] >= collector.wanted:
        set_radius(group, i, DONE, sketch.zoom)
    return passed ^ inside

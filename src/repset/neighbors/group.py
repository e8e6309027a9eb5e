"""The queries that walk a tree together, and the limits that their radii set."""

from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints
from repset.neighbors.collectors import COUNT, NEAREST, Collector
from repset.neighbors.instructions import LINE, SET_SIZE
from repset.neighbors.sketch import Sketch
from repset.neighbors.tree import LEAF, KDTree, aligned
from repset.runtime.compiling import step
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
    ]
)
CANDIDATE = np.dtype([("slot", np.int32), ("score", np.float32), ("bound", np.float32)])
PAIR = np.dtype([("row", np.int64), ("distance", np.float64)])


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
    as_query: Floats
    reaches: Floats
    """How far away, squared, a box may be."""
    ceilings: Floats
    """How far away, squared, a row's sketch may be."""
    limits: Floats
    """How high a row's score may be: the ceiling, less the member's `as_query`."""
    scores: Floats
    """The scores of the current leaf."""
    shortlists: Array
    """The rows that passed the screen, and wait for their exact distance."""
    batch: Array
    """Those of them that are being verified."""
    bounds: Floats
    """In a search for the nearest rows, the least upper bounds so far, ascending."""
    found_by: Ints
    """Per slot, the queries that counted it without its exact distance, if that is wanted."""
    pending: Ints
    """The stack of nodes still to visit."""

    @classmethod
    def for_tree(cls, tree: KDTree, collector: Collector) -> "Group":
        wanted = min(collector.wanted, MAX_BOUNDS)
        k = wanted if collector.job == NEAREST and wanted == collector.wanted else 0
        both_ways = collector.job == COUNT and len(collector.finders) > 0
        room = 4 * wanted + 6 * LEAF
        as_query, reaches, ceilings, limits = aligned((4, GROUP + LINE), np.float32)
        limits[GROUP] = -np.inf  # of the spare query that pads a tile
        return cls(
            np.zeros(GROUP, dtype=MEMBER),
            np.zeros(GROUP + 1, dtype=np.int64),
            aligned((tree.low.shape[1], GROUP), np.float32),
            as_query,
            reaches,
            ceilings,
            limits,
            aligned((GROUP + 1, LEAF), np.float32),
            np.empty((GROUP, room), dtype=CANDIDATE),
            np.empty(room, dtype=PAIR),
            aligned((GROUP, -(-k // LINE) * LINE), np.float32),
            np.zeros(tree.squares.size * both_ways, dtype=np.int32),
            np.zeros(MAX_DEPTH, dtype=np.int64),
        )


@step
def set_radius(group: Group, i: int, radius: float, zoom: float, blur: float) -> None:
    """Give a member a radius, and the limits beyond which a box or a row is surely outside it."""
    member, reach, ceiling, limit = group.members[i], -np.inf, -np.inf, -np.inf
    member.radius = radius
    if radius >= 0:
        radius *= zoom
        reach = radius * radius * BOX_ALLOWANCE + member.box_margin
        ceiling = (radius + blur) * (radius + blur) * ALLOWANCE + 1e-37  # above an unknown floor
        limit = ceiling - group.as_query[i]
    group.reaches[i], group.ceilings[i], group.limits[i] = reach, ceiling, limit

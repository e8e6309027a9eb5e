"""A table's points, regrouped so that each partition holds one region of the space.

Most of a row's neighbours are then in its own region, and a search can skip the regions that its
radius does not reach. How the points are divided changes the time taken, and never a result.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from repset.arrays import Floats, Ints, Mask
from repset.distributed.rows import PartitionedRows
from repset.distributed.tasks import Piece, Task, each, fetch, keep, pieces, shared, shuffle, task
from repset.space import Form, Points
from repset.space.points import joined_points

SAMPLED_PER_REGION = 200
ROUNDING = 1e-9


class Node(NamedTuple):
    """A node of a k-d tree, whose leaves are the numbers of regions.

    Of the points that lie at the very `value`, the share `tied_below` go below.
    """

    axis: int
    value: float
    tied_below: float
    below: "Node | int"
    above: "Node | int"


class Box(NamedTuple):
    """The bounds of a region's coordinates. They are NaN on an axis that has a missing value."""

    low: Floats
    high: Floats

    def is_reached(self, points: Points, radii: Floats) -> Mask:
        """Whether each point may have one of the region's within its radius."""
        offsets = np.fmax(np.fmax(self.low - points.coordinates, points.coordinates - self.high), 0)
        least = (
            np.linalg.norm(offsets, axis=1) if points.form == Form.SQUARES else offsets.sum(axis=1)
        )
        if points.form == Form.MEAN_OF_KNOWN:
            least /= max(1, offsets.shape[1] + points.codes.shape[1])
        return least * (1 - ROUNDING) <= radii


class Regions:
    """As many regions as the table has partitions.

    Attributes:
        points: For each region, its points; and `labels`, their classes.
        tally: Regions × classes: how many rows each has.
        boxes: The bounds of each region that has rows.
    """

    def __init__(self, rows: PartitionedRows) -> None:
        self._partitions = partitions = rows.partitions
        self.space, points = rows.space_and_points()
        step = len(rows) // (SAMPLED_PER_REGION * len(partitions)) + 1
        sample = np.concatenate(fetch(each(_sampled, points, step), "Finding regions"))
        tree = shared(_tree(sample, 0, len(partitions)))
        sent = each(_to_regions, points, rows.labels, partitions.firsts, tree)
        no_points = task(Points.take, points[0], np.arange(0))
        regions = each(_region, shuffle(sent, len(partitions)), no_points)
        held = keep([region[field] for region in regions for field in range(3)])
        self.points, self.labels, self._ids = held[::3], held[1::3], held[2::3]
        self.tally = rows.count(self.labels)
        filled = np.flatnonzero(self.tally.sum(axis=1)).tolist()
        boxes = fetch([task(_box, self.points[at]) for at in filled], "Measuring regions")
        self.boxes: dict[int, Box] = dict(zip(filled, boxes, strict=True))

    def marks(self, masks: list[Task]) -> list[Task]:
        """A mask of each region's rows, as `Partitions.marks`."""
        return self._partitions.marks(self._partitions.regrouped(each(_listed, self._ids, masks)))


def _vectors(points: Points) -> Floats:
    has_axes = points.coordinates.shape[1]
    return np.nan_to_num(points.coordinates) if has_axes else points.codes.astype(float)


def _sampled(points: Points, step: int) -> Floats:
    return _vectors(points.take(slice(None, None, step)))


def _tree(sample: Floats, start: int, stop: int) -> Node | int:
    """Cut the widest axis, again and again, into the regions from `start` to `stop`."""
    if stop - start == 1 or len(sample) < 2 or not sample.shape[1]:
        return start
    axis, middle = int(sample.std(axis=0).argmax()), (start + stop) // 2
    sample = sample[np.argsort(sample[:, axis], kind="stable")]
    n_below = len(sample) * (middle - start) // (stop - start)
    value = sample[n_below, axis]
    tied = sample[:, axis] == value
    below, above = _tree(sample[:n_below], start, middle), _tree(sample[n_below:], middle, stop)
    return Node(axis, value, tied[:n_below].sum() / tied.sum(), below, above)


def _to_regions(points: Points, labels: Ints, first: int, tree: Node | int) -> list[Piece]:
    vectors, rng = _vectors(points), np.random.default_rng(first)
    regions, pending = np.empty(len(labels), np.int64), [(tree, np.arange(len(labels)))]
    while pending:
        node, rows = pending.pop()
        if isinstance(node, int):
            regions[rows] = node
            continue
        values, if_tied = vectors[rows, node.axis], rng.random(len(rows)) < node.tied_below
        is_below = np.where(values == node.value, if_tied, values < node.value)
        pending += [(node.below, rows[is_below]), (node.above, rows[~is_below])]
    return pieces(regions, first, lambda own: (points.take(own), labels[own], first + own))


def _region(received: list[Piece], no_points: Points) -> tuple[Points, Ints, Ints]:
    """Its points, their classes and their ids."""
    if not received:
        return no_points, np.arange(0), np.arange(0)
    points, labels, ids = zip(*(piece.content for piece in received), strict=True)
    return joined_points(points), np.concatenate(labels), np.concatenate(ids)


def _box(points: Points) -> Box:
    return Box(points.coordinates.min(axis=0), points.coordinates.max(axis=0))


def _listed(ids: Ints, mask: Mask) -> pa.Table:
    return pa.table({"row": ids[mask]})

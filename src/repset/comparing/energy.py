"""The energy distance between parts of a table (Székely & Rizzo 2013), and its rank.

Small tables are done exactly. Large ones do not sample rows: that would separate rows that a
designed split has matched, and make it look random. They sample directions instead. A distance is
the mean of its projections, up to a constant, and along one direction a sort gives the sum of all
distances. Random splits of many rows follow a known limit, which spares us from making them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import poch

from repset.arrays import Floats, Ints, blocks
from repset.counting import members_of
from repset.errors import InputError
from repset.sampler.rows import with_target_column
from repset.space import Space
from repset.tables import Data

EXACT_ROWS = 1_500
RANDOM_SPLITS = 499
DIRECTIONS = 64
LIMIT_ROWS = 500  # enough to show the shape of the limit


@dataclass(frozen=True)
class Energy:
    """How far apart some parts are, next to random splits of the same sizes.

    Attributes:
        distance: The energy distance. For more than two parts, its mean over the pairs of parts,
            weighted by the product of their sizes.
        percentile: The percentage of random splits whose parts are closer; ties count half.
        p_value: The chance that a random split's parts are at least as far apart.
        typical: The median distance of random splits.
        sampled: Whether these are estimates from sampled directions.
        note: What a reader must know about the figures, or an empty string.
    """

    distance: float
    percentile: float
    p_value: float
    typical: float
    sampled: bool = False
    note: str = ""


def split_percentile(
    data: Data, parts: Sequence[Ints], seed: int | None = 0, max_rows: int | None = None
) -> Energy:
    """Rank a split, given as positions in `data`, on its range-scaled columns and its target.

    A split that matched no rows may be judged on a sample of `max_rows`.
    """
    part_of = np.full(len(data), -1)
    for number, rows in enumerate(part for part in parts if len(part)):
        part_of[rows] = number
    order = data.canonical_order()
    order = order[part_of[order] >= 0]
    note = ""
    if max_rows is not None and len(order) > max_rows:
        # The canonical order is a random one. The first row of each part keeps it from vanishing.
        firsts = order[np.unique(part_of[order], return_index=True)[1]]
        order = np.r_[firsts, order[:max_rows][~np.isin(order[:max_rows], firsts)]]
        note = f"The energy distance is estimated from a sample of {max_rows:,} rows."
    data = data.take(order)
    space = Space(with_target_column(data))

    def vectors(rows: slice) -> Floats:
        return space.vectors(space.points.take(rows))

    result = energy(vectors, part_of[order], np.random.default_rng(seed))
    result = replace(result, note=note or result.note)
    if data.groups is None:
        return result
    caution = "The random splits ignore groups, and parts made of whole groups usually differ more."
    return replace(result, note=f"{result.note} {caution}".strip())


def energy(vectors: Callable[[slice], Floats], parts: Ints, rng: np.random.Generator) -> Energy:
    """Rank `parts`, which numbers each row's part from 0. `vectors` encodes a slice of rows."""
    sizes = np.bincount(parts)
    if len(sizes) < 2:
        raise InputError("The energy distance needs two or more parts that have rows.")
    sampled = len(parts) > EXACT_ROWS
    observed, random = (_sliced if sampled else _exact)(vectors, parts, rng)
    tie = 1e-9 * max(observed, random.max())
    below, above = (random < observed - tie).sum(), (random > observed + tie).sum()
    unit = 2 * len(parts) / float(len(parts) ** 2 - sizes @ sizes)
    note = "The energy distance is estimated from every row, along a sample of directions."
    return Energy(
        distance=float(max(observed, 0) * unit),
        percentile=float(50 + 50 * (below - above) / len(random)),
        p_value=float((len(random) + 1 - below) / (len(random) + 1)),
        typical=float(np.median(random.clip(0)) * unit),
        sampled=sampled,
        note=note if sampled else "",
    )


def _exact(
    vectors: Callable[[slice], Floats], parts: Ints, rng: np.random.Generator
) -> tuple[float, Floats]:
    """The dispersion between the parts, and between those of random splits."""
    n_rows = len(parts)
    distances = _distances(vectors(slice(None)))
    orders = rng.permuted(np.tile(np.arange(n_rows), (RANDOM_SPLITS + 1, 1)), axis=1)
    orders[0] = np.argsort(parts)
    between = np.full(len(orders), distances.sum() / n_rows)
    for rows in np.split(orders, np.cumsum(np.bincount(parts))[:-1], axis=1):
        if rows.shape[1] <= 50:
            within = distances[rows[:, :, None], rows[:, None, :]].sum(axis=(1, 2))
        else:
            members = np.zeros(orders.shape)
            np.put_along_axis(members, rows, 1, axis=1)
            within = np.einsum("ij,ij->i", members @ distances, members)
        between -= within / rows.shape[1]
    return between[0], between[1:]


def _distances(vectors: Floats) -> Floats:
    """Between all rows, by one matrix product. What is only its rounding becomes 0."""
    centred = vectors - vectors.mean(axis=0)
    products = centred @ centred.T
    lengths = np.add.outer(products.diagonal(), products.diagonal())
    squares = lengths - 2 * products
    return np.sqrt(squares * (squares > 1e-13 * lengths))


def _sliced(
    vectors: Callable[[slice], Floats], parts: Ints, rng: np.random.Generator
) -> tuple[float, Floats]:
    """`_exact` along sampled directions. Random splits give a weighted sum of chi-squares."""
    n_rows, sizes = len(parts), np.bincount(parts)
    count = DIRECTIONS if n_rows <= 200_000 else DIRECTIONS // 4
    directions = _directions(vectors(slice(1)).shape[1], count, rng)
    lines = np.hstack([directions @ vectors(block).T for block in blocks(n_rows)])
    lines -= lines.mean(axis=1, keepdims=True)

    members = members_of(parts)
    total = _all_distances(lines)
    within = sum(_all_distances(lines.take(rows, axis=1)) / len(rows) for rows in members)

    some = lines[:, rng.choice(n_rows, LIMIT_ROWS, replace=False)]
    kernel = -squareform(pdist(some.T.copy(), "cityblock"))
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    weights = np.linalg.eigvalsh(kernel).clip(0)
    # Where these rows happen to be all alike, one chi-square is the most cautious shape.
    weights = weights / weights.sum() if weights.any() else np.ones(1)
    shape = rng.chisquare(len(sizes) - 1, (RANDOM_SPLITS, len(weights))) @ weights
    return total / n_rows - within, shape * total / (n_rows * (n_rows - 1))


def _directions(width: int, count: int, rng: np.random.Generator) -> Floats:
    """Random directions in orthogonal sets, scaled so that projections add up to a distance."""
    if not width:
        return np.zeros((1, 0))
    each = min(width, count)
    sets = np.linalg.qr(rng.normal(size=(count // each, width, each))).Q
    directions = np.concatenate(sets.transpose(0, 2, 1))
    return directions * np.sqrt(np.pi) * poch(width / 2, 0.5) / len(directions)


def _all_distances(lines: Floats) -> float:
    """The distances between all ordered pairs of points on each line, summed."""
    n_points = lines.shape[1]
    return 2 * float((np.sort(lines) @ np.arange(1.0 - n_points, n_points, 2)).sum())

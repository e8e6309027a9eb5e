"""SMOTE, and what its family shares: rows on segments between neighbours, for any kind of column.

A neighbourhood is a base row and then its nearest rows, padded with the base where there are too
few. Given groups, it stays inside one: a synthetic row takes its base's group, so a parent from
another group would leak across any later split by group.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask, blocks
from repset.counting import apportion
from repset.errors import InputError, counted, warn
from repset.neighbors import distance, vote
from repset.parameters import Count, Seeded
from repset.runtime.compiling import kernel
from repset.sampler import Choice, ClassCounts, DistanceSampler, OverSampler, Rows, Synthetic
from repset.space import Points, Space
from repset.space.centers import modes

BETWEEN_NEIGHBORS = "between a row and a neighbour of its class"
ALONE_IN_GROUP = "a copy of a row whose group has no row to join it to"
BLOCK_CELLS = 1 << 14  # at a time, to stay in the cache
MAX_SCANNED = 256  # in a group up to this size, plain distances cost less than a search


class Segments(NamedTuple):
    """New rows, each a fraction of the way from a base row to a partner."""

    neighborhoods: Ints
    """For each base: the base itself, then its neighbours in its class, nearest first."""
    sources: Ints
    """For each new row, which of the `neighborhoods` it comes from."""
    partners: Ints
    fractions: Floats
    why: str | Array

    @property
    def bases(self) -> Ints:
        return self.neighborhoods[self.sources, 0]


class Interpolator(Seeded, OverSampler, DistanceSampler):
    """A sampler that makes rows between neighbours. A subclass says where, in `_segments`."""

    jobs = ("balance",)

    def _segments(self, rows: Rows, label: int, count: int) -> Sequence[Segments]:
        raise NotImplementedError

    def _choose(self, rows: Rows) -> Choice:
        additions = self._additions(rows, dense=not rows.data.table.is_plainly_sparse)
        refuse_lone_rows(rows, additions, self.name)
        segments = [part for item in additions.items() for part in self._segments(rows, *item)]
        warn_of_copies(segments)
        return Choice.adding(len(rows), [interpolate(rows, part) for part in segments])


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


def warn_of_copies(segments: Sequence[Segments]) -> None:
    if copies := sum(np.count_nonzero(part.bases == part.partners) for part in segments):
        warn(
            f"{copies:,} of the {sum(len(part.sources) for part in segments):,} new rows are "
            "copies, because their groups have no row to join them to. To join rows of different "
            "groups, split by group first, and resample the training part without groups."
        )


def refuse_lone_rows(rows: ClassCounts, labels: Iterable[int], method: str) -> None:
    for label in labels:
        if rows.counts[label] == 1:
            raise InputError(
                f"Class {rows.name(label)!r} has only 1 row, and {method} needs two to make "
                "rows between. Copy that row instead, with random-over (RandomOverSampler)."
            )


def usable_k(rows: ClassCounts, label: int, k: int) -> int:
    """k, or as many neighbours as the class has to offer."""
    if k < (size := int(rows.counts[label])):
        return k
    warn(
        f"Class {rows.name(label)!r} has only {size} rows, so each has "
        f"{counted(size - 1, 'neighbour')} in place of {k}."
    )
    return size - 1


def enemy_shares(rows: Rows, label: int, k: int, queries: Ints) -> Floats:
    """The share of other classes among the k nearest rows, with all those tied."""
    is_enemy = (rows.labels != label).astype(np.intp)
    scores = vote(rows.search, min(k, len(rows) - 1), is_enemy, queries).scores
    return scores[:, 1] / scores.sum(axis=1)


def draw_quotas(count: int, weights: Floats, rng: np.random.Generator) -> Ints:
    """Whole quotas that add up to `count`, with ties drawn at random."""
    order, quotas = np.argsort(rng.random(len(weights))), np.empty(len(weights), dtype=np.intp)
    quotas[order] = apportion(count, weights[order])
    return quotas


def draw_segments(
    rows: Rows, neighborhoods: Ints, count: int, why: str, weights: Floats | None = None
) -> Segments:
    """Points towards random neighbours, shared among the bases equally or by `weights`."""
    quotas = draw_quotas(
        count, np.ones(len(neighborhoods)) if weights is None else weights, rows.rng
    )
    sources = np.repeat(np.arange(len(neighborhoods)), quotas)
    filled = is_filled(neighborhoods)
    sizes = filled.shape[1] if filled.all() else filled.sum(axis=1).clip(2)[sources]
    partners = neighborhoods[sources, rows.rng.integers(1, sizes, count)]
    return Segments(neighborhoods, sources, partners, rows.rng.random(count), why)


def plain_segments(rows: Rows, label: int, k: int, count: int, because: str = "") -> Segments:
    """SMOTE itself, to which a variant falls back `because` it finds no place to prefer."""
    if because:
        warn(f"{because}, so its {count:,} new rows come from plain SMOTE.")
    neighborhoods = neighborhoods_within(rows, k, rows.of_class(label))
    return draw_segments(rows, neighborhoods, count, BETWEEN_NEIGHBORS)


def interpolate(rows: Rows, segments: Segments) -> Synthetic:
    between = _sparse_values if rows.data.table.is_plainly_sparse else _values
    synthetic = Synthetic(
        between(rows, segments), np.c_[segments.bases, segments.partners], segments.why
    )
    if (alone := segments.bases == segments.partners).any():
        return synthetic._replace(why=np.where(alone, ALONE_IN_GROUP, synthetic.reasons))
    return synthetic


def _sparse_values(rows: Rows, segments: Segments) -> Any:
    start = rows.data.table.stored[segments.bases]
    steps = rows.data.table.stored[segments.partners] - start
    steps.data *= segments.fractions.repeat(np.diff(steps.indptr))
    values = start + steps
    if (segments.fractions < 0).any():
        values.data = values.data.clip(*(limits[values.indices] for limits in rows.ranges))
    return values


def _values(rows: Rows, segments: Segments) -> Floats:
    """Numbers, dates and booleans move along the segment; a category is the neighbourhood's mode.

    Where a parent's value is missing, the nearer parent's is taken, which keeps their frequency.
    """
    bases, categories = segments.bases, np.flatnonzero(rows.data.table.is_category)
    filled = is_filled(segments.neighborhoods)
    voters, sizes = segments.neighborhoods[filled], filled.sum(axis=1)
    voted = np.empty((len(sizes), len(categories)))
    for place, column in enumerate(categories):
        voted[:, place] = modes(rows.values[voters, column], sizes)
    values = np.empty((len(bases), rows.values.shape[1]))
    for block in blocks(len(bases), BLOCK_CELLS // values.shape[1] + 1):
        start, end = (rows.values.take(of[block], axis=0) for of in (bases, segments.partners))
        new, fractions = values[block], segments.fractions[block, None]
        np.add(start, (end - start) * fractions, out=new)
        missing = np.isnan(new)
        new[:, categories] = voted[segments.sources[block]]
        if missing.any():
            np.copyto(new, np.where(fractions < 0.5, start, end), where=missing)
    if (segments.fractions < 0).any():
        values.clip(*rows.ranges, out=values)
    alone = bases == segments.partners
    values[alone] = rows.values[bases[alone]]
    return values


def neighborhoods_of(rows: Rows, k: int, bases: Ints, among: Ints) -> Ints:
    if (groups := _groups(rows)) is None:
        return np.c_[bases, rows.search.nearest(k, bases, among).rows]
    among = among[np.argsort(groups[among], kind="stable")]
    starts = np.searchsorted(groups[among], groups[bases], "left")
    stops = np.searchsorted(groups[among], groups[bases], "right")
    found, large = np.full((len(bases), k), -1), stops - starts > MAX_SCANNED
    if isinstance(rows.search_space, Space):
        _scan(rows.points, bases, among, starts, np.where(large, starts, stops), found)
    else:
        large = stops > starts
    for start in np.unique(starts[large]):
        queries = np.flatnonzero(large & (starts == start))
        group = among[start : stops[queries[0]]]
        found[queries] = rows.search.nearest(k, bases[queries], group).rows
    return np.c_[bases, np.where(found < 0, bases[:, None], found)]


def neighborhoods_within(rows: Rows, k: int, members: Ints) -> Ints:
    """Every member's neighbourhood, from a search that need not prepare the other rows."""
    if _groups(rows) is not None:
        return neighborhoods_of(rows, k, members, members)
    return np.c_[members, members[rows.search_of(members).nearest(k).rows]]


def is_filled(neighborhoods: Ints) -> Mask:
    """The places that hold the base or a neighbour, rather than padding."""
    filled = neighborhoods != neighborhoods[:, :1]
    filled[:, 0] = True
    return np.asarray(filled)


def _groups(rows: Rows) -> Ints | None:
    """Each row's group, if groups were given and some rows share one."""
    groups = None if rows.data.groups_are_found else rows.data.groups
    return None if groups is None or groups.counts.max() == 1 else groups.values


@kernel
def _scan(points: Points, bases: Ints, among: Ints, starts: Ints, stops: Ints, found: Ints) -> None:
    for index, base in enumerate(bases):
        group = among[starts[index] : stops[index]]
        others = group[group != base]
        distances = np.empty(len(others))
        for place, other in enumerate(others):
            distances[place] = distance(points, base, points, other)
        for rank in range(min(found.shape[1], len(others))):
            nearest = distances.argmin()
            found[index, rank], distances[nearest] = others[nearest], np.inf

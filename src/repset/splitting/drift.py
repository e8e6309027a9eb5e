"""Whether the labels of rows that are close in time are alike beyond chance.

Time is cut into stretches of 2, 8, 32 or more rows, so that both short bursts and slow trends show.
The products of the centred labels within each stretch are summed, and the sum is set against a
gamma curve with the first three moments that shuffled labels would give it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaincc

from repset.arrays import Floats, Ints
from repset.counting import rank_bands
from repset.tables import Data, Target, TargetKind, target_of
from repset.tables.time import Time

MIN_ROWS = 20
MAX_LABELS = 10
RANK_BANDS = 100
TRAIN_END, TEST_START = 0.7, 0.85  # as in the default split
DECISIVE_AUC = 0.9
SLIGHT_EFFECT = 0.18  # standard deviations between two classes, which is an AUC of 0.55
MIN_DUE, SHORT_OF_DUE = 3, 0.1


def drift_chance(data: Data, times: Floats) -> float:
    """The chance of labels at least as alike in time, if time had nothing to do with them."""
    target, groups = target_of(data), None
    if data.groups is not None or not np.isfinite(times).all():
        order = np.arange(len(data)) if data.groups is None else data.canonical_order()
        order = order[np.isfinite(times[order])]
        times, target = times[order], target.take(order)
        groups = None if data.groups is None else data.groups.values[order]
    series = _series(times, _labels(target), groups)
    chances = [chance for each in series for chance in _chances(*each)]
    return min(1.0, min(chances) * len(chances)) if chances else 1.0


def decides_class(target: Target, time: Time) -> bool:
    """Whether a split by this time would all but deny a part one of the two largest classes.

    Labels that come in bursts may miss a part too, but they lie all along the time. So the time
    must also rank the class before or after nearly all other rows.
    """
    if target.kind is not TargetKind.CLASSES:
        return False
    instants, counts = time.instants
    ranks = (np.cumsum(counts) - counts / 2) / len(target)
    for label in np.argsort(-target.counts, kind="stable")[:2]:
        own_times = np.sort(time.values.compress(target.values == label))
        own = np.diff(np.searchsorted(own_times, instants, "right"), prepend=0)  # at each instant
        share = len(own_times) / len(target)
        if not 0 < share < 1:
            continue
        if 0.5 + abs(own @ ranks / len(own_times) - 0.5) / (1 - share) < DECISIVE_AUC:
            continue
        for stretch in ranks < TRAIN_END, ranks >= TEST_START:
            due = share * counts[stretch].sum()
            if due >= MIN_DUE and own[stretch].sum() < SHORT_OF_DUE * due:
                return True
    return False


def says_little(target: Target, codes: Ints) -> bool:
    """Whether knowing the labels of the other rows with a row's code would hardly help a model."""
    sizes = np.bincount(codes)
    n_shared = sizes[sizes > 1].sum()
    for column in _labels(target):
        if target.is_numeric:
            column = column > column.mean()
        centred = column - column.mean()
        if likeness(centred, codes) > (SLIGHT_EFFECT * centred.var()) ** 2 * n_shared:
            return False
    return True


def likeness(centred: Floats, codes: Ints) -> float:
    """Each row's label times the mean of the other rows with its code, summed over the rows.

    Per row, that is the variance of the codes' true means. Counting pairs of rows instead would
    let one large group outweigh all the others.
    """
    products = np.bincount(codes, centred) ** 2 - np.bincount(codes, centred**2)
    return float((products / np.maximum(np.bincount(codes) - 1, 1)).sum())


def _labels(target: Target) -> list[Floats]:
    """The target as columns of numbers: its ranks, or 0 and 1 for each of its largest classes."""
    if target.is_numeric:
        columns = target.values.reshape(len(target), -1).T[:MAX_LABELS]
        return [rank_bands(column, RANK_BANDS).astype(float) for column in columns]
    counts = target.counts
    classes = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_LABELS)]
    if target.kind is TargetKind.LABELS:
        return [target.values[:, label].astype(float) for label in classes]
    if len(classes) == 2:  # one is the other's mirror
        classes = classes[1:]
    return [(target.values == label).astype(float) for label in classes]


def _series(
    times: Floats, labels: list[Floats], groups: Ints | None
) -> Iterator[tuple[Floats, list[Floats]]]:
    """Rows of one group are alike whatever their times, so they must not count as evidence.

    With groups there are two series: one row of each group, and how rows differ from their group.
    """
    if groups is None:
        yield times, labels
        return
    _, firsts, groups, sizes = np.unique(groups, True, True, True)
    yield times[firsts], [column[firsts] for column in labels]
    within = [column - (np.bincount(groups, column) / sizes)[groups] for column in labels]
    varies = np.any(within, axis=0)
    yield times[varies], [column[varies] for column in within]


def _chances(times: Floats, labels: list[Floats]) -> Iterator[float]:
    """One for each label and each length of stretch."""
    if (n_rows := len(times)) < MIN_ROWS:
        return
    ordered = times.take(order := np.argsort(times))
    starts = np.r_[0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1]  # of each instant's rows
    edges = np.r_[starts, n_rows]
    divisions: list[Ints] = []  # for each length of stretch, the edges at which one ends
    length = 2
    while length <= n_rows / 2:
        cuts = np.r_[0, np.flatnonzero(np.diff((edges[1:] - 1) // length)) + 1, len(starts)]
        if len(cuts) > 2 and not (divisions and len(cuts) == len(divisions[-1])):
            divisions.append(cuts)
        length *= 4
    for column in labels:
        if np.ptp(column):
            scores = column.take(order)
            scores -= scores.mean()
            scores /= np.sqrt(scores @ scores / n_rows)
            skew = float(np.einsum("i,i,i", scores, scores, scores) / n_rows)
            sums = np.r_[0, np.add.reduceat(scores, starts).cumsum()]
            squares = np.r_[0, np.add.reduceat(np.square(scores, out=scores), starts).cumsum()]
            yield from (_chance(edges[at], sums[at], squares[at], skew) for at in divisions)


def _chance(edges: Ints, sums: Floats, squares: Floats, skew: float) -> float:
    """Given, at each edge of a stretch, the rows before it and the totals of their scores."""
    sizes, n_rows = np.diff(edges).astype(float), edges[-1]
    products = ((np.diff(sums) ** 2 - np.diff(squares)) / sizes).sum()
    free = (sizes - 1) / sizes * (1 - 1 / len(sizes))
    if not free.any():
        return 1.0
    mean, variance = -(n_rows - len(sizes)) / (n_rows - 1), 2 * free.sum()
    third = max((free * (8 * (sizes - 2) + 4 * skew**2) / sizes).sum(), 0.1 * variance)
    scale = third / (2 * variance)
    shape = variance / scale**2
    return float(gammaincc(shape, max(shape + (products - mean) / scale, 0)))

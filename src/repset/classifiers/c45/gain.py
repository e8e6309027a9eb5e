"""Which test a node gets: the best gain ratio among the tests with at least average gain."""

from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.classifiers.c45.flow import START, STOP, Flow
from repset.classifiers.c45.tree import EPSILON, Sample
from repset.runtime.compiling import step

RESOLUTION = 1e-5  # closer values are not told apart
MANY_LEVELS = 0.3  # per training row; such a column's gain stays out of the average
LARGEST_MINIMUM = 25.0
INVALID = -1.0
BITS_PER_NAT = 1 / np.log(2)


class Gains(NamedTuple):
    """What is needed to score tests, and each column's score at the current node."""

    min_leaf: float
    resolution: Floats
    is_averaged: Mask
    whole_bits: Floats  # w·log₂(w) for whole numbers, as logarithms would take most of the time
    gain: Floats
    ratio: Floats
    cut: Ints  # for numbers: the first place in the lane that goes right
    known: Floats  # the rest is working space, by class
    by_level: Floats
    level_weights: Floats
    levels_seen: Ints


def new_gains(sample: Sample, n_classes: int, min_leaf: float) -> Gains:
    n_columns, n_rows = sample.values.shape
    max_levels = max(1, sample.n_levels.max())
    # J48's resolution is fixed, so that it cannot use a column in tiny units.
    low, high = np.fmin.reduce(sample.values, axis=1), np.fmax.reduce(sample.values, axis=1)
    is_averaged = sample.n_levels < MANY_LEVELS * n_rows - EPSILON
    whole = np.arange(n_rows + 1.0)
    return Gains(
        min_leaf=float(min_leaf),
        resolution=np.fmin(RESOLUTION, high / 1000 - low / 1000),
        is_averaged=is_averaged | ~is_averaged.any(),
        whole_bits=whole * np.log2(np.maximum(whole, 1)),
        gain=np.empty(n_columns),
        ratio=np.empty(n_columns),
        cut=np.zeros(n_columns, np.int64),
        known=np.empty(n_classes),
        by_level=np.zeros((max_levels, n_classes)),
        level_weights=np.zeros(max_levels),
        levels_seen=np.empty(n_rows, np.int64),
    )


@step
def best_column(
    sample: Sample, flow: Flow, gains: Gains, counts: Floats, node: int, total: float
) -> int:
    """The column to test at a node of weight `total`, or -1."""
    lane, gain_sum, n_averaged = 0, 0.0, 0
    for column in range(len(sample.values)):
        gains.gain[column] = INVALID
        known, stop = _weigh_known(sample, flow, gains, counts, node, column, lane)
        if sample.n_levels[column]:
            _score_categories(sample, flow, gains, node, column, known, total)
        else:
            _score_cuts(sample, flow, gains, flow.spans[node, START], stop, lane, known, total)
            lane += 1
        if gains.gain[column] != INVALID and gains.is_averaged[column]:
            gain_sum += gains.gain[column]
            n_averaged += 1

    best, best_ratio = -1, 0.0
    for column in range(len(sample.values) if n_averaged else 0):
        is_good = gains.gain[column] >= gain_sum / n_averaged - 1e-3
        if is_good and gains.ratio[column] > best_ratio + EPSILON:
            best, best_ratio = column, gains.ratio[column]
    return best


@step
def _weigh_known(
    sample: Sample, flow: Flow, gains: Gains, counts: Floats, node: int, column: int, lane: int
) -> tuple[float, int]:
    """Fill `gains.known`. Returns its sum and, for numbers, where the missing values begin."""
    start, stop = flow.spans[node, START], flow.spans[node, STOP]
    for label in range(len(gains.known)):
        gains.known[label] = counts[node, label]
    if sample.n_levels[column] == 0:
        while stop > start and np.isnan(sample.values[column, flow.lanes[lane, stop - 1]]):
            stop -= 1
            row = flow.lanes[lane, stop]
            gains.known[sample.labels[row]] -= flow.weights[row]
    elif sample.has_missing:
        for place in range(start, stop):
            row = flow.lanes[0, place]
            if np.isnan(sample.values[column, row]):
                gains.known[sample.labels[row]] -= flow.weights[row]
    known = 0.0
    for label in range(len(gains.known)):
        known += gains.known[label]
    return known, stop


@step
def _score_categories(
    sample: Sample, flow: Flow, gains: Gains, node: int, column: int, known: float, total: float
) -> None:
    n_seen = 0
    for place in range(flow.spans[node, START], flow.spans[node, STOP]):
        row = flow.lanes[0, place]
        if not np.isnan(sample.values[column, row]):
            level = int(sample.values[column, row])
            if gains.level_weights[level] == 0:
                gains.levels_seen[n_seen] = level
                n_seen += 1
            gains.level_weights[level] += flow.weights[row]
            gains.by_level[level, sample.labels[row]] += flow.weights[row]

    branch_bits, class_bits, n_heavy = 0.0, 0.0, 0
    for place in range(n_seen):
        level = gains.levels_seen[place]
        n_heavy += gains.level_weights[level] > gains.min_leaf - EPSILON
        branch_bits += _bits(gains.whole_bits, gains.level_weights[level])
        gains.level_weights[level] = 0.0
        for label in range(len(gains.known)):
            class_bits += _bits(gains.whole_bits, gains.by_level[level, label])
            gains.by_level[level, label] = 0.0
    if n_heavy >= 2:
        saved = _information(gains, known) - (branch_bits - class_bits)
        _record(gains, column, saved if saved > EPSILON else 0.0, branch_bits, known, total)


@step
def _score_cuts(
    sample: Sample,
    flow: Flow,
    gains: Gains,
    start: int,
    stop: int,
    lane: int,
    known: float,
    total: float,
) -> None:
    column, n_classes, table = flow.sorted_by[lane], len(gains.known), gains.whole_bits
    least = max(gains.min_leaf, min(0.1 * known / n_classes, LARGEST_MINIMUM))
    if stop - start < 2 * least - EPSILON:
        return
    before, resolution = _information(gains, known), gains.resolution[column]
    previous, best, best_branch_bits, n_cuts = np.inf, 0.0, 0.0, 0
    left, values, rows = 0.0, sample.values[column], flow.lanes[lane]
    # Where most rows have the lowest value, as in a one-hot column, only the rest are read.
    rest = stop - (stop - start) // 4
    if start < rest < stop and values[rows[rest]] == values[rows[start]]:
        start, previous = _end_of_run(values, rows, rest, stop), values[rows[start]]
        left = _move_left_all_but(sample, flow, gains, rows[start:stop], known)
    for place in range(start, stop):
        row = rows[place]
        value = values[row]
        if previous + resolution < value and min(left, known - left) > least - EPSILON:
            n_cuts += 1
            # Weights that are not whole need logarithms, which a bound spares most cuts.
            if int(left) == left or not _most_saved(gains, left / known) <= best:
                branch_bits = _bits(table, left) + _bits(table, known - left)
                saved = before - branch_bits
                for label in range(n_classes):
                    part = gains.by_level[0, label]
                    saved += _bits(table, part) + _bits(table, gains.known[label] - part)
                if saved > best + EPSILON * total:
                    best, best_branch_bits, gains.cut[column] = saved, branch_bits, place
        previous = value
        left += flow.weights[row]
        gains.by_level[0, sample.labels[row]] += flow.weights[row]
    for label in range(n_classes):
        gains.by_level[0, label] = 0.0
    # Saying which of the cuts was taken costs bits too.
    best -= np.log2(max(n_cuts, 1.0))
    if best > EPSILON * total:
        _record(gains, column, best, best_branch_bits, known, total)


@step
def _end_of_run(values: Floats, rows: Ints, low: int, high: int) -> int:
    """The first place before `high` whose value is above that at `low`, or else `high`."""
    while high - low > 1:
        halfway = (low + high) // 2
        if values[rows[halfway]] == values[rows[low]]:
            low = halfway
        else:
            high = halfway
    return high


@step
def _move_left_all_but(sample: Sample, flow: Flow, gains: Gains, rest: Ints, known: float) -> float:
    """Give the left side the weight by class of the rows not in `rest`, and return its sum."""
    for label in range(len(gains.known)):
        gains.by_level[0, label] = gains.known[label]
    for row in rest:
        gains.by_level[0, sample.labels[row]] -= flow.weights[row]
        known -= flow.weights[row]
    return known


@step
def _most_saved(gains: Gains, left_share: float) -> float:
    """An upper bound on the bits that a cut saves, by ln r ≤ (r − 1)(r + 5) ÷ (4r + 2).

    Those bits are the sum of w·log₂ r, where a class's weight w on a side is r times its due.
    """
    most = 0.0
    for label in range(len(gains.known)):
        whole, part = gains.known[label], gains.by_level[0, label]
        if whole > EPSILON:
            due = whole * left_share
            most += _at_most(part, due) + _at_most(whole - part, whole - due)
    return most * BITS_PER_NAT


@step
def _at_most(weight: float, due: float) -> float:
    return weight * (weight - due) * (weight + 5 * due) / (due * (4 * weight + 2 * due))


@step
def _record(
    gains: Gains, column: int, saved: float, branch_bits: float, known: float, total: float
) -> None:
    """Score a test that saves so many bits. Missing values count as one more branch."""
    split = _bits(gains.whole_bits, total) - branch_bits - _bits(gains.whole_bits, total - known)
    gains.gain[column] = saved / total
    gains.ratio[column] = saved / split if split > EPSILON else 0.0


@step
def _information(gains: Gains, known: float) -> float:
    """The bits that it takes to give the classes of the rows with a value."""
    bits = _bits(gains.whole_bits, known)
    for label in range(len(gains.known)):
        bits -= _bits(gains.whole_bits, gains.known[label])
    return bits


@step
def _bits(whole_bits: Floats, weight: float) -> float:
    if 0 <= weight < len(whole_bits) and int(weight) == weight:
        return whole_bits[int(weight)]
    return weight * np.log2(weight) if weight > EPSILON else 0.0

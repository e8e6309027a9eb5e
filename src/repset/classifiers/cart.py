"""Growing one binary tree that lowers the squared error, which for classes is Gini impurity.

A node takes the best cut of a few columns (Breiman 2001). Most of scikit-learn's time goes in
sorting floats for that, so here each column is ranked once, and a node sorts those ranks by radix.
Without ranks, it takes the best of a few random cuts (Geurts, Ernst and Wehenkel 2006), each of
which passes between two rows with different targets.
"""

from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Int, Ints
from repset.runtime.compiling import bare_kernel, step

LEAF, UNDEFINED = -1, -2  # as in scikit-learn's nodes
FEW_ROWS = 32  # which are quickest sorted by counting the smaller keys
MAX_DIGIT_BITS = 11
ROW_BITS = 32  # a key is a row's rank, and then its number
ROW = (1 << ROW_BITS) - 1
MAX_TRIED_ROWS = 128  # of a node, on which a random cut is scored
REDRAWS = 16  # for each random cut, where the two rows agree in the column drawn


class TreeRows(NamedTuple):
    """Rows to learn from. Each adds its value to one output: 1 to its class, or a number to 0."""

    matrix: Array  # rows × columns
    ranks: Array  # columns × rows: among the column's distinct values, with NaN last; or empty
    outputs: Ints
    values: Floats
    weights: Floats


class Limits(NamedTuple):
    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int


class Division(NamedTuple):
    """Values up to the threshold go left. A merit below 0 is no cut."""

    merit: float
    column: int
    threshold: float
    missing_left: bool


class Scratch(NamedTuple):
    columns: Ints
    keys: Ints
    spare: Ints
    counts: Ints
    sums: Floats  # by output: of the rows on each side of a cut, and of all
    pending: Ints  # the nodes still to grow: each one's number, start, stop and depth

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_outputs: int) -> "Scratch":
        keys, spare = np.empty((2, n_rows), np.int64)
        counts, pending = np.empty(1 << MAX_DIGIT_BITS, np.int64), np.empty((n_rows, 4), np.int64)
        return cls(np.arange(n_columns), keys, spare, counts, np.empty((3, n_outputs)), pending)


@bare_kernel
def grow_nodes(
    data: TreeRows,
    rows: Ints,
    limits: Limits,
    seed: int,
    scratch: Scratch,
    nodes: Array,
    means: Floats,
) -> tuple[int, int]:
    """Fill scikit-learn's `nodes`, and their `means` by output. Return their number and depth."""
    np.random.seed(seed)  # noqa: NPY002  (Numba's own generator, one to a thread)
    waiting, count, deepest = _push(scratch.pending, 0, 0, 0, len(rows), 0), 1, 0
    while waiting:
        waiting -= 1
        top = scratch.pending[waiting]
        number, start, stop, depth = top[0], top[1], top[2], top[3]
        node, own, deepest = nodes[number], rows[start:stop], max(deepest, depth)
        is_mixed = _fill_leaf(data, own, node, means[number], scratch.sums[2])
        if not is_mixed or depth == limits.max_depth or len(own) < limits.min_samples_split:
            continue
        if len(data.ranks):
            cut = _best_of_some(data, own, node.weighted_n_node_samples, limits, scratch)
        else:
            cut = _best_of_random(data, own, limits.max_features, scratch.sums)
        if cut.merit >= 0:
            middle = start + _divide(data.matrix, own, cut, node, scratch.spare)
            node.left_child, node.right_child = count, count + 1
            waiting = _push(scratch.pending, waiting, count + 1, middle, stop, depth + 1)
            waiting = _push(scratch.pending, waiting, count, start, middle, depth + 1)
            count += 2
    return count, deepest


@step
def _push(pending: Ints, waiting: int, number: int, start: int, stop: int, depth: int) -> int:
    top = pending[waiting]
    top[0], top[1], top[2], top[3] = number, start, stop, depth
    return waiting + 1


@step
def _fill_leaf(data: TreeRows, rows: Ints, node: Any, means: Floats, totals: Floats) -> bool:
    """Make the node a leaf of these rows, sum them by output, and say whether they differ."""
    outputs, values = data.outputs, data.values
    weight, squares, is_mixed = 0.0, 0.0, False
    for row in rows:
        means[outputs[row]] += data.weights[row] * values[row]
        squares += data.weights[row] * values[row] ** 2
        weight += data.weights[row]
        is_mixed |= _differ(data, row, rows[0])
    node.impurity = squares / weight
    for output in range(len(means)):
        totals[output] = means[output]
        if means[output]:  # of many classes, a node has few
            means[output] /= weight
            node.impurity -= means[output] ** 2
    node.n_node_samples, node.weighted_n_node_samples = len(rows), weight
    node.left_child = node.right_child = LEAF
    node.feature = node.threshold = UNDEFINED
    return is_mixed


@step
def _best_of_some(
    data: TreeRows, rows: Ints, weight: float, limits: Limits, scratch: Scratch
) -> Division:
    """The best cut by `max_features` random columns, or by more if those are all constant."""
    columns, best, varied = scratch.columns, Division(-1.0, 0, 0.0, False), False
    sums = scratch.sums
    for tried in range(len(columns)):
        if varied and tried >= limits.max_features:
            break
        drawn = tried + _draw(len(columns) - tried)
        column = columns[drawn]
        columns[drawn], columns[tried] = columns[tried], column
        ranks, keys = data.ranks[column], scratch.keys[: len(rows)]
        low = high = ranks[rows[0]]
        for at in range(len(rows)):
            rank = ranks[rows[at]]
            keys[at], low, high = rank << ROW_BITS | rows[at], min(low, rank), max(high, rank)
        if low == high:
            continue
        varied, n_known = True, len(rows)
        if high == low + 1:
            cut = _only_cut(data, column, keys, high, sums, weight, limits.min_samples_leaf)
            best = cut if cut.merit > best.merit else best
            continue
        _sort_keys(keys, scratch.spare, scratch.counts, low, high)
        if np.isnan(data.matrix[keys[-1] & ROW, column]):
            while keys[n_known - 1] >> ROW_BITS == high:
                n_known -= 1
        for first in range(0, len(rows) if n_known == len(rows) else n_known + 1, n_known):
            cut = _best_cut(data, column, keys, first, sums, weight, limits.min_samples_leaf)
            best = cut if cut.merit > best.merit else best
    return best


@step
def _only_cut(
    data: TreeRows, column: int, keys: Ints, high: int, sums: Floats, weight: float, least: int
) -> Division:
    """The cut of a column with two values, as a category's 0 and 1, which needs no sort."""
    for output in range(sums.shape[1]):
        sums[0, output], sums[1, output] = sums[2, output], 0
    below, above, n_right, right_weight = 0, 0, 0, 0.0
    for key in keys:
        if key >> ROW_BITS < high:
            below = key & ROW
        else:
            above, n_right = key & ROW, n_right + 1
            sums[1, data.outputs[above]] += data.weights[above] * data.values[above]
            right_weight += data.weights[above]
    if min(n_right, len(keys) - n_right) < least:
        return Division(-1.0, 0, 0.0, False)
    for output in range(sums.shape[1]):
        sums[0, output] -= sums[1, output]
    threshold = _between(data.matrix[below, column], data.matrix[above, column], 0.5)
    return Division(_merit(sums, weight - right_weight, right_weight), column, threshold, False)


@step
def _sort_keys(keys: Ints, spare: Ints, counts: Ints, low: int, high: int) -> None:
    """Sort keys whose ranks run from `low` to `high`."""
    if len(keys) <= FEW_ROWS:
        for key in keys:
            place = 0
            for at in range(len(keys)):
                place += keys[at] < key
            spare[place] = key
        for at in range(len(keys)):
            keys[at] = spare[at]
        return
    n_bits, most = _bit_length(high - low), min(_bit_length(len(keys)) + 1, MAX_DIGIT_BITS)
    n_passes = -(-n_bits // most)
    width = -(-n_bits // n_passes)
    mask, base = (1 << width) - 1, low << ROW_BITS
    for digit in range(n_passes):
        shift, start = ROW_BITS + digit * width, 0
        for bucket in range(mask + 1):
            counts[bucket] = 0
        for key in keys:
            counts[(key - base) >> shift & mask] += 1
        for bucket in range(mask + 1):
            counts[bucket], start = start, start + counts[bucket]
        for key in keys:
            bucket = (key - base) >> shift & mask
            spare[counts[bucket]] = key
            counts[bucket] += 1
        for at in range(len(keys)):
            keys[at] = spare[at]


@step
def _bit_length(number: int) -> int:
    length = 0
    while number >> length:
        length += 1
    return length


@step
def _best_cut(
    data: TreeRows, column: int, keys: Ints, first: int, sums: Floats, weight: float, least: int
) -> Division:
    """Move the sorted rows left one by one, from `first` on and then from the start.

    So missing values stay on the right or, where they begin at `first`, go left before the rest.
    """
    best, best_at, n_rows, left, totals = -1.0, 1, len(keys), sums[0], sums[2]
    left_weight = left_squares = right_squares = 0.0
    for each in range(len(totals)):
        left[each] = 0
        right_squares += totals[each] ** 2
    key = keys[first]
    for moved in range(1, n_rows - least + 1):
        row, rank, at = key & ROW, key >> ROW_BITS, first + moved
        output, amount = data.outputs[row], data.weights[row] * data.values[row]
        left_squares += amount * (2 * left[output] + amount)
        right_squares -= amount * (2 * (totals[output] - left[output]) - amount)
        left[output] += amount
        left_weight += data.weights[row]
        key = keys[at if at < n_rows else at - n_rows]
        right_weight = weight - left_weight
        merit = left_squares * right_weight + right_squares * left_weight
        merit /= left_weight * right_weight
        # Selecting is quicker than branching, as no processor can foresee which cut is better.
        merit = merit if (key >> ROW_BITS > rank) & (moved >= least) & (right_weight > 0) else -1.0
        best_at = at if merit > best else best_at
        best = merit if merit > best else best
    below, above = keys[best_at - 1 - n_rows] & ROW, keys[best_at - n_rows] & ROW
    threshold = _between(data.matrix[below, column], data.matrix[above, column], 0.5)
    return Division(best, column, threshold, first > 0)


@step
def _best_of_random(data: TreeRows, rows: Ints, n_cuts: int, sums: Floats) -> Division:
    best, n_scored = Division(-1.0, 0, 0.0, False), 0
    for _ in range(REDRAWS * n_cuts):
        one, place = rows[_draw(len(rows))], _draw(len(rows))
        while not _differ(data, one, rows[place]):
            place = place + 1 if place + 1 < len(rows) else 0
        column = _draw(data.matrix.shape[1])
        low, high = data.matrix[one, column], data.matrix[rows[place], column]
        if low == high:
            continue
        threshold = _between(low, high, np.random.random())  # noqa: NPY002
        merit = _merit_of_cut(data, rows[:MAX_TRIED_ROWS], column, threshold, sums)
        if merit > best.merit:
            best = Division(merit, column, threshold, False)
        n_scored += merit >= 0
        if n_scored == n_cuts:
            break
    return best


@step
def _merit_of_cut(data: TreeRows, rows: Ints, column: int, threshold: float, sums: Floats) -> float:
    for output in range(sums.shape[1]):
        sums[0, output] = sums[1, output] = 0
    left_weight = right_weight = 0.0
    for row in rows:
        is_left, weight = int(data.matrix[row, column] <= threshold), data.weights[row]
        sums[1 - is_left, data.outputs[row]] += weight * data.values[row]
        left_weight += weight * is_left
        right_weight += weight * (1 - is_left)
    return _merit(sums, left_weight, right_weight)


@step
def _merit(sums: Floats, left_weight: float, right_weight: float) -> float:
    """The sum of squares that a cut explains, or -1 if it leaves one side empty."""
    if left_weight <= 0 or right_weight <= 0:
        return -1.0
    left_squares = right_squares = 0.0
    for output in range(sums.shape[1]):
        left_squares += sums[0, output] ** 2
        right_squares += sums[1, output] ** 2
    return left_squares / left_weight + right_squares / right_weight


@step
def _divide(matrix: Array, rows: Ints, cut: Division, node: Any, spare: Ints) -> int:
    """Write the cut in the node, move the rows that go left to the front, and count them.

    Each side keeps its order, so the first rows of a node stay a random sample of it.
    """
    n_left, has_missing = 0, False
    for at in range(len(rows)):
        row = rows[n_left] = spare[at - n_left] = rows[at]
        value = matrix[row, cut.column]
        is_missing = np.isnan(value)
        has_missing |= is_missing
        n_left += (value <= cut.threshold) | (is_missing & cut.missing_left)
    for at in range(n_left, len(rows)):
        rows[at] = spare[at - n_left]
    node.feature, node.threshold = cut.column, cut.threshold
    node.missing_go_to_left = cut.missing_left if has_missing else 2 * n_left > len(rows)
    return n_left


@step
def _between(one: float, other: float, share: float) -> float:
    """Beside a missing value, it is the threshold that parts all others from those."""
    threshold = np.float64(one) * (1 - share) + np.float64(other) * share
    return np.inf if np.isnan(threshold) else threshold


@step
def _differ(data: TreeRows, one: Int, other: Int) -> bool:
    return (data.outputs[one] != data.outputs[other]) | (data.values[one] != data.values[other])


@step
def _draw(n: int) -> int:
    return int(np.random.random() * n)  # noqa: NPY002

"""Finding "no data" markers, such as 999999999 or -3.4e38, so that they do not set a scale.

A column's bulk is the shortest run of over half of its distinct values from which all the others
lie more than 1,000 times its span away. Only the lowest and highest few need to be looked at.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.errors import counted, listing
from repset.runtime.compiling import bare_kernel, step
from repset.space.sums import Aggregate, columns_of, through
from repset.tables import Column, Kind
from repset.tables.hashing import frozen

MIN_SPANS_AWAY = 1000
EXTREMES = 16
GLANCED_ROWS = 256
MAX_NAMED_COLUMNS = 5
# Fewer may lie close by chance, as do a rare word's weights among the zeros of other rows.
MIN_VALUES_BESIDE_ZERO = 5
# Values that differ by less than this share differ by rounding alone, which is no span.
MIN_RELATIVE_SPAN = 1e-12


class Bulk(NamedTuple):
    """Per column, the limits of its ordinary values; and the markers of those that have any."""

    low: Floats
    high: Floats
    markers: dict[int, Floats]

    def excludes(self, numbers: Floats) -> Mask:
        return (numbers < self.low) | (numbers > self.high)


def find_bulk(numbers: Floats, aggregate: Aggregate, shows_all: bool) -> Bulk:
    """`numbers` shows at least each column's lowest and highest value. `aggregate` has them all."""
    low, high = np.full(numbers.shape[1], np.inf), np.full(numbers.shape[1], -np.inf)
    doubtful, fractions = np.ones(len(low), bool), np.zeros(len(low))
    _rule_out(frozen(numbers), low, high, fractions, doubtful)
    if shows_all:  # a bulk of whole numbers spans at least 1
        doubtful &= (fractions > 0) | (high > low + MIN_SPANS_AWAY)
    if not doubtful.any():
        return Bulk(low, high, {})
    aggregate = through(aggregate, lambda part: columns_of(part, doubtful))
    extremes = aggregate(_extremes, lambda parts: _extremes(np.vstack(parts)))
    some, places = _bulk_of(extremes), np.flatnonzero(doubtful)
    low[places], high[places] = some.low, some.high
    return Bulk(low, high, {int(places[at]): found for at, found in some.markers.items()})


def find_sparse_bulk(matrix: Any) -> Bulk:
    """The same for a CSR matrix."""
    lowest, negated_highest = np.full((2, matrix.shape[1], EXTREMES), np.inf)
    has_zero = np.bincount(matrix.indices, minlength=matrix.shape[1]) < matrix.shape[0]
    lowest[has_zero, 0] = negated_highest[has_zero, 0] = 0
    _find_sparse_extremes(frozen(matrix.data), frozen(matrix.indices), lowest, negated_highest)
    return _bulk_of(_joined(lowest, negated_highest))


def _bulk_of(extremes: Floats) -> Bulk:
    bulk = Bulk(extremes[0].copy(), extremes[-1].copy(), {})
    _narrow(np.ascontiguousarray(extremes.T), np.empty(2 * EXTREMES), bulk.low, bulk.high)
    is_marker = bulk.excludes(extremes)
    for at in np.flatnonzero(is_marker.any(axis=0)).tolist():
        bulk.markers[at] = np.unique(extremes[is_marker[:, at], at])
    return bulk


def describe_markers(bulk: Bulk, columns: Sequence[Column], counts: Ints) -> list[str]:
    """One sentence on each column that has markers, or on the first few of many."""
    marked, notes = list(bulk.markers), []
    for at in marked[:MAX_NAMED_COLUMNS]:
        markers = [_as_text(value, columns[at]) for value in bulk.markers[at]]
        notes.append(
            f"Column {columns[at].name!r} has {counted(int(counts[at]), 'cell')} far from all the "
            f"others ({', '.join(markers)}), which did not set its scale. If that means "
            '"no data", make it a missing value.'
        )
    if rest := [columns[at].name for at in marked[MAX_NAMED_COLUMNS:]]:
        notes.append(f"There are such cells in {listing(rest)} too.")
    return notes


def _as_text(value: float, column: Column) -> str:
    if column.kind is Kind.DATE:
        return str(np.datetime64(int(value), "s").astype("datetime64[D]"))
    return f"{value:.15g}"


def _extremes(numbers: Floats) -> Floats:
    """Each column's lowest distinct values, then its highest, ascending. Unused places are NaN."""
    lowest, negated_highest = np.full((2, numbers.shape[1], EXTREMES), np.inf)
    _find_extremes(frozen(numbers), lowest, negated_highest)
    return _joined(lowest, negated_highest)


def _joined(lowest: Floats, negated_highest: Floats) -> Floats:
    both = np.hstack([lowest, -negated_highest[:, ::-1]])
    both[np.isinf(both)] = np.nan
    return both.T


@bare_kernel
def _rule_out(
    numbers: Floats, low: Floats, high: Floats, fractions: Floats, doubtful: Mask
) -> None:
    """Find each column's range, and count its fractions. Clear those spread all over their range.

    Of 64 equal parts of the range, a bulk with markers touches two, and each marker one more.
    """
    for row in range(len(numbers)):
        for column in range(len(low)):
            value = numbers[row, column]
            low[column], high[column] = np.fmin(value, low[column]), np.fmax(value, high[column])
            fractions[column] += value > np.floor(value)
    for column in range(len(low)):
        parts, touched, rate = 0, 0, 63 / (high[column] - low[column] + 1e-300)
        for value in numbers[:GLANCED_ROWS, column]:
            if not np.isnan(value):
                part = 1 << int((value - low[column]) * rate)
                touched += parts & part == 0
                parts |= part
                if touched > EXTREMES + 2:
                    doubtful[column] = False
                    break


@bare_kernel
def _find_extremes(numbers: Floats, lowest: Floats, negated_highest: Floats) -> None:
    for row in range(len(numbers)):
        for column in range(len(lowest)):
            _offer(numbers[row, column], column, lowest, negated_highest)


@bare_kernel
def _find_sparse_extremes(
    values: Floats, columns: Ints, lowest: Floats, negated_highest: Floats
) -> None:
    for entry in range(len(values)):
        _offer(values[entry], columns[entry], lowest, negated_highest)


@step
def _offer(value: float, column: int, lowest: Floats, negated_highest: Floats) -> None:
    if value < lowest[column, EXTREMES - 1]:
        _insert(lowest[column], value)
    if -value < negated_highest[column, EXTREMES - 1]:
        _insert(negated_highest[column], -value)


@step
def _insert(ordered: Floats, value: float) -> None:
    """Put a value in its place, unless it is there. Loops of fixed length need no branches."""
    is_there = False
    for place in range(EXTREMES):
        is_there |= ordered[place] == value
    if not is_there:
        for place in range(EXTREMES):
            held = ordered[place]
            ordered[place] = held if held < value else value
            value = held if held > value else value


@bare_kernel
def _narrow(extremes: Floats, values: Floats, low: Floats, high: Floats) -> None:
    """Bring `low` and `high` in to the shortest run that the other values are far from."""
    for column in range(len(extremes)):
        count, has_zero = 0, False
        for value in extremes[column]:  # the two lists overlap where a column has few values
            if not np.isnan(value) and (count == 0 or value > values[count - 1]):
                values[count] = value
                count += 1
                has_zero |= value == 0
        middle = values[count // 2] - values[(count - 1) // 2]  # which every such run holds
        if MIN_SPANS_AWAY * middle > high[column] - low[column]:
            continue
        for first in range(count):
            for last in range(first + count // 2, count):
                bottom, top = values[first], values[last]
                span, drops_zero = top - bottom, has_zero and not bottom <= 0 <= top
                if (
                    MIN_RELATIVE_SPAN * abs(top) < span < high[column] - low[column]
                    and not (drops_zero and last - first + 1 < MIN_VALUES_BESIDE_ZERO)
                    and (first == 0 or bottom - values[first - 1] > MIN_SPANS_AWAY * span)
                    and (last == count - 1 or values[last + 1] - top > MIN_SPANS_AWAY * span)
                ):
                    low[column], high[column] = bottom, top

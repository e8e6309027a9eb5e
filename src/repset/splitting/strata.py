"""What a stratified split spreads evenly, where that is not simply the target's classes.

Rows with several labels are dealt as by Sechidis, Tsoumakas and Vlahavas (2011): the rarest label
first, each row to the part that most lacks it. Here a row's other labels count too, parts get
exactly their sizes, and rows are then swapped between parts wherever that evens the labels out.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from repset.arrays import Floats, Ints, Mask
from repset.counting import rank_bands
from repset.errors import InputError
from repset.runtime.compiling import kernel, step
from repset.tables import Data, Kind, Table, Target, TargetKind, read_target
from repset.tables.cells import Cells, level_codes
from repset.tables.grouping import columns_of, combinations, names_columns
from repset.tables.row_values import row_cells
from repset.tables.side_columns import SideColumn

BANDS = 5
MAX_LEVELS = 20  # a column of more numbers than this is cut into bands
MIN_MEAN_ROWS = 5  # in a combination; with fewer, each column is spread on its own
MAX_MARKS = 250_000_000
SWAPS_PER_ROW = 20
MAX_SWAPS = 1_000_000


def stratified_by(data: Data, stratify: Any) -> Data:
    """The data with strata: the values given, or the target and the columns named."""
    table = data.table
    given = columns_of(stratify, table)
    is_named = names_columns(stratify, len(table))
    if len(given) == 1 and not is_named:
        strata = read_target(stratify, table, TargetKind.ANY)
        return replace(data, strata=strata, target=data.target or strata)
    columns = [_levels(row_cells(each, table, "stratum"), table) for each in given]
    if is_named and data.target is not None:
        columns = [*_target_levels(data.target), *columns]
    rows, codes = np.arange(len(table)), combinations([np.zeros_like(columns[0]), *columns])
    if MIN_MEAN_ROWS * (codes.max() + 1) <= max(len(table), MIN_MEAN_ROWS * MAX_LEVELS):
        strata = Target(codes, np.arange(codes.max() + 1), codes, rows)
    else:
        marks = _one_hot(columns)
        strata = Target(marks, np.arange(marks.shape[1]), marks, rows)
    return replace(data, strata=strata)


def marks_of(target: Target) -> Mask:
    """Several labels as they are, or several numbers as a label for each band of each."""
    return _one_hot(_target_levels(target)) if target.is_numeric else target.values


def _target_levels(target: Target) -> list[Ints]:
    columns = target.values.reshape(len(target), -1).T
    return [rank_bands(each, BANDS) if target.is_numeric else each.astype(int) for each in columns]


def _levels(cells: Cells, table: Table) -> Ints:
    """A column's categories or bands, from 1; 0 is missing."""
    levels, codes = level_codes(cells)
    if len(levels) > MAX_LEVELS:
        column, values = SideColumn("stratum", table, lambda: cells).reading
        is_measured = column.kind in (Kind.NUMBER, Kind.DATE) and not column.fault
        if is_measured and not hasattr(cells, "dictionary"):
            codes = np.where(np.isnan(values), np.nan, rank_bands(values, BANDS))
    return np.nan_to_num(codes + 1).astype(np.int64)


def _one_hot(columns: list[Ints]) -> Mask:
    n_levels = sum(int(column.max()) + 1 for column in columns)
    if len(columns[0]) * n_levels > MAX_MARKS:
        raise InputError(f"{n_levels:,} values are too many to stratify by. Name coarser columns.")
    return np.hstack([column[:, None] == np.arange(column.max() + 1) for column in columns])


def stratify_labels(labels: Mask, sizes: Ints, rng: np.random.Generator) -> Ints:
    """Each row's part, given rows × labels of 0 and 1, and part sizes that add up to the rows.

    >>> labels = np.array([[1, 0], [1, 1], [0, 1], [1, 0], [1, 1], [0, 1]])
    >>> parts = stratify_labels(labels, np.array([3, 3]), np.random.default_rng(0))
    >>> labels[parts == 0].sum(axis=0)
    array([2, 2])
    """
    n_rows, totals = len(labels), np.count_nonzero(labels, axis=0)
    marks = csr_array(labels[:, np.argsort(totals, kind="stable")] != 0)
    starts, held = marks.indptr.astype(np.int64), marks.indices.astype(np.int64)
    totals, shares = np.sort(totals), sizes / n_rows
    # An error of one row matters most where few rows have the label, or few lack it.
    weights = 1 / np.maximum(np.minimum(totals, n_rows - totals), 1)
    lacking = np.outer(shares, totals)
    rarest = np.where(np.diff(starts), np.r_[held, 0][starts[:-1]], len(totals))
    order = np.argsort(rarest + rng.random(n_rows))
    parts = np.empty(n_rows, np.int64)
    _deal(order, starts, held, weights, shares, sizes.astype(np.int64), lacking, parts)
    pairs = rng.integers(n_rows, size=(min(SWAPS_PER_ROW * n_rows, MAX_SWAPS), 2))
    _swap(pairs, starts, held, weights, lacking, parts)
    return parts


@kernel
def _deal(
    order: Ints,
    starts: Ints,
    held: Ints,
    weights: Floats,
    shares: Floats,
    room: Ints,
    lacking: Floats,
    parts: Ints,
) -> None:
    for row in order:
        own, best, most = held[starts[row] : starts[row + 1]], -1, -np.inf
        for part in range(len(room)):
            need = 1e-9 * (room[part] - 0.5) / shares[part] / len(parts)  # breaks ties
            for label in own:
                need += weights[label] * (lacking[part, label] - 0.5) / shares[part]
            if room[part] and need > most:
                best, most = part, need
        parts[row] = best
        room[best] -= 1
        for label in own:
            lacking[best, label] -= 1


@kernel
def _swap(
    pairs: Ints, starts: Ints, held: Ints, weights: Floats, lacking: Floats, parts: Ints
) -> None:
    """Swap each pair of rows, unless that raises the weighted squares of what the parts lack."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        here, there = parts[one], parts[other]
        if here == there:
            continue
        rise = _move(one, here, there, starts, held, weights, lacking)
        rise += _move(other, there, here, starts, held, weights, lacking)
        if rise < 1e-12:
            parts[one], parts[other] = there, here
        else:
            _move(one, there, here, starts, held, weights, lacking)
            _move(other, here, there, starts, held, weights, lacking)


@step
def _move(
    row: int, source: int, sink: int, starts: Ints, held: Ints, weights: Floats, lacking: Floats
) -> float:
    """Count a row's labels in another part. Return half of the rise in the weighted squares."""
    rise = 0.0
    for entry in range(starts[row], starts[row + 1]):
        label = held[entry]
        rise += weights[label] * (1 + lacking[source, label] - lacking[sink, label])
        lacking[source, label] += 1
        lacking[sink, label] -= 1
    return rise

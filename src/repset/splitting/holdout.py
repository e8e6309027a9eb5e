"""One split of a table, as positions or as rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from repset.arrays import Ints
from repset.counting import apportion, as_rows
from repset.errors import InputError, counted, warn
from repset.options import DecimalMark, Names
from repset.parameters import Seed, generator
from repset.splitting.base import TARGET_KINDS, Splitter, guard_split, make_splitter, read_input
from repset.splitting.leaks import Guarded
from repset.splitting.partition import DEFAULT_SIZES, Plan, Size
from repset.tables import Table, Target, read_target
from repset.tables.grouping import names_columns
from repset.tables.opening import open_container
from repset.tables.row_values import row_cells
from repset.tables.target import MANY_CLASSES, is_pandas
from repset.tables.time import Gap


def split(
    X: Any,
    y: Any = None,
    *,
    method: str | Splitter | None = None,
    sizes: Sequence[Size] = DEFAULT_SIZES,
    groups: Any = None,
    time: Any = None,
    gap: Gap = None,
    stratify: Any = None,
    random_state: Seed = None,
    group_copies: bool | None = None,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    **parameters: Any,
) -> list[Ints]:
    """Divide the rows of `X` into parts, and return the ascending positions of each.

    Unless a method is named, entities and copies stay in one part, and if the labels drift with a
    date, the latest rows are held out. A warning says so.

    >>> import repset
    >>> X = [[0], [1], [3], [7], [12], [20]]
    >>> repset.split(X, method="kennard-stone", sizes=(4, 2))
    [array([0, 3, 4, 5]), array([1, 2])]

    Args:
        X: The table.
        y: Classes, numbers, or several labels or numbers for each row.
        method: random, stratified, clusters, kennard-stone, spxy, duplex, nearest-neighbor,
            closest-pair or twinning. By default stratified, or random where there is no `y`.
        sizes: Shares, percentages or row counts, training first and test last. One may be None,
            for the rest. They are met to the row, unless groups or time prevent it.
        groups: A label for each row, the names of columns, or "none". Rows that share a label stay
            in one part.
        time: Dates or numbers, the name of a column, or "none". Later rows go to later parts.
        gap: How long before each held-out part the rows are left out, such as "7d".
        stratify: What to spread evenly: values in place of `y`, or names of columns besides it.
        random_state: A seed, which makes the result repeat.
        group_copies: Whether identical rows stay in one part, like a group.
        ignore: Columns that the method does not look at.
        categorical: Columns to read as categories, by name or position.
        numeric: Columns to read as numbers, even if they look like identifiers.
        decimal: The decimal mark, where text leaves it open.
        day_first: Whether 01/02/2024 is 1 February, where text leaves it open.
        parameters: The method's own, such as `metric`. `repset methods NAME` lists them.
    """
    splitter = make_splitter(
        method,
        y is not None or stratify is not None,
        random_state=random_state,
        group_copies=group_copies,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        decimal=decimal,
        day_first=day_first,
        **parameters,
    )
    data = read_input(X, y, groups, time, splitter.read_options())
    plan = Plan.of_sizes(sizes, len(data))
    return _parts(splitter, guard_split(data, method, gap, stratify, group_copies), plan, method)


def train_test_split(
    X: Any,
    y: Any = None,
    *others: Any,
    test_size: Size = None,
    train_size: Size = None,
    stratify: Any = None,
    shuffle: bool | None = None,
    method: str | Splitter | None = None,
    groups: Any = None,
    time: Any = None,
    gap: Gap = None,
    random_state: Seed = None,
    group_copies: bool | None = None,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    **parameters: Any,
) -> list[Any]:
    """Return the training and the test rows of each array, in the type that it came in.

    The second array is the target. A size is a share or a row count. By default a quarter tests,
    and the rest trains. Rows keep their order, unless `shuffle` is True. With `shuffle=False` the
    last rows test. The other arguments are those of `split`.

    >>> import repset
    >>> X, y = [[row] for row in range(8)], list("aaaabbbb")
    >>> X_train, X_test, y_train, y_test = repset.train_test_split(X, y, random_state=0)
    >>> len(X_train), y_test
    (6, ['a', 'b'])
    """
    arrays = [X, *([] if y is None else [y]), *others]
    if shuffle is not None and not shuffle:
        if any(given is not None for given in (stratify, method, groups, time, gap)):
            raise InputError(
                "shuffle=False holds out the last rows, so it goes with none of stratify, method, "
                "groups, time and gap."
            )
        from sklearn import model_selection

        sizes = {"test_size": test_size, "train_size": train_size}
        return list(model_selection.train_test_split(*arrays, shuffle=False, **sizes))
    make = partial(
        make_splitter,
        method,
        random_state=random_state,
        group_copies=group_copies,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        decimal=decimal,
        day_first=day_first,
        **parameters,
    )
    splitter = make(y is not None or stratify is not None)
    data = read_input(X, None, groups, time, splitter.read_options())
    for array in arrays[1:]:
        _check_rows(array, data.table)
    if y is not None and (stratify is None or names_columns(stratify, len(data))):
        data = replace(data, target=_target(y, data.table, is_needed=method is not None))
        if data.target is None and stratify is None:
            splitter = make(False)
    plan = holdout_plan(train_size, test_size, len(data))
    found = guard_split(data, method, gap, stratify, group_copies)
    train, *_, test = _parts(splitter, found, plan, method)
    if shuffle:
        train, test = map(generator(random_state).permutation, (train, test))
    return [_take(array, rows) for array in arrays for rows in (train, test)]


def holdout_plan(train_size: Size, test_size: Size, n_rows: int) -> Plan:
    """Training and test, and between them any rows that neither wants."""
    if train_size is None and test_size is None:
        test_size = 0.25
    if train_size is None or test_size is None:
        return Plan.of_sizes([train_size, test_size], n_rows)
    train, test = as_rows(train_size, n_rows), as_rows(test_size, n_rows)
    if train + test > n_rows:
        raise InputError(f"train_size and test_size add up to more than the {n_rows:,} rows.")
    counts = apportion(n_rows, np.array([train, n_rows - train - test, test], dtype=object))
    if not counts[1]:
        return Plan.of_sizes([train_size, None], n_rows)
    return Plan(Plan.of_sizes(counts.tolist(), n_rows).sizes, ("train", "unused", "test"))


def _parts(splitter: Splitter, found: Guarded, plan: Plan, method: object) -> list[Ints]:
    partition = splitter.partition(found.warn(), plan)
    if method is not None:
        partition.warn_of_copies(found.data)
    if unused := partition.n_rows - sum(map(len, partition.picks)):
        warn(f"The gap and the groups leave {counted(unused, 'row')} out of the split by time.")
    return partition.parts


def _check_rows(array: Any, table: Table) -> None:
    if is_pandas(array):  # whose index must match too
        row_cells(array if array.ndim == 1 else array.iloc[:, 0], table, "target")
    elif (n_rows := array.shape[0] if hasattr(array, "shape") else len(array)) != len(table):
        raise InputError(
            f"The table has {len(table):,} rows but another array has {n_rows:,}. "
            "Give one value for each row."
        )


def _target(y: Any, table: Table, is_needed: bool) -> Target | None:
    """The second array as a target, unless it is none, as masks or translations are not."""
    try:
        target = read_target(y, table, TARGET_KINDS)
    except InputError as error:
        if is_needed:
            raise
        warn(f"The split is not stratified, as the second array is no target. {error}")
        return None
    is_all_distinct = len(target.classes) > max(MANY_CLASSES, len(target) / 2)
    return None if is_all_distinct and not is_needed else target


def _take(array: Any, rows: Ints) -> Any:
    if isinstance(array, Table | Target) or is_pandas(array):
        return array.take(rows)
    if issparse(array):
        return array.tocsr()[rows].asformat(array.format)
    if isinstance(array, pa.Table | pa.RecordBatch):
        return open_container(array).take(rows, [])
    if isinstance(array, pa.Array | pa.ChunkedArray):
        return array.take(rows)
    return array[rows] if hasattr(array, "shape") else [array[row] for row in rows.tolist()]

"""Groups, from one column or several."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Ints
from repset.errors import InputError, counted, listing, warn
from repset.options import Names
from repset.tables.cells import BLANKS, Cells, comparable, is_text, tidy
from repset.tables.naming import as_list, split_at_commas
from repset.tables.opening import open_container
from repset.tables.row_values import read_groups
from repset.tables.side_columns import SideColumn, find_side_column, side_columns
from repset.tables.table import Table
from repset.tables.target import Target


def names_columns(given: Any, n_rows: int) -> bool:
    """Whether this is one or more names of columns, rather than a value for each row."""
    if not isinstance(given, list | tuple) or not 0 < len(given) < n_rows:
        return isinstance(given, str)
    return all(isinstance(key, str) for key in given) and len(set(given)) == len(given)


def named_columns(given: Any, table: Table) -> list[SideColumn]:
    known = [column.name for column in side_columns(table)]
    return [find_side_column(key, table) for key in split_at_commas(as_list(given), known)]


def columns_of(given: Any, table: Table) -> list[Any]:
    """The values of each column that `given` names or holds."""
    if names_columns(given, len(table)):
        return [column.cells for column in named_columns(given, table)]
    is_rows = isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple)
    if not is_rows and len(getattr(given, "shape", ())) != 2:
        return [given]
    container = open_container(given)
    if container.index is not None:  # as series, so that their index is checked
        return [given.iloc[:, position] for position in range(container.n_columns)]
    return [container.cells(position) for position in range(container.n_columns)]


def read_grouping(groups: Any, table: Table) -> Target:
    """Each row's group. Of several columns, rows that share a value in any are one group.

    Where that ties most rows together, the columns cross, as sites do with their patients'
    numbers. A group is then one combination of values.
    """
    columns = columns_of(groups, table)
    if len(columns) == 1:
        return read_groups(columns[0] if names_columns(groups, len(table)) else groups, table)
    codes = [read_groups(column, table).values for column in columns]
    joined = reduce(linked, codes)
    if _cross(joined, codes):
        warn_of_crossing()
        joined = combinations(codes)
    return as_groups(joined, groups if not names_columns(groups, len(table)) else joined)


def are_crossed(n_rows: int, largest_linked: int, largest_own: int) -> bool:
    """Whether linking some columns made a group too large to deal, beside the largest in any."""
    return largest_linked > max(n_rows / 2, largest_own) or largest_linked == n_rows


def warn_of_crossing() -> None:
    warn(
        "The group columns cross, so their values cannot each stay in one part. A group is "
        "one combination of them. To keep one column's values whole, name it alone."
    )


def _cross(joined: Ints, columns: Sequence[Ints]) -> bool:
    return are_crossed(len(joined), largest(joined), max(map(largest, columns)))


def entity_codes(cells: Cells, table: Table) -> Ints:
    """Each row's entity. A row without one is an entity of its own."""
    cells = comparable(cells)
    missing = (tidy(cells, BLANKS) if is_text(cells) else cells).is_null()
    if not missing.true_count:
        return read_groups(cells, table).values
    rows = pc.indices_nonzero(pc.invert(missing)).to_numpy().astype(np.intp)
    codes = len(rows) + np.arange(len(table))
    codes[rows] = read_groups(cells.take(rows), table.take(rows)).values
    return np.unique(codes, return_inverse=True)[1]


def as_groups(codes: Ints, given: Any = None) -> Target:
    names = np.arange(codes.max() + 1)
    return Target(codes, names, codes if given is None else given, np.arange(len(codes)))


def largest(codes: Ints) -> int:
    """The number of rows in the largest group."""
    return int(np.bincount(codes).max())


def combinations(columns: Sequence[Ints]) -> Ints:
    """A code for each combination of codes, in the order of the first column, then the next."""

    def combined(one: Ints, other: Ints) -> Ints:
        return np.unique(one * (other.max() + 1) + other, return_inverse=True)[1]

    return reduce(combined, columns)


def linked(one: Ints, other: Ints) -> Ints:
    """Codes that join the rows which share a code in either."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    other = other + one.max() + 1
    links = coo_array((np.ones(len(one)), (one, other)), shape=(other.max() + 1,) * 2)
    codes = connected_components(links, directed=False)[1][one]
    return np.unique(codes, return_inverse=True)[1]


def check_no_shared_group(train: Table, test: Table, groups: Names) -> None:
    """Refuse a group that would be both learnt and tested."""
    own, n_train = named_columns(groups, train), len(train)
    others = {column.name: column for column in side_columns(test)}
    if any(column.name not in others for column in own):
        return
    labels = [
        pa.concat_arrays(
            [tidy(c.cells, ()).cast(pa.string()) for c in (column, others[column.name])]
        )
        for column in own
    ]
    both = train.take(np.zeros(len(train) + len(test), np.intp))
    keys = [entity_codes(cells, both) for cells in labels]
    trained = [codes[:n_train] for codes in keys]
    if _cross(reduce(linked, trained), trained):  # so the folds go by combinations too
        keys = [combinations(keys)]
    for column, cells, codes in zip(own, labels, keys, strict=False):
        shared, rows, _ = np.intersect1d(codes[:n_train], codes[n_train:], return_indices=True)
        if len(shared):
            examples = listing(cells[row].as_py() for row in rows[:3])
            raise InputError(
                f"The training and the test rows share {counted(len(shared), 'group')}, such as "
                f"{examples} in {column.name!r}, which would flatter a model. Remove them from one "
                "side, or give groups='none' (--groups none)."
            )

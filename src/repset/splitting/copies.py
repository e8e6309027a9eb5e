"""Telling copies of one case from rows that a coarse table repeats by nature."""

import re

import numpy as np
from scipy.special import pdtrc

from repset.arrays import Array, Floats, Ints, Mask
from repset.counting import are_distinct, by_appearance
from repset.tables import Kind, Table
from repset.tables.grouping import linked
from repset.tables.hashing import hash_rows

# Columns that go together make repeats likelier than independent columns do.
ALLOWANCE = 3
LEVEL = 0.001
NEGLIGIBLE = 1e-6  # expected repeats, in the whole table
PILE_ROWS = 5
COMMON_SHARE = 0.1
FEW_DISTINCT = 20
MANY_NAMES, NAMES_SHARE = 100, 0.1  # a column of categories over both is more like text
MAX_SPARSE_CELLS = 10_000_000
FIRST_LOOK = 2_000  # rows; a date that repeats nearly always does so within them
MAX_STAMPED_TWINS = 0.05  # rows of different dates are one case only if chance hardly pairs them

_LOAD_NAME = re.compile(r"(?i)(^|[^a-z])(load|ingest|import|export|extract|etl)")


def copy_codes(table: Table, n_rows: int | None = None) -> Ints | None:
    """Codes that only copies of one case share, or None if there are no such copies.

    Drawing each cell from its own column would repeat some rows. Identical rows are copies where
    they are far more than that: the rarer a row's values, the less a repeat can be chance.
    Rare rows are copies also if they differ in a date that may be only a stamp.
    `n_rows` is the size of the whole, where the table is a sample chosen by hash.
    """
    exact, rest = _identical(table, n_rows), _without_stamps(table)
    stamped = None if rest is None else _identical(rest, n_rows, MAX_STAMPED_TWINS)
    if exact is None or stamped is None:
        return stamped if exact is None else exact
    return linked(exact, stamped)


def _without_stamps(table: Table) -> Table | None:
    """The table less its stamps, if it has some and other features too."""
    if table.is_sparse:
        return None
    stamps = [
        column
        for place, column in enumerate(table.features)
        if column.kind is Kind.DATE
        if _LOAD_NAME.search(column.name) or _never_repeats(table, place)
    ]
    return table.without(stamps) if 0 < len(stamps) < len(table.features) else None


def _never_repeats(table: Table, place: int) -> bool:
    column = table.source.column(place)
    return all(are_distinct(column[rows]) for rows in (table.origin[:FIRST_LOOK], table.origin))


def _identical(table: Table, n_rows: int | None, max_twins: float = np.inf) -> Ints | None:
    hashes = table.hashes()
    if are_distinct(hashes):
        return None
    _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    examples = np.empty_like(counts)
    examples[codes] = np.arange(len(table))
    twins = _expected_twins(table, examples, counts) * (n_rows or len(table)) / len(table)
    repeats = (counts > 1) & ~_are_ordinary(counts)
    are_unlikely = _are_too_many(repeats, twins) | _are_piles(counts, twins)
    is_copy = (repeats & are_unlikely & (twins < max_twins))[codes]
    if not is_copy.any():
        return None
    return by_appearance(np.where(is_copy, examples[codes], np.arange(len(table))))


def _are_ordinary(counts: Ints) -> Mask:
    """Rows too common to be one case: a blank or default row, or those of a table of few rows."""
    are_common = counts > max(COMMON_SHARE * counts.sum(), PILE_ROWS)
    return (
        are_common if len(counts) <= FEW_DISTINCT else are_common & (counts > np.sort(counts)[-2])
    )


def _are_too_many(repeats: Mask, twins: Floats) -> Mask:
    """The rarest rows, as far as more of them repeat than chance allows."""
    allowed = -ALLOWANCE * np.expm1(-twins)
    order = np.argsort(allowed, kind="stable")
    rarest = order[: np.cumsum((repeats - allowed)[order]).argmax() + 1]
    marked = np.zeros(len(repeats), bool)
    marked[rarest] = pdtrc(max(repeats[rarest].sum() - 1, 0), allowed[rarest].sum()) < LEVEL
    return marked


def _are_piles(counts: Ints, twins: Floats) -> Mask:
    """Rare rows that each repeat far too often, as after over-sampling."""
    piles = (counts > PILE_ROWS) & (twins < 1)
    piles[piles] = pdtrc(counts[piles] - 2, ALLOWANCE * twins[piles]) * len(counts) < LEVEL
    return piles


def _expected_twins(table: Table, rows: Ints, copies: Ints) -> Floats:
    """How many other rows chance would make equal to each of these, which occur `copies` times."""
    values, others = table.dense_values, len(table) - 1
    if values is None:
        if len(table) * len(table.features) > MAX_SPARSE_CELLS:
            return np.zeros(len(rows))
        values = table.values
    by_columns = np.full(len(rows), float(others))
    for column, is_category in zip(values.T, table.is_category, strict=True):
        counts, n_values = _counts(column, rows)
        is_like_text = is_category and n_values > max(MANY_NAMES, NAMES_SHARE * len(table))
        by_columns *= (counts - (copies if is_like_text else 1)) / others
        if by_columns.sum() < NEGLIGIBLE:
            break
    # Drawing each half of a row as a whole allows for columns that go together, as one-hot ones do.
    halves = np.array_split(values, 2, axis=1)
    left, right = (_counts(hash_rows(half), rows)[0] - copies for half in halves)
    return np.maximum(by_columns, left * (right / others))


def _counts(column: Array, rows: Ints) -> tuple[Ints, int]:
    """How often the value in each of these rows occurs, and the number of distinct values."""
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    return counts[places[rows]], len(counts)

"""Copies and near-copies, in a table or shared with its test rows."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from repset.arrays import Floats, Ints, Mask
from repset.auditing import MAX_EXAMPLES, Finding, option
from repset.errors import counted, listing
from repset.neighbors import Search
from repset.neighbors.sparse import search_for
from repset.space import Space
from repset.space.sparse import SparseSpace
from repset.splitting.copies import copy_codes
from repset.tables import Column, Data, Kind, Role, Table, target_of
from repset.tables.cells import comparable
from repset.tables.side_columns import side_columns

MAX_QUERIES, MAX_QUERY_WORK = 20_000, 400_000_000_000
FAR_NEIGHBOR, MIN_ROWS = 30, 20
RATIOS = (0.05, 0.02, 0.01, 0.003, 0.001)
GAP, MAX_IN_GAP, CHANCE = 3, 0.25, 0.001

SPLIT_ANEW = "Join the two tables, and split them anew with `repset split{}`."


def find_copies(data: Data, test: Data | None, n_jobs: int | None) -> Iterator[Finding]:
    """Copies by the splitters' rule, labels that conflict, and near-copies."""
    table, codes = data.table, copy_codes(data.table)
    if codes is not None:
        yield _copies(table, codes)
    yield from _conflicts(data, are_copies=codes is not None)
    both = table if test is None else _stacked(table, test.table)
    if test is not None:
        yield from _shared_copies(both, len(table))
    yield from _near_copies(both, data, n_jobs)


def share_in_natural_conflicts(data: Data, rows: Ints) -> float:
    """The share of these rows that the table is too coarse to tell from rows of another target."""
    codes, is_mixed, _ = _mixed_sets(data)
    share = float(is_mixed[codes[rows]].mean())
    return share if share and copy_codes(data.table) is None else 0.0


def _copies(table: Table, codes: Ints) -> Finding:
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    rows = np.flatnonzero(sizes[codes] > 1)
    differing = _differing_columns(table, rows, firsts[codes[rows]])
    copy, drop = "an exact copy", "repset select --method deduplicate"
    if differing:
        copy = f"a copy that differs at most in {listing(column.name for column in differing)}"
    if stamps := [column.name for column in differing if column.role is Role.FEATURE]:
        drop += " " + option("--ignore", ",".join(stamps))
    text = (
        f"{len(rows):,} rows have {copy}, more than chance explains. A random split would test on "
        "rows that it trained on."
    )
    remedy = f"Split with `repset split`, or drop them with `{drop}`."
    examples = _sets(codes, sizes > 1, np.arange(len(codes)))
    return Finding("copies", (), len(rows), text, remedy, examples)


def _differing_columns(table: Table, rows: Ints, originals: Ints) -> list[Column]:
    """The time stamps, and the IDs and other unused columns, in which some copies differ."""
    differing = []
    for column, side in zip(table.columns, side_columns(table), strict=False):
        if column.role is not Role.TARGET and (
            column.role is not Role.FEATURE or column.kind is Kind.DATE
        ):
            cells = comparable(side.cells.take(np.r_[rows, originals]))
            codes = cells.dictionary_encode(null_encoding="encode").indices
            if codes[: len(rows)] != codes[len(rows) :]:
                differing.append(column)
    return differing


def _mixed_sets(data: Data) -> tuple[Ints, Mask, Ints]:
    """Each row's set of identical rows, the sets of several targets, and a row for each target."""
    codes = np.unique(data.table.hashes(), return_inverse=True)[1]
    labels = np.unique(target_of(data).values, return_inverse=True)[1]
    pairs, firsts = np.unique(codes * len(data) + labels, return_index=True)
    return codes, np.bincount(pairs // len(data)) > 1, np.sort(firsts)


def _conflicts(data: Data, are_copies: bool) -> Iterator[Finding]:
    codes, is_mixed, firsts = _mixed_sets(data)
    if not (n_rows := int(is_mixed[codes].sum())):
        return
    text = (
        f"{n_rows:,} rows, in {counted(int(is_mixed.sum()), 'set')}, have the same features and "
        "different targets. No model can tell them apart."
    )
    remedy = "Correct them; until then, `repset split` keeps each set in one part."
    if not are_copies:
        text += " The columns have so few values that different cases can look alike."
        remedy = (
            "Add a column that tells them apart, or see what that costs with `repset evaluate`."
        )
    examples = _sets(codes[firsts], is_mixed, firsts)
    yield Finding("conflicts", (), n_rows, text, remedy, examples)


def _shared_copies(both: Table, n_train: int) -> Iterator[Finding]:
    if (codes := copy_codes(both)) is None:
        return
    shared = np.flatnonzero(np.isin(codes[n_train:], codes[:n_train]))
    if len(shared):
        twins = [np.argmax(codes == codes[n_train + row]) for row in shared[:MAX_EXAMPLES]]
        text = (
            f"Of the {len(both) - n_train:,} test rows, {len(shared):,} also train. Scores on them "
            "are too high."
        )
        examples = _pairs(shared, np.array(twins))
        yield Finding(
            "copies", (), len(shared), text, SPLIT_ANEW.format(""), examples, in_test=True
        )


def _near_copies(both: Table, data: Data, n_jobs: int | None) -> Iterator[Finding]:
    """Of the distinct rows, those that are far closer to one training row than to the next few."""
    n_train = len(data)
    distinct = np.unique(both.hashes(), return_index=True)[1]  # in no meaningful order
    train, test = distinct[distinct < n_train], distinct[distinct >= n_train]
    if len(train) < MIN_ROWS:
        return
    search, k = usual_search(both, n_jobs), min(FAR_NEIGHBOR, len(train) // 4)
    n_cells = both.stored.nnz if both.is_sparse else both.stored.size
    most = min(MAX_QUERIES, MAX_QUERY_WORK // (n_cells + 1) + 1)
    for rows in filter(len, (train, test)):
        found = search.first_and_kth(k, rows[:most], np.sort(train))
        is_near = _stand_apart(found.distances, k, rows_per_pair=2 if rows is train else 1)
        if rows is train and data.groups is not None:  # a group stays in one part anyway
            is_near &= data.groups.values[rows[:most]] != data.groups.values[found.rows[:, 0]]
        if not is_near.any():
            continue
        n_rows, about = round(is_near.mean() * len(rows)), "About " if len(rows) > most else ""
        near, twins = rows[:most][is_near], found.rows[is_near, 0]
        text = f"{about}{n_rows:,} rows have a near-copy, which a random split would leak."
        remedy = "Keep them in one part with `repset split --method clusters`."
        if rows is test:
            text = f"{about}{n_rows:,} test rows are near-copies of training rows."
            remedy, near = SPLIT_ANEW.format(" --method clusters"), near - n_train
        order = np.argsort(near)
        examples = _pairs(near[order], twins[order])
        yield Finding("copies", (), n_rows, text, remedy, examples, in_test=rows is test)


def _stand_apart(distances: Floats, k: int, rows_per_pair: int) -> Mask:
    """The rows whose nearest neighbour is close beyond chance, for the distance to their k-th.

    Near-copies leave a gap: many ratios of the two lie below some r, and few between r and 3r.
    The `chance` of a ratio falling in the lower part is that on a line, where it is highest.
    """
    nearest, far = distances.T
    for ratio in RATIOS:
        is_near = nearest < ratio * far
        chance = (1 - (1 - ratio) ** (k - 1)) / (1 - (1 - GAP * ratio) ** (k - 1))
        n_near = is_near.sum() // rows_per_pair
        n_wider = max(n_near, (nearest < GAP * ratio * far).sum() // rows_per_pair)
        if n_wider <= (1 + MAX_IN_GAP) * n_near and bdtrc(n_near - 1, n_wider, chance) < CHANCE:
            return is_near
    return np.zeros(len(nearest), bool)


def _stacked(train: Table, test: Table) -> Table:
    """The features of the training rows, and then of the test rows."""
    if train.is_sparse:
        from scipy.sparse import csr_array, vstack

        parts = (csr_array(part.stored) for part in (train, test))
        values = vstack(list(parts), format="csr")
    else:
        values = np.vstack([train.values, test.values])
    return Table.of_values(values, test.schema)  # it knows the texts of both


def _sets(codes: Ints, is_shown: Mask, rows: Ints) -> tuple[tuple[int, ...], ...]:
    """The first `rows` of the first few of the codes that are to be shown."""
    shown = list(dict.fromkeys(codes[is_shown[codes]].tolist()))[:MAX_EXAMPLES]
    return tuple(tuple(rows[codes == code][:MAX_EXAMPLES].tolist()) for code in shown)


def _pairs(rows: Ints, twins: Ints) -> tuple[tuple[int, ...], ...]:
    return tuple(zip(rows[:MAX_EXAMPLES].tolist(), twins[:MAX_EXAMPLES].tolist(), strict=True))


def usual_search(table: Table, n_jobs: int | None = None) -> Search:
    """With the default distance, on rows that stay sparse if they can."""
    return search_for(SparseSpace.if_suited(table, "euclidean", "range") or Space(table), n_jobs)

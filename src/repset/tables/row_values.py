"""Reading what has one value per row: the target, weights and groups."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Array, Floats, Ints, Mask
from repset.errors import InputError, in_rows
from repset.tables.cells import (
    BLANKS,
    Cells,
    comparable,
    count_matches,
    decoded,
    factorize,
    is_text,
    polars_cells,
    tidy,
    to_cells,
)
from repset.tables.containers import Container, SparseContainer
from repset.tables.kinds import read_column
from repset.tables.opening import open_container
from repset.tables.schema import Kind
from repset.tables.synthetic import LabelCells, NumberCells
from repset.tables.table import MAX_DENSE_CELLS, Table
from repset.tables.target import (
    FEW_CLASSES,
    Target,
    TargetKind,
    check_kind,
    class_names,
    is_measured,
    is_pandas,
    loose_key,
    prefers_numbers,
    rarer_of_two,
)

_DISCRETE = TargetKind.CLASSES | TargetKind.LABELS
_MARKS: dict[object, int] = {0: 0, 1: 1, "no": 0, "yes": 1}


def read_target(y: Any, table: Table, accepted: TargetKind = TargetKind.CLASSES) -> Target:
    """Read y as the kind that is `accepted` or, of several such, as the one that it looks like."""
    if isinstance(y, Target):
        _check_length(len(y), table, "target")
        if y.kind in TargetKind.SEVERAL:
            check_kind(y.kind, accepted)
        return y
    if y is None:
        raise InputError("This method requires y to be passed, but the target y is None.")
    y, array = _aligned(y, table, "target")
    if len(getattr(array, "shape", ())) == 2 and array.shape[1] > 1:
        target = _several(y, open_container(array), table, accepted)
        check_kind(target.kind, accepted)
        return target
    cells = _only_column(array, "target")
    rows = table.rows if table.rows is table.source.rows else np.arange(len(cells))
    numbers = NumberCells(cells, table.schema.conventions)
    # A caller that accepts any shape of target refuses words itself, and can name its method.
    needs_number = TargetKind.NUMBER in accepted and TargetKind.CLASSES not in accepted
    if needs_number and not (TargetKind.SEVERAL in accepted and _are_words(cells)):
        return Target(_numbers(cells, table, "target"), np.empty(0), y, rows, cells=numbers)
    labels, codes = _distinct(cells, "target")
    if not pa.types.is_dictionary(cells.type) and not _are_few_and_whole(labels, len(rows)):
        values = _labels_as_numbers(labels, codes, cells, table, accepted)
        if values is not None:
            distinct, places = np.unique(values, return_inverse=True)
            places = places.take(codes)
            counts = np.bincount(places)
            if is_measured(distinct, places, counts, lambda: table.dense_values, accepted):
                return Target(values[codes], np.empty(0), y, rows, cells=numbers)
    target = _classes(y, labels, codes, rows)
    return replace(target, positive=rarer_of_two(target.counts))


def read_weights(weights: Any, table: Table) -> Floats:
    """One finite weight, zero or more, for each row."""
    values = _numbers(row_cells(weights, table, "weight"), table, "weight")
    if rows := np.flatnonzero(values < 0).tolist():
        raise InputError(f"The weight is negative{in_rows(rows)}. Weights must be zero or more.")
    return values


def read_groups(groups: Any, table: Table) -> Target:
    """The group of each row, as a class code. `P1` and `p1` are one, as parting them could leak."""
    if isinstance(groups, Target):
        _check_length(len(groups), table, "group")
        return groups
    groups, array = _aligned(groups, table, "group")
    labels, codes = _distinct(_only_column(array, "group"), "group")
    if is_text(labels):
        _, merged = factorize(group_names(labels))
        labels, codes = labels.take(np.unique(merged, return_index=True)[1]), merged[codes]
    return Target(codes, _as_array(labels, groups), groups, np.arange(len(codes)))


def group_names(labels: Cells) -> Cells:
    """Text labels with one spelling for each group."""
    keys = pc.utf8_lower(pc.utf8_normalize(tidy(labels, BLANKS), "NFKC"))
    return pc.replace_substring_regex(keys, r"^(-?\d+)\.0+$", r"\1")


def _several(y: Any, columns: Container, table: Table, accepted: TargetKind) -> Target:
    """Columns of 0 and 1 are labels, or classes if each row has just one. Others may be numbers."""
    rows, positions = np.arange(len(table)), range(columns.n_columns)
    if len(rows) * len(positions) > MAX_DENSE_CELLS:
        raise InputError(
            f"The target has {len(rows):,} × {len(positions):,} cells, which is over the limit of "
            f"{MAX_DENSE_CELLS:,}. Leave out the rarest labels."
        )
    names = np.array(columns.names or positions)
    may_be_labels = TargetKind.NUMBERS not in accepted or accepted & _DISCRETE
    if may_be_labels and (marks := _marks(columns)) is not None:
        if TargetKind.CLASSES not in accepted or (marks.sum(axis=1) != 1).any():
            return Target(marks, names, y, rows, cells=LabelCells.of(marks))
        occurring, codes = np.unique(marks.argmax(axis=1), return_inverse=True)
        return Target(codes, names[occurring], y, rows, positive=rarer_of_two(np.bincount(codes)))
    each = TargetKind.ANY if may_be_labels else TargetKind.NUMBER
    parts = [read_target(columns.cells(at), table, each) for at in positions]
    if any(part.is_numeric for part in parts):
        numbers = [
            _numbers(columns.cells(at), table, f"target {columns.labels[at]!r}") for at in positions
        ]
        return Target(np.column_stack(numbers), np.empty(0), y, rows)
    # Several columns of classes: each class of each is a label.
    labels = [f"{names[at]}={label}" for at in positions for label in parts[at].classes]
    marks = np.hstack([part.values[:, None] == np.arange(len(part.classes)) for part in parts])
    return Target(marks, np.array(labels), y, rows)


def _marks(columns: Container) -> Mask | None:
    """Where the cells are 1, true or yes, if all the others are the opposite."""
    if isinstance(columns, SparseContainer):
        is_binary = np.isin(columns.data.data, (0, 1)).all()
        return np.ascontiguousarray((columns.data != 0).toarray()) if is_binary else None
    values = columns.data
    if not columns.is_matrix:
        values = np.empty((columns.n_rows, columns.n_columns), np.float32)
        for at in range(columns.n_columns):
            labels, codes = _distinct(columns.cells(at), f"target {columns.labels[at]!r}")
            meanings = [_MARKS.get(loose_key(label), np.nan) for label in labels.to_pylist()]
            values[:, at] = np.take(meanings, codes)
    marks: Mask = np.ascontiguousarray(values == 1)
    return marks if (marks | (values == 0)).all() else None


def row_cells(given: Any, table: Table, what: str) -> Cells:
    """The cells of something that has one value for each row."""
    return _only_column(_aligned(given, table, what)[1], what)


def _aligned(given: Any, table: Table, what: str) -> tuple[Any, Any]:
    """The user's object, as something whose rows can be taken, and as an array or a frame."""
    if not isinstance(given, list | tuple | pa.Array | pa.ChunkedArray):
        given = given if hasattr(given, "shape") else np.asarray(given)
    array = np.array(given, object) if isinstance(given, list | tuple) else given
    if shape := array.shape if hasattr(array, "shape") else (len(array),):
        _check_length(shape[0], table, what)
    if is_pandas(given) and _is_reordered(table.index, given.index):
        raise InputError(
            f"The {what} has the table's index in another order, so its rows could be paired by "
            "index or by position. To align by index, give it as values.loc[X.index]; to pair by "
            "position, as values.to_numpy()."
        )
    return given, array


def _only_column(given: Any, what: str) -> Cells:
    shape = given.shape if hasattr(given, "shape") else (len(given),)
    if len(shape) == 1:
        return to_cells(polars_cells(given) if nw.dependencies.is_polars_series(given) else given)
    if shape[1:] == (1,):
        return open_container(given).cells(0)
    raise InputError(f"The {what} should be a 1d array, one value per row, not of shape {shape}.")


def _is_reordered(one: Any, other: Any) -> bool:
    if one is None or one.nlevels != other.nlevels or one.equals(other):
        return False
    return bool(one.isin(other).all() and other.isin(one).all())


def _distinct(cells: Cells, what: str) -> tuple[Cells, Ints]:
    """The distinct cells as they are spelled, and each row's place among them."""
    labels, codes = factorize(comparable(cells))
    missing = codes < 0
    if is_text(labels) and (blank := tidy(labels, BLANKS).is_null()).true_count:
        missing |= blank.to_numpy(zero_copy_only=False)[codes]
    refuse_rows(missing, what)
    return labels, codes


def _are_words(cells: Cells) -> bool:
    first = decoded(cells[:100])
    return is_text(first) and not count_matches(first, r"^\W*\d")


def _are_few_and_whole(labels: Cells, n_rows: int) -> bool:
    """The commonest target, which is classes by every rule."""
    return pa.types.is_integer(labels.type) and len(labels) <= min(FEW_CLASSES, n_rows / 2)


def _labels_as_numbers(
    labels: Cells, codes: Ints, cells: Cells, table: Table, accepted: TargetKind
) -> Floats | None:
    """The number that each label stands for, if all are numbers."""
    column, values = read_column("target", labels, table.schema.conventions)
    if column.kind is not Kind.NUMBER:
        return None
    if column.fault:
        # Among many numbers, a stray word must not turn them all into classes.
        insists = prefers_numbers(accepted) and (len(labels) > FEW_CLASSES or not column.lenient)
        if insists and (fault := read_column("target", cells, table.schema.conventions)[0].fault):
            raise InputError(fault)
        return None
    refuse_rows(np.isnan(values)[codes], "target")
    refuse_rows(np.isinf(values)[codes], "target", "infinity")
    return values


def _classes(given: Any, labels: Cells, codes: Ints, rows: Ints) -> Target:
    """Labels that spell the same thing are one class, named by its commonest spelling."""
    names = _as_array(labels, given)
    if not is_text(labels):
        return Target(codes, names, given, rows)
    spellings = labels.to_pylist()
    places = {spelling: place for place, spelling in enumerate(spellings)}
    named = [places[name] for name in class_names(spellings, np.bincount(codes).tolist())]
    chosen, merged = np.unique(named, return_inverse=True)
    aliases = dict(zip(spellings, merged.tolist(), strict=True)) if len(chosen) < len(named) else {}
    return Target(merged[codes], names[chosen], given, rows, aliases)


def _as_array(labels: Cells, given: Any) -> Array:
    array = labels.to_numpy(zero_copy_only=False, writable=True)
    has_text_type = isinstance(given, np.ndarray) and given.dtype.kind in "US"
    return array.astype(given.dtype) if has_text_type else array


def _numbers(cells: Cells, table: Table, what: str) -> Floats:
    column, values = read_column(what, cells, table.schema.conventions, Kind.NUMBER)
    if column.fault:
        raise InputError(column.fault)
    refuse_rows(np.isnan(values), what, "missing or not a number")
    refuse_rows(np.isinf(values), what, "infinity")
    return np.array(values)


def _check_length(length: int, table: Table, what: str) -> None:
    if length != len(table):
        raise InputError(
            f"The table has {len(table):,} rows but there are {length:,} {what} values. "
            "Give one for each row."
        )


def refuse_rows(wrong: Mask, what: str, fault: str = "missing") -> None:
    if wrong.any():
        rows = in_rows(np.flatnonzero(wrong).tolist())
        raise InputError(f"The {what} is {fault}{rows}. Fill or remove such rows.")

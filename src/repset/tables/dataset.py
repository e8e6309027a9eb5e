"""A user's input to a whole job: a file, or a table with its target."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats
from repset.errors import InputError
from repset.options import AS_FOUND, Names, ReadOptions
from repset.tables.cells import Cells, is_text
from repset.tables.data import Data, is_declined, read_data, target_of, without_groups
from repset.tables.files import TableFile, extension, read_file, write_file
from repset.tables.grouping import check_no_shared_group, names_columns
from repset.tables.naming import as_list, matching, split_at_commas
from repset.tables.opening import open_container
from repset.tables.reading import read_container, read_table
from repset.tables.roles import WEIGHT_NAME, Overrides
from repset.tables.schema import Column, Kind, Role
from repset.tables.synthetic import label_synthetic_rows
from repset.tables.table import Table
from repset.tables.target import Target, TargetKind

WEIGHT_MARK = {b"repset": b"weight"}  # on a Parquet column, whatever its name


@dataclass(frozen=True)
class Dataset:
    """The rows to work on, and any to test on.

    From a file, `data.table` holds every column, so that its rows can be written back whole. The
    schema says which are features.
    """

    data: Data
    file: TableFile | None = None
    test: "Dataset | None" = None

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those to list in a summary: all but the target, the groups and the weights."""
        special = Role.TARGET, Role.GROUP, Role.WEIGHT
        return tuple(column for column in self.data.table.columns if column.role not in special)

    @property
    def notes(self) -> tuple[str, ...]:
        weighted = [
            f"Rows are weighted by the column {name!r}." for name in self.names(Role.WEIGHT)
        ]
        return (*(self.file.notes if self.file else ()), *weighted)

    def names(self, *roles: Role) -> list[str]:
        """The names of the columns in these roles, role by role."""
        return [c.name for role in roles for c in self.data.table.schema.with_role(role)]

    def write(
        self,
        data: Data,
        path: Path,
        added: dict[str, Cells] | None = None,
        weights: str | None = None,
    ) -> None:
        """Write rows that came from `self.data`, with any `added` columns and with their weights.

        `weights` names a new column for those, in place of the usual one.
        """
        assert self.file is not None
        cells: pa.Table = data.table.to_native()
        if (index := self.file.index) is not None and (
            is_synthetic := data.table.is_synthetic
        ).any():
            cells = label_synthetic_rows(cells, is_synthetic, index, self.file.cells[index])
        if data.target is not None and data.target.own is not None:
            for name, column in self.target_columns(data.target).items():
                place = cells.column_names.index(name)
                cells = cells.set_column(place, cells.field(place), column)
        for name, column in (added or {}).items():
            cells = cells.append_column(name, column)
        if data.weights is not None:
            name = weights or next(iter(self.names(Role.WEIGHT)), WEIGHT_NAME)
            cells = self._with_weights(cells, data, data.weights, name, path)
        write_file(cells, path, self.file)

    def target_columns(self, target: Target) -> dict[str, Cells]:
        """The file's target columns for these rows, of which some have values of their own."""
        assert self.file is not None
        names = target.classes.tolist() or self.names(Role.TARGET)
        taken = target.taken_from(open_container(self.file.cells.select(names)))
        return {name: taken[name] for name in names}

    def spelled(self, column: Cells, path: Path) -> Cells:
        """A column to add to the file at `path`, with the decimal mark of the cells beside it."""
        assert self.file is not None
        keeps_text = not self.file.typed and extension(path) == self.file.extension
        has_comma = keeps_text and self.data.table.schema.conventions.decimal == ","
        if has_comma and pa.types.is_floating(column.type):
            return pc.replace_substring(column.cast(pa.string()), ".", ",")
        return column

    def _with_weights(
        self, cells: pa.Table, data: Data, weights: Floats, name: str, path: Path
    ) -> pa.Table:
        assert self.file is not None
        given = self.data.row_weights[data.table.origin]
        if name in cells.column_names and np.array_equal(weights, given):
            return cells  # as they were spelled
        column = self.spelled(pa.array(weights, pa.float64()), path)
        field = pa.field(name, column.type, metadata=WEIGHT_MARK)
        if name in cells.column_names:
            return cells.set_column(cells.column_names.index(name), field, column)
        return cells.append_column(field, column)


def is_path(given: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(given, str | PathLike)


def input_files(*given: Any) -> list[Path]:
    return [Path(each) for each in given if is_path(each)]


def read_dataset(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    test: Any = None,
    accepted: TargetKind = TargetKind.ANY,
    options: ReadOptions = AS_FOUND,
) -> Dataset:
    """Read a table and what belongs to its rows.

    Args:
        X: A table, or a file in which `y`, `groups`, `time` and `sample_weight` name columns.
        groups: Values, the names of one or more columns, or "none".
        time: Values, the name of a column, or "none".
        positive: Classes to set against the rest.
        test: A pair of X and y or, where X is a file, another file.
        accepted: The kinds of target that the job takes.
    """
    if y is None and TargetKind.NONE not in accepted:
        raise InputError("This needs a target, the column to predict. Give y, or --target.")
    if labels := as_list(positive):
        if y is None:
            raise InputError("--positive names classes, so it needs --target.")
        accepted = TargetKind.CLASSES
    if isinstance(sample_weight, str):
        sample_weight, options = None, replace(options, sample_weight=sample_weight)
    if is_path(X):
        are_names = isinstance(y, list | tuple) and all(isinstance(key, str) for key in y)
        if sample_weight is not None or not (np.isscalar(y) or y is None or are_names):
            raise InputError("With a file, y and sample_weight name its columns.")
        dataset = _read_file(
            Path(X), [str(key) for key in as_list(y)], groups, time, accepted, options
        )
    else:
        table = read_table(X, without_groups(options, groups, X))
        weights = _cells_in_role(table, Role.WEIGHT) if sample_weight is None else sample_weight
        dataset = Dataset(read_data(table, y, weights, groups, time=time, accepted=accepted))
    if labels:
        known = target_of(dataset.data)
        chosen = split_at_commas(labels, [str(label) for label in known.classes])
        dataset = replace(dataset, data=replace(dataset.data, target=known.against_rest(chosen)))
    if test is None:
        return dataset
    if is_path(test) and is_path(X) and Path(test).exists() and Path(test).samefile(X):
        raise InputError("The test file is the training file. Give rows collected apart.")
    tested = _read_test(dataset, test, options)
    if not is_declined(groups) and names_columns(groups, len(dataset.data)):
        check_no_shared_group(dataset.data.table, tested.data.table, groups)
    return replace(dataset, test=tested)


def declared_columns(file: TableFile) -> dict[str, Kind | Role]:
    """What a file says of its own columns."""
    weights = [field.name for field in file.cells.schema if field.metadata == WEIGHT_MARK]
    return {**file.declared, **dict.fromkeys(weights, Role.WEIGHT)}


def _overrides(file: TableFile, options: ReadOptions) -> Overrides:
    names: list[str] = file.cells.column_names

    def positions(keys: Names) -> list[int]:
        return [file.column(key) for key in split_at_commas(as_list(keys), names)]

    told = ReadOptions(
        ignore=positions(options.ignore),
        categorical=positions(options.categorical),
        numeric=positions(options.numeric),
        sample_weight=options.sample_weight,
    )
    declared = {names.index(name): what for name, what in declared_columns(file).items()}
    return Overrides.of(told, names, declared)


def _read_file(
    path: Path,
    target_keys: list[str],
    groups: Any,
    time: Any,
    accepted: TargetKind,
    options: ReadOptions,
) -> Dataset:
    group_keys, time_keys = ([] if is_declined(keys) else as_list(keys) for keys in (groups, time))
    keys = [*target_keys, *group_keys, *time_keys]
    file = read_file(path, options, named=[str(key) for key in keys])
    overrides, names = _overrides(file, options), file.cells.column_names
    group_positions = [file.column(key) for key in split_at_commas(group_keys, names)]
    targets = [file.column(key) for key in matching(split_at_commas(target_keys, names), names)]
    overrides.roles.update(dict.fromkeys(group_positions, Role.GROUP))
    overrides.roles.update(dict.fromkeys(targets, Role.TARGET))
    if not any(map(overrides.may_be_feature, range(file.cells.num_columns))):
        raise InputError(f"{path} has no column left to use, besides the target and those ignored.")
    conventions = replace(options, separator=file.separator)
    table = read_container(open_container(file.cells), overrides, conventions)
    y = _target_cells(table, targets) if targets else None
    if y is not None and len(targets) == 1:
        kind = overrides.kinds.get(targets[0])
        if kind is Kind.CATEGORY:
            y = y.dictionary_encode()
        elif kind is Kind.NUMBER and TargetKind.NUMBER in accepted:
            accepted = TargetKind.NUMBER
    if len(group_positions) == 1:
        groups = _trimmed(table, group_positions[0])
    elif group_positions:
        groups = file.cells.select(group_positions)
    if time_keys and time != "index":
        time = file.column(time)
    data = read_data(
        table, y, _cells_in_role(table, Role.WEIGHT), groups, time=time, accepted=accepted
    )
    if data.target is not None and data.target.kind is TargetKind.NUMBER:
        data = replace(data, target=replace(data.target, given=pa.array(data.target.values)))
    return Dataset(data, replace(file, schema=table.schema))


def _trimmed(table: Table, position: int) -> Cells:
    """Space after a file's separator is no part of a label."""
    cells = table.container.cells(position)
    return pc.utf8_trim_whitespace(cells) if is_text(cells) else cells


def _target_cells(table: Table, positions: list[int]) -> Cells | pa.Table:
    columns = {table.container.labels[at]: _trimmed(table, at) for at in positions}
    return pa.table(columns) if len(columns) > 1 else columns.popitem()[1]


def _cells_in_role(table: Table, role: Role) -> Cells | None:
    columns = table.schema.with_role(role)
    return _trimmed(table, columns[0].position).take(table.origin) if columns else None


def _read_test(dataset: Dataset, test: Any, options: ReadOptions) -> Dataset:
    """Test rows, with the columns and the class codes of the training rows."""
    file, target_names = None, dataset.names(Role.TARGET)
    if dataset.file is not None and is_path(test):
        file = read_file(Path(test), options, named=target_names)
    elif not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test is a pair of X and y or, where X is a file, another file.")
    known = target_of(dataset.data)
    if known.kind is TargetKind.LABELS and set(known.classes) == set(target_names):
        target_names = known.classes.tolist()  # in the user's order
    try:
        table = dataset.data.table.read_like(test[0] if file is None else file.cells)
        y = test[1] if file is None else _target_cells(table, [*map(file.column, target_names)])
        weights = _cells_in_role(table, Role.WEIGHT)
        if file is not None and file.weights is not None:
            weights = file.cells[file.weights]
        is_plain = isinstance(y, pa.Array) and not isinstance(y, pa.DictionaryArray)
        if known.kind is TargetKind.CLASSES and is_plain and file is not None:
            y = y.dictionary_encode()
        groups = dataset.names(Role.GROUP)
        has_groups = 0 < len(groups) == len(table.schema.with_role(Role.GROUP))
        data = read_data(table, y, weights, groups if has_groups else None, accepted=known.kind)
        data = replace(data, target=target_of(data).coded_like(known))
    except InputError as error:
        raise InputError(f"In the test {'rows' if file is None else 'file'}: {error}") from None
    return Dataset(data, file and replace(file, schema=table.schema))

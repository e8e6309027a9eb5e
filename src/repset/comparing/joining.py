"""Two tables read as one, although each may spell its numbers and dates in its own way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from repset.arrays import Floats
from repset.errors import InputError, listing
from repset.options import ReadOptions
from repset.space.words import Words
from repset.tables import Column, Kind, Table
from repset.tables.containers import Container
from repset.tables.kinds import (
    FEW_LEVELS,
    InferredColumn,
    infer_column,
    is_free_text,
    resolve,
    with_shown_conventions,
)
from repset.tables.naming import find_name
from repset.tables.opening import open_container
from repset.tables.reading import OpenColumn, may_be_text
from repset.tables.roles import (
    Overrides,
    Profile,
    is_named_like_id,
    numbers_rows,
    unread,
    with_roles,
)
from repset.tables.schema import Schema
from repset.tables.table import MAX_DENSE_CELLS

Side = tuple[InferredColumn, Column, Floats]
"""One table's part of a column: its cells, how they read, and their values."""


def stack(tables: Sequence[Any], names: Sequence[str], options: ReadOptions) -> tuple[Table, int]:
    """The values of the first table, then the second's; and how many rows are the first's.

    Roles are decided on both together: a column that is constant in each may still differ.
    """
    first, second = containers = [open_container(table) for table in tables]
    if sum(each.n_rows * each.n_columns for each in containers) > MAX_DENSE_CELLS:
        raise InputError(
            f"The tables have over {MAX_DENSE_CELLS:,} cells. Compare fewer rows or columns."
        )
    headings, positions = _matched(first, second, names)
    overrides = Overrides.of(options, headings)
    wanted = [at for at in range(len(headings)) if overrides.may_be_feature(at)]
    _check_shared([headings[at] for at in wanted], [positions[at] for at in wanted], names)

    columns = {at: unread(headings[at], at, overrides) for at in overrides.roles.keys() - wanted}
    values, profiles, inferred = {}, {}, [list[InferredColumn](), list[InferredColumn]()]
    for at in wanted:
        one, other = (
            OpenColumn.of(each, place, overrides.kinds.get(at)).infer(headings[at], at)
            for each, place in zip(containers, positions[at], strict=True)
        )
        if Kind.VECTOR not in (one.column.kind, other.column.kind):
            inferred[0].append(one)
            inferred[1].append(other)
        elif (one.column.kind, one.column.width) == (other.column.kind, other.column.width):
            columns[at] = one.column
            values[at] = np.vstack([resolve(each, options)[1] for each in (one, other)])
        else:
            raise InputError(
                f"Column {headings[at]!r} must hold vectors of one length in both tables. Correct "
                "that, or name it in ignore (--ignore)."
            )
    own = [with_shown_conventions(options, side) for side in inferred]
    # Where one table leaves the decimal mark or the order of dates open, the other settles it.
    conventions = [with_shown_conventions(own[side], inferred[1 - side]) for side in (0, 1)]
    for pair in zip(*inferred, strict=True):
        at = pair[0].column.position
        sides = [(each, *resolve(each, its)) for each, its in zip(pair, conventions, strict=True)]
        columns[at], values[at] = _joined(sides, names)
        if may_be_text(pair[0], overrides) and is_free_text(columns[at].levels, values[at]):
            values[at] = Words(columns[at], values[at]).topics(columns[at], values[at])
            columns[at] = Column(headings[at], at, Kind.VECTOR, width=values[at].shape[1])
        elif first.names or second.names:
            profiles[at] = _profile(sides, columns[at], values[at])
    schema = Schema(with_roles([columns[at] for at in sorted(columns)], profiles, overrides))
    matrix = np.column_stack([values[at] for at in np.unique(schema.positions)])
    return Table.of_values(matrix, schema), first.n_rows


def _matched(
    first: Container, second: Container, names: Sequence[str]
) -> tuple[list[str], list[tuple[int, int]]]:
    """The columns of either table, with the position of each in both; -1 where one lacks it."""
    if first.names is None or second.names is None:
        if first.n_columns != second.n_columns:
            raise InputError(
                f"There are {first.n_columns:,} columns in {names[0]} and {second.n_columns:,} in "
                f"{names[1]}. Give both the same columns."
            )
        return list(first.names or second.labels), [(at, at) for at in range(first.n_columns)]
    exact = {name: at for at, name in enumerate(second.names)}
    found = [exact[n] if n in exact else find_name(n, second.names) for n in first.names]
    lone = sorted(set(range(second.n_columns)).difference(found))
    positions = [(a, -1 if b is None else b) for a, b in enumerate(found)]
    return first.names + [second.names[b] for b in lone], positions + [(-1, b) for b in lone]


def _check_shared(
    headings: list[str], positions: list[tuple[int, int]], names: Sequence[str]
) -> None:
    faults = []
    for side in (0, 1):
        if lone := [name for name, at in zip(headings, positions, strict=True) if at[1 - side] < 0]:
            faults.append(f"only {names[side]} has {listing(lone)}")
    if faults:
        raise InputError(
            f"The columns differ: {', and '.join(faults)}. Rename them, or name them in ignore "
            "(--ignore) to compare the rest."
        )


def _profile(sides: list[Side], column: Column, values: Floats) -> Profile:
    """That of both tables together, unless one has IDs: each may then number its own rows."""
    for each, own, its_values in sides:
        profile = Profile(own, each.cells, its_values)
        if own.kind is column.kind is Kind.NUMBER and numbers_rows(profile):
            return profile
        if is_named_like_id(own.name) and profile.n_distinct == profile.n_filled > 1:
            return profile
    return Profile(column, pa.array(values, from_pandas=True), values)


def _joined(sides: list[Side], names: Sequence[str]) -> tuple[Column, Floats]:
    inferred, columns, values = zip(*sides, strict=True)
    for name, column in zip(names, columns, strict=True):
        if column.fault:
            raise InputError(f"In {name}: {column.fault}")
    filled = [side for side in (0, 1) if not np.isnan(values[side]).all()] or [0]
    kinds = {columns[side].kind for side in filled}
    name, position = columns[0].name, columns[0].position

    if Kind.CATEGORY not in kinds and (len(kinds) == 1 or Kind.DATE not in kinds):
        joined = np.concatenate(values)
        if np.isinf(joined).any():
            raise InputError(f"Column {name!r} has infinity. Replace it, or leave the cell empty.")
        return Column(name, position, kinds.pop() if len(kinds) == 1 else Kind.NUMBER), joined
    # One table may happen to hold only those grades, of 2, 3, "4 or more", that are numbers.
    graded = [side for side in filled if columns[side].kind is not Kind.CATEGORY]
    if Kind.DATE in kinds or any(len(np.unique(values[side])) > FEW_LEVELS for side in graded):
        raise InputError(
            f"Column {name!r} is a {columns[0].kind} in {names[0]} but a {columns[1].kind} in "
            f"{names[1]}. Correct that, or name it in categorical, numeric or ignore (--ignore)."
        )
    cells = [each.cells for each in inferred]
    levels = {
        level
        for side in filled
        for level in infer_column(name, position, cells[side], Kind.CATEGORY).column.levels
    }
    column = Column(name, position, Kind.CATEGORY, levels=tuple(sorted(levels)))
    codes = [column.read(cells[side]) if side in filled else values[side] for side in (0, 1)]
    return column, np.concatenate(codes)

"""Writing synthetic rows among the user's own: their cells, targets and index labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Ints, Mask
from repset.options import ReadOptions
from repset.tables.cells import Cells, decoded, is_text
from repset.tables.containers import Container, Patch
from repset.tables.kinds import read_column
from repset.tables.number_formats import TypedNumbers
from repset.tables.schema import Column, Kind, Role, Schema
from repset.tables.stored_values import StoredValues
from repset.tables.vectors import as_vector_cells

_FLOATS = TypedNumbers(pa.float64())


def nearest_values(schema: Schema, new: Floats, templates: Floats) -> Floats:
    """Each new value moved to the nearest that its column can hold. Codes stay the template's."""
    are_kept = [column.is_code for column in schema.features] | schema.is_text
    new = np.where(are_kept, templates, new)
    changed = (new != templates) & ~np.isnan(new)
    for place, column in enumerate(schema.features):
        if column.format not in (None, _FLOATS) and (at := changed[:, place]).any():
            new[at, place] = column.nearest(new[at, place])
    return new


def feature_patches(
    schema: Schema, source: StoredValues, rows: Ints, new: Floats, templates: Floats
) -> list[Patch]:
    """What turns the copies of the templates, at these `rows`, into the synthetic rows."""
    patches = [Patch(column.position, rows) for column in schema.columns if column.identifies]
    missing = np.isnan(new)
    changed = (new != templates) & ~(missing & np.isnan(templates))
    for column in schema.with_role(Role.FEATURE):
        if column.kind is Kind.VECTOR:
            places = schema.positions == column.position
            at = changed[:, places].any(axis=1)
            cells = as_vector_cells(new[at][:, places], as_text=column.format is None)
            patches.append(Patch(column.position, rows[at], cells))
    emptied, filled = changed & missing, changed & ~missing
    for place in np.flatnonzero(emptied.any(axis=0) & ~schema.is_vector).tolist():
        patches.append(Patch(schema.features[place].position, rows[emptied[:, place]]))
    for place in np.flatnonzero(filled.any(axis=0) & ~schema.is_vector).tolist():
        column, at = schema.features[place], filled[:, place]
        values = new[at, place]
        donors = _donors(source, place, values) if column.is_nominal else None
        cells = column.write(values) if donors is None else None
        patches.append(Patch(column.position, rows[at], cells, donors))
    return patches


def _donors(source: StoredValues, place: int, codes: Floats) -> Ints | None:
    """A real row with each code, if all occur. Its cell has the column's own type and spelling."""
    known, firsts = np.unique(source.column(place), return_index=True)
    return firsts[np.searchsorted(known, codes)] if np.isin(codes, known).all() else None


@dataclass(frozen=True, eq=False)
class NumberCells:
    """A new number gets the type, or the spelling, of the real ones."""

    real: Cells
    conventions: ReadOptions

    @cached_property
    def _column(self) -> Column:
        return read_column("target", self.real, self.conventions, Kind.NUMBER)[0]

    def nearest(self, values: Floats) -> Floats:
        return self._column.nearest(values)

    def patches(self, container: Container, rows: Ints, values: Floats) -> list[Patch]:
        are_floats = pa.types.is_floating(container.cells(0).type)
        return [Patch(0, rows, pa.array(values) if are_floats else self._column.write(values))]


@dataclass(frozen=True, eq=False)
class LabelCells:
    """A new mark is the cell of a real row that has the same one."""

    donors: Ints
    """For each label, a row without it and a row with it."""

    @classmethod
    def of(cls, marks: Mask) -> "LabelCells":
        return cls(np.c_[marks.argmin(axis=0), marks.argmax(axis=0)])

    def nearest(self, values: Mask) -> Mask:
        return values

    def patches(self, container: Container, rows: Ints, values: Mask) -> list[Patch]:
        return [
            Patch(label, rows, donors=np.where(values[:, label], present, absent))
            for label, (absent, present) in enumerate(self.donors)
        ]


def extend_index(index: Any, rows: Ints, is_synthetic: Mask, earlier: int = 0) -> Any:
    """The pandas index of these rows. Synthetic ones get new labels, after `earlier` such."""
    import pandas as pd

    count = int(is_synthetic.sum())
    if not count:
        return index.take(rows)
    if index.dtype.kind in "iuf":
        start = int(index.max()) + 1 + earlier
        new = pd.Index(np.arange(count, dtype=f"{index.dtype.kind}8") + start)
    else:
        new = pd.Index(_text_labels(index.get_level_values(0), count, earlier))
        if index.nlevels > 1:
            new = pd.MultiIndex.from_arrays([new, *[[None] * count] * (index.nlevels - 1)])
    picks = np.where(is_synthetic, len(index) + np.cumsum(is_synthetic) - 1, rows)
    return index.append(new).take(picks).set_names(index.names)


def label_synthetic_rows(cells: pa.Table, synthetic: Mask, name: str, taken: Cells) -> pa.Table:
    """The same for the column `name`, which holds a file's stored index with the labels `taken`.

    A time would be a claim about the row, so in an index of times synthetic rows have no label.
    """
    taken, n_new = decoded(taken), int(synthetic.sum())
    if pa.types.is_integer(taken.type) or pa.types.is_floating(taken.type):
        wide = pa.float64() if pa.types.is_floating(taken.type) else pa.int64()
        start = int(pc.max(taken.filter(pc.is_finite(taken))).as_py() or 0) + 1
        kind = taken.type if taken.type.bit_width == 64 else wide
        new = pa.array(range(start, start + n_new)).cast(kind, safe=False)
    elif is_text(taken):
        used = taken.filter(pc.starts_with(taken, "made-")).to_pylist()
        new = pa.array(_text_labels(used, n_new), taken.type)
    else:
        return cells
    column = cells[name].cast(new.type).combine_chunks()
    column = pc.replace_with_mask(column, pa.array(synthetic), new)
    return cells.set_column(cells.column_names.index(name), name, column)


def _text_labels(used: Iterable[object], count: int, start: int = 0) -> list[str]:
    taken = set(used)
    labels = (f"made-{start + number}" for number in range(count + len(taken)))
    return [label for label in labels if label not in taken][:count]

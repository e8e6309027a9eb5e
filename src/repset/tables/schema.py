"""What each column of a table holds, and which part it plays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats, Ints
from repset.errors import InputError, counted, in_rows, listing
from repset.options import AS_FOUND, ReadOptions
from repset.tables.cells import Cells, decoded, floats, is_text, level_codes, level_text, tidy
from repset.tables.containers import Container
from repset.tables.date_formats import DateText, TypedTimes
from repset.tables.naming import find_name
from repset.tables.number_formats import BooleanText, NumberText, TypedNumbers

ONE_DIMENSION = (
    "X must be rows of equal length, but has one dimension. "
    "Reshape your data; a single column is X.reshape(-1, 1) or X.to_frame()."
)


class Format(Protocol):
    def read(self, cells: Cells) -> Floats:
        """The cells' values, with NaN for one that is missing or does not fit the format."""

    def write(self, values: Floats) -> Cells:
        """The nearest cells that the column can hold. No value is missing."""


class Kind(StrEnum):
    """What a column holds."""

    NUMBER = auto()
    CATEGORY = auto()
    BOOLEAN = auto()
    DATE = auto()
    TEXT = auto()  # sentences
    VECTOR = auto()  # such as an embedding
    UNREAD = auto()  # it is no feature, so nothing has looked


class Role(StrEnum):
    """The part that a column plays. Distances and models see only features."""

    FEATURE = "used"  # as the JSON summaries spell it
    TARGET = auto()
    GROUP = auto()
    WEIGHT = auto()
    IGNORED = auto()
    IDENTIFIER = auto()  # has another value in each row
    ENTITY = auto()  # an ID whose values repeat, such as a patient's
    FOLD = auto()  # as `repset split --folds` writes
    CONSTANT = auto()

    @property
    def is_ruled_out(self) -> bool:
        """Whether the user has given the column another part than a feature's."""
        return self in (Role.TARGET, Role.GROUP, Role.WEIGHT, Role.IGNORED)


@dataclass(frozen=True, slots=True)
class Column:
    """A column's name, what it holds, and the part that it plays."""

    name: str
    position: int
    kind: Kind
    role: Role = Role.FEATURE
    levels: tuple[str, ...] = ()
    format: Format | None = None  # None for categories, and for vectors written as text
    identifies: bool = False  # named like an ID, and so left empty in synthetic rows
    is_code: bool = False  # such as a postcode, which has no values in between
    lenient: bool = False  # stray cells are missing values
    fault: str | None = None  # why it cannot be measured
    width: int = 1  # of a vector
    part_of: Kind | None = None  # for a feature that stands for a text, or is part of a vector

    def as_features(self) -> Sequence["Column"]:
        """What stands for the column among a table's values, which are numbers and codes."""
        if self.kind is Kind.TEXT:
            return [replace(self, kind=Kind.CATEGORY, part_of=Kind.TEXT)]
        if self.kind is Kind.VECTOR:
            number = replace(self, kind=Kind.NUMBER, width=1, part_of=Kind.VECTOR)
            return [replace(number, name=f"{self.name}[{axis}]") for axis in range(self.width)]
        return [self]

    @property
    def choices(self) -> tuple[str, ...]:
        """What the codes of a category or a boolean stand for. Other kinds have none."""
        return ("false", "true") if self.kind is Kind.BOOLEAN else self.levels

    @property
    def is_nominal(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.BOOLEAN)

    def describe(self) -> str:
        """A short phrase for the summary, such as "category (3 levels)"."""
        if self.role.is_ruled_out:
            return str(self.role)
        if self.role is not Role.FEATURE:
            return f"{self.role}, not used"
        if self.fault:
            return "not measured"
        if self.kind is Kind.CATEGORY:
            return f"category ({counted(len(self.levels), 'level')})"
        if self.kind is Kind.VECTOR:
            return f"vector ({counted(self.width, 'number')})"
        notes = {
            "decimal comma": isinstance(self.format, NumberText) and self.format.mark == ",",
            "day first": isinstance(self.format, DateText) and self.format.day_first,
            "a code": self.is_code,
            "stray cells as missing": self.lenient,
        }
        return ", ".join([self.kind, *(note for note, holds in notes.items() if holds)])

    def read(self, cells: Cells) -> Floats:
        """The values of cells of this column, which may come in another type than at first."""
        if self.kind in (Kind.CATEGORY, Kind.TEXT):
            return self.read_levels(cells)[1]
        cells = decoded(cells)
        if not is_text(cells):
            typed = TypedTimes if pa.types.is_temporal(cells.type) else TypedNumbers
            return typed(cells.type).read(cells)
        style = self.format
        if style is None or isinstance(style, TypedNumbers | TypedTimes):
            style = _USUAL_TEXT[self.kind]
        values = style.read(cells)
        if not self.lenient and len(rows := strays(cells, values)):
            raise InputError(f"{cell_at(self.name, cells, rows[0])}, which is not a {self.kind}.")
        return values

    def read_levels(self, cells: Cells) -> tuple[Cells, Floats]:
        """The levels that the column lacks, and the cells' codes. Those levels are coded last."""
        names, codes = level_codes(cells)
        found, levels = (pa.array(each, pa.large_string()) for each in (names, self.levels))
        unseen = found.filter(pc.invert(pc.is_in(found, levels)))
        places = floats(pc.index_in(found, pa.concat_arrays([levels, unseen])))
        return unseen, np.r_[places, np.nan][np.nan_to_num(codes, nan=-1).astype(np.intp)]

    def write(self, values: Floats) -> Cells:
        """The nearest cells that the column can hold. Categories come from real cells instead."""
        if self.format is None:
            raise ValueError(f"A synthetic row has a code that is no level of {self.name!r}.")
        return self.format.write(values)

    def nearest(self, values: Floats) -> Floats:
        """The nearest values that the column's cells can hold."""
        if not isinstance(self.format, NumberText):
            return self.read(self.write(values))
        return values if self.format.decimals is None else values.round(self.format.decimals) + 0.0

    def typed(self, text: Cells, cell_type: pa.DataType) -> Cells:
        """The column's text as integers, floats, booleans or dates."""
        if cell_type == pa.int64():
            return tidy(text).cast(cell_type)  # exact, where floats would round
        values = self.read(text)
        missing = np.isnan(values)
        if self.kind is Kind.DATE:
            ticks = np.rint(np.nan_to_num(values) * 1e6).astype(np.int64)
            return pa.array(ticks, pa.timestamp("us"), mask=missing).cast(cell_type)
        return pa.array(values > 0.5 if cell_type == pa.bool_() else values, mask=missing)

    def for_models(self, cells: Cells) -> Cells:
        """The cells as a model should get them: text becomes the values that it was read as."""
        if not is_text(cells) or self.kind is Kind.UNREAD:
            return cells
        if self.kind is Kind.TEXT:
            return cells.fill_null("")
        if self.kind is Kind.CATEGORY:
            return level_text(cells)
        return self.typed(cells, pa.timestamp("us") if self.kind is Kind.DATE else pa.float64())


_USUAL_TEXT: dict[Kind, Format] = {
    Kind.NUMBER: NumberText(),
    Kind.DATE: DateText(),
    Kind.BOOLEAN: BooleanText(),
}


def strays(cells: Cells, values: Floats) -> Ints:
    """The rows whose text gave no value, and does not mark a missing one either."""
    rows = np.flatnonzero(np.isnan(values))
    if not len(rows):
        return rows
    filled: Ints = rows[tidy(cells.take(rows)).is_valid().to_numpy(zero_copy_only=False)]
    return filled


def cell_at(name: str, cells: Cells, row: int) -> str:
    """The start of a message about one cell."""
    return f"Column {name!r} has {str(cells[row].as_py())[:60]!r}{in_rows([int(row)])}"


class Schema:
    """What each column of a table holds, and which part it plays. All views on it share this.

    Attributes:
        conventions: The decimal mark and the order of dates, as given or as the cells show them.
        features: The columns of the values. A vector has one for each of its coordinates.
        positions: Those of the features among the columns.
        fault: Why the features cannot be measured, or None.
    """

    def __init__(self, columns: Iterable[Column], conventions: ReadOptions = AS_FOUND) -> None:
        self.conventions = conventions
        self.columns = tuple(columns)
        self.features = tuple(f for c in self.with_role(Role.FEATURE) for f in c.as_features())
        if not self.features:
            raise InputError("Every column is ignored. Leave at least one to work on.")
        self.positions = np.array([column.position for column in self.features], np.intp)
        self.is_category = np.array([c.kind is Kind.CATEGORY for c in self.features], bool)
        self.is_text = np.array([c.part_of is Kind.TEXT for c in self.features], bool)
        self.is_vector = np.array([c.part_of is Kind.VECTOR for c in self.features], bool)
        self.is_category.flags.writeable = False
        self.fault = next((column.fault for column in self.features if column.fault), None)

    def with_role(self, *roles: Role) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role in roles)

    def replacing(self, changed: Iterable[Column]) -> "Schema":
        by_position = {column.position: column for column in (*self.columns, *changed)}
        return Schema(by_position.values(), self.conventions)

    def matched(self, old: Container, new: Container) -> "Schema":
        """The same columns at their positions in another container."""
        if new.is_flat and old.n_columns > 1:
            raise InputError(ONE_DIMENSION)
        if old.names is not None and new.names is not None:
            exact = {name: position for position, name in enumerate(new.names)}
            found = {
                c.name: exact[c.name] if c.name in exact else find_name(c.name, new.names)
                for c in self.columns
            }
            if missing := [c.name for c in self.with_role(Role.FEATURE) if found[c.name] is None]:
                raise InputError(f"The new data lacks the columns {listing(missing)}.")
            moved = (
                replace(column, position=position)
                for column in self.columns
                if (position := found[column.name]) is not None
            )
            return Schema(moved, self.conventions)
        if new.n_columns != old.n_columns:
            raise InputError(
                f"X has {new.n_columns} features, but repset is expecting {old.n_columns} "
                "features as input: the columns that it was fitted on."
            )
        return self

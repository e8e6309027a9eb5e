"""How to read a table. This module imports no library, so that `repset --help` is quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

from repset.errors import InputError

Names: TypeAlias = str | int | Sequence[str | int] | None
DecimalMark: TypeAlias = Literal[".", ","] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table, where the defaults do not suit it.

    Args:
        ignore: Columns to pass through without using them, joined by commas.
        categorical: Columns to read as categories.
        numeric: Columns to read as numbers, even if they look like identifiers or hold stray text.
        sample_weight: The column of row weights. One named sample_weight needs no option.
        decimal: The decimal mark, where the table leaves it open.
        day_first: Whether 01/02/2024 is 1 February, where the table leaves it open.
        encoding: A text file's encoding, such as utf-8 or cp1250.
        separator: The character between a text file's cells.
        sheet: The Excel sheet, by name or number.
        header: Whether a file's first row names the columns.
    """

    ignore: Names = None
    categorical: Names = None
    numeric: Names = None
    sample_weight: str | None = None
    decimal: DecimalMark = None
    day_first: bool | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's arguments, which it gives as `locals()`.

        `sample_weight` is left out, as a job may be given values there and not a name.
        """
        names = {field.name for field in fields(cls)} - {"sample_weight"}
        return cls(**{name: arguments[name] for name in names & arguments.keys()})


AS_FOUND = ReadOptions()

"""What every format's reader takes and returns."""

from dataclasses import dataclass

import pyarrow as pa

from repset.errors import InputError, listing, unknown


@dataclass(frozen=True)
class ReadOptions:
    """What the user settled. None leaves it to the reader."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    header: bool | None = None


@dataclass(frozen=True)
class TableFile:
    """A table as its file holds it.

    Attributes:
        cells: The rows, under unique column names. Text formats give each cell's exact text,
            and a null where ARFF or KEEL marks a gap. Parquet and Excel give typed columns.
        layout: What the format needs in order to write rows back in the same manner.
        notes: Sentences on what was skipped or decided in reading.
        categorical: The columns that the file declares nominal.
        weights: The name of the column of `cells` that holds ARFF row weights. As a column they
            follow their rows, and they turn back into row weights in an ARFF output.
        typed: Whether the format gives each column a type, so that text in it is meant as text.
        decimal: The user's word on `1,234`, for writing text into a format with types.
        day_first: The same for `01/02/2024`.
    """

    cells: pa.Table
    layout: object = None
    notes: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    typed: bool = False
    decimal: str | None = None
    day_first: bool | None = None

    def column(self, name: str | int) -> str:
        """The column that a user means by a name, a number from 1, `first` or `last`."""
        names: list[str] = self.cells.column_names
        if str(name) in names:
            return str(name)
        wanted = str(name).strip().casefold()
        alike = [known for known in names if known.strip().casefold() == wanted]
        if len(alike) > 1:
            raise InputError(f"{name!r} could mean any of {listing(alike)}. Type one exactly.")
        if alike:
            return alike[0]
        own = [known for known in names if known != self.weights]
        places = {str(place): known for place, known in enumerate(own, 1)}
        places |= {"first": own[0], "last": own[-1]}
        if wanted in places:
            return places[wanted]
        raise unknown("column", name, names)

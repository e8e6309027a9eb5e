"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from repset.options import ReadOptions

SeedFlag = Annotated[
    int,
    Parameter(
        help="Seeds every random choice, so that runs repeat.",
        validator=validators.Number(gte=0, lt=2**32),
    ),
]
ForceFlag = Annotated[bool, Parameter(help="Replace output files that exist.")]
JsonFlag = Annotated[bool, Parameter(help="Print the summary as JSON.")]
ReportFlag = Annotated[
    Path | None, Parameter(help="Also write the summary, with pictures, to this HTML file.")
]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class ReadFlags(ReadOptions):
    __doc__ = ReadOptions.__doc__  # the same options, in the types that a command line gives

    ignore: list[str] | None = None
    categorical: list[str] | None = None
    numeric: list[str] | None = None
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None
    sheet: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None


AS_FOUND = ReadFlags()


@Parameter(name="*")
@dataclass(frozen=True)
class TableFlags:
    """The options of every command that reads a table with a target.

    Args:
        positive: Set these classes, joined by commas, against the rest. Labels stay as they are.
    """

    positive: list[str] | None = None
    seed: SeedFlag = 0
    json: JsonFlag = False
    force: ForceFlag = False
    reading: ReadFlags = AS_FOUND

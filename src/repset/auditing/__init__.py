"""What is wrong with a table: doubtful labels, and what would leak into a test score."""

from dataclasses import dataclass
from shlex import quote
from typing import Literal, TypeAlias

FindingKind: TypeAlias = Literal["labels", "giveaway", "copies", "conflicts", "entity", "time"]
MAX_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    """A fault of a table, and what to do about it.

    Attributes:
        columns: Those that it concerns, if any.
        n_rows: The number of rows that it concerns.
        text: What was found, in sentences.
        remedy: The command or option that deals with it.
        examples: A few sets of rows that show it, counted from 0.
        in_test: Whether it concerns test rows. Each example is then a test row and a training row.
    """

    kind: FindingKind
    columns: tuple[str, ...]
    n_rows: int
    text: str
    remedy: str
    examples: tuple[tuple[int, ...], ...] = ()
    in_test: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}"


def option(flag: str, column: str) -> str:
    """An option that names a column, as it is typed in a shell."""
    return f"{flag} {quote(column)}"

"""What a result says, apart from how it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Grid:
    """A small table. Whole numbers get digit grouping; columns of numbers align right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]


Block: TypeAlias = str | Grid


@dataclass(frozen=True)
class Document:
    """A result: the sentence that matters most, then the evidence.

    All text is plain, and may hold the user's. `facts` is the same result for programs.
    """

    lead: str
    blocks: Sequence[Block]
    facts: dict[str, Any]


def cell_text(cell: str | int | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.3f}" if isinstance(cell, float) else f"{cell:,}"

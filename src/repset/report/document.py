"""What a result says, apart from how it is shown; and its facts as JSON."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JSON_VERSION = 1


@dataclass(frozen=True)
class Grid:
    """A small table. Whole numbers get digit grouping; columns of numbers align right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]


@dataclass(frozen=True)
class Picture:
    """A plot, made only for a report. `draw` fills an empty figure, and returns the caption."""

    title: str
    draw: Callable[["Figure"], str]


Element: TypeAlias = str | Grid | Picture


@dataclass(frozen=True)
class Document:
    """A result: its main sentence, then the evidence.

    All text is plain, and may hold the user's. `facts` is the same result for programs, and
    `explanation` has the paragraphs that go with the main sentence.
    """

    lead: str
    blocks: Sequence[Element]
    facts: dict[str, Any]
    explanation: Sequence[str] = ()


def visible(text: str) -> str:
    """Text with its control characters spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def cell_text(cell: str | int | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:.3f}" if isinstance(cell, float) else f"{cell:,}"


def to_json(facts: Mapping[str, Any]) -> str:
    return json.dumps(_plain({"version": JSON_VERSION, **facts}), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """Built-in types only, with null for what is not a finite number."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)

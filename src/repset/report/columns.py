"""How a table's target and columns were read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from repset.report.document import Element, Grid
from repset.tables import Column, Target, TargetKind

MAX_NAMES = 20


class TargetReading(NamedTuple):
    """How the target was read, if there is one: its `kind`, and how many classes or columns."""

    kind: Literal["classes", "number", "labels", "numbers"] | None
    size: int = 0

    @classmethod
    def of(cls, target: Target | None) -> Self:
        if target is None:
            return cls(None)
        if target.kind in TargetKind.SEVERAL:
            return cls("numbers" if target.is_numeric else "labels", target.values.shape[1])
        return cls("number") if target.is_numeric else cls("classes", len(target.classes))

    def blocks(self, columns: Sequence[Column]) -> list[Element]:
        """What a summary ends with: how the target was read, and how the columns were."""
        readings = {
            "classes": "1 class." if self.size == 1 else f"{self.size:,} classes.",
            "number": "a number. If its values are classes, name it in --categorical.",
            "labels": f"{self.size:,} labels for each row.",
            "numbers": f"{self.size:,} numbers for each row.",
        }
        sentences = [f"The target was read as {readings[self.kind]}"] if self.kind else []
        return [*sentences, columns_grid(columns)] if columns else [*sentences]


def columns_grid(columns: Sequence[Column]) -> Grid:
    names = defaultdict(list)
    for column in columns:
        names[column.describe()].append(column.name)
    return Grid("", ("Read as", "Columns"), [(way, _some(alike)) for way, alike in names.items()])


def columns_facts(columns: Sequence[Column]) -> list[dict[str, str]]:
    return [
        {
            "name": column.name,
            "kind": column.kind,
            "role": column.role,
            "read_as": column.describe(),
        }
        for column in columns
    ]


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return ", ".join(names[:MAX_NAMES]) + rest

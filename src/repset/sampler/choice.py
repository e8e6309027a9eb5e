"""What a method decides, and how that turns into rows and a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from repset.arrays import Array, Floats, Ints, Mask
from repset.tables import Data, target_of

NOT_REDUCED = "its class is not reduced"
NOT_DRAWN = "not drawn at random"


class Synthetic(NamedTuple):
    """New rows. Each takes its label, group and unused cells from its first parent."""

    values: Floats | None
    """In the units of `Rows.values`, perhaps as CSR; None for copies of the first parents."""
    parents: Ints
    """Two rows for each; the second is -1 where there is only one."""
    why: str | Array
    weights: Floats | None = None
    """By default, the mean weight of the parents."""
    targets: Array | None = None
    """Their own numbers or labels, in the units of `Target.values`."""

    @classmethod
    def from_templates(
        cls, values: Floats | None, templates: Ints, why: str | Array
    ) -> "Synthetic":
        """New rows that have one parent each."""
        return cls(values, np.c_[templates, np.full(len(templates), -1)], why)

    @property
    def reasons(self) -> Array:
        """`why`, for each row."""
        return np.broadcast_to(np.asarray(self.why, dtype=object), len(self.parents))

    @classmethod
    def joined(cls, parts: Sequence["Synthetic"]) -> "Synthetic | None":
        """One part after another. What one of them leaves at None, all must."""
        if len(parts) < 2:
            return parts[0] if parts else None

        def join(arrays: Sequence[Any]) -> Any:
            if sparse.issparse(arrays[0]):
                return sparse.vstack(arrays, "csr")
            return None if arrays[0] is None else np.concatenate(arrays)

        values, parents, _, weights, targets = zip(*parts, strict=True)
        why = parts[0].why
        if not all(isinstance(why, str) and part.why is why for part in parts):
            why = join([part.reasons for part in parts])
        return cls(join(values), join(parents), why, join(weights), join(targets))


@dataclass(frozen=True)
class Choice:
    """The rows to keep and to add. Every array but `kept` has one entry for each input row.

    Attributes:
        kept: Positions or a mask.
        why_removed: The reason in the record for the rows that go, and `why_kept` for the others.
        synthetic: The new rows, or copies, to add.
        neighbor: The row that decided each row's fate, or -1; and `distance` to it, or NaN.
        weights: New weights, for a method whose rows stand for others.
        undrawn: The rows that were removed by chance alone, which a forest may still draw.
        reserve: The rows to keep of a class that would vanish. By default all of its rows.
        columns: More columns for the record, as masked arrays.
        details: What the method chose or measured, such as an automatic k.
    """

    kept: Ints | Mask
    why_removed: str | Array = ""
    why_kept: str | Array = "no reason to remove it"
    neighbor: Ints | None = None
    distance: Floats | None = None
    synthetic: Synthetic | None = None
    weights: Floats | None = None
    undrawn: Mask | None = None
    reserve: Ints | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def adding(cls, n_rows: int, parts: Sequence[Synthetic]) -> "Choice":
        """Keep every row, and add these."""
        return cls(np.ones(n_rows, dtype=bool), synthetic=Synthetic.joined(parts))

    @cached_property
    def positions(self) -> Ints:
        return np.flatnonzero(self.kept) if self.kept.dtype == bool else np.sort(self.kept)

    def is_kept(self, n_rows: int) -> Mask:
        kept = np.zeros(n_rows, dtype=bool)
        kept[self.kept] = True
        return kept

    def reasons(self, n_rows: int) -> Array:
        """For each input row, why it stays or goes."""
        why = (np.asarray(why, dtype=object) for why in (self.why_kept, self.why_removed))
        return np.where(self.is_kept(n_rows), *why)

    def renumbered(self, order: Ints) -> "Choice":
        """The same choice, where row i is now row `order[i]`."""

        def moved(per_row: Any) -> Any:
            if not isinstance(per_row, np.ndarray):
                return per_row
            result = np.empty_like(per_row)
            result[order] = per_row
            return result

        def renamed(rows: Ints) -> Ints:
            return np.where(rows < 0, -1, order[rows])

        return replace(
            self,
            kept=moved(self.kept) if self.kept.dtype == bool else order[self.kept],
            why_removed=moved(self.why_removed),
            why_kept=moved(self.why_kept),
            neighbor=None if self.neighbor is None else moved(renamed(self.neighbor)),
            distance=moved(self.distance),
            synthetic=self.synthetic
            and self.synthetic._replace(parents=renamed(self.synthetic.parents)),
            weights=moved(self.weights),
            undrawn=moved(self.undrawn),
            reserve=None if self.reserve is None else order[self.reserve],
            columns={name: moved(column) for name, column in self.columns.items()},
        )

    def apply(self, data: Data) -> Data:
        """The kept rows in their order, then the new ones."""
        kept = self.positions
        if self.synthetic is None:
            return replace(data.take(kept), weights=self.result_weights(data))
        first, values = self.synthetic.parents[:, 0], self.synthetic.values
        table = data.table.repeat(first) if values is None else data.table.append(values, first)
        if len(kept) < len(data) or self.kept.dtype != bool:
            table = table.take(np.r_[kept, len(data) : len(table)])
        result = data.with_table(np.r_[kept, first], table)
        if self.synthetic.targets is not None:
            result = replace(result, target=target_of(result).ending_with(self.synthetic.targets))
        return replace(result, weights=self.result_weights(data))

    def result_weights(self, data: Data) -> Floats | None:
        """The weights of the rows that `apply` returns."""
        old = data.weights if self.weights is None else self.weights
        if self.synthetic is None:
            return None if old is None else old[self.positions]
        if (new := self.synthetic.weights) is None:
            if old is None:
                return None
            first, second = self.synthetic.parents.T
            new = (old[first] + old[np.where(second < 0, first, second)]) / 2
        return np.r_[(data.row_weights if old is None else old)[self.positions], new]

    def record(self, n_rows: int) -> pa.Table:
        """One line for each input row, then one for each new row."""
        synthetic = self.synthetic or Synthetic(None, np.empty((0, 2), dtype=np.int64), "")
        parents, n_synthetic = synthetic.parents, len(synthetic.parents)
        none, none_new = np.full(n_rows, -1), np.full(n_synthetic, -1)
        fates = np.r_[self.is_kept(n_rows), np.full(n_synthetic, 2)]
        distances = np.full(n_rows + n_synthetic, np.nan)
        distances[:n_rows] = np.nan if self.distance is None else self.distance

        def rows(real: Ints, synthetic: Ints) -> pa.Array:
            positions = np.r_[real, synthetic]
            return pa.array(positions, mask=positions < 0)

        row = rows(np.arange(n_rows), none_new)
        return pa.table(
            {
                "row": row,
                "fate": pa.array(["removed", "kept", "made"]).take(fates),
                "reason": pa.array(np.r_[self.reasons(n_rows), synthetic.reasons], pa.string()),
                "neighbor": rows(none if self.neighbor is None else self.neighbor, none_new),
                "distance": pa.array(distances, mask=~np.isfinite(distances)),
                "parent": rows(none, parents[:, 0]),
                "other_parent": rows(none, parents[:, 1]),
            }
            | {name: pa.array(c).take(row) for name, c in self.columns.items()}
        )

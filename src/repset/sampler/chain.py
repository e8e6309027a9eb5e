"""Samplers run one after another."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from repset.errors import InputError
from repset.sampler.base import Sampler
from repset.sampler.choice import Choice, Made
from repset.sampler.data import Data
from repset.sampler.parameters import Columns, Seeded, TableParameters, generator


class Sequential(Sampler):
    """A sampler made of others, which `_steps` gives. Its record speaks of the original rows."""

    def _steps(self) -> Sequence[Sampler]:
        raise NotImplementedError

    def _decide(self, data: Data) -> Choice:
        self.steps_ = [clone(step) for step in self._steps()]
        if isinstance(self, Seeded) and self.random_state is not None:
            seeds = generator(self.random_state).integers(2**31, size=len(self.steps_))
            for step, seed in zip(self.steps_, seeds.tolist(), strict=True):
                if isinstance(step, Seeded) and step.random_state is None:
                    step.random_state = seed
        history = _History(len(data))
        for step in self.steps_:
            data = step.resample(data)
            history.add(step)
        return history.choice(data)


class Chain(Seeded, Sequential):
    """Run samplers in turn, each on the rows that the one before returns.

    Columns are read once: what any step names as categorical, numeric or ignored holds for all.

    Args:
        steps: The samplers. They are left unfitted; `steps_` holds fitted copies.
        random_state: Seeds the steps that have no seed of their own.
    """

    steps: Sequence[Sampler] = field(kw_only=False)

    @property
    def needs_classes(self) -> bool:  # type: ignore[override]
        return any(step.needs_classes for step in self._steps())

    def column_roles(self) -> dict[str, Any]:
        return joint_roles(super().column_roles(), self._steps())

    def _steps(self) -> Sequence[Sampler]:
        if not self.steps or not all(isinstance(step, Sampler) for step in self.steps):
            raise InputError(f"steps must be a list of repset's samplers, not {self.steps!r}.")
        return self.steps


def joint_roles(own: dict[str, Any], parts: Sequence[TableParameters]) -> dict[str, Any]:
    """The columns that a whole, or any of its parts, names in each role."""
    every = [own, *(part.column_roles() for part in parts)]
    return {
        role: [name for roles in every for name in _listed(roles[role])] or None for role in own
    }


def _listed(columns: Columns) -> list[str | int]:
    return [] if columns is None else np.atleast_1d(np.array(columns, dtype=object)).tolist()


class _History:
    """Follows every row through the steps. A made row is named by its first real parent."""

    def __init__(self, n_rows: int) -> None:
        self.parents = np.c_[np.arange(n_rows), np.full(n_rows, -1)]
        self.n_real = n_rows
        self.why_made = np.empty(0, dtype=object)
        self.reasons = np.empty(n_rows, dtype=object)
        self.neighbor, self.distance = np.full(n_rows, -1), np.full(n_rows, np.nan)
        self.details: dict[str, Any] = {}
        self.notes: tuple[str, ...] = ()

    def add(self, step: Sampler) -> None:
        choice, kept = step.choice_, step.sample_indices_
        original = np.append(self.parents[:, 0], -1)
        real, here = original[: self.n_real], slice(self.n_real)
        stays = np.isin(np.arange(len(self.parents)), kept)
        why = (np.asarray(why, dtype=object) for why in (choice.why_kept, choice.why_removed))
        self.reasons[real] = np.where(stays, *why)[here]
        self.neighbor[real] = -1 if choice.neighbor is None else original[choice.neighbor[here]]
        self.distance[real] = np.nan if choice.distance is None else choice.distance[here]

        self.why_made = self.why_made[kept[kept >= self.n_real] - self.n_real]
        self.n_real = int(np.count_nonzero(kept < self.n_real))
        self.parents = self.parents[kept]
        if made := choice.made:
            self.parents = np.r_[self.parents, original[made.parents]]
            why_made = np.broadcast_to(np.asarray(made.why, dtype=object), len(made.parents))
            self.why_made = np.r_[self.why_made, why_made]
        self.details[str(len(self.details) + 1)] = {
            "method": getattr(step, "name", type(step).__name__),
            **choice.details,
        }
        self.notes += choice.notes

    def choice(self, result: Data) -> Choice:
        real, new = slice(self.n_real), slice(self.n_real, None)
        choice = Choice(
            self.parents[real, 0],
            why_removed=self.reasons,
            why_kept=self.reasons,
            neighbor=self.neighbor,
            distance=self.distance,
            details={"sequence": self.details},
            notes=self.notes,
        )
        if result.weights is not None:
            weights = np.zeros(len(self.reasons))
            weights[choice.kept] = result.weights[real]
            choice = replace(choice, weights=weights)
        if not len(self.why_made):
            return choice
        made_weights = None if result.weights is None else result.weights[new]
        table = result.table.take(np.arange(self.n_real, len(result)))
        values = table.values if table.computed.any() else None
        made = Made(values, self.parents[new], self.why_made, made_weights)
        return replace(choice, made=made)

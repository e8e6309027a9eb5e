"""Samplers run one after another."""

from collections.abc import Sequence
from dataclasses import field, replace
from functools import reduce
from operator import and_, or_
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from repset.errors import InputError
from repset.parameters import Seeded, generator
from repset.sampler.base import Sampler
from repset.sampler.choice import Choice, Synthetic
from repset.sampler.foreign import ForeignSampler, Step, as_given, as_sampler
from repset.tables import Data, TargetKind


class Sequential(Sampler):
    """A sampler that runs those of `_steps` in turn. Its record refers to the original rows."""

    def _steps(self) -> Sequence[Sampler]:
        raise NotImplementedError

    def _decide(self, data: Data) -> Choice:
        steps = clone(list(self._steps()))
        if isinstance(self, Seeded) and self.random_state is not None:
            seeds = generator(self.random_state).integers(2**31, size=len(steps))
            for step, seed in zip(steps, seeds.tolist(), strict=True):
                given = step.sampler if isinstance(step, ForeignSampler) else step
                if getattr(given, "random_state", 0) is None:
                    given.random_state = seed
        history = History(len(data))
        for step in steps:
            data = step.resample(data, strict=self._is_strict)
            history.add(step)
        self.steps_ = [as_given(step) for step in steps]
        return history.choice(data)


class Chain(Seeded, Sequential):
    """Run samplers in turn, each on the rows that the one before returns.

    Columns are read once: what any step names as categorical, numeric or ignored holds for all.
    A search can tune a step by its name, as `smote__k_neighbors`, or replace it.

    >>> import repset
    >>> X, y = [[0], [1], [2], [3], [4], [10], [11]], [0, 0, 0, 0, 0, 1, 1]
    >>> steps = [repset.RandomUnderSampler(sampling_strategy=0.5), repset.RandomOverSampler()]
    >>> repset.Chain(steps, random_state=0).fit_resample(X, y)[1]
    [0, 0, 0, 0, 1, 1, 1, 1]

    Args:
        steps: Anything with `fit_resample`, or None for no step; alone or as (name, sampler).
            Unnamed steps go by their class in lower case, numbered as in `make_pipeline`.
        random_state: Seeds the steps that have no seed of their own.

    Attributes:
        steps_: Fitted copies of the samplers.
    """

    steps: Sequence[Step | tuple[str, Step]] = field(kw_only=False)

    @property
    def target_kinds(self) -> TargetKind:  # type: ignore[override]
        kinds = [step.target_kinds for step in self._steps()]
        leaning = reduce(or_, kinds, TargetKind(0)) & TargetKind.CLASSES_FIRST
        return reduce(and_, kinds, ~TargetKind(0)) | leaning

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters: dict[str, Any] = super().get_params(deep=False)
        for name, step in self._named_steps().items() if deep else ():
            parameters[name] = step
            if hasattr(step, "get_params") and not isinstance(step, type):
                parameters |= {f"{name}__{key}": value for key, value in step.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        self.steps = parameters.pop("steps", self.steps)
        if (named := self._named_steps()).keys() & parameters:
            self.steps = [(name, parameters.pop(name, step)) for name, step in named.items()]
        return super().set_params(**parameters)

    def _named_steps(self) -> dict[str, Any]:
        steps = self.steps if isinstance(self.steps, list | tuple) else []
        pairs = [s if isinstance(s, tuple) else (type(s).__name__.lower(), s) for s in steps]
        names = [name for name, _ in pairs]
        return {
            f"{name}-{names[: at + 1].count(name)}" if names.count(name) > 1 else name: step
            for at, (name, step) in enumerate(pairs)
        }

    def _readers(self) -> Sequence[Sampler]:
        return self._steps()

    def _steps(self) -> Sequence[Sampler]:
        if not (named := self._named_steps()):
            raise InputError(f"steps must be a list of samplers, not {self.steps!r}.")
        return [sampler for sampler in map(as_sampler, named.values()) if sampler is not None]


class History:
    """One record for all the steps. A synthetic row is traced to its first real parent."""

    def __init__(self, n_rows: int) -> None:
        self.parents = np.c_[np.arange(n_rows), np.full(n_rows, -1)]
        self.n_real = n_rows
        self.why_added = np.empty(0, dtype=object)
        self.reasons = np.full(n_rows, "no reason to remove it", dtype=object)
        self.neighbor, self.distance = np.full(n_rows, -1), np.full(n_rows, np.nan)
        self.undrawn = np.zeros(n_rows, dtype=bool)
        self.details: dict[str, Any] = {}
        self.notes: tuple[str, ...] = ()

    def add(self, step: Sampler) -> None:
        choice, kept = step.choice_, step.choice_.positions
        original = np.append(self.parents[:, 0], -1)
        real, here = original[: self.n_real], slice(self.n_real)
        self.reasons[real] = choice.reasons(len(self.parents))[here]
        self.neighbor[real] = -1 if choice.neighbor is None else original[choice.neighbor[here]]
        self.distance[real] = np.nan if choice.distance is None else choice.distance[here]
        self.undrawn[real] = False if choice.undrawn is None else choice.undrawn[here]

        self.why_added = self.why_added[kept[kept >= self.n_real] - self.n_real]
        self.n_real = int(np.count_nonzero(kept < self.n_real))
        self.parents = self.parents[kept]
        if synthetic := choice.synthetic:
            self.parents = np.r_[self.parents, original[synthetic.parents]]
            self.why_added = np.r_[self.why_added, synthetic.reasons]
        self.details[str(len(self.details) + 1)] = {
            "method": getattr(step, "name", type(as_given(step)).__name__),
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
            undrawn=self.undrawn,
            details={"sequence": self.details},
            notes=self.notes,
        )
        if result.weights is not None:
            weights = np.zeros(len(self.reasons))
            weights[choice.kept] = result.weights[real]
            choice = replace(choice, weights=weights)
        if not len(self.why_added):
            return choice
        new_weights = None if result.weights is None else result.weights[new]
        table = result.table.take(np.arange(self.n_real, len(result)))
        values = table.stored if table.computed.any() else None
        target = result.target
        targets = None if target is None or target.own is None else target.values[new]
        synthetic = Synthetic(values, self.parents[new], self.why_added, new_weights, targets)
        return replace(choice, synthetic=synthetic)

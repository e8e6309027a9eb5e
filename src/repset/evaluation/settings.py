"""How `evaluate` compares, with its defaults. The command line imports this, so it stays light."""

import time
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from repset.errors import InputError


@dataclass(frozen=True)
class RunSettings:
    """The arguments of `evaluate` that do not describe the data."""

    model: Any = "forest"
    measure: Any = None
    methods: Any = None
    keep: float | None = None
    folds: int = 5
    repeats: int | None = None
    budget: float | None = None
    random_state: int = 0
    n_jobs: int | None = None
    started: float = field(default_factory=time.perf_counter)  # a budget counts from here

    def __post_init__(self) -> None:
        check_folds(self.folds, 1 if self.repeats is None else self.repeats, self.random_state)
        if self.budget is not None and not self.budget > 0:
            raise InputError(f"budget is a number of seconds above 0, not {self.budget!r}.")


def check_folds(folds: int, repeats: int, random_state: int) -> None:
    given = ("folds", folds, 2), ("repeats", repeats, 1), ("random_state", random_state, 0)
    for name, value, least in given:
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")


def folds_or_cv(folds: int, repeats: int | None, cv: Any) -> tuple[int, Any]:
    """As in scikit-learn, `cv` may be a number of folds."""
    if cv is None or isinstance(cv, Integral):
        return folds if cv is None else int(cv), None
    if folds != RunSettings.folds or repeats is not None:
        raise InputError("cv makes the folds, so leave out folds and repeats.")
    return folds, cv

"""Making a sampler from its name: as it is, or with the settings that a command implies."""

from typing import Any

from repset.errors import InputError, listing
from repset.parameters import Seeded
from repset.registry import SAMPLERS
from repset.sampler import Cleaner, Sampler
from repset.sampler.base import Job
from repset.sampler.strategy import SizedSampler


def make(name: str, /, **parameters: Any) -> Sampler:
    """Make a sampler by its method name.

    >>> import repset
    >>> repset.make("knn-und", threshold=2)
    KNNUnd(threshold=2)
    """
    cls = SAMPLERS.find(name)
    return cls.checked(cls.name, parameters)


def make_for(
    job: Job, name: str, parameters: dict[str, Any], seed: int, ratio: float | None = None
) -> Sampler:
    """Make a sampler as a command uses it: seeded, and when balancing, sparing the minority."""
    cls = SAMPLERS.find(name)
    if job not in cls.jobs:
        raise InputError(f"{cls.name} does not {job}. Use `repset {cls.jobs[0]}`.")
    implied: dict[str, Any] = {"random_state": seed} if issubclass(cls, Seeded) else {}
    if job == "balance" and issubclass(cls, Cleaner | SizedSampler):
        implied["sampling_strategy"] = "auto"
    if ratio is not None:
        if not issubclass(cls, SizedSampler):
            sized = [name for name, other in SAMPLERS.items() if issubclass(other, SizedSampler)]
            raise InputError(f"{cls.name} takes no --ratio. These methods do: {listing(sized)}.")
        if not 0 < ratio <= 1:
            raise InputError(f"--ratio is minority ÷ majority: above 0 and up to 1, not {ratio:g}.")
        if "sampling_strategy" in parameters:
            raise InputError("--ratio and sampling_strategy both set the sizes. Give only one.")
        implied["sampling_strategy"] = ratio
    return make(name, **implied | parameters)


def check_takes_model(sampler: Sampler, model: str | None) -> None:
    if model is not None and "estimator" not in sampler.parameter_names():
        raise InputError(f"{sampler.name} uses no model. Leave out --model.")


def default_cut(has_target: bool, weighted: bool = False) -> str:
    """The method that cuts a table to a size, where none is named."""
    return "guided" if has_target and not weighted else "representative"


def make_selector(
    name: str, parameters: dict[str, Any], seed: int, keep: float | str | None, weighted: bool
) -> Sampler:
    """Make a sampler as `repset select` uses it, with a size and weights where it takes them."""
    cls = SAMPLERS.find(name)
    implied: dict[str, Any] = {}
    if weighted and "weighted" in cls.parameter_names():
        implied["weighted"] = True
    if keep is not None and "select" in cls.jobs:
        if "keep" not in cls.parameter_names():
            sized = [other.name for other in SAMPLERS.values() if "keep" in other.parameter_names()]
            raise InputError(f"{cls.name} takes no --keep. These methods do: {listing(sized)}.")
        if keep == "auto" and "tolerance" not in cls.parameter_names():
            raise InputError(f"{cls.name} needs a size. --keep auto needs guided, and a --target.")
        if "keep" in parameters:
            raise InputError("--keep and --set keep both set the size. Give only one.")
        implied["keep"] = keep
    return make_for("select", cls.name, implied | parameters, seed)

"""Finds samplers, splitters and models by name.

A class is registered by having a `name` of its own, in any module of a registry's packages. Those
are imported when first needed, so a package must not look up names of a layer above it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from repset.errors import InputError, unknown
from repset.specs import usual_spelling

ON_PARTITIONS = (
    *("guided", "guided-under", "knn-und", "knn-und-random", "random-cut", "random-under", "smote"),
    *("random", "stratified"),
)
"""The samplers and splitters that `repset.distributed` runs."""


class Registry(Mapping[str, Any]):
    """The named classes of some packages, in alphabetical order. `kind` is what errors call one.

    >>> SAMPLERS.find("KNN_Und").__name__
    'KNNUnd'
    """

    def __init__(self, kind: str, *packages: str) -> None:
        self.kind, self._packages = kind, packages
        self._found: dict[str, Any] = {}

    def find(self, name: object) -> Any:
        """The class for a name in any case, with hyphens or underscores; or a helpful error."""
        if (cls := self.get(usual_spelling(name))) is None:
            raise unknown(self.kind, name, self)
        return cls

    def __getitem__(self, name: str) -> Any:
        if name not in self._found:
            # Importing every sampler adds 7% to a short command, so the likeliest go first.
            for module in sorted(self._modules, key=lambda path: -_shared_words(path, name)):
                self._found.update(_named_classes(module))
                if name in self._found:
                    break
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(name for module in self._modules for name in _named_classes(module))

    @cached_property
    def _modules(self) -> list[str]:
        return [
            module.name
            for package in self._packages
            for module in walk_packages(import_module(package).__path__, f"{package}.")
        ]


SAMPLERS = Registry("method", "repset.balancing", "repset.selection")
SPLITTERS = Registry("split method", "repset.splitting")
MODELS = Registry("model", "repset.classifiers", "repset.ensembles")


def partitions_hint() -> str:
    """The sentence that tells a user what runs on partitions."""
    *samplers, one, other = ON_PARTITIONS
    return (
        f"Only {', '.join(samplers)} and the {one} and {other} splits work on a table in "
        "partitions. Any other sampler can run on shards of it, for an approximate result: give "
        "--shard-rows, or wrap it in repset.distributed.Sharded."
    )


def check_runs_on_partitions(method: object) -> None:
    """Refuse a sampler or splitter that needs one table, as a user's subclass of any may."""
    name = str(getattr(method, "name", method))
    if name not in ON_PARTITIONS or type(method) is not (SPLITTERS.get(name) or SAMPLERS[name]):
        raise InputError(f"{name} needs the whole table in memory. {partitions_hint()}")


def _shared_words(module: str, name: str) -> float:
    """The share of a module's words that start one of the name's, as `drop` does in `drop3`."""
    words = re.split("[._]", module)[2:]
    return sum(f"-{word}" in f"-{name}" for word in words) / len(words)


def _named_classes(module: str) -> dict[str, type]:
    return {
        vars(member)["name"]: member
        for member in vars(import_module(module)).values()
        if isinstance(member, type) and member.__module__ == module
        if isinstance(vars(member).get("name"), str)
    }

"""What it takes to repeat a run of `prepare`."""

import hashlib
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from repset.evaluation.experiment import Experiment
from repset.splitting.partition import Size
from repset.tables.dataset import input_files, is_path

PACKAGES = ("repset", "numpy", "scipy", "scikit-learn", "numba", "pyarrow")
SWITCHES = {"header": ("--no-header", "--header"), "day_first": ("--month-first", "--day-first")}


def versions() -> dict[str, str]:
    def of(package: str) -> str:
        try:
            return version(package)
        except PackageNotFoundError:  # run from a source folder
            return "unknown"

    return {package: of(package) for package in PACKAGES}


def run_record(
    X: Any,
    y: Any,
    out: str | Path | None,
    sizes: Sequence[Size],
    experiment: Experiment,
    reading: Mapping[str, Any],
) -> dict[str, Any]:
    """The settings with their defaults filled in. Only files and names can make a command."""
    chosen, methods = experiment.settings, list(experiment.methods.values())
    settings = {
        "sizes": ",".join("rest" if size is None else str(size) for size in sizes),
        "model": chosen.model,
        "measure": chosen.measure if isinstance(chosen.measure, str) else experiment.measure.name,
        "methods": methods,
        "keep": "100%" if isinstance(chosen.keep, float) and chosen.keep == 1 else chosen.keep,
        "folds": chosen.folds,
        "repeats": chosen.repeats,
        "budget": chosen.budget,
        "seed": chosen.random_state,
    }
    installed, commands = versions(), []
    files = input_files(X, reading.get("test"))
    if is_path(X):
        settings = {"target": y, **settings, **reading}
        named = chosen.model, chosen.measure or "", *methods
        if all(isinstance(each, str) for each in named) and not experiment.users_folds:
            words = [word for pair in settings.items() for word in _option(*pair)]
            known = [f"{name}=={at}" for name, at in installed.items() if at != "unknown"]
            again = f"--out={Path(out or 'prepared')}-again"
            commands = [
                shlex.join(["pip", "install", *known]),
                shlex.join(["repset", "prepare", str(X), again, *words]),
            ]
    return {
        "inputs": [{"file": str(path), "sha256": _digest(path)} for path in files],
        "settings": {name: value for name, value in settings.items() if value is not None},
        "versions": {"python": platform.python_version(), **installed},
        "commands": commands,
    }


def _option(name: str, value: Any) -> Iterator[str]:
    if value is not None and name in SWITCHES:
        yield SWITCHES[name][bool(value)]
    elif value is not None:
        for each in value if isinstance(value, list | tuple) else [value]:
            yield f"--{name.replace('_', '-')}={each}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

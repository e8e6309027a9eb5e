"""The scores that a benchmark has finished, kept so that it can go on after an interruption.

The file holds a line of JSON for its format and version, then one for each score. A score's key
is a hash of the data, the settings and the code that gave it. Lines are only ever added.
"""

import inspect
import json
import marshal
import pickle
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib

from repset.errors import InputError
from repset.parameters import parts_of
from repset.tables import Data

HEADING = {"format": "repset benchmark", "version": 1}
SOURCE = Path(__file__).parents[1]
PACKAGES = ("repset", "numpy", "scipy", "scikit-learn", "numba", "pyarrow")


class State:
    """Without a path, it remembers nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._known = path, {}
        if path is None:
            return
        try:
            first, *lines = (path.read_bytes() if path.exists() else b"").split(b"\n")
        except OSError as error:
            raise InputError(f"Cannot read {path}. {error.strerror or error}.") from None
        if not first and not lines:
            self._append(json.dumps(HEADING))
        elif first.strip() != json.dumps(HEADING).encode():
            raise InputError(
                f"{path} is not a benchmark's state of this version. Give --state another file."
            )
        for line in lines:
            with suppress(ValueError):  # a line that a kill cut short is done again
                key, entry = json.loads(line)
                self._known[key] = entry

    def get(self, key: str | None) -> Any:
        return self._known.get(key)

    def add(self, key: str | None, entry: Any) -> None:
        if key is not None:
            self._append("\n" + json.dumps([key, entry]))

    def _append(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"Cannot write {self._path}. {error.strerror or error}.") from None


def is_state(path: Path) -> bool:
    """Whether a file is a benchmark's state, which may lie among the tables."""
    with suppress(OSError), path.open("rb") as file:
        return file.readline(100).strip() == json.dumps(HEADING).encode()
    return False


def fingerprint(*parts: Any) -> str | None:
    """A hash of settings and estimators, or None if any part has none, as a lambda has not."""
    try:
        return None if any(part is None for part in parts) else str(joblib.hash(parts))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def code_fingerprint(estimator: Any) -> str | None:
    """A hash of repset's source, and of the classes and functions that make up an estimator."""
    parts = list(parts_of(estimator))
    used = [cls for part in parts for cls in type(part).__mro__]
    used += [v for part in parts for v in part.get_params(deep=False).values() if callable(v)]
    return fingerprint(_own_source(), [_code_of(each) for each in used])


@cache
def _own_source() -> str | None:
    return fingerprint([path.read_bytes() for path in sorted(SOURCE.rglob("*.py"))])


def _code_of(used: Any) -> list[Any]:
    """Its library's version and its module's source; in a notebook, which has none, its code."""
    module = getattr(used, "__module__", None) or ""
    library = module.partition(".")[0]
    if library in ("builtins", "repset", "sklearn"):  # their versions are in every key
        return []
    version = str(getattr(sys.modules.get(library), "__version__", ""))
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if file.is_file():
        return [version, file.read_bytes()]
    members = vars(used).values() if isinstance(used, type) else [used]
    return [version, *(marshal.dumps(m.__code__) for m in members if inspect.isfunction(m))]


def data_fingerprint(data: Data) -> str | None:
    vectors = [
        None if each is None else each.values for each in (data.target, data.groups, data.time)
    ]
    columns = [(each.name, str(each.kind), each.levels) for each in data.table.features]
    labels = [] if data.target is None else data.target.classes.tolist()
    return fingerprint(data.table.hashes(), [*vectors, data.weights], columns, labels)


def versions() -> dict[str, str]:
    def of(package: str) -> str:
        try:
            return version(package)
        except PackageNotFoundError:  # run from a source folder
            return "unknown"

    return {package: of(package) for package in PACKAGES}

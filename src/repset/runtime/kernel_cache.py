"""Compiled kernels on disk, keyed by all the code that they can reach.

Numba's own cache looks only at the file of the function called, so it goes on running old code
after a change in any other. Its index can also be corrupted by two first runs. Here each entry is
one file, which is replaced whole and checked before use. A bad or missing one only costs time.
"""

import hashlib
import pickle
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.runtime import rtsys

MAX_UNUSED_SECONDS = 30 * 86_400
CHECKSUM_BYTES = 32
VERSIONS = numba.__version__, llvmlite.__version__, np.__version__


class KernelCache(caching.NullCache):
    """Takes the place of a Numba dispatcher's cache. `decorators` set the compiler's options."""

    def __init__(self, function: Callable[..., Any], decorators: tuple[object, ...]) -> None:
        self._function, self._decorators = function, decorators

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that cached code needs; `refresh` imports far more
        try:
            path = self._path(signature, context.codegen())
            entry = path.read_bytes()
        except (OSError, RuntimeError):
            return None
        payload = entry[CHECKSUM_BYTES:]
        if entry[:CHECKSUM_BYTES] != self._checksum(signature, payload):
            return None
        with suppress(OSError):
            path.touch()
        return self._numba.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, RuntimeError):
            path = self._path(signature, compiled.codegen)
            if self._numba.check_cachable(compiled):
                payload = serialize.dumps(self._numba.reduce(compiled))
                _replace(path, self._checksum(signature, payload) + payload)
                _remove_unused(path.parent)

    @cached_property
    def _numba(self) -> Any:
        """Numba's choice of folder, and its serialiser. RuntimeError if no folder is writable."""
        return caching.CompileResultCacheImpl(self._function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        """The name leaves out the code, so that a new version overwrites the old."""
        variant = list(map(str, signature)), codegen.magic_tuple(), sys.implementation.cache_tag
        digest = hashlib.sha256(repr(variant).encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__name__}-{digest}.nbc"
        return Path(self._numba.locator.get_cache_path(), name)

    def _checksum(self, signature: Any, payload: bytes) -> bytes:
        packages = {"repset", self._function.__module__.partition(".")[0]}
        reached = (VERSIONS, self._decorators, self._function, tuple(signature))
        code = repr(list(_describe(reached, packages, set())))
        return hashlib.sha256(code.encode() + payload).digest()


def _describe(thing: Any, packages: set[str], seen: set[object]) -> Iterator[object]:
    """The bytecode and constants of `thing`, and of all that it names within `packages`.

    It reads the loaded code and not the files, which an upgrade may have replaced since.
    """
    parts: list[Any] = []
    if isinstance(thing, int | float | complex | str | bytes | Enum | np.generic | np.dtype | None):
        yield thing
    elif isinstance(thing, np.ndarray):
        yield thing.dtype, thing.shape, thing.tobytes()
    elif isinstance(thing, tuple | list | frozenset):
        yield len(thing)
        parts = [type(thing), *(sorted(thing, key=repr) if isinstance(thing, frozenset) else thing)]
    elif isinstance(thing, dict):
        parts = list(thing.items())
    elif isinstance(thing, CodeType):
        yield thing.co_code, thing.co_exceptiontable, thing.co_names, thing.co_varnames
        parts = [thing.co_consts]
    elif isinstance(thing, numba.types.BaseTuple):
        parts = [getattr(thing, "instance_class", None), thing.types]
    elif isinstance(thing, FunctionType | type):
        yield thing.__module__, thing.__qualname__
        if thing not in seen and thing.__module__.partition(".")[0] in packages:
            seen.add(thing)
            parts = _members(thing) if isinstance(thing, type) else _named_by(thing, packages)
    elif isinstance(thing, ModuleType | np.ufunc):
        yield thing.__name__
    else:  # a kernel, a step or an intrinsic wraps its function
        parts = [getattr(thing, "__wrapped__", None), getattr(thing, "__name__", None)]
    for part in parts:
        yield from _describe(part, packages, seen)


def _members(cls: type) -> list[Any]:
    """A class's methods and constants, and a named tuple's fields and their defaults."""
    public = [member for name, member in vars(cls).items() if not name.startswith("_")]
    return [public, getattr(cls, "_fields", None), getattr(cls, "_field_defaults", None)]


def _named_by(function: FunctionType, packages: set[str]) -> list[Any]:
    names = _names(function.__code__)
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in named:  # the list grows, so `package.module.name` is followed too
        if isinstance(module, ModuleType) and module.__name__.partition(".")[0] in packages:
            attributes = [vars(module)[name] for name in names if name in vars(module)]
            named += [new for new in attributes if not any(new is old for old in named)]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, closure, named]


def _names(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _replace(path: Path, content: bytes) -> None:
    staged = path.with_name(f"{uuid.uuid4().hex}.nbc")
    try:
        staged.write_bytes(content)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("*.nb[ci]"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - MAX_UNUSED_SECONDS:
                path.unlink()

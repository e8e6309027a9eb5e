"""The two ways in which repset compiles a function.

Neither relaxes floating-point rules, since ties and gaps decide results.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It frees the GIL, and is cached on disk."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return cast(Function, numba.njit(**options)(function))


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It does not count references to its arrays, which would cost more than a short step does, and
    make threads wait for each other.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(_nrt=False, forceinline=True, **options)(function))


def on_first_compile(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, call `announce` once if anything has to be compiled."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Listener()))

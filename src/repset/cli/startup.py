"""Loading the large libraries for a command, whose process is ours to set up."""

import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any


def load_libraries() -> None:
    _import_scikit_learn()
    import pyarrow as pa

    # Arrow's default allocator asks for huge pages, and on a virtual machine the first touch of
    # those can take longer than reading the file into them.
    with suppress(NotImplementedError):  # only the builds for Linux have this one
        pa.set_memory_pool(pa.jemalloc_memory_pool())


def _import_scikit_learn() -> None:
    """Import it without `scipy.stats`, which takes a third of a short run and is seldom used.

    scikit-learn only names that module as it loads, and SciPy imports it on first use. The
    stand-in is gone before any work starts, so no thread or worker process ever meets it.
    """
    if (name := "scipy.stats") in sys.modules:
        return

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def forward(attribute: str) -> Any:  # for a release that does use it as it loads
        withdraw()
        return getattr(import_module(name), attribute)

    stand_in = sys.modules[name] = ModuleType(name)
    vars(stand_in)["__getattr__"] = forward
    try:
        import_module("sklearn")
    finally:
        withdraw()

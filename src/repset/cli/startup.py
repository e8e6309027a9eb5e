"""Loading the large libraries for a command, whose process is ours to set up."""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

STATISTICS = "scipy.stats"
# scikit-learn's models import these by name, and the usual ones never call them.
DEFERRED = ("chi2", "gmean", "rankdata", "spearmanr")


def load_libraries(with_models: bool = False) -> None:
    _import_without_statistics("sklearn.ensemble" if with_models else "sklearn")
    import pyarrow as pa

    # Arrow's default allocator asks for huge pages, and on a virtual machine the first touch of
    # those can take longer than reading the file into them.
    with suppress(NotImplementedError):  # only the builds for Linux have this one
        pa.set_memory_pool(pa.jemalloc_memory_pool())


def _import_without_statistics(module: str) -> None:
    """Import part of scikit-learn without `scipy.stats`, which takes a third of a short run.

    scikit-learn only names that module as it loads, and SciPy imports it on first use. The
    stand-in leaves `sys.modules` before any work starts, so no later import ever meets it.
    """
    if STATISTICS in sys.modules or not (spec := find_spec(STATISTICS)):
        return

    def withdraw() -> None:
        if sys.modules.get(STATISTICS) is stand_in:
            del sys.modules[STATISTICS]

    def real(name: str) -> Any:
        withdraw()  # for a release that does use it as it loads
        return getattr(import_module(STATISTICS), name)

    class Deferred(NamedTuple):
        name: str

        def __call__(self, *arguments: Any, **options: Any) -> Any:
            return real(self.name)(*arguments, **options)

        def __getattr__(self, attribute: str) -> Any:
            return getattr(real(self.name), attribute)

    stand_in = sys.modules[STATISTICS] = module_from_spec(spec)
    vars(stand_in).update({name: Deferred(name) for name in DEFERRED}, __getattr__=real)
    try:
        import_module(module)
    finally:
        withdraw()

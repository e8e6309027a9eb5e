"""Balancing and splitting on Dask, for tables that no one process can hold.

The methods' own rules and the neighbour engine do the deciding, in these passes:

1. `survey` settles what each column holds, from summaries of the `partitions`.
2. `rows` keeps the labels and used values on the workers, and fits the distance.
3. `overlap`, `draws` and `smote` search, draw and make rows.
4. `methods` takes the chosen rows from the original partitions.

`frames` does that for a Dask data frame; `folders` reads and writes Parquet.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from repset.errors import InputError

if TYPE_CHECKING:
    from repset.distributed.cluster import local_cluster
    from repset.distributed.frames import resample, split

__all__ = ["local_cluster", "resample", "split"]


def require_dask() -> None:
    if not all(map(find_spec, ("dask", "distributed", "pandas"))):
        raise InputError("A table in partitions needs the extra dask: pip install '.[dask]'.")


def __getattr__(name: str) -> Any:
    """Import Dask only on first use, as it is optional."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_dask()
    module = "cluster" if name == "local_cluster" else "frames"
    return getattr(import_module(f"{__name__}.{module}"), name)

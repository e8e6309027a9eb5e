"""Cutting, balancing and splitting on Dask, for tables that no one process can hold.

A partition is a piece of the table that one worker holds at a time. A part is a result of a split.

1. `frames` and `folders` turn a Dask data frame, or Parquet files, into `partitions`.
2. `rows` gives a method the classes and, if it asks, the `survey` of the columns and the points.
3. `methods` has each sampler's partitioned form, by `guided`, `overlap` over `regions`, or `draws`.
   `shards` runs any other. Each gives one of the `results`.
4. `splits` deals the rows by the `constraints` that it finds: `groups`, and a time.
5. `frames` and `writing` take the chosen rows from the original partitions.
"""

from importlib.util import find_spec
from typing import Any

import lazy_loader

from repset.errors import InputError

_import_name, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "cluster": ["local_cluster"],
        "frames": ["resample", "split"],
        "shards": ["Sharded"],
    },
)


def require_dask() -> None:
    if not all(map(find_spec, ("dask", "distributed", "pandas"))):
        raise InputError("A table in partitions needs the extra dask: pip install '.[dask]'.")


def __getattr__(name: str) -> Any:
    if name in __all__:
        require_dask()
    return _import_name(name)

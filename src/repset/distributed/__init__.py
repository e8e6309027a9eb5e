"""Balancing and splitting on Dask, for tables that no one process can hold.

The methods' own rules and the neighbour engine do the deciding, in these passes:

1. `survey` settles what each column holds, from summaries of the `partitions`.
2. `rows` keeps the labels and used values on the workers, and fits the distance.
3. `overlap`, `draws` and `smote` search, draw and make rows.
4. `methods` takes the chosen rows from the original partitions.

`frames` does that for a Dask data frame; `folders` reads and writes Parquet.
"""

from importlib.util import find_spec

from repset.errors import InputError

if not all(map(find_spec, ("dask", "distributed", "pandas"))):
    raise InputError("A table in partitions needs Dask. Install it: pip install 'repset[dask]'.")

from repset.distributed.cluster import local_cluster
from repset.distributed.frames import resample, split

__all__ = ["local_cluster", "resample", "split"]

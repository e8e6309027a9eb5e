"""Row hashes that depend on nothing but the values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from repset.arrays import Floats, Ints

Hashes = NDArray[np.uint64]
_BLOCK = 1 << 15  # cells at a time, to stay in the cache


def hash_rows(matrix: Any) -> Hashes:
    """Hash each row of a float64 array or CSR matrix. Zeros add nothing, so the two agree."""
    n_rows, n_columns = matrix.shape
    if not isinstance(matrix, np.ndarray):
        running = np.zeros(matrix.nnz + 1, np.uint64)
        np.cumsum(_hash_cells(matrix.data, matrix.indices), out=running[1:])
        return _mix(np.diff(running[matrix.indptr]))
    sums = np.empty(n_rows, np.uint64)
    step = _BLOCK // n_columns + 1
    for start in range(0, n_rows, step):
        block = slice(start, start + step)
        sums[block] = _hash_cells(matrix[block], np.arange(n_columns)).sum(axis=1)
    return _mix(sums)


def _hash_cells(values: Floats, columns: Ints) -> Hashes:
    bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
    hashes: Hashes = _mix(bits ^ _mix(columns.astype(np.uint64))) * (values != 0)
    return hashes


def _mix(bits: Hashes) -> Hashes:
    """One step of the SplitMix64 generator."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))

"""Row hashes that depend on nothing but the values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from repset.arrays import Array, Floats, Ints, blocks
from repset.runtime.compiling import bare_kernel, step

Hashes = NDArray[np.uint64]
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MISSING = np.float64(np.nan).view(np.uint64)  # NaN has many bit patterns


def hash_rows(matrix: Any) -> Hashes:
    """Hash each row of a float64 array or CSR matrix. Zeros add nothing, so the two agree."""
    hashes = np.empty(matrix.shape[0], np.uint64)
    if isinstance(matrix, np.ndarray):
        _hash_dense(frozen(matrix), np.empty(matrix.shape[1], np.uint64), hashes)
    else:
        _hash_sparse(matrix.data, matrix.indices, matrix.indptr, hashes)
    return hashes


def hash_columns(columns: list[Floats]) -> Hashes:
    """`hash_rows` of the matrix that has these columns."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for place, column in enumerate(columns):
        _add_column(frozen(column), place, place == len(columns) - 1, hashes)
    return hashes


def frozen(values: Array) -> Array:
    """A contiguous, read-only view: one array type for a kernel, and so one compilation."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def mix(keys: Hashes, more: Hashes) -> Hashes:
    """Hashes that also depend on `more`, which may be any bits."""
    mixed = np.empty_like(keys)
    for block in blocks(len(keys)):
        bits = (keys[block] + (more[block] ^ (more[block] >> 32))) * GOLDEN
        bits = (bits ^ (bits >> 29)) * GOLDEN
        mixed[block] = bits ^ (bits >> 32)
    return mixed


@bare_kernel
def _hash_dense(matrix: Floats, salts: Hashes, hashes: Hashes) -> None:
    for column in range(len(salts)):
        salts[column] = _mix(np.uint64(column))
    for row in range(len(hashes)):
        total = np.uint64(0)
        for column in range(len(salts)):
            total += _hash_cell(matrix[row, column], salts[column])
        hashes[row] = _mix(total)


@bare_kernel
def _add_column(values: Floats, place: int, is_last: bool, hashes: Hashes) -> None:
    salt = _mix(np.uint64(place))
    for row in range(len(hashes)):
        total = hashes[row] + _hash_cell(values[row], salt)
        hashes[row] = _mix(total) if is_last else total


@bare_kernel
def _hash_sparse(values: Floats, columns: Ints, starts: Ints, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for place in range(starts[row], starts[row + 1]):
            total += _hash_cell(values[place], _mix(np.uint64(columns[place])))
        hashes[row] = _mix(total)


@step
def _hash_cell(value: float, salt: np.uint64) -> np.uint64:
    """One multiplication, as this is most of a random sampler's time. Adding 0 turns −0 into 0."""
    bits = _MISSING if np.isnan(value) else np.float64(value + 0.0).view(np.uint64)
    product = (bits ^ bits >> np.uint64(44)) * (salt | np.uint64(1))
    return product ^ product >> np.uint64(32)


@step
def _mix(bits: np.uint64) -> np.uint64:
    """One step of the SplitMix64 generator."""
    bits += GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)

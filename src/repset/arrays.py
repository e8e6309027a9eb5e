"""Names for the arrays that pass between layers, and pieces of them that stay in the cache."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Int: TypeAlias = int | np.integer[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

BLOCK = 1 << 13
BLOCK_CELLS = 1 << 16


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def row_blocks(matrix: Array) -> Iterator[slice]:
    return blocks(len(matrix), BLOCK_CELLS // max(matrix.shape[1], 1) + 1)

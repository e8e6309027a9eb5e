"""What a vector must keep to, so that the tile's sums of products of its bytes are exact.

A short sum has 16 bits, and takes two bytes of each word in a run. It may wrap around on the way,
but ends right if the product of those parts of two vectors fits. So each has a greatest length.
"""

import numpy as np

from repset.arrays import Floats, Ints, Mask, blocks
from repset.neighbors.tile import HAS_SHORT_SUMS, MAX_BYTE, RUN

# Per byte of a run, which of the two sums takes it.
SUM_OF_BYTE = np.eye(2, dtype=np.float32)[np.arange(4 * RUN) // 2 % 2]
# Rounding may then lengthen a part by the second term, and float32 misjudge it by the third.
MAX_LENGTH = (2**15 - 1) ** 0.5 - (2 * RUN) ** 0.5 / 2 - 0.01


def least_bytes(vectors: Floats) -> Floats:
    """Per vector, the least length that a byte can count in without clipping it."""
    bytes_: Floats = np.abs(vectors).max(axis=1) / MAX_BYTE
    if HAS_SHORT_SUMS:
        bytes_ = np.maximum(bytes_, _lengths(vectors).max(axis=1) / MAX_LENGTH)
    return bytes_


def clip(vectors: Floats) -> Mask:
    """Shorten vectors to what bytes can hold, and return which changed. No distance grows."""
    clipped = np.zeros(len(vectors), dtype=bool)
    clipped[np.flatnonzero(np.abs(vectors) > MAX_BYTE) // vectors.shape[1]] = True
    vectors[clipped] = vectors[clipped].clip(-MAX_BYTE, MAX_BYTE)
    for run in _runs(vectors) if HAS_SHORT_SUMS else []:
        excess = np.maximum(_lengths(run) / MAX_LENGTH, 1)
        too_long = np.flatnonzero(np.maximum(*excess.T) > 1)
        run[too_long] /= excess[too_long] @ SUM_OF_BYTE[: run.shape[1]].T
        clipped[too_long] = True
    return clipped


def starts_of(rounded: Floats) -> Ints:
    """Per query and run, a word of the sums that cancel what the rows' offset will add."""
    if not HAS_SHORT_SUMS:
        return -MAX_BYTE * np.einsum("ij->i", rounded).astype(np.int32)[:, None]
    return (-MAX_BYTE * _sums(rounded)).astype(np.int32).astype(np.int16).view(np.int32)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(_sums(vectors * vectors))


def _sums(values: Floats) -> Floats:
    return np.hstack([run @ SUM_OF_BYTE[: run.shape[1]] for run in _runs(values)])


def _runs(values: Floats) -> list[Floats]:
    return [values[:, run] for run in blocks(values.shape[1], len(SUM_OF_BYTE))]

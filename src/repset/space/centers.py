"""The centres of sets of rows: means, modes, and the most central members."""

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.runtime.compiling import bare_kernel

ROUNDING = 1e-9


def centers(values: Floats, sizes: Ints, is_category: Mask | None = None) -> Floats:
    """The centre of each run of `sizes` rows: means of numbers and modes of categories.

    A centre's value is missing only where it is missing in all its rows.
    """
    starts, known = np.cumsum(sizes) - sizes, ~np.isnan(values)
    counts = np.add.reduceat(known, starts, dtype=np.int64)
    shrink = 0.5 ** len(values).bit_length()  # exact, and keeps the sums from overflowing
    means = np.add.reduceat(np.where(known, values, 0) * shrink, starts) / (counts.clip(1) * shrink)
    # Clipping makes the mean of equal values that very value, and keeps an empty column missing.
    result = means.clip(np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts))
    if is_category is not None:
        for column in np.flatnonzero(is_category):
            result[:, column] = modes(values[:, column].copy(), sizes)
    return result


def central_members(vectors: Floats, clusters: Ints) -> Ints:
    """For each cluster in ascending order, its member nearest to its mean; of ties, the first."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.unique(clusters, return_counts=True)[1]
    offsets = vectors[order] - centers(vectors[order], sizes).repeat(sizes, axis=0)
    squares, starts = np.einsum("ij,ij->i", offsets, offsets), np.cumsum(sizes) - sizes
    least = np.minimum.reduceat(squares, starts).repeat(sizes)
    nearest = np.flatnonzero(~(squares > least * (1 + ROUNDING)))
    return order[nearest[np.searchsorted(nearest, starts)]]


def modes(codes: Floats, sizes: Ints) -> Floats:
    """The commonest of each run of `sizes` category codes; of several, the first. NaN is none."""
    result, n_codes = np.full(len(sizes), np.nan), int(np.fmax.reduce(codes, initial=0)) + 1
    _find_modes(codes, sizes, np.zeros(n_codes, dtype=np.int64), result)
    return result


@bare_kernel
def _find_modes(codes: Floats, sizes: Ints, counts: Ints, result: Floats) -> None:
    start = 0
    for index, size in enumerate(sizes):
        run, most = codes[start : start + size], 0
        for code in run:
            if code >= 0:
                counts[int(code)] += 1
        for code in run:
            if code >= 0:
                if counts[int(code)] > most:
                    result[index], most = code, counts[int(code)]
                counts[int(code)] = 0
        start += size

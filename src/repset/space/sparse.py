"""Euclidean and cosine distances between rows that stay sparse."""

from copy import copy
from typing import Any, Self

import numpy as np

from repset.space.markers import describe_markers, find_sparse_bulk
from repset.space.points import Form, Points
from repset.space.scaling import MAX_COORDINATE, Scale, fit_scaling
from repset.space.space import Metric, of_kind
from repset.tables import Kind, Table

MAX_DENSITY = 0.1  # fuller rows are searched faster as dense ones


class SparseSpace:
    """The distances of `Space`, between `points` whose coordinates are a CSR matrix.

    Scaling only divides, since moving a column's origin would fill its zeros.
    """

    def __init__(self, table: Table, metric: Metric, scale: Scale) -> None:
        self.metric, matrix = metric, table.stored
        bulk = find_sparse_bulk(matrix)
        self._scaling = fit_scaling(np.empty(0), bulk, scale, of_kind(table, Kind.BOOLEAN))
        self.notes: list[str] = []
        if bulk.markers:
            marked = list(bulk.markers)
            cells, counts = matrix[:, marked].tocsc(), np.zeros(matrix.shape[1], np.int64)
            for place, at in enumerate(marked):
                counts[at] = np.isin(cells[:, [place]].toarray(), bulk.markers[at]).sum()
            self.notes += describe_markers(bulk, table.features, counts)
        self.points = self._encode(matrix)

    @classmethod
    def if_suited(cls, table: Table, metric: Metric, scale: Scale) -> Self | None:
        """The space, unless these rows are better made dense, or these distances need them so."""
        if not table.is_plainly_sparse or metric not in ("euclidean", "cosine"):
            return None
        is_full = table.stored.nnz > MAX_DENSITY * len(table) * len(table.features)
        if scale not in ("range", None) or (is_full and table.fits_dense):
            return None
        space = cls(table, metric, scale)
        moves_origin = space._scaling.origin[np.isfinite(space._scaling.unit)].any()
        return None if metric == "cosine" and moves_origin else space

    def points_of(self, table: Table) -> Points:
        """The points of other rows. A missing value in them counts as 0."""
        from scipy.sparse import csr_array

        matrix = csr_array(table.stored, copy=True)
        np.nan_to_num(matrix.data, copy=False)
        return self._encode(matrix)

    def holding(self, points: Points) -> Self:
        """The same metric, with these points in place of its own."""
        space = copy(self)
        space.points = points
        return space

    def _encode(self, matrix: Any) -> Points:
        shrink, _, unit = self._scaling
        scaled, n_rows = matrix.copy(), matrix.shape[0]
        with np.errstate(over="ignore"):
            scaled.data *= shrink[scaled.indices]
            scaled.data /= unit[scaled.indices]
        scaled.data.clip(-MAX_COORDINATE, MAX_COORDINATE, out=scaled.data)
        scaled.eliminate_zeros()
        scaled.sort_indices()
        spread = np.zeros(n_rows)
        if self.metric == "cosine":  # a row of zeros is at right angles to all others
            lengths = np.sqrt(squared_lengths(scaled))
            spread[lengths == 0] = 1
            scaled.data /= (lengths + spread).repeat(np.diff(scaled.indptr))
        codes, nothing = np.empty((n_rows, 0), np.int32), np.empty(0)
        return Points(scaled, codes, spread, nothing, nothing, Form.SQUARES, False)


def squared_lengths(matrix: Any) -> Any:
    squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    return squares @ np.ones(matrix.shape[1])

"""Short vectors, in floats, bytes or bits, that bound the true distances from below and above."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask, blocks
from repset.neighbors.axes import BOXED_AXES, Axes, choose_axes, principal_axes, repays_rotating
from repset.neighbors.tile import BYTE_OFFSET, MAX_BYTE
from repset.runtime.threads import in_chunks, one_blas_thread
from repset.space import Form, Points, Space

AXES_PER_CATEGORY = 8
SAMPLE_ROWS = 2048
BLOCK_CELLS = 1 << 17
# Fewer rows do not repay the choosing of axes.
ROTATE_FROM_ROWS = 1024
WORD = 32
# Up to here, float32 keeps a count of unequal columns to within an eighth.
MAX_BIT_COLUMNS = 2**16
FLOAT32_ERROR = 2.0**-24

TERMS = np.dtype([(name, np.float32) for name in ("as_row", "as_query", "gap", "box_margin")])


class Sketch(NamedTuple):
    """The tile scores a query q and a row r as r.as_row − 2 q·r. With s = score + q.as_query,

        √s − blur  ≤  zoom × distance  ≤  √(s + q.gap + r.gap) + blur.

    The `terms` allow for every rounding in float32, for missing values and for the axes left out.
    A gap is infinite where nothing bounds a row's distances from above.
    """

    words: Ints
    """Each row's floats, bytes or bits, as 32-bit words."""
    vectors: Floats
    """Each row's place on the axes of the tree."""
    terms: Array
    zoom: float
    blur: float = 0.0
    """The most that rounding to bytes changes a distance by."""
    in_bytes: bool = False
    in_bits: bool = False
    """Then every squared distance between rows with a finite gap is a whole number."""


def sketcher_for(space: Space, threads: int) -> "Sketcher | BitSketcher":
    points = space.points
    suits_bits = (
        points.form == Form.SQUARES
        and 0 < points.n_columns <= MAX_BIT_COLUMNS
        and len(points.missing_mismatches) <= WORD * points.n_columns
        and _are_whole(points.take(slice(1))).all()
        and _are_whole(points).all()
    )
    return BitSketcher(points) if suits_bits else Sketcher(space, threads)


class BitSketcher:
    """For tables of categories and flags: a bit for each level. That gives distances outright."""

    def __init__(self, points: Points) -> None:
        is_used = np.bincount(points.codes.ravel(), minlength=len(points.missing_mismatches)) > 0
        # The flags come first. The levels that no row has share one bit, which matches no row.
        spare = 2 * points.coordinates.shape[1] + int(is_used.sum())
        self._places = np.where(is_used, spare - np.cumsum(is_used), spare)
        self._width, self._boxed = (spare // WORD + 1) * WORD, None
        if points.n_rows >= ROTATE_FROM_ROWS and repays_rotating(self._width, points.n_rows):
            with one_blas_thread:
                self._boxed = principal_axes(self._bits(_sample(points)), -1)[:, :BOXED_AXES]
        self.own = self.sketch_others(points)

    def sketch_others(self, points: Points) -> Sketch:
        words = np.empty((points.n_rows, self._width // WORD), dtype=np.int32)
        n_boxed = BOXED_AXES if self._boxed is None else self._boxed.shape[1]
        vectors = np.empty((points.n_rows, n_boxed), dtype=np.float32)
        with nullcontext() if self._boxed is None else one_blas_thread:
            for rows in blocks(points.n_rows, 1 + 8 * BLOCK_CELLS // self._width):
                bits = self._bits(points.take(rows))
                words[rows] = np.packbits(bits, axis=1).view(np.int32)
                vectors[rows] = bits[:, :n_boxed] if self._boxed is None else bits @ self._boxed
        error = np.where(_are_whole(points), 16 * FLOAT32_ERROR * points.n_columns, np.inf)
        terms = np.empty(points.n_rows, dtype=TERMS)
        terms["as_row"] = terms["as_query"] = points.n_columns - error
        terms["gap"], terms["box_margin"] = 2 * error, error
        return Sketch(words, vectors, terms, zoom=2**0.5, in_bits=True)

    def _bits(self, points: Points) -> Mask:
        bits, n_flags = np.zeros((points.n_rows, self._width), bool), points.coordinates.shape[1]
        bits[:, :n_flags] = points.coordinates == 1
        bits[:, n_flags : 2 * n_flags] = points.coordinates == 0
        starts = np.arange(0, bits.size, self._width)[:, None]
        bits.ravel()[starts + self._places.take(points.codes)] = True
        return bits


class Sketcher:
    """Centres, rotates, shortens and clips a space's vectors. None of that lengthens a distance."""

    def __init__(self, space: Space, threads: int) -> None:
        self._space, self._threads = space, threads
        points = space.points
        sample = self._vectors(_sample(points))
        self._centre = np.median(sample[:: 1 + len(sample) // 64], axis=0)
        sample = sample - self._centre
        # A power of two that brings the values into float32's range.
        self._zoom = 2.0 ** -float(np.frexp(np.abs(sample).max(initial=0))[1].clip(-500, 500))
        self._axes = Axes()
        if not sample.size:
            self._axes = Axes(np.zeros((0, 1)))
        elif points.n_rows >= ROTATE_FROM_ROWS:
            with one_blas_thread:
                self._axes = choose_axes(sample * self._zoom, points.n_rows)
            if (kept := self._axes.screened) is not None:
                # On the axes left out, the rows should lie close to the centre.
                self._centre += (mean := sample.mean(axis=0)) - kept @ (mean @ kept)
        self._zoom /= self._axes.byte or 1
        self.own = self._sketch(points)

    def sketch_others(self, points: Points) -> Sketch:
        """A sketch to compare with the space's `own`."""
        sketch = self._sketch(points)
        return sketch._replace(blur=(sketch.blur + self.own.blur) / 2)

    def _sketch(self, points: Points) -> Sketch:
        screened, boxed, in_bytes = self._axes.screened, self._axes.boxed, self._axes.byte > 0
        width = len(self._centre) if screened is None else screened.shape[1]
        n_rows, zoom = points.n_rows, self._zoom
        if points.form == Form.MEAN_OF_KNOWN:
            zoom *= max(1, points.n_columns)
        words = np.zeros((n_rows, -(-width // 4) if in_bytes else width), dtype=np.int32)
        cells = words.view(np.int8 if in_bytes else np.float32)[:, :width]
        n_boxed = min(width, BOXED_AXES) if boxed is None else boxed.shape[1]
        vectors: Array = np.empty((n_rows, n_boxed), dtype=np.float32)
        if not in_bytes and width <= BOXED_AXES:
            vectors = cells
        terms = np.empty(n_rows, dtype=TERMS)

        def fill(rows: slice) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return self._fill(points.take(rows), cells[rows], vectors[rows], terms[rows])

        size = max(256, BLOCK_CELLS // (len(self._centre) + 1))
        is_projected = screened is not None or boxed is not None
        with one_blas_thread if is_projected else nullcontext():
            rounding = max(in_chunks(fill, n_rows, size, self._threads, "Sketching rows"))
        return Sketch(words, vectors, terms, zoom, 2 * rounding, in_bytes)

    def _fill(self, points: Points, cells: Array, vectors: Floats, terms: Array) -> float:
        """Sketch a block of points. Return the farthest that rounding to bytes moved one."""
        (screened, boxed, byte), width = self._axes, cells.shape[1]
        centred = self._vectors(points) - self._centre
        centred *= self._zoom
        whole = _squares(centred)
        # Rows that float32 cannot hold, or that nothing bounds, survive every screen.
        unbounded = ~(whole < 1e30)
        if points.has_nan or points.form == Form.MEAN_OF_KNOWN:
            unbounded |= np.isnan(points.coordinates).any(axis=1) | (points.codes < 0).any(axis=1)
        centred[unbounded] = 0
        short = centred if screened is None else centred @ screened
        vectors[:] = short[:, :BOXED_AXES] if boxed is None else centred @ boxed
        squares = _squares(short)

        spread = points.spread * self._zoom * self._zoom * (points.form == Form.SQUARES)
        error = (2 * width + 16) * FLOAT32_ERROR * (whole + spread) + 1e-30
        gap = 2 * (whole - squares + error)
        gap[~self._space.preserves(points, AXES_PER_CATEGORY) | unbounded] = np.inf
        rounding, offset = 0.0, 0.0
        if byte:
            if max(short.max(initial=0), -short.min(initial=0)) > MAX_BYTE:
                gap[np.abs(short).max(axis=1) > MAX_BYTE] = np.inf
                short.clip(-MAX_BYTE, MAX_BYTE, out=short)
            cells[:] = rounded = np.rint(short)
            short -= rounded
            rounding, squares = float(np.sqrt(_squares(short).max(initial=0))), _squares(rounded)
            offset = 2 * BYTE_OFFSET * np.einsum("ij->i", rounded)
            # Sums of bytes are exact, until they become floats.
            error += (allowance := 16 * FLOAT32_ERROR * (BYTE_OFFSET + MAX_BYTE) ** 2 * width)
            gap += 2 * allowance
        else:
            cells[:] = short
        error[unbounded] = np.inf
        terms["as_row"] = as_row = squares + spread - error
        terms["as_query"], terms["gap"] = as_row + offset, gap
        # A box is tested on differences, so it suffers far less from a large vector than a product.
        box_margin = 1e-10 * whole - spread * (1 - 1e-6) + 1e-30
        terms["box_margin"] = np.where(unbounded, np.inf, box_margin)
        return rounding

    def _vectors(self, points: Points) -> Floats:
        return self._space.vectors(points, AXES_PER_CATEGORY, lower_bound=True)


def _sample(points: Points) -> Points:
    return points.take(slice(None, None, 1 + points.n_rows // SAMPLE_ROWS))


def _are_whole(points: Points) -> Mask:
    """The rows that hold nothing but known categories, zeros and ones."""
    is_flag = (points.coordinates == 0) | (points.coordinates == 1)
    return is_flag.all(axis=1) & (points.codes >= 0).all(axis=1) & (points.spread == 0)


def _squares(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return squares

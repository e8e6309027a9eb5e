"""Short vectors, in floats, bytes or bits, that bound the true distances from below and above."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from repset.arrays import Array, Floats, Ints, Mask, blocks
from repset.neighbors.instructions import BOXED_AXES
from repset.neighbors.quantising import clip, least_bytes, n_runs, starts_of
from repset.neighbors.tile import MAX_BYTE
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

TERMS = np.dtype([(name, np.float32) for name in ("square", "gap", "box_margin")])

PROBES = 32
# Principal axes cost the cube of the width to find, which only enough rows repay.
ROTATE_UP_TO_WIDTH = 1024
ROWS_PER_AXIS = 16
# The axes left out may hold this share of the squared distance between neighbours, and less where
# the tenth nearest row is hardly farther than the first.
MAX_DROPPED_SHARE = 0.1
# Bytes repay their rounding from this width on, and their sums fit 32 bits up to that.
BYTE_WIDTHS = range(12, 60_000)
# Rounding to bytes may blur this share of the distance between neighbours.
MAX_BLURRED_SHARE = 0.1
CLIPPED_ROWS = 0.005
MAX_PROJECTED_RATIO = 0.85
# How far, in bytes, sums in float32 may move a vector. Two rows' errors on one axis add up to less.
MAX_SLIP = 0.5


class Sketch(NamedTuple):
    """The tile scores a query q and a row r as r.square − 2 q·r. With s = score + q.square,

        √s − blur  ≤  zoom × distance  ≤  √(s + q.gap + r.gap) + blur.

    The `terms` allow for every rounding in float32, for missing values and for the axes left out.
    A gap is infinite where nothing bounds a row's distances from above.
    """

    words: Ints
    """Each row's floats, bytes or bits, as 32-bit words."""
    starts: Ints
    """For bytes, what each of a query's sums starts at, to cancel the offset of the rows."""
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
        terms["square"] = points.n_columns - error
        terms["gap"], terms["box_margin"] = 2 * error, error
        return Sketch(words, words[:, :0].copy(), vectors, terms, zoom=2**0.5, in_bits=True)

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
        starts = np.empty((n_rows, n_runs(width) if in_bytes else 0), dtype=np.int32)

        def fill(rows: slice) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                parts = cells[rows], starts[rows], vectors[rows], terms[rows]
                return self._fill(points.take(rows), *parts)

        size = max(256, BLOCK_CELLS // (len(self._centre) + 1))
        uses_blas = screened is not None or boxed is not None or in_bytes
        with one_blas_thread if uses_blas else nullcontext():
            rounding = max(in_chunks(fill, n_rows, size, self._threads, "Sketching rows"))
        return Sketch(words, starts, vectors, terms, zoom, 2 * rounding, in_bytes)

    def _fill(
        self, points: Points, cells: Array, starts: Ints, vectors: Floats, terms: Array
    ) -> float:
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
        # Bytes are so coarse that float32 can work them out, unless a row lies far away.
        slip_rate = (centred.shape[1] + 4) * FLOAT32_ERROR * np.sqrt(width)
        slip = slip_rate * np.sqrt(whole.max(initial=0))
        if byte and slip < MAX_SLIP:
            centred = centred.astype(np.float32)
        else:
            slip_rate = slip = 0.0
        short = centred if screened is None else centred @ screened.astype(centred.dtype)
        vectors[:] = short[:, :BOXED_AXES] if boxed is None else centred @ boxed.astype(short.dtype)
        squares = _squares(short)

        spread = points.spread * self._zoom * self._zoom * (points.form == Form.SQUARES)
        error = (2 * width + 16) * FLOAT32_ERROR * (whole + spread) + 1e-30
        gap = 2 * (whole * (1 + 3 * slip_rate) - squares + error)
        gap[~self._space.preserves(points, AXES_PER_CATEGORY) | unbounded] = np.inf
        rounding = 0.0
        if byte:
            gap[clip(short)] = np.inf
            cells[:] = rounded = np.rint(short)
            short -= rounded
            rounding = float(np.sqrt(_squares(short).max(initial=0)) + slip)
            squares = _squares(rounded)
            starts[:] = starts_of(rounded)
            # Sums of bytes are exact, until they become floats.
            error += (allowance := 16 * FLOAT32_ERROR * (2 * MAX_BYTE) ** 2 * width)
            gap += 2 * allowance
        else:
            cells[:] = short
        error[unbounded] = np.inf
        terms["square"], terms["gap"] = squares + spread - error, gap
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
    is_known = points.codes.min(initial=0) >= 0 or (points.codes >= 0).all(axis=1)
    return is_flag.all(axis=1) & (points.spread == 0) & is_known


def _squares(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return squares


class Axes(NamedTuple):
    """Orthonormal columns to project on. None leaves the vectors as they are."""

    screened: Floats | None = None
    boxed: Floats | None = None
    """The axes for the tree. None takes the first of those screened."""
    byte: float = 0.0
    """The length that a byte counts in, or 0 for floats."""


def choose_axes(sample: Floats, n_rows: int) -> Axes:
    between_neighbors, tenfold = _between_neighbors(sample, n_rows)
    principal = None
    if repays_rotating(sample.shape[1], n_rows):
        principal = principal_axes(
            sample, MAX_DROPPED_SHARE * min(tenfold - 1, 1) * between_neighbors
        )
    width = sample.shape[1] if principal is None else principal.shape[1]
    if MAX_BYTE and width in BYTE_WIDTHS:
        mixed, byte = None, _byte(sample)
        if principal is not None:
            mixed_byte = _byte(sample @ (mixing := principal @ _mixing(width)))
            # Projecting every row must repay itself, in fewer bytes or in finer ones.
            is_shorter = width < MAX_PROJECTED_RATIO * sample.shape[1]
            if is_shorter or mixed_byte < MAX_PROJECTED_RATIO * byte:
                mixed, byte = mixing, mixed_byte
        # Each of two rows is rounded by about byte × √(width ÷ 12).
        if 0 < byte * np.sqrt(width / 3) < MAX_BLURRED_SHARE * np.sqrt(between_neighbors):
            return Axes(mixed, None if principal is None else principal[:, :BOXED_AXES], byte)
    return Axes(principal)


def repays_rotating(width: int, n_rows: int) -> bool:
    return width <= min(ROTATE_UP_TO_WIDTH, n_rows / ROWS_PER_AXIS)


def _byte(sample: Floats) -> float:
    byte = float(np.quantile(least_bytes(sample), 1 - CLIPPED_ROWS))
    return byte * (1 + 1e-9)  # so that rounding does not clip a column of 0 and 1


def _between_neighbors(sample: Floats, n_rows: int) -> tuple[float, float]:
    """The usual squared distance from a row of the table to the nearest that differs from it.

    Also the factor by which it must grow to take in ten times the rows.
    """
    squares = np.einsum("ij,ij->i", sample, sample)
    both = squares[:PROBES, None] + squares
    distances = both - 2 * sample[:PROBES] @ sample.T
    distances = np.where(distances > 1e-13 * both, distances, distances.max())
    first, tenth = np.median(np.sort(distances, axis=1)[:, [0, 9]], axis=0).clip(1e-300)
    # Each tenfold growth from the sample to the table brings neighbours as much closer again.
    return float(first * (first / tenth) ** np.log10(n_rows / len(sample))), tenth / first


def principal_axes(sample: Array, allowed: float) -> Floats:
    """Largest first, without the last ones, which add up to `allowed` to a squared distance."""
    centred = sample - sample.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
    allowed = max(allowed, 1e-12 * variances[-1])
    dropped = min(int(np.searchsorted(2 * np.cumsum(variances), allowed)), len(variances) - 1)
    return np.ascontiguousarray(axes[:, dropped:][:, ::-1])


def _mixing(width: int) -> Floats:
    """The cosine transform. It spreads each axis over all, so that each fills its byte."""
    places = np.arange(width) + 0.5
    mixing: Floats = np.cos(np.outer(places, places) * (np.pi / width)) * np.sqrt(2 / width)
    return mixing

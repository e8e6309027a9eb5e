"""Short vectors, in floats or bytes, that bound the true distances from below and above."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from repset.arrays import BLOCK_CELLS, Array, Floats, Ints
from repset.neighbors.axes import Axes, choose_axes, repays_rotating
from repset.neighbors.instructions import BOXED_AXES
from repset.neighbors.levels import MISSING, Levels
from repset.neighbors.quantising import clip, starts_of
from repset.neighbors.tile import MAX_BYTE, RunKind, runs_of
from repset.runtime.threads import in_chunks, one_blas_thread
from repset.space import Form, Points, Space
from repset.space.sums import columns_of

AXES_PER_CATEGORY = 8
SAMPLE_ROWS = 2048
# Fewer rows do not repay the choosing of axes.
ROTATE_FROM_ROWS = 1024
FLOAT32_ERROR = 2.0**-24
# A slip is how far projecting in float32 moves a vector. This is in bytes.
MAX_SLIP = 0.5

TERMS = np.dtype([(name, np.float32) for name in ("square", "gap", "box_margin", "rounding")])


class Sketch(NamedTuple):
    """The tile scores a query q and a row r as r.square − 2 q·r + weight × their unequal levels.

    With s = score + q.square,

        √s − blur  ≤  zoom × distance  ≤  √(s + q.gap + r.gap) + blur,

    where the blur is q.rounding + r.rounding: how far rounding to bytes moved the two. The other
    `terms` allow for every rounding in float32, for missing values and for the axes left out. A gap
    is infinite where nothing bounds a row's distances from above.
    """

    words: Ints
    """Each row's levels and then its numbers, in floats or bytes, as 32-bit words."""
    runs: Ints
    starts: Ints
    """For bytes, what each of a query's sums starts at, to cancel the offset of the rows."""
    vectors: Floats
    """Each row's place on the axes of the tree."""
    terms: Array
    zoom: float
    weight: float
    slack: float = 0.0
    """The most by which weight × unequal levels overstates what a pair's levels add."""
    max_rounding: float = 0.0
    """Among the space's own rows."""
    is_whole: bool = False
    """Whether s, to the nearest whole number, is the squared distance wherever gaps are finite."""

    @property
    def in_bytes(self) -> bool:
        return bool(self.runs[-1, 0] == RunKind.BYTES)

    @property
    def n_level_words(self) -> int:
        return int(self.runs[self.runs[:, 0] == RunKind.LEVELS, 2].max(initial=0))

    def parts(self, words: Ints) -> list[Array]:
        """The levels and the numbers in these words, as bytes."""
        return np.split(words.view(np.uint8), [4 * self.n_level_words], axis=-1)

    def for_leaves(self, rows: Ints) -> Ints:
        """The words of these rows as a tile wants them on the side that is searched."""
        levels, numbers = self.parts(words := self.words.take(rows, axis=0))
        if self.in_bytes:
            numbers += MAX_BYTE
        np.minimum(levels, MISSING - 1, out=levels)
        return words


class Sketcher:
    """Centres, rotates, shortens and clips a space's numbers. None of that lengthens a distance."""

    def __init__(self, space: Space, threads: int) -> None:
        self._space, self._threads, self._levels = space, threads, Levels(space)
        points, flags = space.points, self._levels.flags
        has_axes = points.n_rows >= ROTATE_FROM_ROWS
        width = len(flags) + space.categories.width(AXES_PER_CATEGORY)
        self._boxes_categories = has_axes and repays_rotating(width, points.n_rows)
        sample = self._vectors(points.take(slice(None, None, 1 + points.n_rows // SAMPLE_ROWS)))
        self._is_number = np.append(~flags, np.zeros(sample.shape[1] - len(flags), dtype=bool))
        self._centre = np.median(sample[:: 1 + len(sample) // 64], axis=0)
        sample = sample - self._centre
        # A power of two that brings the numbers into float32's range, and leaves levels in it.
        power = np.frexp(np.abs(columns_of(sample, self._is_number)).max(initial=0))[1]
        self._zoom = 2.0 ** -float(power.clip(0 if self._levels.n_columns else -500, 500))
        self._axes = Axes()
        if has_axes and sample.size:
            with one_blas_thread:
                self._axes = choose_axes(sample * self._zoom, self._is_number, points.n_rows)
            if (kept := self._axes.screened) is not None:
                # On the axes left out, the rows should lie close to the centre.
                mean = sample.mean(axis=0)[self._is_number]
                self._centre[self._is_number] += mean - kept @ (mean @ kept)
        self._zoom /= self._axes.byte or 1
        screened = self._axes.screened
        self._width = int(self._is_number.sum()) if screened is None else screened.shape[1]
        own = self._sketch(points)
        self._own_slack = own.slack
        self._max_rounding = float(own.terms["rounding"].max(initial=0))
        self.own = self._against_own(own)

    def sketch_others(self, points: Points) -> Sketch:
        """A sketch to compare with the space's `own`."""
        return self._against_own(self._sketch(points))

    def _against_own(self, sketch: Sketch) -> Sketch:
        slack = sketch.slack + self._own_slack
        return sketch._replace(slack=slack, max_rounding=self._max_rounding)

    def _sketch(self, points: Points) -> Sketch:
        sketch, (screened, boxed, byte) = self._blank(points), self._axes

        def fill(rows: slice) -> float:
            block = points.take(rows)
            with np.errstate(over="ignore", invalid="ignore"):
                self._fill_numbers(block, sketch, rows)
                return self._fill_levels(block, sketch, rows) if self._levels.n_columns else 0.0

        size = max(256, 2 * BLOCK_CELLS // (len(self._centre) + points.codes.shape[1] + 1))
        uses_blas = screened is not None or boxed is not None or byte
        with one_blas_thread if uses_blas else nullcontext():
            slacks = list(in_chunks(fill, points.n_rows, size, self._threads, "Sketching rows"))
        return sketch._replace(slack=max(slacks, default=0.0))

    def _blank(self, points: Points) -> Sketch:
        (_, boxed, byte), width, levels = self._axes, self._width, self._levels
        kind, n_numbers = (RunKind.BYTES, -(-width // 4)) if byte else (RunKind.FLOATS, width)
        runs = runs_of(kind, levels.n_words, n_numbers)
        words = np.zeros((points.n_rows, n_numbers + levels.n_words), dtype=np.int32)
        n_boxed = min(width, BOXED_AXES) if boxed is None else boxed.shape[1]
        vectors: Array = np.zeros((points.n_rows, max(n_boxed, 1)), dtype=np.float32)
        if not (byte or levels.n_words) and 0 < width <= BOXED_AXES:
            vectors = words.view(np.float32)
        divisor = max(1, points.n_columns) if points.form == Form.MEAN_OF_KNOWN else 1
        return Sketch(
            words,
            runs,
            np.empty(
                (points.n_rows, np.count_nonzero(runs[:, 0] == RunKind.BYTES)), dtype=np.int32
            ),
            vectors,
            np.empty(points.n_rows, dtype=TERMS),
            zoom=self._zoom * divisor,
            weight=self._zoom * self._zoom if levels.n_words else 0.0,
            is_whole=levels.are_whole,
        )

    def _fill_numbers(self, points: Points, sketch: Sketch, rows: slice) -> None:
        centred = self._vectors(points) - self._centre
        centred *= self._zoom
        whole = _squares(centred)
        # Rows that float32 cannot hold, or that nothing bounds, pass every screen of numbers.
        unbounded = ~(whole < 1e30)
        if points.has_nan:
            unbounded |= np.isnan(points.coordinates).any(axis=1)
        centred[unbounded] = whole[unbounded] = 0
        lengths, numbers = np.sqrt(whole), columns_of(centred, self._is_number)
        of_numbers = whole if numbers is centred else _squares(numbers)
        short, slip = self._project(centred, lengths, sketch.vectors[rows])

        spread = points.spread * self._zoom * self._zoom * (points.form == Form.SQUARES)
        n_steps = 2 * (self._width + len(sketch.runs)) + 16
        error = n_steps * FLOAT32_ERROR * (of_numbers + spread) + 1e-30
        squares = _squares(short)
        # A slip changes a square by up to twice its product with the length, and by its own square.
        left_out = of_numbers - squares + 3 * slip * lengths
        left_out[~self._space.preserves(points) | unbounded] = np.inf
        terms, cells = sketch.terms[rows], sketch.parts(sketch.words[rows])[1]
        if self._axes.byte:
            left_out[clip(short)] = np.inf
            cells.view(np.int8)[:, : self._width] = rounded = np.rint(short)
            sketch.starts[rows], squares = starts_of(rounded), _squares(rounded)
            terms["rounding"] = np.sqrt(_squares(short - rounded)) + slip
            # Sums of bytes are exact, until they become floats.
            error += 16 * FLOAT32_ERROR * (2 * MAX_BYTE) ** 2 * self._width
        else:
            cells.view(np.float32)[:], terms["rounding"] = short, 0
        error[unbounded] = np.inf
        terms["square"], terms["gap"] = squares + spread - error, 2 * (left_out + error)
        # A box is tested on differences, so it suffers far less from a large vector than a product.
        box_margin = 1e-10 * whole - spread * (1 - 1e-6) + 1e-30
        terms["box_margin"] = np.where(unbounded, np.inf, box_margin)

    def _project(self, centred: Floats, lengths: Floats, places: Floats) -> tuple[Floats, Floats]:
        """Fill in the rows' `places` for the tree. Return their short vectors, and each one's slip.

        Bytes are so coarse that float32 can work them out, unless a row lies far away.
        """
        screened, boxed, byte = self._axes
        # The most that float32 can be off on one axis, and so on all. Counting four axes or more
        # keeps the errors of two rows on one axis within MAX_SLIP, which is what boxes allow.
        slip = (centred.shape[1] + 4) * FLOAT32_ERROR * lengths * np.sqrt(max(self._width, 4))
        if byte and slip.max(initial=0) < MAX_SLIP:
            centred = centred.astype(np.float32)
        else:
            slip[:] = 0
        numbers = columns_of(centred, self._is_number)
        short = numbers if screened is None else numbers @ screened.astype(centred.dtype)
        on_axes = short[:, :BOXED_AXES] if boxed is None else centred @ boxed.astype(centred.dtype)
        places[:, : on_axes.shape[1]] = on_axes
        return short, slip

    def _fill_levels(self, points: Points, sketch: Sketch, rows: slice) -> float:
        """Return the most that any of these rows adds to the `slack` of a pair."""
        cells = sketch.parts(sketch.words[rows])[0]
        (under, over), terms = self._levels.write(points, cells), sketch.terms[rows]
        error = (len(sketch.runs) + 4) * FLOAT32_ERROR * self._levels.n_columns
        terms["square"] -= sketch.weight * (under + error)
        terms["gap"] += sketch.weight * (under + over + 2 * error)
        # Only other points can fall short of a whole sketch.
        is_inexact = sketch.is_whole & (under + over + points.spread > 0)
        terms["gap"][is_inexact | np.isinf(over)] = np.inf
        if points.form == Form.MEAN_OF_KNOWN:  # a box would count the missing value
            terms["box_margin"][under > 0] = np.inf
        return float(sketch.weight * (under.max(initial=0) + error))

    def _vectors(self, points: Points) -> Floats:
        if not self._boxes_categories:
            points = points._replace(codes=points.codes[:, :0])
        return self._space.vectors(points, AXES_PER_CATEGORY, lower_bound=True)


def _squares(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return squares

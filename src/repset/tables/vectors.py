"""Columns in which each cell is a vector, such as an embedding."""

from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Array, Floats
from repset.tables.cells import MISSING_WORDS, Cells, blank, floats, in_one_piece, is_text, tidy

FIRST_LOOK = 100
MIN_WRITTEN_WIDTH = 8  # shorter ones may be categories, such as the band [0, 10]
_SEQUENCES = (list, tuple, np.ndarray)


def vector_cells(column: Any) -> Cells | None:
    """A column's cells as Arrow lists, if they are lists or arrays of numbers, of one length."""
    if isinstance(column, np.ndarray):
        if column.dtype != object or not isinstance(_first_filled(column), _SEQUENCES):
            return None
        try:
            column = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            return None
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    if not isinstance(column.type, lists):
        return None
    inner, (shortest, longest) = column.type.value_type, _lengths(column)
    is_vector = (pa.types.is_floating(inner) or pa.types.is_integer(inner)) and shortest == longest
    return in_one_piece(column) if is_vector and shortest else None


def written_vectors(cells: Cells) -> Cells | None:
    """The same for text such as "[0.1, -0.2, …]", as a CSV file holds vectors."""
    if not is_text(cells):
        return None
    starts = ((cell.as_py() or "").strip().lower() for cell in islice(cells, FIRST_LOOK))
    if not next((text for text in starts if text not in MISSING_WORDS), "[").startswith("["):
        return None
    text = tidy(cells)
    if pc.and_(pc.starts_with(text, "["), pc.ends_with(text, "]")).false_count:
        return None
    numbers = pc.utf8_trim(pc.replace_substring(text, ",", " "), "[] \r\n")
    try:
        vectors = vector_cells(pc.ascii_split_whitespace(numbers).cast(pa.large_list(pa.float64())))
    except pa.ArrowInvalid:
        return None
    return vectors if vectors and (_lengths(vectors)[0] or 0) >= MIN_WRITTEN_WIDTH else None


def vector_values(cells: Cells) -> Floats:
    """Rows × coordinates. A missing vector is NaN throughout."""
    width = getattr(cells.type, "list_size", -1)
    values = floats(cells.flatten()).reshape(len(cells) - cells.null_count, width)
    if not cells.null_count:
        return values
    padded = np.full((len(cells), values.shape[1]), np.nan)
    padded[cells.is_valid().to_numpy(zero_copy_only=False)] = values
    return padded


def as_vector_cells(values: Array, as_text: bool) -> Cells:
    """Cells for these rows, missing where all coordinates are."""
    missing = pa.array(np.isnan(values).all(axis=1))
    if as_text:
        return blank(pa.array(map(str, values.tolist()), pa.large_string()), missing)
    coordinates = pa.array(values.ravel(), from_pandas=True)
    return pa.FixedSizeListArray.from_arrays(coordinates, values.shape[1], mask=missing)


def as_objects(cells: Cells, column: Array) -> Any:
    """Cells as Python objects. Vectors take the form of those in the user's `column`."""
    if not isinstance(cells.type, pa.FixedSizeListType):
        return np.fromiter(cells.to_pylist(), object, len(cells))
    like, values = _first_filled(column), vector_values(cells)
    if isinstance(like, np.ndarray):
        values = np.nan_to_num(values) if like.dtype.kind in "iu" else values
        vectors: Any = values.astype(like.dtype)
    else:
        vectors = map(type(like), values.tolist())
    objects = np.fromiter(vectors, object, len(cells))
    objects[cells.is_null().to_numpy(zero_copy_only=False)] = None
    return objects


def _first_filled(column: Array) -> Any:
    """The first text or sequence, as missing values come in many types."""
    return next((cell for cell in column if isinstance(cell, (*_SEQUENCES, str))), None)


def _lengths(column: Any) -> tuple[int | None, int | None]:
    extremes = pc.min_max(pc.list_value_length(column)).as_py()
    return extremes["min"], extremes["max"]

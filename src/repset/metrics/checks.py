"""Checks on the numbers and labels that users give to measures and tests."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from repset.arrays import Array, Floats, Ints
from repset.errors import InputError, listing
from repset.tables import Target
from repset.tables.target import class_names


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05; not {alpha!r}.")


def finite(numbers: ArrayLike, what: str) -> Floats:
    try:
        values = np.asarray(numbers, float)
    except (TypeError, ValueError):
        raise InputError(f"The {what} must be numbers.") from None
    if not np.isfinite(values).all():
        raise InputError(f"Some {what} are missing or infinite. Leave those out.")
    return values


def as_vector(given: Any, what: str) -> Array:
    values = np.asarray(given)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(f"{what} must be one value per row, not of shape {values.shape}.")
    return values.ravel()


def read_labels(*several: Array, classes: Any = None) -> Target:
    """The labels of several vectors, one after another, as one target.

    Spellings of a class are merged as in a table's target. `classes` lists them in another order
    than the sorted one, or with some that no row has.
    """
    factorized, counts = [_factorized(each) for each in several], Counter[Any]()
    for distinct, places in factorized:
        counts.update(dict(zip(distinct, np.bincount(places).tolist(), strict=True)))
    try:
        labels = sorted(counts)
    except TypeError:
        raise InputError(
            f"The labels {listing(counts)} are of different types, or some are missing. Give "
            "true and predicted labels alike."
        ) from None
    if any(label is None or (isinstance(label, float) and label % 1) for label in labels):
        raise InputError("This measure needs class labels, but got fractions or missing values.")
    names = labels
    if all(isinstance(label, str) for label in labels):
        names = class_names(labels, [counts[label] for label in labels])
    listed = np.array(sorted(set(names)) if classes is None else classes)
    empty = Target(np.empty(0, np.intp), listed, several, np.arange(counts.total()))
    codes = {label: empty.code(name) for label, name in zip(labels, names, strict=True)}
    values = [np.fromiter(map(codes.get, each), np.intp)[places] for each, places in factorized]
    return replace(empty, values=np.concatenate(values))


def _factorized(labels: Array) -> tuple[list[Any], Ints]:
    """The distinct labels, and each row's place among them. Sorting suits only numbers."""
    if labels.dtype.kind in "biuf":
        distinct = np.unique(labels)
        return distinct.tolist(), distinct.searchsorted(labels)
    items = labels.tolist()
    places = {label: place for place, label in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.get, items), np.intp)

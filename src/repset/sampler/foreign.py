"""Another library's sampler, made to work as one of ours."""

from collections.abc import Callable
from dataclasses import field, replace
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from sklearn.base import clone

from repset.arrays import Floats, Ints, Mask
from repset.counting import copy_numbers
from repset.errors import InputError
from repset.neighbors import Search
from repset.sampler.base import Sampler
from repset.sampler.choice import Choice, Synthetic
from repset.space import Space
from repset.tables import Data, Kind, Role, Table, Target, TargetKind
from repset.tables.hashing import Hashes, hash_rows, mix
from repset.tables.opening import open_container
from repset.tables.schema import Schema

MAX_LEVELS = 64


@runtime_checkable
class Resampler(Protocol):
    """Any library's sampler."""

    def fit_resample(self, X: Any, y: Any) -> Any: ...


Step: TypeAlias = Resampler | Literal["passthrough"] | None


def as_sampler(step: Step) -> Sampler | None:
    """One of our samplers for anything with `fit_resample`, or None for no resampling."""
    if step is None or isinstance(step, Sampler):
        return step
    if isinstance(step, str) and step == "passthrough":
        return None
    if isinstance(step, type) or not isinstance(step, Resampler):
        raise InputError(f"A sampler must have fit_resample, as SMOTE() has; not {step!r}.")
    return ForeignSampler(step)


def as_given(sampler: Sampler | None) -> Any:
    """A fitted sampler in the class that the user gave."""
    return getattr(sampler, "sampler_", sampler)


class Exchange(NamedTuple):
    """The rows that a sampler was given, and those that it returned."""

    given: Hashes
    returned: Hashes
    values: Callable[[], Floats]
    """Those of the returned rows, in the units of `Table.values`. They may be costly."""
    labels: Any


class ForeignSampler(Sampler):
    """Runs anything with `fit_resample`, and traces the rows that it returns to those given.

    So weights, groups and unused columns follow their rows, and there is a record. A new row's
    parent is the nearest real row of its class.
    """

    target_kinds = TargetKind.CLASSES | TargetKind.NONE

    sampler: Any = field(kw_only=False)

    def _decide(self, data: Data) -> Choice:
        self.sampler_, name = clone(self.sampler, safe=False), type(self.sampler).__name__
        target = data.target
        y = None if target is None else np.array(target.classes.tolist())[target.values]
        try:
            exchange = self._run_on_columns(data.table, y)
        except (TypeError, ValueError) as error:
            if isinstance(error, InputError) or _is_plain_numbers(data.table):
                raise
            exchange = self._run_on_numbers(data.table, y)
        codes = _codes(exchange.labels, target, len(exchange.returned))
        own_codes = _codes(y, target, len(data))
        sources, is_repeat = _sources(
            mix(exchange.given, own_codes.astype(np.uint64)),
            mix(exchange.returned, codes.astype(np.uint64)),
        )
        is_new, values = sources < 0, None
        if is_new.any():
            if data.groups is not None and self._is_strict:
                raise InputError(f"{name}'s new rows could join two groups. Use one of repset's.")
            table, values = data.table, exchange.values()
            sources[is_new] = _nearest_of_class(table, own_codes, values[is_new], codes[is_new])
            from_parent = ~is_new[:, None] | (table.is_category & np.isnan(values))
            values = np.where(from_parent, table.values[sources], values)
        is_synthetic, synthetic = is_new | is_repeat, None
        if is_synthetic.any():
            values = None if values is None else values[is_synthetic]
            synthetic = Synthetic.from_templates(values, sources[is_synthetic], f"made by {name}")
        undrawn = np.full(len(data), name == "RandomUnderSampler")
        return Choice(
            sources[~is_synthetic], f"removed by {name}", synthetic=synthetic, undrawn=undrawn
        )

    def _run_on_columns(self, table: Table, y: Any) -> Exchange:
        """Run the sampler on the features, in the type that the user gave."""
        shown = table.schema.with_role(Role.FEATURE)
        if hasattr(self.sampler, "categorical_features"):  # which may go by position
            shown = tuple(column for column in table.columns if not column.role.is_ruled_out)
        X = table.to_features([column.position for column in shown])
        new_X, labels = self.sampler_.fit_resample(X, y)
        if (width := open_container(new_X).n_columns) != len(shown):
            raise InputError(f"A sampler got {len(shown)} columns, and returned {width}.")
        schema = Schema(replace(column, position=at) for at, column in enumerate(shown))
        given, returned = (Table.read(open_container(rows), schema) for rows in (X, new_X))
        return Exchange(given.hashes(), returned.hashes(), lambda: returned.values, labels)

    def _run_on_numbers(self, table: Table, y: Any) -> Exchange:
        """Run a sampler that takes only numbers: from 0 to 1, with a 0/1 column for each level."""
        numbers = np.ma.masked_invalid(table.values[:, ~table.is_category])
        low, span = numbers.min(axis=0).filled(0), numbers.ptp(axis=0).filled(0)
        scaled = (numbers - low) / np.where(span > 0, span, 1)
        columns = [scaled.filled(scaled.mean(axis=0).filled(0))]
        levels = {p: _commonest(table.values[:, p]) for p in np.flatnonzero(table.is_category)}
        columns += [table.values[:, [place]] == codes for place, codes in levels.items()]
        X = np.hstack(columns)
        new_X, labels = self.sampler_.fit_resample(X, y)
        new_X = np.asarray(new_X, np.float64)
        new_numbers, *marks = np.hsplit(
            new_X, np.cumsum([len(c.T) for c in columns[:-1]], dtype=int)
        )
        values = np.empty((len(new_X), len(table.features)))
        values[:, ~table.is_category] = new_numbers * span + low
        for (place, codes), shares in zip(levels.items(), marks, strict=True):
            values[:, place] = np.where(
                shares.max(axis=1) > 0.5, codes[shares.argmax(axis=1)], np.nan
            )
        return Exchange(hash_rows(X), hash_rows(new_X), lambda: values, labels)


def _commonest(codes: Floats) -> Floats:
    levels, counts = np.unique(codes, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]


def _is_plain_numbers(table: Table) -> bool:
    is_complete = table.dense_values is None or not np.isnan(table.values).any()
    return is_complete and all(column.kind is Kind.NUMBER for column in table.features)


def _codes(labels: Any, target: Target | None, n_rows: int) -> Ints:
    if target is None:
        return np.zeros(n_rows, np.intp)
    names, places = np.unique(np.ravel(labels), return_inverse=True)
    return np.array([target.code(name) for name in names.tolist()])[places]


def _sources(given: Hashes, returned: Hashes) -> tuple[Ints, Mask]:
    """For each returned row, an equal given row or -1; and whether that was returned before."""
    order = np.argsort(given, kind="stable")
    start, stop = (np.searchsorted(given[order], returned, side) for side in ("left", "right"))
    numbers, n_equal = copy_numbers(returned), stop - start
    places = (start + numbers % n_equal.clip(1)).clip(max=len(order) - 1)
    return np.where(n_equal > 0, order[places], -1), numbers >= n_equal


def _nearest_of_class(table: Table, labels: Ints, values: Floats, new_labels: Ints) -> Ints:
    space = Space(table, "euclidean", "range", None)
    search, nearest = Search(space), np.empty(len(values), np.intp)
    for label in np.unique(new_labels):
        points = space.encode(values[new_labels == label])
        nearest[new_labels == label] = search.nearest(1, points, labels == label).rows[:, 0]
    return nearest

"""The table that methods work on, and the way back to the user's own rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError
from repset.tables.containers import ArrayContainer, Container, Patch
from repset.tables.hashing import Hashes, hash_rows
from repset.tables.number_formats import nearest
from repset.tables.opening import open_container
from repset.tables.schema import Column, Kind, Role, Schema
from repset.tables.stored_values import StoredValues, read_values, with_infinity_faults
from repset.tables.synthetic import extend_index, feature_patches, nearest_values

MAX_DENSE_CELLS = 250_000_000  # 2 GB of float64
_COPY = -1  # the number of a synthetic row that is a whole copy of its template


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A view on the user's object: some of its rows, and perhaps synthetic rows after them."""

    container: Container
    schema: Schema
    source: StoredValues
    new: Any  # the values of synthetic rows; CSR if the source is
    rows: Ints  # this view's rows, numbered through `source` and on through `new`
    origin: Ints  # each row's position in the container; for a synthetic row, its template's

    @classmethod
    def read(
        cls, container: Container, schema: Schema, known: Mapping[int, Floats] | None = None
    ) -> Self:
        """All rows of a container. `known` has the values of columns that were read already."""
        source = read_values(schema, container, known or {})
        return cls.whole(container, with_infinity_faults(schema, source), source)

    @classmethod
    def whole(cls, container: Container, schema: Schema, values: Any) -> Self:
        """All rows of a container, whose features have these values."""
        source = values if isinstance(values, StoredValues) else StoredValues(values)
        new = source.matrix[:0] if source.is_sparse else np.empty((0, len(schema.features)))
        return cls(container, schema, source, new, source.rows, source.rows)

    @classmethod
    def of_values(cls, values: Any, schema: Schema) -> Self:
        """A matrix of values that have been read already, dense or CSR, as a table of its own."""
        return cls.whole(open_container(values), schema, values)

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        """A table whose every column is a number, with no guess at its role."""
        columns = (Column(str(place), place, Kind.NUMBER) for place in range(values.shape[1]))
        return cls.of_values(values, Schema(columns))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        used = self.schema.with_role(Role.FEATURE)
        return f"<Table of {len(self):,} rows, using {len(used):,} columns>"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.columns

    @property
    def features(self) -> tuple[Column, ...]:
        """The columns that distances and models see."""
        return self.schema.features

    @property
    def is_category(self) -> Mask:
        return self.schema.is_category

    @property
    def is_sparse(self) -> bool:
        return self.source.is_sparse

    @property
    def is_text(self) -> Mask:
        """The features that are free text. Their values are codes, like those of categories."""
        return self.schema.is_text

    @cached_property
    def is_plainly_sparse(self) -> bool:
        """Whether the table is sparse, with nothing but known numbers."""
        is_numbers = self.is_sparse and not self.is_category.any()
        return is_numbers and not np.isnan(self.stored.data).any()

    @property
    def fits_dense(self) -> bool:
        return len(self) * len(self.features) <= MAX_DENSE_CELLS

    @cached_property
    def stored(self) -> Any:
        """The `values`, but CSR if the table is sparse. They must not be written to."""
        if not self.is_sparse or self.schema.fault:
            return self.values
        if not self.new.shape[0]:
            return self.source.matrix if self.is_whole else self.source.matrix[self.origin]
        both = self._stacked([self.source.matrix, self.new])
        return both[np.where(self.computed, self.rows, self.origin)]

    @property
    def is_synthetic(self) -> Mask:
        """The synthetic rows."""
        return self.computed | (self.rows == _COPY)

    @property
    def computed(self) -> Mask:
        """The synthetic rows that have values of their own, unlike copies."""
        return self.rows >= self.container.n_rows

    @cached_property
    def index(self) -> Any:
        """The pandas index that `to_native` gives these rows, or None for other containers."""
        if (index := self.container.index) is None:
            return None
        return (
            index.view() if self.is_whole else extend_index(index, self.origin, self.is_synthetic)
        )

    @property
    def values(self) -> Floats:
        """Rows × features: numbers, 0 and 1, seconds or category codes, and NaN where missing.

        It is read-only, as it may be the user's own array. A feature that cannot be measured is
        refused here, so that it stops no method that never looks.
        """
        if self.schema.fault:
            raise InputError(self.schema.fault)
        return self._values

    @property
    def dense_values(self) -> Floats | None:
        """The values, as far as they could be read, unless the table is sparse."""
        return None if self.is_sparse else self._values

    def measurable(self) -> Self | None:
        """This table less the features that cannot be measured, for a summary; or None."""
        if not self.schema.fault:
            return self
        features = self.schema.with_role(Role.FEATURE)
        faulty = [column for column in features if column.fault]
        return self.without(faulty) if len(faulty) < len(features) else None

    def without(self, columns: Sequence[Column]) -> Self:
        """This table with these columns ignored. At least one feature must be left."""
        schema = self.schema.replacing(replace(column, role=Role.IGNORED) for column in columns)
        kept = np.flatnonzero(np.isin(self.schema.positions, schema.positions))
        return replace(self, schema=schema, source=self.source.select(kept), new=self.new[:, kept])

    @property
    def is_whole(self) -> bool:
        """Whether these are just the container's rows, in their order."""
        return self.rows is self.source.rows or np.array_equal(self.rows, self.source.rows)

    @cached_property
    def _values(self) -> Floats:
        if self.is_whole and not self.is_sparse:
            values: Floats = self.source.matrix
        else:
            values = self._real_values(self.origin)
            values[self.computed] = _dense(self._new_values())
        values.flags.writeable = False
        return values

    def take(self, positions: ArrayLike) -> Self:
        """The rows at these positions, which may repeat."""
        picks = as_positions(positions)
        rows = self.rows.take(picks)
        origin = rows if self.origin is self.rows else self.origin.take(picks)
        return replace(self, rows=rows, origin=origin)

    def append(self, values: Any, like: ArrayLike) -> Self:
        """Add synthetic rows. Their other cells come from the rows at the positions `like`.

        Each value moves to the nearest that its column can hold.
        """
        origin = self.origin[as_positions(like)]
        if hasattr(values, "tocsr"):
            new = values.tocsr(copy=True)
            new.data = nearest(new.data, self.container.data.dtype).astype(np.float64, copy=False)
            new.eliminate_zeros()
        else:
            shape = len(origin), len(self.features)
            new = self._nearest(np.asarray(values, np.float64).reshape(shape), origin)
        rows = self.container.n_rows + self.new.shape[0] + np.arange(len(origin))
        return replace(
            self,
            new=self._stacked([self.new, new]),
            rows=np.concatenate([self.rows, rows]),
            origin=np.concatenate([self.origin, origin]),
        )

    def without_rows(self) -> Self:
        """The columns alone: enough for `read_like`, with no hold on the user's object."""
        heading = ArrayContainer(np.empty((0, self.container.n_columns)))
        heading.names = self.container.names
        return self.whole(heading, self.schema, np.empty((0, len(self.features))))

    def repeat(self, positions: ArrayLike) -> Self:
        """Add whole copies of the rows at these positions."""
        copies = self.take(positions)
        return replace(
            self,
            rows=np.concatenate([self.rows, np.where(copies.computed, copies.rows, _COPY)]),
            origin=np.concatenate([self.origin, copies.origin]),
        )

    def read_like(self, X: Any) -> "Table":
        """Read new data with this table's roles, levels and formats."""
        if isinstance(X, Table):
            if X.schema is self.schema or X.columns == self.columns:
                return X
            X = X.to_native()
        container = open_container(X)
        schema = self.schema.matched(self.container, container)
        if not schema.is_text.any():
            return Table.read(container, schema)
        codes, texts = {}, []
        for column in schema.with_role(Role.FEATURE):
            if column.kind is Kind.TEXT:  # unlike a new category, a new text still says something
                cells = container.cells(column.position)
                unseen, codes[column.position] = column.read_levels(cells)
                texts.append(replace(column, levels=(*column.levels, *unseen.to_pylist())))
        return Table.read(container, schema.replacing(texts), codes)

    def hashes(self) -> Hashes:
        """A hash of each row's features, the same in every run and container. It is read-only."""
        if self.rows is self.source.rows:
            return self.source.hashes
        hashes = self.source.hashes.take(self.origin)
        if self.new.shape[0]:
            hashes[self.computed] = hash_rows(self._new_values())
        return hashes

    def to_native(self) -> Any:
        """These rows in the type that the user gave, with real rows taken from the original."""
        if self.computed.any() and self._cells_are_values():
            at = _as_run(np.flatnonzero(self.computed))
            taken = self.container.take_with(self.origin, at, self._new_values())
        else:
            taken = self.container.take(self.origin, self._patches())
        if self.container.index is not None and self.is_synthetic.any():
            taken.index = self.index.view()
        return taken

    def to_features(self, positions: Sequence[int] | None = None) -> Any:
        """The features, or the columns at these positions, in the type that the user gave.

        An Arrow table, as from a file, gets the types that its text was read as.
        """
        columns = {column.position: column for column in self.columns}
        wanted = np.unique(self.schema.positions).tolist() if positions is None else list(positions)
        taken = self.to_native()
        if wanted != list(range(self.container.n_columns)):
            taken = self.container.select(taken, wanted)
        if not isinstance(taken, pa.Table):
            return taken
        if self.schema.fault:
            raise InputError(self.schema.fault)
        cells = open_container(taken).cells
        return pa.table(
            {
                c.name: taken[at] if c.kind is Kind.VECTOR else c.for_models(cells(at))
                for at, c in enumerate(columns[position] for position in wanted)
            }
        )

    @property
    def _number_type(self) -> np.dtype[Any] | None:
        """The type of all cells, if any number of it will do for a feature, unlike for a code."""
        has_codes = self.container.names and any(column.is_code for column in self.features)
        return None if has_codes else self.container.number_type

    def _cells_are_values(self) -> bool:
        """Whether synthetic rows can be stored as they are, with nothing from a template."""
        if (dtype := self._number_type) is None or len(self.features) < self.container.n_columns:
            return False
        new = self.new.data if self.is_sparse else self.new
        is_exact = dtype.kind == "f" or np.abs(new).max(initial=0) < 2**53
        return bool(is_exact) and not self.is_category.any()

    def _nearest(self, new: Floats, origin: Ints) -> Floats:
        if (dtype := self._number_type) is None:
            return nearest_values(self.schema, new, self._real_values(origin))
        return new if dtype == np.float64 else np.where(self.is_category, new, nearest(new, dtype))

    def _patches(self) -> list[Patch]:
        if not len(rows := np.flatnonzero(self.computed)):
            return []
        new, templates = _dense(self._new_values()), self._real_values(self.origin[rows])
        return feature_patches(self.schema, self.source, rows, new, templates)

    def _stacked(self, parts: list[Any]) -> Any:
        parts = [part for part in parts if part.shape[0]] or parts[:1]
        if not self.is_sparse:
            return np.concatenate(parts) if len(parts) > 1 else parts[0]
        from scipy.sparse import csr_array, vstack

        return vstack(list(map(csr_array, parts)), "csr") if len(parts) > 1 else csr_array(parts[0])

    def _new_values(self) -> Any:
        return self.new[_as_run(self.rows[self.computed] - self.container.n_rows)]

    def _real_values(self, rows: Ints) -> Floats:
        if not self.is_sparse:
            return self.source.matrix.take(rows, axis=0)
        if len(rows) * len(self.features) > MAX_DENSE_CELLS:
            raise InputError(
                f"This method needs dense rows, and {len(rows):,} × {len(self.features):,} is over "
                f"the limit of {MAX_DENSE_CELLS:,} cells. Reduce the columns first, as with "
                "scikit-learn's TruncatedSVD, or use one that takes sparse rows: smote, enn, "
                "knn-und, tomek or a random method, with the default metric and scale."
            )
        return np.ascontiguousarray(self.source.matrix[rows].toarray())


def as_positions(positions: ArrayLike) -> Ints:
    """Positions as an index array, also where they are an empty list or a mask."""
    array = np.asarray(positions)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.intp, copy=False)


def _as_run(positions: Ints) -> Ints | slice:
    """A slice in place of consecutive positions, as it indexes without copying."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions


def _dense(values: Any) -> Floats:
    return values if isinstance(values, np.ndarray) else np.asarray(values.toarray())

"""What an estimator from another library gets in place of a `Table`.

Whichever form it takes, it holds no target, groups, weights or ignored columns.
"""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import get_tags

from repset.arrays import Array
from repset.crossval.encoder import Encoder, FrameEncoder, has_pandas
from repset.parameters import TableParameters
from repset.tables import Column, Data, Kind, Role, Table
from repset.tables.naming import find_name

CATEGORY_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
VECTORIZERS = ("CountVectorizer", "HashingVectorizer")
COLUMN_READERS = ("ColumnTransformer", "FunctionTransformer", *CATEGORY_ENCODERS, *VECTORIZERS)

# repset gave these roles of its own accord, so an estimator that asks for such a column gets it.
INFERRED_ROLES = (Role.IDENTIFIER, Role.ENTITY, Role.FOLD, Role.CONSTANT)


def fit_on_inputs(
    estimator: Any, data: Data, y: Array, options: Callable[[Any], dict[str, Any]]
) -> "Encoder | UserColumns":
    """Fit `estimator` on the form of `data` that suits it. Return what encodes further tables.

    `options` makes the keywords of `fit`, given a function that encodes a table.
    """
    readers = _first_steps(estimator)
    if not any(map(_reads_columns, readers)):
        encoder = _frame_encoder(readers, data.table) or _matrix_encoder(estimator)
        estimator.fit(encoder.fit_transform(data), y, **options(encoder.transform))
        return encoder
    columns = UserColumns(readers, data.table)
    while True:
        try:
            estimator.fit(columns.transform(data.table), y, **options(columns.transform))
            return columns
        except Exception as error:
            if not columns.add_missing(error):
                raise


def _frame_encoder(readers: list[Any], table: Table) -> FrameEncoder | None:
    """For a booster that splits on categories, unless the table is a bare matrix of numbers."""
    is_bare = table.container.names is None and not table.is_category.any()
    if len(readers) > 1 or is_bare or table.is_sparse:
        return None
    [booster] = readers
    libraries = {base.__module__.partition(".")[0] for base in type(booster).__mro__}
    if has_pandas() and ("lightgbm" in libraries or getattr(booster, "enable_categorical", False)):
        return FrameEncoder(plain_names=True)
    if has_pandas() and "catboost" in libraries:
        booster.set_params(cat_features=np.flatnonzero(table.is_category & ~table.is_text).tolist())
        return FrameEncoder(missing_level=True)
    if hasattr(booster, "max_bins") and getattr(booster, "categorical_features", None) is not None:
        named = booster.categorical_features
        also = _selected(named, table.container.names, table.container.n_columns) or []
        is_category = table.is_category | np.isin(table.schema.positions, also)
        booster.categorical_features = np.flatnonzero(is_category & ~table.is_text).tolist() or None
        return FrameEncoder(max_levels=booster.max_bins)
    return None


def _matrix_encoder(estimator: Any) -> Encoder:
    if not hasattr(estimator, "__sklearn_tags__"):
        return Encoder()
    tags = get_tags(estimator).input_tags
    imputes = any(type(step).__module__.startswith("sklearn.impute") for step in _steps(estimator))
    return Encoder(keep_missing=tags.allow_nan or imputes, keep_sparse=tags.sparse)


def _first_steps(estimator: Any) -> list[Any]:
    """The parts of an estimator that get its input as it comes."""
    if steps := _steps(estimator):
        samplers = [step for _, step in estimator.steps[:1] if hasattr(step, "fit_resample")]
        # Text passes through such an imputer, on its way to an encoder.
        keeps_text = getattr(steps[0], "strategy", None) in ("most_frequent", "constant")
        encoders = [step for step in steps[1:2] if keeps_text and _is_a(step, CATEGORY_ENCODERS)]
        return [*samplers, *_first_steps(steps[0]), *encoders]
    if hasattr(estimator, "n_estimators") or isinstance(estimator, TableParameters):
        return [estimator]  # bagging and boosting take only numbers, and ours read for their parts
    if hasattr(estimator, "predict") and getattr(estimator, "estimator", None) is not None:
        return _first_steps(estimator.estimator)  # a search or a threshold
    if members := getattr(estimator, "estimators", None):  # a vote or a stack
        foreign = [member for _, member in members if not isinstance(member, TableParameters)]
        return [estimator, *chain.from_iterable(map(_first_steps, foreign))]
    union = [part for _, part in getattr(estimator, "transformer_list", ())]
    return [*chain.from_iterable(map(_first_steps, union))] or [estimator]


def _reads_columns(step: Any) -> bool:
    """Whether a step picks columns or encodes text. Any other library's transformer may."""
    if hasattr(step, "fit_resample"):
        return False
    if isinstance(step, TableParameters) or _is_a(step, COLUMN_READERS):
        return True
    if hasattr(step, "predict"):
        return _is_a(step, ("CatBoost",)) and step.get_params().get("cat_features") is not None
    return hasattr(step, "fit") and not type(step).__module__.startswith(("sklearn.", "repset."))


def last_step(estimator: Any) -> Any:
    """The model at the end of a pipeline, or the estimator itself."""
    return estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator


def _is_a(step: Any, class_names: tuple[str, ...]) -> bool:
    """By name, which spares importing the classes."""
    return any(base.__name__ in class_names for base in type(step).__mro__)


def _steps(estimator: Any) -> list[Any]:
    """The steps of a pipeline that transform or predict."""
    steps = [named[1] for named in getattr(estimator, "steps", ())]
    return [step for step in steps if hasattr(step, "fit") and not hasattr(step, "fit_resample")]


class UserColumns:
    """Gives the features as they came, and other columns only where `readers` ask for them.

    `readers` are the estimator's parts that get its input. A `ColumnTransformer` among them is
    changed, so that it selects the same columns when others are left out.
    """

    def __init__(self, readers: list[Any], table: Table) -> None:
        self._names, self._n_columns = table.container.names, table.container.n_columns
        self._spare = [column for column in table.columns if column.role in INFERRED_ROLES]
        self._selectors = [(r, r.transformers) for r in readers if hasattr(r, "transformers")]
        self._given = set(table.schema.positions.tolist())
        self._add([c for c in self._spare if any(self._asks_for(each, c) for each in readers)])

    def transform(self, table: Table) -> Any:
        positions, names = sorted(self._given), table.container.names
        if self._names and names and names != self._names:  # their order may differ
            found = (find_name(self._names[position], names) for position in positions)
            positions = [position for position in found if position is not None]
        rows = table.to_features(positions)
        # A `ColumnTransformer` cannot pass the columns of an Arrow table through.
        needs_frame = self._selectors and isinstance(rows, pa.Table) and has_pandas()
        return rows.to_pandas() if needs_frame else rows

    def add_missing(self, error: Exception) -> bool:
        """Add the spare columns that an error quotes, and say whether there were any.

        Which columns a function reads shows only when it fails for lack of one.
        """
        withheld = [column for column in self._spare if column.position not in self._given]
        missing = [c for c in withheld if re.search(f"['\"]{re.escape(c.name)}['\"]", str(error))]
        self._add(missing)
        return bool(missing)

    def _asks_for(self, reader: Any, column: Column) -> bool:
        if isinstance(reader, TableParameters):  # it leaves the column out itself
            return True
        if not type(reader).__module__.startswith("sklearn."):  # it may read free text
            return (
                column.role is Role.IDENTIFIER
                and column.kind is Kind.CATEGORY
                and not column.identifies
            )
        return any(
            column.position in (_selected(keys, self._names, self._n_columns) or ())
            for _, step, keys in getattr(reader, "transformers", ())
            if step != "drop" and not isinstance(keys, slice)
        )

    def _add(self, columns: list[Column]) -> None:
        """Give these columns too. That moves the others, so the selectors must follow."""
        self._given |= {column.position for column in columns}
        if len(self._given) < self._n_columns or columns:
            for selector, steps in self._selectors:
                selector.transformers = [(*step, self._narrowed(keys)) for *step, keys in steps]

    def _narrowed(self, keys: Any) -> Any:
        """The same selection among the columns given."""
        if (positions := _selected(keys, self._names, self._n_columns)) is None:
            return keys
        given = sorted(self._given)
        kept = [position for position in positions if position in self._given]
        if self._names and np.asarray(keys).dtype.kind in "UO" and not isinstance(keys, slice):
            narrowed: list[Any] = [self._names[position] for position in kept]
        else:
            narrowed = np.searchsorted(given, kept).tolist()
        return narrowed[0] if narrowed and np.isscalar(keys) else narrowed


def _selected(keys: Any, names: list[str] | None, n_columns: int) -> list[int] | None:
    """The positions that names, positions, a mask or a slice select. None if that is not known."""
    if isinstance(keys, slice):
        by_name = isinstance(keys.start, str) or isinstance(keys.stop, str)
        return None if by_name else list(range(n_columns)[keys])
    if callable(keys):
        return None
    keys = np.atleast_1d(keys)
    if keys.dtype.kind in "biu":
        return list(np.arange(n_columns)[keys])
    return [names.index(key) for key in keys] if names and set(keys) <= set(names) else None

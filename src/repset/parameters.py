"""Parameters that many classes share, and the checking of all parameters by their annotations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, reduce
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Self,
    TypeAlias,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from sklearn.base import BaseEstimator, clone

from repset.errors import InputError, unknown
from repset.options import DecimalMark, Names, ReadOptions
from repset.space import Metric, Scale
from repset.tables import Table
from repset.tables.naming import as_list


@dataclass(frozen=True)
class Between:
    """Annotates a number with its bounds, both allowed."""

    low: float
    high: float = np.inf

    def __str__(self) -> str:
        return f"from {self.low:g} " + (f"to {self.high:g}" if self.high < np.inf else "up")


Count: TypeAlias = Annotated[int, Between(1)]
Share: TypeAlias = Annotated[float, Between(0, 1)]
Seed: TypeAlias = Annotated[int, Between(0)] | np.random.RandomState | np.random.Generator | None


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Parameters(BaseEstimator):
    """A scikit-learn estimator whose annotated attributes are its keyword parameters."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, kw_only=True, repr=False, eq=False)

    @classmethod
    def parameter_names(cls) -> list[str]:
        return list(_declared(cast(Any, cls)))

    @classmethod
    def checked(cls, method: str, parameters: Mapping[str, Any]) -> Self:
        """An instance from parameters as a user gave them. Messages call it `method`."""
        for name in parameters:
            if name not in cls.parameter_names():
                raise unknown(f"{method} parameter", name, cls.parameter_names())
        instance = cls(**parameters)
        instance.check_parameters()
        return instance

    def check_parameters(self) -> None:
        """Refuse a value that its annotation does not allow."""
        for name, (annotation, default) in _declared(cast(Any, type(self))).items():
            if (value := getattr(self, name)) is not default and not _allows(annotation, value):
                raise InputError(f"{name} must be {_describe(annotation)}, not {value!r}.")


class TableParameters(Parameters):
    """Parameters of everything that reads a table.

    Args:
        categorical: Columns to read as categories, by name or position.
        numeric: Columns to read as numbers, even if they look like identifiers.
        ignore: Columns to pass through without using them.
        decimal: The decimal mark of text such as 1,234, where the table leaves it open.
        day_first: Whether the text 01/02/2024 is 1 February, where the table leaves it open.
    """

    categorical: Names = None
    numeric: Names = None
    ignore: Names = None
    decimal: DecimalMark = None
    day_first: bool | None = None

    def read_options(self) -> ReadOptions:
        """How to read a table for this and for its parts: what any of them says holds for all."""
        own = ReadOptions(
            categorical=self.categorical,
            numeric=self.numeric,
            ignore=self.ignore,
            decimal=self.decimal,
            day_first=self.day_first,
        )
        return reduce(joined_options, (part.read_options() for part in self._readers()), own)

    def _readers(self) -> Sequence["TableParameters"]:
        """The parts that get the table as this has read it."""
        return ()

    def _note_columns(self, table: Table) -> None:
        """Set the attributes by which scikit-learn knows the input."""
        self.n_features_in_ = table.container.n_columns
        if names := table.container.names:
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)


class DistanceParameters(TableParameters):
    """Parameters of everything that measures distances.

    Args:
        metric: euclidean, manhattan, cosine, mahalanobis, heom, hvdm or gower.
        scale: How number columns are scaled: range, standard, robust or None.
        n_jobs: The number of threads. None uses every core.
    """

    metric: Metric = "euclidean"
    scale: Scale = "range"
    n_jobs: int | None = None


class Seeded(Parameters):
    """Parameters of everything that draws at random.

    Args:
        random_state: A seed, which makes the result repeat.
    """

    random_state: Seed = None


def generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31 - 1)
    return np.random.default_rng(seed)


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for another estimator."""
    return int(rng.integers(2**31))


def is_model(given: Any) -> bool:
    """Whether this is an estimator that predicts, and not its class."""
    return hasattr(given, "predict") and not isinstance(given, type)


def parts_of(estimator: Any) -> Iterator[Any]:
    """An estimator, and all those among its parameters at any depth."""
    pending = [estimator]
    for part in pending:
        if isinstance(part, list | tuple):
            pending += part
        elif hasattr(part, "get_params") and not isinstance(part, type):
            yield part
            pending += part.get_params(deep=False).values()


def reseeded(estimator: Any, rng: np.random.Generator, keep_seeds: bool = False) -> Any:
    """An unfitted copy with new seeds, also in its parts; with `keep_seeds`, only where unset."""
    copy = clone(estimator, safe=False)
    for part in parts_of(copy):
        parameters = part.get_params(deep=False)
        if "random_state" in parameters and not (keep_seeds and part.random_state is not None):
            part.set_params(random_state=draw_seed(rng))
    return copy


def joined_options(one: ReadOptions, other: ReadOptions) -> ReadOptions:
    return ReadOptions(
        categorical=as_list(one.categorical) + as_list(other.categorical) or None,
        numeric=as_list(one.numeric) + as_list(other.numeric) or None,
        ignore=as_list(one.ignore) + as_list(other.ignore) or None,
        sample_weight=one.sample_weight or other.sample_weight,
        decimal=one.decimal or other.decimal,
        day_first=other.day_first if one.day_first is None else one.day_first,
    )


@cache
def _declared(cls: Any) -> dict[str, tuple[Any, Any]]:
    """Each parameter's annotation and default."""
    hints = get_type_hints(cls, include_extras=True)
    return {each.name: (hints[each.name], each.default) for each in fields(cls)}


def _allows(annotation: Any, value: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(_allows(option, value) for option in arguments)
    if origin is Literal:
        return isinstance(value, str | Integral) and value in arguments
    if origin is Annotated:
        kind, bounds = arguments
        return _allows(kind, value) and bool(bounds.low <= value <= bounds.high)
    if origin is Sequence:
        return np.iterable(value) and not isinstance(value, str | dict)
    if annotation in (int, float):
        kind = Integral if annotation is int else Real
        return isinstance(value, kind) and not isinstance(value, bool)
    if annotation is bool:
        return isinstance(value, bool | np.bool_)
    return annotation is Any or isinstance(value, origin or annotation)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, arguments))
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}"
    words = {
        int: "a whole number",
        float: "a number",
        bool: "True or False",
        str: "text",
        NoneType: "None",
        Sequence: "a list",
    }
    kind = origin or annotation
    if hasattr(kind, "fit_resample"):
        return "a sampler with fit_resample"
    return words.get(kind, f"a {kind.__name__}")

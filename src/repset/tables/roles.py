"""Which part each column plays: a feature, or something that a model must not see."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.arrays import Floats
from repset.errors import InputError, warn
from repset.options import ReadOptions
from repset.tables.cells import Cells, tidy
from repset.tables.naming import find_columns
from repset.tables.schema import Column, Kind, Role

WEIGHT_NAME = "sample_weight"
FOLD_NAME = "fold"
FIRST_LOOK = 50
FEW_FOLDS = 20  # of so few, a cut may have left out some
MIN_COUNTER_ROWS = 50  # on fewer rows, a feature such as a dose may well run from 1 to n
ENTITY_VALUES = (20, 50)  # an entity has more values than √rows, a bound kept within these

_ENTITIES = "account|card|case|client|cust|customer|device|member|order|patient|person|phone|serial"
_ENTITY_NAME = re.compile(
    r"(?i:(^|[\W_])(g?u?u?id)$|^id[\W_]|(nr\.|[a-z]{4}nr|nummer)$)|[a-z]I[dD]$"
    r"|[\W_][Nn][or]\.?$|^[^a-z]+[\W_]N[OR]\.?$"  # but not ambient_NO, which is a gas
    rf"|(?i:({_ENTITIES}|session|subj|subject|user)[\W_]?(id|number|nbr|num|code|key)$)"
    r"|(?i:^(customer|mrn|patient|subject|user)$)"
)
# What pandas, and an empty first heading, leave of an index. Copies of a row repeat it.
_INDEX_NAME = re.compile(r"(?i:^unnamed: 0$)|^column 1$|^__index_level_\d+__$")
_ROW_NAME = re.compile(r"(?i)^(row[\W_]?)?(index|idx|number|no|nr|#)\.?$|^row$|(^|[\W_])key$")
_FOLD_NAME = re.compile(rf"{FOLD_NAME}(_\d+)?")
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|zip|plz)$|(zip|post|postal)[\W_]?code$|^postleitzahl$)|[a-z]I[dD]$"
)


@dataclass(frozen=True)
class Overrides:
    """What the user, or a file, says of columns, by their positions."""

    kinds: dict[int, Kind] = field(default_factory=dict)
    roles: dict[int, Role] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        options: ReadOptions,
        names: Sequence[str],
        declared: Mapping[int, Kind | Role] | None = None,
    ) -> Self:
        """The user's word on a column overrules what its file has `declared`."""
        categories, numbers, ignored, weights = (
            find_columns(keys, names)
            for keys in (
                options.categorical,
                options.numeric,
                options.ignore,
                options.sample_weight,
            )
        )
        if both := set(categories) & set(numbers):
            name = names[min(both)]
            raise InputError(
                f"Column {name!r} is named as both categorical and numeric. Choose one."
            )
        told = dict.fromkeys(categories, Kind.CATEGORY) | dict.fromkeys(numbers, Kind.NUMBER)
        defaults = dict(declared or {})
        if WEIGHT_NAME in names and Role.WEIGHT not in defaults.values():
            defaults[names.index(WEIGHT_NAME)] = Role.WEIGHT
        kinds = {at: kind for at, kind in defaults.items() if isinstance(kind, Kind)}
        roles = {
            at: Role.IGNORED if role is Role.WEIGHT and weights else role
            for at, role in defaults.items()
            if isinstance(role, Role) and at not in told
        }
        roles |= dict.fromkeys(told, Role.FEATURE) | dict.fromkeys(ignored, Role.IGNORED)
        return cls(kinds | told, roles | dict.fromkeys(weights, Role.WEIGHT))

    def __bool__(self) -> bool:
        return bool(self.kinds or self.roles)

    def may_be_feature(self, position: int) -> bool:
        return self.roles.get(position, Role.FEATURE) is Role.FEATURE


class Profile:
    """What the rules on roles ask about a column's values. Each is worked out if it is asked."""

    _values: Floats = np.empty(0)  # a subclass may work from a summary instead

    def __init__(self, column: Column, cells: Cells, values: Floats) -> None:
        self._column, self._cells, self._values = column, cells, values

    @property
    def n_rows(self) -> int:
        return len(self._values)

    @property
    def n_filled(self) -> int:
        return len(self._filled)

    @property
    def is_constant(self) -> bool:
        first = self._values[0]
        if isnan(first):
            return bool(np.isnan(self._values).all())
        return bool(first == self._values[-1] and (self._values == first).all())

    @property
    def may_number_rows(self) -> bool:
        """A quick test on the first values, which nearly every other column fails."""
        seen = set()
        for value in self._values[:FIRST_LOOK].tolist():
            if value in seen or value < 0 or value % 1 > 0:
                return False
            seen.add(value)
        return True

    @property
    def is_whole(self) -> bool:
        parts = self._filled[:100], self._filled
        return all(np.isfinite(part).all() and (part == np.rint(part)).all() for part in parts)

    @property
    def extremes(self) -> tuple[float, float]:
        return self._filled.min(initial=np.inf), self._filled.max(initial=-np.inf)

    @cached_property
    def n_distinct(self) -> int:
        if self._column.kind is Kind.CATEGORY:
            return len(self._column.levels)
        is_rounded = (np.abs(self._filled) >= 2**53).any()  # floats cannot tell long IDs apart
        return pc.count_distinct(
            tidy(self._cells) if is_rounded else pa.array(self._filled)
        ).as_py()

    @cached_property
    def _filled(self) -> Floats:
        missing = np.isnan(self._values)
        return self._values[~missing] if missing.any() else self._values


def with_roles(
    columns: Iterable[Column], profiles: Mapping[int, Profile], overrides: Overrides
) -> list[Column]:
    """Give a role to each column that has a profile. The others keep theirs."""
    decided = [
        _with_role(column, profiles[column.position], column.position in overrides.roles)
        if column.position in profiles
        else column
        for column in columns
    ]
    decided = _with_some_feature(decided)
    for column in decided:
        is_counter = column.role is Role.IDENTIFIER and column.kind is Kind.NUMBER
        if is_counter and column.position in profiles and not is_named_like_id(column.name):
            warn(
                f"Column {column.name!r} only numbers the rows, so it is not used. If it is a "
                "feature, name it in numeric (--numeric)."
            )
    return decided


def unread(name: str, position: int, overrides: Overrides) -> Column:
    """A column that the user or the file has ruled out as a feature."""
    role = overrides.roles[position]
    kind = overrides.kinds.get(position, Kind.UNREAD)
    names_rows = role is Role.IDENTIFIER or (role is Role.IGNORED and is_named_like_id(name))
    return Column(name, position, kind, role, identifies=names_rows)


def is_named_like_id(name: str) -> bool:
    return any(pattern.search(name.strip()) for pattern in (_ENTITY_NAME, _INDEX_NAME, _ROW_NAME))


def _with_role(column: Column, profile: Profile, is_wanted: bool) -> Column:
    name, is_number = column.name.strip(), column.kind is Kind.NUMBER
    is_open = not is_wanted and (is_number or column.kind is Kind.CATEGORY)
    if is_open and is_named_like_id(name) and (not is_number or profile.is_whole):
        if profile.n_distinct == profile.n_filled > 1:
            return replace(column, role=Role.IDENTIFIER, identifies=True)
        many = profile.n_distinct > np.clip(profile.n_rows**0.5, *ENTITY_VALUES)
        if many and (_ENTITY_NAME.search(name) or _INDEX_NAME.search(name)):
            return replace(column, role=Role.ENTITY)
    if profile.is_constant:
        return replace(column, role=Role.CONSTANT)
    if not is_open:
        return column
    if not is_number:
        # A few cells may differ by chance.
        enough = profile.n_distinct >= max(3, min(profile.n_rows, MIN_COUNTER_ROWS))
        is_distinct = enough and profile.n_distinct == profile.n_filled
        return replace(column, role=Role.IDENTIFIER) if is_distinct else column
    if _FOLD_NAME.fullmatch(name) and _numbers_folds(profile):
        return replace(column, role=Role.FOLD)
    if numbers_rows(profile) and not column.fault:
        return replace(column, role=Role.IDENTIFIER)
    return replace(column, is_code=True) if _CODE_NAME.search(name) else column


def _numbers_folds(profile: Profile) -> bool:
    low, high = profile.extremes
    return profile.is_whole and low >= 0 and (high <= FEW_FOLDS or profile.n_distinct == high)


def numbers_rows(profile: Profile) -> bool:
    """Whether the values are just 0 to n - 1, or 1 to n."""
    if not profile.may_number_rows:
        return False
    (low, high), n = profile.extremes, profile.n_filled
    fits = n >= MIN_COUNTER_ROWS and low in (0, 1) and high - low == n - 1
    return fits and profile.is_whole and profile.n_distinct == n


def _with_some_feature(columns: list[Column]) -> list[Column]:
    """If no column is a feature, bring back the ones most likely to be."""
    if any(column.role is Role.FEATURE for column in columns):
        return columns
    doubts = {
        c.position: (c.role is Role.CONSTANT, c.kind is Kind.CATEGORY, is_named_like_id(c.name))
        for c in columns
        if c.role in (Role.CONSTANT, Role.IDENTIFIER, Role.ENTITY, Role.FOLD)
        and c.kind is not Kind.UNREAD
    }
    least = min(doubts.values(), default=())
    return [
        replace(c, role=Role.FEATURE, identifies=False) if doubts.get(c.position) == least else c
        for c in columns
    ]

"""What a model is to predict: its kinds, its values, and which spellings are one class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property
from typing import Any, Self, TypeAlias

import narwhals as nw
import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from repset.arrays import Array, Floats, Ints, Mask
from repset.errors import InputError, listing, unknown, warn
from repset.tables.containers import Container
from repset.tables.hashing import Hashes, hash_rows
from repset.tables.number_formats import are_boolean
from repset.tables.opening import open_container
from repset.tables.synthetic import LabelCells, NumberCells, extend_index
from repset.tables.table import Table, as_positions

# Where case carries meaning: single letters, symbols such as Co and CO, genotypes such as AaBb.
_CODE = re.compile(r"(?!no$|ok$)(..?|((.)\3)+)")

Features: TypeAlias = Callable[[], Array | None]

FEW_CLASSES, MANY_CLASSES = 10, 100  # the bounds on √rows, up to which whole numbers are classes
MIN_CLASS_ROWS = 3  # measurements have thin tails: some values occur once or twice
MIN_CODES_USED = 0.9  # of their span, as a part of a table may lack its rare classes
TREND_SIGMAS = 4


class TargetKind(Flag):
    """What a target holds. A method declares the kinds that it takes, joined by `|`."""

    CLASSES = auto()
    NUMBER = auto()
    LABELS = auto()  # each row has any number of them
    NUMBERS = auto()
    NONE = auto()
    CLASSES_FIRST = auto()  # no kind of its own: numbers that could be classes are read as such
    ANY = CLASSES | NUMBER | NONE  # in one column at most
    SEVERAL = LABELS | NUMBERS


@dataclass(frozen=True, eq=False)
class Target:
    """What each row of a table has: a class, a number, or several labels or numbers."""

    values: Array  # codes into `classes`, or floats; for several, rows × booleans or floats
    classes: Array  # each one's commonest spelling, or each label's name; empty for numbers
    given: Any = field(repr=False)  # the user's object
    origin: Ints = field(repr=False)  # each row's position in it
    aliases: Mapping[Any, int] = field(default_factory=dict)  # labels merged into a class
    positive: int | None = None  # of two classes, the one named as such, or else the rarer
    cells: NumberCells | LabelCells | None = field(default=None, repr=False)
    own: Mask | None = None  # the synthetic rows whose values are not those at their origin

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def kind(self) -> TargetKind:
        if self.values.ndim == 2:
            return TargetKind.NUMBERS if self.is_numeric else TargetKind.LABELS
        return TargetKind.NUMBER if self.is_numeric else TargetKind.CLASSES

    @property
    def counts(self) -> Ints:
        """The number of rows in each class, or with each label."""
        if self.is_numeric:
            return np.zeros(0, np.intp)
        if self.kind is TargetKind.LABELS:
            return np.asarray(self.values.sum(axis=0))
        if len(self.classes) == 2:  # many times quicker
            return np.array([len(self) - (second := np.count_nonzero(self.values)), second])
        return np.bincount(self.values, minlength=len(self.classes))

    def hashes(self) -> Hashes:
        """For each row, bits that stand for its target."""
        if self.values.ndim == 1:
            return np.asarray(self.values + 0.0).view(np.uint64)
        return hash_rows(self.values if self.is_numeric else 1.0 * np.packbits(self.values, axis=1))

    def code(self, label: object) -> int:
        """The code of a label, which may be as a user typed it: "1" finds 1, "YES" finds "yes"."""
        known = self._codes
        label = label.item() if isinstance(label, np.generic) else label
        if label in known:
            return known[label]
        for key in (lambda name: str(name).strip(), loose_key):
            if len(codes := {known[name] for name in known if key(name) == key(label)}) == 1:
                return codes.pop()
        raise unknown("class", label, self.classes.tolist())

    def take(self, positions: ArrayLike) -> Self:
        """The rows at these positions, which may repeat."""
        picks = as_positions(positions)
        return replace(
            self,
            values=self.values.take(picks, 0),
            origin=self.origin.take(picks),
            own=None if self.own is None else self.own[picks],
        )

    def ending_with(self, values: Array) -> Self:
        """With these values, or the nearest that can be written, for the last rows."""
        assert self.cells is not None
        start = len(self) - len(values)
        own = np.arange(len(self)) >= start
        return replace(
            self,
            values=np.concatenate([self.values[:start], self.cells.nearest(values)]),
            own=own if self.own is None else own | self.own,
        )

    def taken_from(self, container: Container) -> Any:
        """These rows of the target's columns, with synthetic rows' own values written in."""
        if self.own is None or self.cells is None or not self.own.any():
            return container.take(self.origin, [])
        rows = np.flatnonzero(self.own)
        return container.take(self.origin, self.cells.patches(container, rows, self.values[rows]))

    def against_rest(self, labels: Any) -> Self:
        """Two classes: these labels as class 1, and all others as class 0."""
        several = isinstance(labels, Iterable) and not isinstance(labels, str)
        chosen = np.zeros(len(self.classes), bool)
        chosen[[self.code(label) for label in (labels if several else [labels])]] = True
        if chosen.all() or not chosen.any():
            raise InputError("Name at least one class as positive, and leave at least one out.")
        rest, positive = self.classes[~chosen].tolist(), self.classes[chosen].tolist()
        name = positive[0] if len(positive) == 1 else ", ".join(map(str, positive))
        classes = np.array([rest[0] if len(rest) == 1 else f"not {name}", name], dtype=object)
        aliases = {label: int(chosen[code]) for label, code in self._codes.items()}
        values = chosen[self.values].astype(np.intp)
        return replace(self, values=values, classes=classes, aliases=aliases, positive=1)

    def coded_like(self, other: Self) -> Self:
        """These labels with the class codes of another target, which must know them all."""
        if self.kind is TargetKind.LABELS and self.classes.tolist() != other.classes.tolist():
            raise InputError(f"The labels must be {listing(other.classes.tolist())}, in order.")
        if self.kind is not TargetKind.CLASSES:
            return self
        codes = np.array([other.code(label) for label in self.classes.tolist()])
        return replace(other, values=codes[self.values], given=self.given, origin=self.origin)

    def to_native(self, like: Table | None = None) -> Any:
        """The user's own labels, in their container. A pandas index is that of the table `like`."""
        given, rows = self.given, self.origin
        if is_pandas(given):
            taken = given.take(rows) if self.own is None else self.taken_from(open_container(given))
            if like is not None:
                index = like.index
                taken.index = (
                    extend_index(given.index, rows, like.is_synthetic) if index is None else index
                )
            return taken
        if self.own is not None or len(getattr(given, "shape", ())) == 2:
            return self.taken_from(open_container(given))
        if isinstance(given, list | tuple):
            return [given[row] for row in rows.tolist()]
        return given.take(rows) if isinstance(given, pa.Array | pa.ChunkedArray) else given[rows]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        """The code of every label, merged ones included."""
        return {**self.aliases, **{label: code for code, label in enumerate(self.classes.tolist())}}


def rarer_of_two(counts: Ints) -> int | None:
    """The class that is positive by default: the second of equal ones, and None of more."""
    return int(counts[1] <= counts[0]) if len(counts) == 2 else None


def is_pandas(given: object) -> bool:
    return nw.dependencies.is_pandas_series(given) or nw.dependencies.is_pandas_dataframe(given)


def class_names(labels: list[str], counts: Sequence[int]) -> list[str]:
    """For each label, the name of its class: the commonest spelling, or the first of those."""
    keys, commonest = _class_keys(labels), dict[str, str]()
    for place in sorted(range(len(labels)), key=lambda place: -counts[place]):
        commonest.setdefault(keys[place], labels[place])
    return [commonest[key] for key in keys]


def _class_keys(labels: list[str]) -> list[str]:
    """For each label, a key that it shares with the other spellings of its class."""
    trimmed = [label.strip() for label in labels]
    spellings = defaultdict(list)
    for label in dict.fromkeys(trimmed):
        spellings[re.sub(r"^(-?\d+)\.0+$", r"\1", _normalized(label).casefold())].append(label)
    keys, merged, apart = dict[str, str](), [], []
    for key, variants in spellings.items():
        if len(variants) == 1:
            continue
        by_case = len(set(map(_normalized, variants))) > 1
        if by_case and _CODE.fullmatch(key) and key.islower() and not are_boolean(set(spellings)):
            apart += variants
        else:
            merged += variants
            keys |= dict.fromkeys(variants, variants[0])
    if merged:
        warn(f"The labels {listing(merged)} are counted together where they spell the same thing.")
    if apart:
        warn(
            f"The labels {listing(apart)} differ only in case. In such short codes case can "
            "matter, so they are separate classes; if they are not, spell them alike."
        )
    return [keys.get(label, label) for label in trimmed]


def loose_key(label: object) -> object:
    """What is left of a label however a user types it: "1" is 1, and "YES" is "yes"."""
    try:
        return float(label)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        word = _normalized(str(label).strip()).casefold()
        return {"true": 1.0, "false": 0.0}.get(word, word)


def _normalized(label: str) -> str:
    """An accent may be a character of its own, and a letter may be typed in full width."""
    return unicodedata.normalize("NFKC", label)


_WORDS = {
    TargetKind.CLASSES: "classes",
    TargetKind.NUMBER: "a measured number",
    TargetKind.LABELS: "several labels for each row",
    TargetKind.NUMBERS: "several numbers for each row",
}
_TAKERS = {
    TargetKind.CLASSES: "random-under or smote balances it",
    TargetKind.NUMBER: "smoter or random-over balances it, and guided cuts it",
    TargetKind.LABELS: "mlsmote or random-over balances it, and random-cut cuts it",
    TargetKind.NUMBERS: "the spxy split and the stratified split take it",
}


def check_kind(kind: TargetKind, accepted: TargetKind, method: str | None = None) -> None:
    """Refuse a target that a job does not take. In place of a `method`, name one that does."""
    if kind in accepted:
        return
    needed = " or ".join(words for each, words in _WORDS.items() if each in accepted)
    if method:
        remedy = f"Give another target, or use another method: {_TAKERS[kind]}."
    else:
        remedy = "Give one target column." if kind in TargetKind.SEVERAL else "Give another target."
    raise InputError(
        f"{method or 'This'} needs {needed}, but the target is {_WORDS[kind]}. {remedy}"
    )


def prefers_numbers(accepted: TargetKind) -> bool:
    return TargetKind.NUMBER in accepted and TargetKind.CLASSES_FIRST not in accepted


def is_measured(
    values: Floats, codes: Ints, counts: Ints, features: Features, accepted: TargetKind
) -> bool:
    """Whether to read a target as a number. What could be either is what the method takes.

    Args:
        values: The distinct numbers.
        codes: Each row's place among them, and `counts`, how many rows have each.
        features: Gives the rows' other values, if they are at hand.
        accepted: The kinds that the method takes. Plain measurements are refused as classes.
    """
    n_rows, n_values = int(counts.sum()), len(values)
    fractional, mostly_distinct = bool((values % 1).any()), n_values > n_rows / 2
    many = n_values > np.clip(n_rows**0.5, FEW_CLASSES, MANY_CLASSES)
    is_numbering = values.min() in (0, 1) and n_values >= MIN_CODES_USED * (np.ptp(values) + 1)
    like_codes = not mostly_distinct and (is_numbering or counts.min() >= MIN_CLASS_ROWS)
    if prefers_numbers(accepted):
        if many and like_codes and not fractional:
            return bool(np.ptp(counts)) and _has_trend(values, codes, counts, features())
        return fractional or many or (mostly_distinct and n_values > 5)
    is_plainly_measured = (
        (n_values > 20 or mostly_distinct)
        if fractional
        else (n_values > 50 and many and not like_codes)
    )
    if is_plainly_measured and TargetKind.NUMBER not in accepted:
        raise InputError(
            f"Unknown label type: the target is continuous, with {n_values:,} distinct numbers in "
            f"{n_rows:,} rows, but classes are needed. Choose another target, or bin this one; or "
            "balance its rare values with smoter or random-over (--method). If these numbers are "
            "classes, give them a categorical type (--categorical)."
        )
    return bool(is_plainly_measured)


def _has_trend(values: Floats, codes: Ints, counts: Ints, features: Array | None) -> bool:
    """Whether rows with neighbouring values are alike in some feature, unlike those of codes."""
    if features is None:
        return False
    order = np.argsort(values)
    for column in features.T[:MANY_CLASSES]:
        ranks = np.searchsorted(np.sort(column), column)
        means = (np.bincount(codes, ranks) / counts)[order] - ranks.mean()
        if means[1:] @ means[:-1] > TREND_SIGMAS / len(values) ** 0.5 * (means @ means):
            return True
    return False

"""`sampling_strategy`: which classes a method works on, and what size they end with."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from repset.arrays import Ints, Mask
from repset.counting import to_fraction
from repset.errors import InputError, counted, listing, warn
from repset.parameters import Share
from repset.sampler.base import Sampler
from repset.sampler.rows import ClassCounts, Rows
from repset.tables.table import MAX_DENSE_CELLS

MAX_SYNTHETIC_ROWS = 20_000_000
MAX_NAMED_CLASSES = 5

Rule: TypeAlias = Literal["auto", "all", "minority", "majority", "not minority", "not majority"]
Classes: TypeAlias = Rule | Sequence[Any]
Sizes: TypeAlias = Rule | Share | Mapping[Any, int] | Callable[[Any], Mapping[Any, int]]


class ClassSampler(Sampler):
    """A sampler that treats classes by their sizes, which one mistyped label must not upset.

    Args:
        tiny_classes: What to do with a class of very few rows, of three or more classes, where it
            would be the minority or be grown. "skip" leaves it as it is and balances the others.
            "include" treats it like any class. "auto" stops and asks; inside repset's models and
            folds it skips, with a warning.
    """

    tiny_classes: Literal["auto", "skip", "include"] = "auto"

    def _counts(self, rows: ClassCounts, sets_sizes: bool = True) -> Ints:
        """The rows in each class, with 0 for the tiny classes that are to be left alone."""
        if self.tiny_classes == "include" or not len(tiny := rows.tiny_classes(sets_sizes)):
            return rows.counts
        if self.tiny_classes == "auto":
            if self._is_strict:
                raise InputError(_tiny_class_message(rows, tiny))
            warn(
                f"Class {listing(map(rows.name, tiny))} has very few rows, and is left out of the "
                "balancing. Check its spelling; if it is real, the sampler's "
                "tiny_classes='include' balances it too."
            )
        counts = rows.counts.copy()
        counts[tiny] = 0
        return counts

    def _minority(self, rows: ClassCounts) -> int:
        """The smallest class that is to be balanced."""
        return int(_by_rule("minority", self._counts(rows))[0])


class Cleaner(ClassSampler):
    """A sampler that removes whichever rows fail its test, however many.

    Args:
        sampling_strategy: The classes that may lose rows: a list, "all", "majority",
            "not majority", or "auto", which is "not minority".

    Attributes:
        sampling_strategy_: The number of rows that each of those classes had.
    """

    sampling_strategy: Classes = "auto"

    _sampling_type = "clean-sampling"
    needs_minority: ClassVar[bool] = False
    """True for a method that judges rows by the classes that lose none."""

    def _classes(self, rows: ClassCounts) -> Ints:
        """The classes that may lose rows."""
        strategy = self.sampling_strategy
        if not isinstance(strategy, str):
            named = [rows.target.code(label) for label in strategy]
            classes: Ints = np.intersect1d(rows.classes, named).astype(np.int64)
        elif strategy == "auto":
            classes = self._auto_classes(rows)
        else:
            counts = self._counts(rows) if "minority" in strategy else rows.counts
            classes = _by_rule(strategy, counts)
        if self.needs_minority and len(classes) == len(rows.classes):
            raise InputError("sampling_strategy must leave one class out, as the minority.")
        self.sampling_strategy_ = _by_name(rows.counts, classes, rows)
        return classes

    def _auto_classes(self, rows: ClassCounts) -> Ints:
        return _by_rule("not minority", self._counts(rows))

    def _editable(self, rows: Rows) -> Mask:
        """The rows of the classes that may lose some."""
        return np.isin(rows.labels, self._classes(rows))


class SizedSampler(ClassSampler):
    """A sampler that brings classes to a size.

    Args:
        sampling_strategy: The sizes to end with: minority ÷ majority as a number, a dict of
            counts by class, a function from y to such a dict, or the classes to even out ("all",
            "minority", "majority", "not minority", "not majority"). "auto" evens out all.
    """

    sampling_strategy: Sizes = "auto"

    def _given_sizes(self, rows: ClassCounts) -> Ints | None:
        """The size of each class, if `sampling_strategy` gives counts."""
        strategy, sizes = self.sampling_strategy, rows.counts.copy()
        if callable(strategy):
            strategy = strategy(rows.target.to_native())
        if not isinstance(strategy, Mapping):
            return None
        for label, size in strategy.items():
            if not isinstance(size, Integral) or not 1 <= size < 2**62:
                raise InputError(f"Class {label!r} needs a size of 1 or more, not {size!r}.")
            sizes[rows.target.code(label)] = size
        return np.where(rows.counts > 0, sizes, 0)

    def _rule(self) -> tuple[str, Fraction]:
        """Otherwise: the classes to change, and minority ÷ majority afterwards."""
        strategy = self.sampling_strategy
        if isinstance(strategy, str):
            return "all" if strategy == "auto" else strategy, Fraction(1)
        if not isinstance(strategy, Real):
            raise InputError("A function as sampling_strategy must return a dict of sizes.")
        if not (ratio := to_fraction(strategy)):
            raise InputError("The ratio of minority to majority must be above 0, and at most 1.")
        return "all", ratio


class UnderSampler(SizedSampler):
    """A sampler that cuts classes down to a size.

    Attributes:
        sampling_strategy_: The number of rows that each reduced class keeps.
    """

    _sampling_type = "under-sampling"

    def _sizes(self, rows: ClassCounts) -> Ints:
        """The number of rows that each class keeps."""
        counts = rows.counts
        if (asked := self._given_sizes(rows)) is None:
            rule, ratio = self._rule()
            counts, asked = self._counts(rows), rows.counts.copy()
            asked[_by_rule(rule, counts)] = int(_extremes(counts)[0] / ratio)
        elif (impossible := asked > rows.counts).any():
            label = impossible.argmax()
            raise InputError(
                f"Class {rows.name(label)!r} has {rows.counts[label]:,} rows, so it cannot "
                f"keep {asked[label]:,}. Ask for fewer, or over-sample."
            )
        sizes: Ints = np.minimum(asked, rows.counts)
        if (sizes == rows.counts).all():
            smallest, largest = _extremes(counts)
            warn(
                f"There is nothing to reduce: with {smallest:,} rows in the smallest class and "
                f"{largest:,} in the largest, no class is above the size asked for."
            )
        self.sampling_strategy_ = _by_name(sizes, np.flatnonzero(sizes < rows.counts), rows)
        return sizes


class OverSampler(SizedSampler):
    """A sampler that brings classes up to a size.

    Attributes:
        sampling_strategy_: The number of synthetic rows for each class that grows.
    """

    _sampling_type = "over-sampling"

    def _additions(self, rows: ClassCounts, dense: bool = True) -> dict[int, int]:
        """How many rows to make for each class that grows. `dense` rows store every cell."""
        counts = rows.counts
        if (asked := self._given_sizes(rows)) is None:
            rule, ratio = self._rule()
            counts, asked = self._counts(rows, sets_sizes=False), rows.counts.copy()
            asked[_by_rule(rule, counts)] = int(_extremes(counts)[1] * ratio)
        elif (impossible := asked < rows.counts).any():
            label = impossible.argmax()
            raise InputError(
                f"Class {rows.name(label)!r} has {rows.counts[label]:,} rows, so adding rows "
                f"cannot bring it to {asked[label]:,}. Ask for more, or under-sample."
            )
        lacking, growing = asked - rows.counts, np.flatnonzero(asked > rows.counts)
        additions = {int(label): int(lacking[label]) for label in growing}
        if not additions:
            smallest, largest = _extremes(counts)
            warn(
                f"There is nothing to add: with {smallest:,} rows in the smallest class and "
                f"{largest:,} in the largest, no class is below the size asked for."
            )
        check_additions(sum(additions.values()), rows, dense)
        self.sampling_strategy_ = _by_name(lacking, growing, rows)
        return additions


def check_additions(count: int, rows: ClassCounts, dense: bool) -> None:
    """Refuse to make too many rows. `dense` rows store every cell."""
    width = rows.n_columns if dense else 1
    if count > (limit := max(len(rows), min(MAX_SYNTHETIC_ROWS, MAX_DENSE_CELLS // width))):
        raise InputError(
            f"That would make {count:,} rows, and the limit for this table is {limit:,}. "
            "Ask for a lower ratio or smaller sizes, or under-sample."
        )


def _by_name(counts: Ints, classes: Ints, rows: ClassCounts) -> dict[Any, int]:
    return {rows.name(label): int(counts[label]) for label in classes}


def _extremes(counts: Ints) -> tuple[int, int]:
    """The sizes of the smallest and the largest class that have rows."""
    return int(counts[counts > 0].min()), int(counts.max())


def _tiny_class_message(rows: ClassCounts, tiny: Ints) -> str:
    def described(label: int) -> str:
        twin = rows.twin_of(label)
        guess = "" if twin is None else f", and may be a mistyped {twin!r}"
        size = counted(int(rows.counts[label]), "row")
        return f"Class {rows.name(label)!r} has only {size}{guess}."

    sentences = [described(label) for label in tiny[:MAX_NAMED_CLASSES]]
    if len(tiny) > MAX_NAMED_CLASSES:
        sentences.append(f"In all, {len(tiny):,} classes are this small.")
    return (
        f"{' '.join(sentences)} Balancing by so small a class would spoil the table. Correct any "
        "mistyped label. For a real class, set tiny_classes='skip' (--set tiny_classes=skip) to "
        "leave it as it is and balance the others, or tiny_classes='include' to balance it too."
    )


def _by_rule(rule: str, counts: Ints) -> Ints:
    classes = np.flatnonzero(counts)
    # Of classes that are equally large, the first is the minority and the last the majority.
    minority, majority = classes[np.argsort(counts[classes], kind="stable")[[0, -1]]]
    rules: dict[str, Ints] = {
        "all": classes,
        "minority": classes[classes == minority],
        "majority": classes[classes == majority],
        "not minority": classes[classes != minority],
        "not majority": classes[classes != majority],
    }
    return rules[rule]

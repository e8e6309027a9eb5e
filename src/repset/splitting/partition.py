"""The parts of a split: the sizes that are planned, and the rows that each gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from repset.arrays import Ints
from repset.counting import apportion, are_distinct, as_rows, size_value
from repset.errors import InputError, warn
from repset.tables import Data

Size: TypeAlias = float | str | None
"""A share, a number of rows, either as text ("15%" too), or None or "rest" for what is left."""

DEFAULT_SIZES: Sequence[Size] = (0.7, 0.15, 0.15)
UNUSED = -1


@dataclass(frozen=True)
class Plan:
    """The parts to make. Unless they are folds, the first trains and the last tests."""

    sizes: Ints
    names: tuple[str, ...]
    are_folds: bool = False

    @classmethod
    def of_sizes(cls, sizes: Sequence[Size], n_rows: int) -> Self:
        if isinstance(sizes, str) or not np.iterable(sizes) or len(sizes) < 2:
            raise InputError(f"Give the sizes of two or more parts, such as 80,20; not {sizes!r}.")
        counts = _row_counts(sizes, n_rows)
        names = part_names(len(counts))
        if not counts.all():
            raise InputError(
                f"Of {n_rows:,} rows, the {names[counts.argmin()]} part would get none. "
                "Give it a larger size."
            )
        return cls(counts, names)

    @classmethod
    def of_folds(cls, n_folds: int, n_rows: int) -> Self:
        if not 2 <= n_folds <= n_rows:
            raise InputError(
                f"{n_rows:,} rows cannot make {n_folds:,} folds. "
                "Ask for at least 2, and at most one for each row."
            )
        sizes = apportion(n_rows, np.ones(n_folds, dtype=np.int64))
        return cls(sizes, tuple(f"fold {i + 1}" for i in range(n_folds)), are_folds=True)

    def quotas(self, counts: Ints, divide: Callable[[int, Ints], Ints] | None = None) -> Ints:
        """Strata × parts: the rows that each gets. The largest go last, and absorb the rounding.

        `divide` is given each stratum and its quota, and returns the sizes that it could meet.
        """
        quotas = np.zeros((len(counts), len(self.sizes)), dtype=np.int64)
        later = int(counts.sum())
        # Products of billions overflow NumPy's integers, but not Python's.
        room = self.sizes.astype(object if later >= 2**31 else np.int64)
        for stratum in np.argsort(counts, kind="stable").tolist():
            later -= (count := int(counts[stratum]))
            quota = self.quota(count, room.clip(0), later)
            quotas[stratum] = quota if divide is None else divide(stratum, quota)
            room -= quotas[stratum]
        return quotas

    def quota(self, count: int, room: Ints, later: int) -> Ints:
        """A class's rows for each part, given the `room` left and the rows of `later` classes.

        The rows are shared in proportion to the room. Then each part that got none takes one from
        the fullest: training first, test next, as far as the rows go. A held-out part does without
        if the row would leave it room for under half of its share of the later classes.
        """
        quota = apportion(count, room)
        if self.are_folds or not later:
            return quota
        wanted = np.r_[0, len(room) - 1 : 0 : -1][:count]
        has_room = 2 * (room - 1) * self.sizes.sum() >= self.sizes * later
        has_room[0] = room[0] > 0
        for part in wanted[(quota[wanted] == 0) & has_room[wanted]]:
            spare = quota - np.isin(np.arange(len(room)), wanted)
            quota[spare.argmax()] -= 1
            quota[part] += 1
        return quota


def parse_sizes(text: str | None) -> Sequence[Size]:
    """Sizes joined by commas, or the usual ones."""
    return DEFAULT_SIZES if text is None else [size.strip() for size in text.split(",")]


def part_names(n_parts: int) -> tuple[str, ...]:
    usual = {2: ("train", "test"), 3: ("train", "validation", "test")}
    return usual.get(n_parts) or tuple(f"part-{i + 1}" for i in range(n_parts))


def _row_counts(sizes: Sequence[Size], n_rows: int) -> Ints:
    given = [size for size in sizes if size not in (None, "rest")]
    shown = ", ".join(map(str, sizes))
    if len(given) == len(sizes) - 1:
        rest = n_rows - sum(as_rows(size, n_rows) for size in given)
        if rest <= 0:
            raise InputError(f"The sizes {shown} leave none of the {n_rows:,} rows for the rest.")
        amounts = [as_rows(size, n_rows) if size in given else Fraction(rest) for size in sizes]
    else:
        amounts = [size_value(size) for size in sizes]
        if sum(amounts) not in (1, 100, n_rows):
            raise InputError(
                f"The sizes {shown} add up to {float(sum(amounts)):g}. They must add up to 1, "
                f"to 100, or to the {n_rows:,} rows; or give one of them as 'rest'."
            )
    return apportion(n_rows, np.array(amounts, dtype=object))


@dataclass(frozen=True)
class Partition:
    """Which rows went to which part.

    Attributes:
        picks: The positions of each part's rows, in the order that the method took them.
        n_rows: Those of the table. Only a split by time leaves any out.
        method: The name of the method that made it, or "time".
        notes: Sentences on anything that shaped the result.
    """

    plan: Plan
    picks: list[Ints]
    n_rows: int
    method: str
    notes: tuple[str, ...] = ()

    @cached_property
    def parts(self) -> list[Ints]:
        """The positions of each part's rows, ascending."""
        return [np.sort(rows) for rows in self.picks]

    @cached_property
    def part_of(self) -> Ints:
        """Each row's part, from 0, or `UNUSED`."""
        return part_numbers(self.picks, self.n_rows)

    def record(self) -> pa.Table:
        """Each row's part, and its turn in that part."""
        turns = np.zeros_like(self.part_of)
        for rows in self.picks:
            turns[rows] = np.arange(1, len(rows) + 1)
        parts, picks = named_parts(self.part_of, self.plan.names), pa.array(turns, mask=turns == 0)
        return pa.table({"row": np.arange(self.n_rows), "part": parts, "pick": picks})

    def copies(self, data: Data) -> list[int]:
        """For each part, how many rows have a copy in the first part or, of folds, in another."""
        hashes = data.table.hashes()
        if are_distinct(hashes):
            return [0] * len(self.picks)
        codes = np.unique(hashes, return_inverse=True)[1]
        parts_with = np.zeros(len(codes), np.int64)
        for rows in self.picks if self.plan.are_folds else self.picks[:1]:
            parts_with[codes[rows]] += 1  # once, however often a code recurs
        if self.plan.are_folds:
            return [int((parts_with[codes[rows]] > 1).sum()) for rows in self.picks]
        return [0, *(int(parts_with[codes[rows]].sum()) for rows in self.picks[1:])]

    def warn_of_copies(self, data: Data) -> None:
        if count := sum(self.copies(data)):
            rows = "row has a copy" if count == 1 else "rows have copies"
            warn(
                f"{count:,} held-out {rows} in training, which can flatter a model. To keep "
                "copies together, set group_copies=True (--set group_copies=True)."
            )


def part_numbers(picks: list[Ints], n_rows: int) -> Ints:
    numbers = np.full(n_rows, UNUSED)
    for part, rows in enumerate(picks):
        numbers[rows] = part
    return numbers


def named_parts(parts: Ints, names: Sequence[str]) -> pa.Array:
    """Each row's part by its name, as a record gives it."""
    return pa.array([*names, "unused"]).take(np.where(parts == UNUSED, len(names), parts))

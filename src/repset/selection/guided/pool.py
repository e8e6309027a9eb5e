"""The rows to choose from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from repset.arrays import Floats, Ints
from repset.counting import copy_numbers
from repset.runtime.progress import progress_display
from repset.runtime.threads import in_chunks
from repset.selection.cut import draw_by_class
from repset.selection.guided.models import Student, Teacher
from repset.tables import Data, target_of

SCORED_AT_ONCE = 25_000


class Shortlist(NamedTuple):
    """Rows by their numbers, with the quota that each would count against, and its gain."""

    ids: Ints
    quotas: Ints
    gains: Floats

    @classmethod
    def joined(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, lengths: Ints) -> "Shortlist":
        """For each quota, so many rows of the highest gain."""
        return self.first(lengths, np.argsort(-self.gains, kind="stable"))

    def first(self, lengths: Ints, order: Ints) -> "Shortlist":
        quotas = self.quotas[order]
        chosen = order[copy_numbers(quotas) < lengths[quotas]]
        return Shortlist(self.ids[chosen], self.quotas[chosen], self.gains[chosen])


class Request(NamedTuple):
    """What one round asks of the rows.

    Attributes:
        kept: The rows that are kept already.
        quota_of: For each class, the quota that its rows count against.
        shares: For each quota, the share of the other rows to score.
        lengths: For each quota, how many of those to list.
    """

    student: Student
    kept: Ints
    quota_of: Ints
    shares: Floats
    lengths: Ints
    seed: int


class Source(Protocol):
    """A table whose rows are numbered, whether they are in memory or in partitions."""

    @property
    def counts(self) -> Ints:
        """The rows in each class. A numeric target is one class."""

    def draw(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        """The numbers of so many random rows of each class."""

    def take(self, ids: Ints) -> Data:
        """These rows, in this order."""

    def consult(self, teacher: Teacher) -> None:
        """Note how close the teacher comes on each row."""

    def shortlist(self, request: Request) -> Shortlist:
        """The rows of the highest gain."""


class Pool:
    """A `Source` of rows in memory, which are numbered from `first`.

    Attributes:
        labels: Each row's class, which is 0 for a numeric target.
        taught: How close the teacher comes on each row, by subject, once it has been consulted.
        gains: Each row's gain when it was last scored, or NaN.
    """

    def __init__(self, data: Data, threads: int = 1, first: int = 0) -> None:
        self._data, self._threads, self._first = data, threads, first
        target = target_of(data)
        self.labels = np.zeros(len(data), np.int64) if target.is_numeric else target.values
        self.counts: Ints = np.bincount(self.labels, minlength=len(target.classes))
        self.gains = np.full(len(data), np.nan)

    def draw(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        return self._first + draw_by_class(self.labels, sizes, rng)

    def take(self, ids: Ints) -> Data:
        return self._data.take(ids - self._first)

    def consult(self, teacher: Teacher) -> None:
        def score(data: Data, rows: Ints) -> Floats:
            return teacher.judge(data, self._first + rows)

        self.taught = self._scores(score, np.arange(len(self._data)))

    def shortlist(self, request: Request) -> Shortlist:
        rng, quotas = np.random.default_rng(request.seed), request.quota_of[self.labels]
        is_open = ~np.isin(self._first + np.arange(len(quotas)), request.kept)
        n_open = np.bincount(quotas[is_open], minlength=len(request.shares))
        if not (sizes := np.ceil(request.shares * n_open).astype(np.int64)).any():
            return Shortlist(quotas[:0], quotas[:0], self.gains[:0])
        rows = draw_by_class(np.where(is_open, quotas, -1), sizes, rng)
        gains = self._scores(lambda data, at: request.student.gains(data, self.taught[at]), rows)
        self.gains[rows] = gains
        return Shortlist(self._first + rows, quotas[rows], gains).best(request.lengths)

    def _scores(self, score: Callable[[Data, Ints], Floats], rows: Ints) -> Floats:
        def of_chunk(chunk: slice) -> Floats:
            return score(self._data.take(rows[chunk]), rows[chunk])

        with progress_display(None):
            chunks = in_chunks(of_chunk, len(rows), SCORED_AT_ONCE, self._threads, "Scoring rows")
            return np.concatenate(list(chunks))

"""The loop that grows a subset, round by round."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.crossval.learner import Learner, suits_codes
from repset.parameters import draw_seed
from repset.runtime.progress import progress
from repset.selection.guided.models import (
    FoldModels,
    Student,
    Subject,
    Teacher,
    fenced,
    fences_of,
    folds_of,
    sigmas,
)
from repset.selection.guided.pool import Request, Shortlist, Source
from repset.tables import Data, target_of

MIN_ROWS, MIN_KEPT = 1000, 100
MAX_CLASSES = 100
MIN_SIGMAS = 3  # by which the teacher must beat chance
MAX_TEACHER_ROWS, MAX_STUDENT_ROWS = 100_000, 200_000
TESTED_ROWS = 10_000
MIN_SCORED, SCORED_PER_PICK = 30_000, 50  # in each round
LISTED_PER_SCORED, MAX_LISTED_PER_PICK = 0.03, 2
MATCHING_STEPS = 30

TOO_SMALL = f"A model needs {MIN_ROWS:,} rows to choose from, and {MIN_KEPT} to keep"


class Goal(NamedTuple):
    """The subset to grow.

    Attributes:
        start: For each class, the rows to draw at random.
        quota_of: For each class, the quota that its rows count against.
        missing: For each quota, the rows to add in the rounds.
    """

    start: Ints
    quota_of: Ints
    missing: Ints
    n_rounds: int


class Growth(NamedTuple):
    """The rows kept, and for each its round, which is 0 for the start, and its gain.

    Attributes:
        notes: Sentences for the summary.
        is_drawn: False if the rows of round 0 were chosen by distance, not at random.
    """

    ids: Ints
    rounds: Ints
    gains: Floats
    notes: tuple[str, ...] = ()
    is_drawn: bool = True

    @classmethod
    def starting(cls, ids: Ints, *notes: str, is_drawn: bool = True) -> "Growth":
        return cls(ids, np.zeros(len(ids), np.int64), np.full(len(ids), np.nan), notes, is_drawn)

    def adding(self, picks: Shortlist, number: int) -> "Growth":
        rounds = np.r_[self.rounds, np.full(len(picks.ids), number)]
        return Growth(np.r_[self.ids, picks.ids], rounds, np.r_[self.gains, picks.gains])


class Guide:
    """Grows subsets of one table, under one teacher.

    Args:
        source: The rows.
        subjects: The models to choose rows for. The first says whether a model can help at all.
        shares: How common the teacher is to take each class to be.
        threads: For fitting the teacher.
    """

    def __init__(
        self,
        source: Source,
        subjects: Sequence[Subject],
        shares: Ints | Floats,
        rng: np.random.Generator,
        threads: int = 1,
    ) -> None:
        self.source, self.rng, self._subjects, self._shares = source, rng, subjects, shares
        self._threads = threads
        self._fences: Floats | None = None

    def obstacle(self, size: int) -> str | None:
        """Why a model cannot help to choose so many rows, if it cannot."""
        counts = self.source.counts
        if counts.sum() < MIN_ROWS or size < MIN_KEPT:
            return TOO_SMALL
        if np.count_nonzero(counts) > MAX_CLASSES:
            return f"A model guides the choice for up to {MAX_CLASSES} classes"
        return self._teacher_fault

    def drawn(self, sizes: Ints, obstacle: str) -> Growth:
        note = f"{obstacle}, so the rows were drawn at random."
        return Growth.starting(self.source.draw(sizes, self.rng), note)

    def grow(self, goal: Goal) -> Growth:
        """Only for a size that has no `obstacle`."""
        growth = Growth.starting(self.source.draw(goal.start, self.rng))
        missing, n_rounds = goal.missing, goal.n_rounds
        undrawn = self.source.counts - goal.start
        n_open = np.bincount(goal.quota_of, undrawn, len(missing)).astype(int)
        with progress("Choosing rows", n_rounds) as advance, quietly():
            for done in range(n_rounds):
                if (batch := -(-missing // (n_rounds - done))).any():
                    growth = growth.adding(self._picks(goal, growth.ids, batch, n_open), done + 1)
                    missing, n_open = missing - batch, n_open - batch
                advance(1)
        return growth

    def _picks(self, goal: Goal, kept: Ints, batch: Ints, n_open: Ints) -> Shortlist:
        """One round's rows. The very best are much alike, so they come from a longer list."""
        scored = np.minimum(max(MIN_SCORED / batch.sum(), SCORED_PER_PICK) * batch, n_open)
        listed = (LISTED_PER_SCORED * scored).clip(batch, MAX_LISTED_PER_PICK * batch).astype(int)
        student, shares = self._student(kept), scored / n_open.clip(1)
        request = Request(student, kept, goal.quota_of, shares, listed, draw_seed(self.rng))
        shortlist = self.source.shortlist(request)
        return shortlist.first(batch, self.rng.permutation(len(shortlist.ids)))

    def _student(self, kept: Ints) -> Student:
        share = len(kept) / self.source.counts.sum()
        if len(kept) > MAX_STUDENT_ROWS:
            kept = self.rng.choice(kept, MAX_STUDENT_ROWS, replace=False)
        data = fenced(self.source.take(np.sort(kept)), self._fences)
        models = [Learner(each.student, data, draw_seed(self.rng)) for each in self._subjects]
        return Student(self._subjects, models, share)

    @cached_property
    def _teacher_fault(self) -> str | None:
        """Fit the teacher, and have it judge every row unless it is of no use."""
        sizes = _capped(self.source.counts, MAX_TEACHER_ROWS)
        ids, sample = self._sample(sizes)
        if len(np.unique(folds_of(sample, ids))) < 2:
            return "There are too few groups to hold some out from a model"
        self._fences = fences_of(sample)
        sample = fenced(sample, self._fences)
        if not suits_codes(sample):
            self._subjects = self._subjects[:1]
        odds = None if target_of(sample).is_numeric else self._shares / sizes.clip(1)
        with quietly():
            main, *others = (
                FoldModels.fit(each.teacher, sample, ids, odds, draw_seed(self.rng), self._threads)
                for each in self._subjects
            )
            ids, tested = self._sample(_capped(sizes, TESTED_ROWS))
            if sigmas(main.out_of_fold(tested, ids), tested) < MIN_SIGMAS:
                return "A model predicts the target no better than chance"
            if odds is not None and (self._shares != self.source.counts).any():
                predictions, labels = main.predict(tested, ids), target_of(tested).values
                main = main._replace(odds=odds * _matching_odds(predictions, labels, self._shares))
            self.source.consult(Teacher(self._subjects, [main, *others]))
        return None

    def _sample(self, sizes: Ints) -> tuple[Ints, Data]:
        ids = np.sort(self.source.draw(sizes, self.rng))
        return ids, self.source.take(ids)


def quietly() -> AbstractContextManager[None]:
    """A model's warnings would come once for each round."""
    return warnings.catch_warnings(action="ignore")


def _capped(counts: Ints, total: int) -> Ints:
    """The counts, with the largest cut down alike until they add up to about `total`."""
    ordered = np.sort(counts)
    caps = (total - (ordered.cumsum() - ordered)) // np.arange(len(counts), 0, -1)
    return np.minimum(counts, caps.max())


def _matching_odds(predictions: Floats, labels: Ints, sizes: Ints | Floats) -> Floats:
    """The factors under which a table with these class sizes is predicted to have them.

    A teacher is too sure of the common class, and would have the student call too few rows rare.
    """
    weights = (sizes / np.bincount(labels, minlength=len(sizes)).clip(1))[labels]
    odds = np.ones(len(sizes))
    for _ in range(MATCHING_STEPS):
        shifted = predictions * odds
        odds *= (sizes + 1) / (weights / shifted.sum(axis=1) @ shifted + 1)
    return odds

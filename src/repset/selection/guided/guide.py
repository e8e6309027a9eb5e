"""The loop that grows a subset, round by round."""

import warnings
from contextlib import AbstractContextManager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.booster import Boosting
from repset.crossval.learner import suits_boosting
from repset.parameters import draw_seed
from repset.runtime.progress import progress
from repset.selection.guided.models import Blend, Recipe, Student, Teacher, fold_models, folds_of
from repset.selection.guided.pool import Request, Shortlist, Source
from repset.tables import Data, target_of

MIN_ROWS, MIN_KEPT = 1000, 100
SMALL_ROWS, LARGE_ROWS = 5000, 200_000
MAX_CLASSES = 100
MIN_SIGMAS = 3  # by which the teacher must beat chance
MAX_TEACHER_ROWS, MAX_STUDENT_ROWS = 100_000, 200_000
TESTED_ROWS = 10_000
MIN_SCORED, SCORED_PER_PICK = 30_000, 50  # in each round
LISTED_PER_SCORED, MAX_LISTED_PER_PICK = 0.03, 2
MATCHING_STEPS = 30

TOO_SMALL = f"A model needs {MIN_ROWS:,} rows to choose from, and {MIN_KEPT} to keep"


class Plan(NamedTuple):
    """The models to fit. The student is fitted once in each round."""

    teacher: Recipe
    student: Recipe
    n_rounds: int


class Goal(NamedTuple):
    """The subset to grow.

    Attributes:
        start: For each class, the rows to draw at random.
        quota_of: For each class, the quota that its rows count against.
        missing: For each quota, the rows to add in the rounds.
        in_log_loss: As for `Student`.
    """

    start: Ints
    quota_of: Ints
    missing: Ints
    in_log_loss: bool = False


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
        plan: The models to fit, and how often.
        shares: How common the teacher is to take each class to be.
        threads: For fitting the teacher.
    """

    def __init__(
        self,
        source: Source,
        plan: Plan,
        shares: Ints | Floats,
        rng: np.random.Generator,
        threads: int = 1,
    ) -> None:
        self.source, self.rng, self._plan, self._shares = source, rng, plan, shares
        self._threads = threads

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
        missing, n_rounds = goal.missing, self._plan.n_rounds
        n_open = np.bincount(goal.quota_of, self.source.counts - goal.start, len(missing)).astype(
            int
        )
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
        student, shares = self._student(goal, kept), scored / n_open.clip(1)
        request = Request(student, kept, goal.quota_of, shares, listed, draw_seed(self.rng))
        shortlist = self.source.shortlist(request)
        return shortlist.first(batch, self.rng.permutation(len(shortlist.ids)))

    def _student(self, goal: Goal, kept: Ints) -> Student:
        if len(kept) > MAX_STUDENT_ROWS:
            kept = self.rng.choice(kept, MAX_STUDENT_ROWS, replace=False)
        data = self.source.take(np.sort(kept))
        return Student(Blend(self._plan.student, data, draw_seed(self.rng)), goal.in_log_loss)

    @cached_property
    def _teacher_fault(self) -> str | None:
        """Fit the teacher, and have it judge every row unless it is of no use."""
        sizes = _capped(self.source.counts, MAX_TEACHER_ROWS)
        ids, sample = self._sample(sizes)
        if len(np.unique(fold_of := folds_of(sample, ids))) < 2:
            return "There are too few groups to hold some out from a model"
        odds = None if target_of(sample).is_numeric else self._shares / sizes.clip(1)
        with quietly():
            teacher = self._teacher(sample, fold_of, odds)
            ids, tested = self._sample(_capped(sizes, TESTED_ROWS))
            predictions = teacher.out_of_fold(tested, ids)
            if _sigmas(predictions, tested) < MIN_SIGMAS:
                return "A model predicts the target no better than chance"
            if odds is not None and (self._shares != self.source.counts).any():
                predictions = teacher.guidance(tested, ids)
                odds = odds * _matching_odds(predictions, target_of(tested).values, self._shares)
            self.source.consult(teacher._replace(odds=odds))
        return None

    def _teacher(self, sample: Data, fold_of: Ints, odds: Floats | None) -> Teacher:
        recipe = self._plan.teacher
        is_booster = isinstance(recipe.model, Boosting) and suits_boosting(sample)
        # Another model may not be safe to fit in threads.
        threads = self._threads if is_booster else 1
        models = fold_models(recipe, sample, fold_of, draw_seed(self.rng), threads)
        return Teacher(models, is_booster and len(sample) >= SMALL_ROWS, odds)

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


def _sigmas(predictions: Floats, data: Data) -> float:
    """The covariance of the predictions with the truth, in standard errors."""
    target = target_of(data)
    truth = target.values[:, None]
    if not target.is_numeric:
        truth = truth == np.arange(len(target.classes))
    products = ((predictions - predictions.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    spread = np.linalg.norm(products)
    return float(products.sum() / spread) if spread else 0.0

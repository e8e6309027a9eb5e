"""What the guided samplers share."""

from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.classifiers.booster import Boosting
from repset.errors import InputError
from repset.parameters import Seeded, is_model
from repset.runtime.threads import thread_count
from repset.sampler import Choice, ClassCounts, Rows, Sampler
from repset.sampler.choice import NOT_DRAWN, NOT_REDUCED
from repset.selection.guided.guide import Growth, Guide
from repset.selection.guided.models import SMALL_ROWS, Subject
from repset.selection.guided.pool import Pool, Source
from repset.splitting import guard

ROUNDS = 12
# A teacher is stronger and smoother than a usual booster. A student is like one; of classes a
# little lighter, so that its rows suit forests too.
TEACHER = Boosting(n_rounds=200, learning_rate=0.2, column_share=0.5, l2=20)
FOR_NUMBERS = Subject(TEACHER, Boosting())
FOR_CLASSES = Subject(TEACHER, Boosting(n_rounds=80, learning_rate=0.125, column_share=0.6))
FOR_SMALL_TABLES = Subject(
    Boosting(n_rounds=50, learning_rate=0.25, column_share=0.5, l2=10, n_leaves=12),
    Boosting(n_rounds=40, learning_rate=0.25, column_share=0.6),
)


class GuidedSampler(Seeded, Sampler):
    """A sampler that lets a model choose the rows. A subclass fills `grow`.

    Args:
        estimator: The model to choose rows for, which is then both student and teacher. By
            default a gradient booster.
        n_jobs: The number of threads. None uses every core.
    """

    estimator: Any = None
    n_jobs: int | None = None

    def grow(self, rows: ClassCounts, source: Source, rng: np.random.Generator) -> Growth:
        """The whole method, for rows in memory or in partitions."""
        raise NotImplementedError

    def _guide(
        self,
        source: Source,
        shares: Ints | Floats,
        rng: np.random.Generator,
        *others: Subject,
        in_log_loss: bool,
    ) -> Guide:
        """A guide for the user's model, or else for a booster and these `others`."""
        if self.estimator is not None:
            main, others = Subject(self.estimator, self.estimator), ()
        elif source.counts.sum() < SMALL_ROWS:
            main = FOR_SMALL_TABLES
        else:
            main = FOR_NUMBERS if len(source.counts) == 1 else FOR_CLASSES
        subjects = [main._replace(in_log_loss=in_log_loss), *others]
        return Guide(source, subjects, shares, rng, thread_count(self.n_jobs))

    def check_parameters(self) -> None:
        super().check_parameters()
        given = self.estimator
        if given is not None and not is_model(given):
            raise InputError(f"estimator must be a model, such as SVC(); not {given!r}.")

    def _choose(self, rows: Rows) -> Choice:
        # Copies of a row, and rows of one entity, would vouch for each other.
        pool = Pool(guard(rows.data.skipping_checks("time")).data, thread_count(self.n_jobs))
        growth = self.grow(rows, pool, rows.rng)
        rows.notes += growth.notes
        rounds = np.full(len(rows), -1)
        rounds[growth.ids] = growth.rounds
        why_removed, *why_kept = reasons(growth)
        kinds = rounds.clip(0, 1)
        is_whole = np.bincount(pool.labels[rounds != 0], minlength=len(pool.counts)) == 0
        kinds[is_whole[pool.labels]] = 2
        return Choice(
            growth.ids,
            why_removed,
            np.array([*why_kept, NOT_REDUCED], dtype=object)[kinds],
            undrawn=np.full(len(rows), why_removed == NOT_DRAWN),
            columns={
                "round": np.ma.masked_less(rounds, 0),
                "gain": np.ma.masked_invalid(pool.gains),
            },
        )


def reasons(growth: Growth) -> tuple[str, str, str]:
    """For the record: why a row was removed, kept from the start, or added in a round."""
    added = "the student had yet to learn it"
    if growth.rounds.any():
        return "other rows had more to teach", "drawn at random to start from", added
    if growth.is_drawn:
        return NOT_DRAWN, "drawn at random", added
    return "a kept row stands for it", "it stands for its neighbours", added

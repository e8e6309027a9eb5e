"""Under-sampling in which a model chooses the rows."""

from typing import NamedTuple

import numpy as np

from repset.sampler import ClassCounts, UnderSampler
from repset.selection.guided.base import ROUNDS, GuidedSampler
from repset.selection.guided.guide import Goal, Growth
from repset.selection.guided.models import SMALL_ROWS
from repset.selection.guided.pool import Source


class Caution(NamedTuple):
    """How far the teacher is trusted.

    Attributes:
        start_share: The share of each reduced class that is drawn at random.
        rare_factor: The teacher takes the classes that lose no rows to be so many times as common
            as they will be. It then passes over the rows among them, which would cost recall.
    """

    start_share: float
    rare_factor: float
    n_rounds: int


USUAL, WARY = Caution(0.4, 1.5, ROUNDS), Caution(0.75, 8, 3)


class GuidedUnderSampler(GuidedSampler, UnderSampler):
    """Keep the rows of each large class that a model has most to learn from.

    A teacher learns the whole table, with its odds shifted to the class sizes asked for.
    From a random start, each large class grows in rounds by rows that the teacher gets right, and
    a student fitted on the rows kept does not yet. Our own method.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> X, y = make_moons((1800, 200), noise=0.2, random_state=0)
        >>> np.bincount(GuidedUnderSampler(random_state=0).fit_resample(X, y)[1])
        array([200, 200])
    """

    name = "guided-under"
    jobs = ("balance",)

    def grow(self, rows: ClassCounts, source: Source, rng: np.random.Generator) -> Growth:
        sizes, counts = self._sizes(rows), rows.counts
        if (sizes == counts).all():
            return Growth.starting(source.draw(sizes, rng))
        start_share, factor, n_rounds = WARY if len(rows) < SMALL_ROWS else USUAL
        shares = np.where(sizes < counts, 1, factor) * sizes
        guide = self._guide(source, shares, rng, in_log_loss=True)
        if obstacle := guide.obstacle(int(sizes.sum())):
            return guide.drawn(sizes, obstacle)
        start = np.where(sizes < counts, np.ceil(start_share * sizes).astype(np.int64), sizes)
        quota_of = np.arange(len(counts))
        return guide.grow(Goal(start, quota_of, sizes - start, n_rounds))

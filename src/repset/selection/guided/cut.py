"""A cut to any size, chosen by a model."""

from dataclasses import replace
from typing import Literal

import numpy as np
from sklearn.base import clone

from repset.crossval.learner import MAX_BOOSTED_CLASSES, Linear
from repset.errors import InputError
from repset.parameters import Share
from repset.runtime.threads import thread_count
from repset.sampler import Choice, ClassCounts, Rows
from repset.sampler.choice import NOT_DRAWN
from repset.selection.cut import Keep, class_quotas, draw_by_labels, rows_to_keep
from repset.selection.guided.base import ROUNDS, GuidedSampler
from repset.selection.guided.curve import SizeSearch
from repset.selection.guided.guide import MIN_ROWS, TOO_SMALL, Goal, Growth, Guide
from repset.selection.guided.models import SMALL_ROWS, Subject
from repset.selection.guided.pool import Pool, Source
from repset.selection.representative import ROWS_PER_PICK, Representative
from repset.splitting import guard
from repset.tables import TargetKind

START_SHARE = 0.15
# A small table has no use for more rounds, and a large one no time.
FINE_ROUNDS, LARGE_ROWS = 24, 200_000
# Rows chosen for a booster alone would suit a linear model worse than random ones do, and the
# more so in a large cut, where those leave it nothing to gain.
LINEAR_WEIGHTS = {"number": (0.6, 0.6), "classes": (0.15, 1.0), "many classes": (1.5, 1.5)}


class GuidedCut(GuidedSampler):
    """Cut a table to a size, keeping the rows that a model has most to learn from.

    A teacher learns the whole table. From a random start, the subset grows in rounds by rows that
    the teacher gets right, and a student fitted on the subset does not yet. A wrong label gains
    little, as the teacher misses it too. Every class keeps a row, but their shares may move. Our
    own method, after the reducible loss of Mindermann et al. 2022.

    Args:
        keep: The share of rows to keep, or their number. "auto" looks for the smallest share that
            scores within `tolerance` of the whole table, on rows held out from the choice.
        tolerance: For "auto", the share of the whole table's score that may be lost.
        measure: For "auto", the score. By default accuracy; average precision where one class has
            over four fifths of the rows; and RMSE for a number.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> X, y = make_moons(2000, noise=0.2, random_state=0)
        >>> GuidedCut(keep=0.1, random_state=0).fit_resample(X, y)[0].shape
        (200, 2)
    """

    name = "guided"
    jobs = ("select",)
    target_kinds = TargetKind.CLASSES | TargetKind.NUMBER | TargetKind.LABELS

    keep: Keep | Literal["auto"] = 0.1
    tolerance: Share = 0.01
    measure: str | None = None

    def grow(self, rows: ClassCounts, source: Source, rng: np.random.Generator) -> Growth:
        if self.keep == "auto":
            raise InputError("--keep auto needs the whole table in memory. Give a size.")
        size = rows_to_keep(self.keep, len(rows))
        return self._cut(self._cut_guide(source, rng), size)

    def _choose(self, rows: Rows) -> Choice:
        if rows.has_labels:
            return self._by_labels(rows)
        if self.keep != "auto":
            return super()._choose(rows)
        found = guard(rows.data)
        rows.notes += found.notes
        search = SizeSearch(found.data, self.estimator, self.measure, self.tolerance, rows.rng)
        pool = Pool(search.train, thread_count(self.n_jobs))
        guide = self._cut_guide(pool, rows.rng)
        details = search.run(lambda size: self._cut(guide, size).ids)
        rows.notes += search.notes
        choice = clone(self).set_params(keep=details["keep"])._choose(rows)
        return replace(choice, details=details)

    def _by_labels(self, rows: Rows) -> Choice:
        if isinstance(self.keep, str):
            raise InputError("With several labels, --keep takes a size, not auto.")
        rows.notes.append(
            "A model can guide only for one target, so the rows were drawn as random-cut does, "
            "with each label keeping its share."
        )
        kept = draw_by_labels(rows, rows_to_keep(self.keep, len(rows)))
        return Choice(kept, NOT_DRAWN, undrawn=np.ones(len(rows), dtype=bool))

    def _cut_guide(self, source: Source, rng: np.random.Generator) -> Guide:
        # Spread over many classes, a student's probability is low even where it is right.
        are_many = len(source.counts) > MAX_BOOSTED_CLASSES
        kind = "many classes" if are_many else "classes" if len(source.counts) > 1 else "number"
        linear = Subject(Linear(), Linear(), LINEAR_WEIGHTS[kind], in_log_loss=True)
        return self._guide(source, source.counts, rng, linear, in_log_loss=are_many)

    def _cut(self, guide: Guide, size: int) -> Growth:
        source, counts = guide.source, guide.source.counts
        if size == counts.sum():
            return Growth.starting(source.draw(counts, guide.rng))
        if (obstacle := guide.obstacle(size)) == TOO_SMALL:
            return self._by_distance(guide, size)
        if obstacle:
            return guide.drawn(class_quotas(size, counts), obstacle)
        start = class_quotas(max(int(START_SHARE * size), int(np.count_nonzero(counts))), counts)
        is_fine = self.estimator is None and SMALL_ROWS <= counts.sum() < LARGE_ROWS
        goal = Goal(
            start,
            quota_of=np.zeros_like(counts),  # after the start, the classes compete
            missing=size - start.sum(keepdims=True),
            n_rounds=FINE_ROUNDS if is_fine else ROUNDS,
        )
        return guide.grow(goal)

    def _by_distance(self, guide: Guide, size: int) -> Growth:
        counts = guide.source.counts
        n_read = min(int(counts.sum()), max(MIN_ROWS, ROWS_PER_PICK * max(size, len(counts))))
        ids = np.sort(guide.source.draw(class_quotas(n_read, counts), guide.rng))
        cut = Representative(keep=size, n_jobs=self.n_jobs)
        cut.resample(guide.source.take(ids))
        note = f"{TOO_SMALL}, so the rows were chosen by distance, as representative does."
        return Growth.starting(ids[cut.choice_.positions], note, *cut.notes_, is_drawn=False)

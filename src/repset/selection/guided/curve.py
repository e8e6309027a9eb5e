"""The smallest cut that scores about as well as the whole table."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.classifiers.booster import Boosting
from repset.crossval import check_foldable, make_folds
from repset.crossval.folds import n_units
from repset.crossval.learner import Learner
from repset.errors import InputError
from repset.metrics.measures import find_measure
from repset.metrics.predictions import Predictions
from repset.parameters import draw_seed
from repset.runtime.progress import progress, progress_display
from repset.selection.guided.guide import MIN_KEPT, MIN_ROWS, quietly
from repset.selection.guided.models import fenced, fences_of, sigmas
from repset.tables import Data, target_of

SHARES = (0.64, 0.32, 0.16, 0.08, 0.04, 0.02, 0.01, 0.005)
N_PARTS = 4  # of which one is held out
MAX_COMMON_SHARE = 0.8  # of the largest class, beyond which accuracy says little
MIN_SIGMAS = 8  # by which the whole table must beat chance, for a loss to show
TOO_NOISY = (
    "The rows held out are too few, or the model too weak, to tell sizes apart. To cut all the "
    "same, give a size."
)


class SizeSearch:
    """Scores cuts of some rows, `train`, on the others.

    Args:
        estimator: The model that is scored, or None for a booster.
        tolerance: The share of the score on all of `train` that a cut may lose.
    """

    def __init__(
        self,
        data: Data,
        estimator: Any,
        measure: str | None,
        tolerance: float,
        rng: np.random.Generator,
    ) -> None:
        if len(data) < 2 * MIN_ROWS:
            raise InputError(
                f"--keep auto needs {2 * MIN_ROWS:,} rows to tell sizes apart, and this table has "
                f"{len(data):,}. Give a size, or train on all of them."
            )
        self._measure = find_measure(measure or _default_measure(data))
        self._measure.check_target(target_of(data).is_numeric)
        self._tolerance, self._seed = tolerance, draw_seed(rng)
        if n_units(data) < 2:
            check_foldable(data)
        data = fenced(data, fences_of(data))
        fold = make_folds(data, min(N_PARTS, n_units(data)), self._seed, forward=True)[-1]
        self.train, self._test = data.take(fold.train), data.take(fold.test)
        self.notes: list[str] = []
        self._estimator = Boosting() if estimator is None else estimator

    def run(self, cut: Callable[[int], Ints]) -> dict[str, Any]:
        """Halve the share while it is enough, then try halfway on. Return it, with the curve.

        Scores are noisy. From below, the search would stop at the first small cut that was lucky.
        """
        least = max(MIN_KEPT, len(target_of(self.train).classes)) / len(self.train)
        shares = [share for share in SHARES if share >= least]
        with (
            progress("Trying sizes", len(shares) + 2) as advance,
            progress_display(None),
            quietly(),
        ):
            whole = self._predictions(self.train)
            scores = {1.0: self._measure(whole)}
            probabilities = whole.probabilities
            outputs = whole.predicted[:, None] if probabilities is None else probabilities
            if sigmas(outputs, self._test) < MIN_SIGMAS:
                self.notes.append(TOO_NOISY)
                shares = []

            def is_enough(share: float) -> bool:
                kept = self.train.take(cut(round(share * len(self.train))))
                scores[share] = self._measure(self._predictions(kept))
                advance(1)
                loss = self._measure.sign * (scores[1.0] - scores[share])
                return loss <= self._tolerance * abs(scores[1.0])

            keep = min(takewhile(is_enough, shares), default=1.0)
            if keep < 1 and 0.75 * keep >= least and is_enough(0.75 * keep):
                keep *= 0.75
        curve = [{"keep": share, "score": scores[share]} for share in sorted(scores)]
        return {
            "keep": keep,
            "measure": self._measure.name,
            "tolerance": self._tolerance,
            "held_out": len(self._test),
            "curve": curve,
        }

    def _predictions(self, train: Data) -> Predictions:
        predictions = Learner(self._estimator, train, self._seed).predictions(self._test)
        return replace(predictions, positive=target_of(self.train).positive)


def _default_measure(data: Data) -> str:
    target = target_of(data)
    if target.is_numeric:
        return "rmse"
    is_skewed = target.counts.max() > MAX_COMMON_SHARE * len(data)
    return "average_precision" if is_skewed else "accuracy"

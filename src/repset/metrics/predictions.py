"""A model's predictions for some rows, in the one form that every measure takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from repset.arrays import Array, Floats, Int, Ints, Mask
from repset.tables import Target
from repset.tables.target import rarer_of_two


@dataclass(frozen=True, eq=False)
class Predictions:
    """True and predicted class codes, numbers, or rows × labels of True and False.

    Attributes:
        probabilities: Rows × classes. Measures of ranking also take any other scores.
        n_classes: 0 for numbers; for several labels, their number.
        positive: The class that sensitivity, precision and the like are about. None gives their
            mean over the classes.
        weights: How much each row counts.
        is_calibrated: False where the probabilities only rank the rows, and have no Brier score.
    """

    truth: Array
    predicted: Array
    probabilities: Floats | None = None
    n_classes: int = 0
    positive: int | None = None
    weights: Floats | None = None
    is_calibrated: bool = True

    @property
    def has_labels(self) -> bool:
        return self.truth.ndim == 2

    def of_label(self, labels: Int | Ints | slice) -> "Predictions":
        """Those of one of several labels, as two classes; or of some, with each mark as a row."""
        truth, predicted = (each[:, labels] for each in (self.truth, self.predicted))
        shares = None if self.probabilities is None else self.probabilities[:, labels].ravel()
        return Predictions(
            truth.ravel().astype(np.intp),
            predicted.ravel().astype(np.intp),
            None if shares is None else np.column_stack([1 - shares, shares]),
            2,
            1,
            None if self.weights is None else self.weights.repeat(truth.size // len(truth)),
            self.is_calibrated,
        )

    @cached_property
    def confusion(self) -> Floats:
        """Rows are true classes, and columns predicted ones."""
        # Tuning a threshold asks thousands of times, and scikit-learn's checks take a millisecond.
        cells = self.truth.astype(np.intp) * self.n_classes + self.predicted
        counts: Array = np.bincount(cells, self.weights, self.n_classes**2)
        return counts.reshape(self.n_classes, self.n_classes)

    @property
    def probability_of_truth(self) -> Floats:
        """For each row, the probability of its own class."""
        assert self.probabilities is not None
        return self.probabilities[np.arange(len(self.truth)), self.truth]

    def mean(self, values: Array) -> float:
        """The mean over the rows."""
        return float(np.average(values, weights=self.weights))

    def take(self, rows: Ints) -> Self:
        return self._with([None if part is None else part[rows] for part in self._parts()])

    @staticmethod
    def pooled(several: Sequence["Predictions"]) -> "Predictions":
        """The rows of several folds together."""
        parts = zip(*(each._parts() for each in several), strict=True)
        first = replace(several[0], is_calibrated=all(each.is_calibrated for each in several))
        return first._with([None if p[0] is None else np.concatenate(p) for p in parts])

    def _parts(self) -> list[Any]:
        return [self.truth, self.predicted, self.probabilities, self.weights]

    def _with(self, parts: list[Any]) -> Self:
        truth, predicted, probabilities, weights = parts
        return replace(
            self, truth=truth, predicted=predicted, probabilities=probabilities, weights=weights
        )


def pooled_scores(
    repeats: Sequence[Sequence[Predictions]], score: Callable[[Predictions], dict[str, float]]
) -> dict[str, float]:
    """The scores of each repeat's folds taken together, averaged over the repeats.

    Folds are pooled because one alone may hold too few rows of a class to be scored.
    """
    each = [score(Predictions.pooled(folds)) for folds in repeats]
    sizes = [len(folds) for folds in repeats]
    return {key: float(np.average([e[key] for e in each], weights=sizes)) for key in each[0]}


class Curve(NamedTuple):
    """What each threshold finds of one class: the rows that score at least each level.

    An evaluation reads hundreds of these, and scikit-learn's checks take longer than the sort.
    """

    levels: Floats
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, actual: Mask, scores: Floats, weights: Floats | None) -> Self:
        levels, places = np.unique(-scores, return_inverse=True)
        weights = np.ones(len(scores)) if weights is None else weights
        hits, false_alarms = (
            np.bincount(places + 1, weights * side).cumsum() for side in (actual, ~actual)
        )
        return cls(np.r_[np.inf, -levels], hits, false_alarms)

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def false_positive_rate(self) -> Floats:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def precision(self) -> Floats:
        """1 where there is no alarm yet."""
        alarms = self.hits + self.false_alarms
        return np.divide(self.hits, alarms, out=np.ones(len(alarms)), where=alarms > 0)

    def best(self, allowed: Mask) -> int:
        """The highest of the allowed levels that finds the most."""
        return int(np.argmax(self.hits * allowed))

    def threshold(self, place: int) -> float:
        """A probability between the level at this place and the next."""
        edges = np.r_[1, self.levels[1:], 0]
        return float(edges[place : place + 2].mean())


def default_positive(target: Target) -> int | None:
    """Of two classes, the label 1 or True; failing that the rarer, or the second of equal ones."""
    if len(target.classes) != 2:
        return None
    code = code_of_one(target.classes)
    return rarer_of_two(target.counts) if code is None else code


def code_of_one(classes: Array) -> int | None:
    """The code of 1 or True, if the classes are 0 and 1, -1 and 1, or False and True."""
    words = [str(label).strip().lower().removesuffix(".0") for label in classes.tolist()]
    if set(words) in ({"0", "1"}, {"-1", "1"}, {"false", "true"}):
        return int(words[1] in ("1", "true"))
    return None

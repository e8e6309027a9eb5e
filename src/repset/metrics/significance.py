"""Is one model better than another, on one data set or over many (Demšar 2006)?

All tests are two-sided.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np
import scipy  # which loads its slow `stats` only on first use
from numpy.typing import ArrayLike
from scipy.special import chdtrc, stdtr, stdtrit

from repset.arrays import Floats
from repset.errors import InputError, unknown
from repset.metrics.checks import check_alpha, finite, read_labels

ROUNDING = 1e-12
MAX_ENUMERATED = 13
PairValues: TypeAlias = dict[tuple[str, str], float]


@dataclass(frozen=True)
class Significance:
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Difference:
    """A mean difference in scores. The interval and the p-value allow for all the candidates."""

    mean: float
    margin: float
    statistic: float
    p_value: float

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin

    @property
    def significant(self) -> bool:
        """Whether the interval leaves out zero."""
        return abs(self.mean) > self.margin

    def __str__(self) -> str:
        return f"{self.mean:+.3g} ± {self.margin:.3g}"


def corrected_t_test(
    differences: ArrayLike, test_to_train: float, *, n_candidates: int = 1, alpha: float = 0.05
) -> Difference:
    """The resampled t test, corrected for shared training rows (Nadeau & Bengio 2003).

    Args:
        differences: One model's score less the other's, on each of the same splits.
        test_to_train: Test rows ÷ training rows: 1 / (k − 1) for k folds, however often repeated.
            0 gives the plain paired t test, which rejects too often.
        n_candidates: How many such comparisons this one was picked from (Bonferroni).
        alpha: The chance that any of their intervals misses the truth.
    """
    values = finite(differences, "differences").ravel()
    check_alpha(alpha)
    if len(values) < 2:
        raise InputError("A t test needs the differences on two or more splits.")
    if not test_to_train >= 0 or not n_candidates >= 1:
        raise InputError("test_to_train must be 0 or more, and n_candidates 1 or more.")
    error = np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1))
    statistic, degrees = _ratio(values.mean(), error), len(values) - 1
    return Difference(
        mean=float(values.mean()),
        margin=float(-stdtrit(degrees, alpha / (2 * n_candidates)) * error),
        statistic=statistic,
        p_value=float(min(1, 2 * n_candidates * stdtr(degrees, -abs(statistic)))),
    )


def five_by_two_test(differences: ArrayLike, *, combined: bool = False) -> Significance:
    """Dietterich's 5x2cv t test (1998) or, if `combined`, Alpaydin's F test (1999).

    `differences` holds the two folds of each of five shuffled runs, run by run.
    """
    values = finite(differences, "differences")
    if values.shape not in ((10,), (5, 2)):
        raise InputError(f"5x2cv needs five runs of two differences, not shape {values.shape}.")
    runs = values.reshape(5, 2)
    variance = runs.var(axis=1, ddof=1).mean()
    if combined:
        statistic = _ratio((runs**2).mean(), variance)
        return Significance(statistic, float(scipy.stats.f.sf(statistic, 10, 5)))
    statistic = _ratio(runs[0, 0], np.sqrt(variance))
    return Significance(statistic, float(2 * stdtr(5, -abs(statistic))))


def mcnemar_test(y_true: Any, first: Any, second: Any, *, exact: bool = True) -> Significance:
    """McNemar's test of two models' predictions for one test set.

    The statistic is the chi-square with continuity correction. The p-value is binomial if `exact`.
    """
    truth, *predictions = (np.asarray(labels).ravel() for labels in (y_true, first, second))
    if any(len(labels) != len(truth) for labels in predictions):
        raise InputError("Both models need one prediction for each true label.")
    codes = read_labels(truth, *predictions).values.reshape(3, -1)
    a, b = codes[1:] == codes[0]
    wins, disputed = int((a & ~b).sum()), int((a != b).sum())
    if not disputed:
        return Significance(0.0, 1.0)
    statistic = max(abs(2 * wins - disputed) - 1, 0) ** 2 / disputed
    p_value = scipy.stats.binomtest(wins, disputed).pvalue if exact else chdtrc(1, statistic)
    return Significance(statistic, float(p_value))


def wilcoxon_test(differences: ArrayLike) -> Significance:
    """Wilcoxon's signed-rank test of one difference per data set. Zeros count for both sides."""
    values = finite(differences, "differences").ravel()
    if not values.any():
        return Significance(len(values) * (len(values) + 1) / 4, 1.0)
    # Differences that are equal on paper must tie.
    values = np.round(values / np.abs(values).max() / ROUNDING)
    if len(values) <= MAX_ENUMERATED:  # given ties, SciPy does this too, but takes seconds
        ranks = scipy.stats.rankdata(np.abs(values))
        signed = np.sign(values) * ranks
        sums = np.array(list(product((-1, 1), repeat=len(values)))) @ signed
        lead = abs(signed.sum())
        return Significance(float(ranks.sum() - lead) / 2, float(np.mean(np.abs(sums) >= lead)))
    result = scipy.stats.wilcoxon(values, zero_method="zsplit")
    return Significance(float(result.statistic), float(result.pvalue))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjustment (1979) of p-values for their number, in the order given."""
    values = finite(p_values, "p-values").ravel()
    order, adjusted = np.argsort(values), np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return adjusted.clip(max=1)


@dataclass(frozen=True)
class Ranking:
    """Models by mean rank, best first, and the tests between them. A pair names the better first.

    Attributes:
        mean_ranks: Rank 1 is best, and ties share their mean.
        friedman: Whether the models differ at all. For two models, this is Wilcoxon's test.
        critical_difference: The least difference in mean rank that Nemenyi's test accepts.
        nemenyi: That test's p-value for each pair.
        wilcoxon_holm: Holm-adjusted p-values of Wilcoxon's test for each pair. Unlike mean
            ranks, a pair's test does not depend on the scores of other models.
    """

    mean_ranks: dict[str, float]
    n_data_sets: int
    alpha: float
    friedman: Significance
    critical_difference: float
    nemenyi: PairValues
    wilcoxon_holm: PairValues

    def against(self, control: str) -> dict[str, float]:
        """Holm-adjusted p-values for the mean rank of each other model against `control`'s."""
        if control not in self.mean_ranks:
            raise unknown("model", control, self.mean_ranks)
        others = [name for name in self.mean_ranks if name != control]
        leads = np.array([self.mean_ranks[name] - self.mean_ranks[control] for name in others])
        z_scores = np.abs(leads) / _rank_error(len(self.mean_ranks), self.n_data_sets)
        return dict(zip(others, holm(2 * scipy.stats.norm.sf(z_scores)).tolist(), strict=True))

    def cliques(self, p_values: PairValues | None = None) -> list[tuple[str, ...]]:
        """The longest runs of models in which no pair differs, by Wilcoxon-Holm or `p_values`.

        These are the bars of a critical-difference diagram.
        """
        names = tuple(self.mean_ranks)
        if self.friedman.p_value > self.alpha:
            return [names]
        tests = self.wilcoxon_holm if p_values is None else p_values
        runs, reached = [], 0
        for start in range(len(names)):
            end = start + 1
            while end < len(names) and all(
                tests[name, names[end]] > self.alpha for name in names[start:end]
            ):
                end += 1
            if end > max(reached, start + 1):
                runs.append(names[start:end])
            reached = end
        return runs


def rank_models(
    scores: Mapping[str, Any], *, greater_is_better: bool = True, alpha: float = 0.05
) -> Ranking:
    """Rank models, with the tests of Friedman, Nemenyi and Wilcoxon-Holm.

    >>> rank_models({"tree": [0.7, 0.8], "forest": [0.9, 0.8]}).mean_ranks
    {'forest': 1.25, 'tree': 1.75}

    Args:
        scores: For each model, one score per data set, never per fold. A pandas frame with a
            column for each model also serves.
        greater_is_better: False for errors and losses.
        alpha: The level of the tests.
    """
    check_alpha(alpha)
    given = {name: finite(values, f"scores of {name!r}").ravel() for name, values in scores.items()}
    lengths = {len(values) for values in given.values()}
    if len(given) < 2 or len(lengths) > 1 or min(lengths) < 2:
        raise InputError("Give two or more models, each scored on the same two or more data sets.")
    table = np.array(list(given.values()))
    n_models, n_sets = table.shape
    ranks = np.array([_ranks(-each if greater_is_better else each) for each in table.T]).T
    means = dict(sorted(zip(given, ranks.mean(axis=1).tolist(), strict=True), key=lambda m: m[1]))

    if n_models == 2:
        friedman = wilcoxon_test(_differences(*table))
    elif np.ptp(ranks):
        friedman = Significance(*map(float, scipy.stats.friedmanchisquare(*ranks)))
    else:
        friedman = Significance(0.0, 1.0)
    pairs = list(combinations(means, 2))
    scale = _rank_error(n_models, n_sets) / 2**0.5
    spread = scipy.stats.studentized_range(n_models, np.inf, scale=scale)
    nemenyi = spread.sf([means[worse] - means[better] for better, worse in pairs])
    wilcoxon = holm([wilcoxon_test(_differences(given[a], given[b])).p_value for a, b in pairs])
    return Ranking(
        mean_ranks=means,
        n_data_sets=n_sets,
        alpha=alpha,
        friedman=friedman,
        critical_difference=float(spread.isf(alpha)),
        nemenyi=dict(zip(pairs, nemenyi.tolist(), strict=True)),
        wilcoxon_holm=dict(zip(pairs, wilcoxon.tolist(), strict=True)),
    )


def _differences(first: Floats, second: Floats) -> Floats:
    """Exactly 0 where two scores differ only by rounding, as 0.1 + 0.2 and 0.3 do."""
    return np.where(np.isclose(first, second, rtol=ROUNDING, atol=0), 0, first - second)


def _ranks(scores: Floats) -> Floats:
    """From 1 for the lowest. Ties share their mean rank."""
    return (len(scores) + 1 + np.sign(_differences(scores[:, None], scores)).sum(axis=1)) / 2


def _rank_error(n_models: int, n_sets: int) -> float:
    """The standard error of the difference of two mean ranks."""
    return float(np.sqrt(n_models * (n_models + 1) / (6 * n_sets)))


def _ratio(effect: float, noise: float) -> float:
    if noise:
        return float(effect / noise)
    return float(np.copysign(np.inf, effect)) if effect else 0.0

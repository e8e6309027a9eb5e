"""The chance that each row's class or number is wrong."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri, softmax

from repset.arrays import Array, Floats, Ints
from repset.crossval.folds import n_units
from repset.errors import InputError, counted
from repset.selection.wrong_labels.held_out import HeldOut
from repset.selection.wrong_labels.rates import wrong_label_rates
from repset.tables import Data, Target, TargetKind, target_of

KINDS = TargetKind.CLASSES | TargetKind.NUMBER
MIN_ROWS, MIN_GROUPS = 50, 5
MAX_CLASSES, MAX_CELLS = 1000, 20_000_000

# For classes
SHRINKAGES = (1, 60)  # a sharp estimate and a smooth one
SMOOTHING = 0.02
FIRST_RATE, MIN_RATE = 0.02, 1e-5
NEAR_SHARE = 0.5  # of mistakes go to a class that the row resembles, and the rest to any
MAX_FITTED_CELLS = 200_000
RARE = 0.25  # of an even share of the rows
MIN_RECALL, RARE_RECALL, SWAMPED, CHANCE = 0.35, 0.5, 0.6, 0.001
MIN_UNITS = 3  # rows or groups of one class
SPARED_SCALE = 1e-6  # keeps spared rows in order, below the others

# For numbers
NUMBER_SHRINKAGES, SPREAD_SHRINKAGE = (1, 20), 60
DEGREES_OF_FREEDOM = 4
WRONG_DENSITY = 0.15  # a wrong value may lie anywhere among the normal scores
MIN_EXPLAINED = 0.3
MIN_SPREAD = 0.01
EM_ROUNDS = 30


@dataclass(frozen=True)
class LabelScores:
    """A judgement of every row's label or value.

    Attributes:
        scores: The chance that it is wrong.
        suggested: The likeliest other class's code, or the value predicted.
        n_wrong: The estimated number of wrong ones.
        n_disputed: The rows for which the models predict another class, rightly or not.
        spared: The codes of classes too rare and too little recognised for a label to be doubted.
    """

    scores: Floats
    suggested: Array
    n_wrong: int
    n_disputed: int = 0
    spared: Ints = field(default_factory=lambda: np.zeros(0, np.intp))

    def worst(self, count: int | None = None) -> Ints:
        """The most doubtful rows, worst first. By default, as many as are estimated to be wrong."""
        return np.argsort(-self.scores, kind="stable")[: self.n_wrong if count is None else count]

    def take(self, rows: Ints) -> Self:
        return replace(self, scores=self.scores[rows], suggested=self.suggested[rows])


def obstacle(data: Data) -> str | None:
    """Why these labels cannot be judged, as a sentence; or None."""
    target = target_of(data)
    n_values = len(np.unique(target.values))
    if len(data) < MIN_ROWS:
        return (
            f"The table is too small to judge its labels: it has {counted(len(data), 'row')}, and "
            f"that takes {MIN_ROWS}."
        )
    if (n_groups := n_units(data)) < MIN_GROUPS:
        return (
            f"The table is too small to judge its labels: it has {counted(n_groups, 'group')}, "
            f"and that takes {MIN_GROUPS}. With --groups none, each row is judged alone."
        )
    if n_values < 2:
        return "Every row has the same label. Check that the target is the right column."
    if not target.is_numeric and n_values > (most := min(MAX_CLASSES, MAX_CELLS // len(data))):
        return (
            f"The labels of {len(data):,} rows can be judged for up to {most:,} classes, and there "
            f"are {n_values:,}. Set some against the rest with --positive, or give fewer rows."
        )
    return None


def score_labels(data: Data, rng: np.random.Generator, n_jobs: int | None = None) -> LabelScores:
    """Judge each label by models that saw neither its row nor its group.

    The rows must be in canonical order. Their weights play no part.
    """
    if reason := obstacle(data):
        raise InputError(reason)
    target, held_out = target_of(data), HeldOut(data, rng, n_jobs)
    if target.is_numeric:
        return _score_numbers(target, held_out)
    present, codes = np.unique(target.values, return_inverse=True)
    found = _score_classes(replace(target, values=codes, classes=target.classes[present]), held_out)
    return replace(found, suggested=present[found.suggested], spared=present[found.spared])


def _score_classes(target: Target, held_out: HeldOut) -> LabelScores:
    """Judge a target all of whose classes have rows. Arrays are classes × rows."""
    labels, n_classes = target.values, len(target.classes)
    estimates = np.stack(held_out.by_all(target, SHRINKAGES))
    estimates = np.log(estimates + np.float32(SMOOTHING / n_classes), out=estimates)

    probabilities, _ = _blended(estimates, labels, np.full(n_classes, FIRST_RATE))
    rates = wrong_label_rates(probabilities, labels)
    probabilities, posterior = _blended(estimates, labels, rates.clip(MIN_RATE))
    predicted = probabilities.argmax(axis=0)
    posterior[labels, np.arange(len(labels))] = 0
    scores = posterior.sum(axis=0, dtype=np.float64).clip(max=1)

    counts, (recalls, precisions) = np.bincount(labels), _skill(labels, predicted, scores)
    units = np.bincount(np.unique(held_out.units * n_classes + labels) % n_classes)
    is_spared = ((counts < RARE * counts.mean()) & (recalls < RARE_RECALL)) | (units < MIN_UNITS)
    spared, n_disputed = is_spared[labels], int(np.count_nonzero(predicted != labels))
    by_rates = round(rates[predicted].sum() * scores[~spared].sum() / scores.sum())
    n_wrong = min(max(by_rates, int(np.count_nonzero(scores[~spared] > 0.5))), n_disputed)
    # A small class that has been swamped by wrong labels is hard to learn, but still has a core.
    is_swamped = np.bincount(labels, scores) > SWAMPED * counts
    is_known = ~is_spared & ((recalls >= MIN_RECALL) | (is_swamped & (precisions > 0.5)))
    if not np.delete(is_known, counts.argmax()).any():
        n_wrong = 0  # the models know little more than which class is the largest
    scores[spared] *= SPARED_SCALE
    suggested = posterior.argmax(axis=0)
    return LabelScores(scores, suggested, n_wrong, n_disputed, np.flatnonzero(is_spared))


def _blended(estimates: Floats, labels: Ints, rates: Floats) -> tuple[Floats, Floats]:
    """The probabilities of the true classes, before and after seeing each row's label.

    They are a softmax of the `estimates`, with the weights that make the labels likeliest, given
    that each class's members are mislabelled at its rate.
    """
    from scipy.optimize import minimize

    n_estimates, n_classes, _ = estimates.shape
    likelihoods = _label_likelihoods(softmax(estimates.mean(axis=0), axis=0), labels, rates)
    some = slice(MAX_FITTED_CELLS // n_classes)
    sample, sample_likelihoods = estimates[:, :, some].astype(np.float64), likelihoods[:, some]

    def prior(weights: Floats, estimates: Floats) -> Floats:
        blend = np.tensordot(weights[:n_estimates], estimates, 1) + weights[n_estimates:, None]
        return softmax(blend, axis=0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        before = prior(weights, sample)
        joint = before * sample_likelihoods
        evidence = joint.sum(axis=0)
        error = before - joint / evidence
        slopes = np.r_[np.tensordot(sample, error), error.sum(axis=1)]
        return weights @ weights / 2 - np.log(evidence).sum(), slopes + weights

    start = np.r_[np.full(n_estimates, 1.5 / n_estimates), np.zeros(n_classes)]
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    before = prior(weights, estimates)
    joint = before * likelihoods
    return before, joint / joint.sum(axis=0)


def _label_likelihoods(resemblance: Floats, labels: Ints, rates: Floats) -> Floats:
    """The chance that each row would get its label, were it truly of each class."""
    own = labels, np.arange(len(labels))
    near = resemblance[own] / (1 - resemblance)
    likelihoods = rates[:, None] * (NEAR_SHARE * near + (1 - NEAR_SHARE) / (len(rates) - 1))
    likelihoods[own] = 1 - rates[labels]
    return likelihoods


def _skill(labels: Ints, predicted: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Each class's recall of its true members, and its precision; 0 if chance would do as well."""
    counts = np.bincount(labels)
    hits = np.bincount(labels[predicted == labels], minlength=len(counts))
    guesses = np.bincount(predicted, minlength=len(counts))
    hits *= bdtrc(hits - 1, guesses, counts / len(labels)) < CHANCE
    return hits / np.bincount(labels, 1 - scores).clip(1), hits / guesses.clip(1)


def _score_numbers(target: Target, held_out: HeldOut) -> LabelScores:
    """Take each error as either ordinary, with Student's heavy tails, or due to a wrong value.

    All is done on normal scores, so that a skewed target's large values are not all doubted.
    """
    from scipy.stats import rankdata, t

    normal = ndtri((rankdata(target.values) - 0.5) / len(target))
    scored = replace(target, values=normal)
    estimates = np.vstack(held_out.by_all(scored, NUMBER_SHRINKAGES))
    estimates = np.c_[estimates.T.clip(normal.min(), normal.max()), np.ones(len(target))]
    errors = _robust_errors(estimates, normal)
    sizes = np.abs(errors).clip(max=np.quantile(np.abs(errors), 0.9))
    spread = held_out.by_forest(replace(target, values=sizes), (SPREAD_SHRINKAGE,))[0, 0]
    spread = spread.clip(max(sizes.mean() / 2, MIN_SPREAD))

    ratios, scale, rate = errors / spread, 1.0, 0.02
    for _ in range(EM_ROUNDS):  # expectation and maximisation
        ordinary = (1 - rate) * t.pdf(ratios / scale, DEGREES_OF_FREEDOM) / (scale * spread)
        scores = rate * WRONG_DENSITY / (rate * WRONG_DENSITY + ordinary)
        weights = (1 + DEGREES_OF_FREEDOM) / (DEGREES_OF_FREEDOM + (ratios / scale) ** 2)
        scale = max(np.average(weights * ratios**2, weights=1 - scores) ** 0.5, MIN_SPREAD)
        rate = max(scores.mean(), 1e-6)

    is_learnt = errors.var() < (1 - MIN_EXPLAINED) * normal.var()
    places = (ndtr(normal - errors) * len(target)).astype(np.intp).clip(max=len(target) - 1)
    return LabelScores(
        scores, np.sort(target.values)[places], round(scores.sum()) if is_learnt else 0
    )


def _robust_errors(estimates: Floats, truth: Floats) -> Floats:
    """What is left after the best blend of the estimates, fitted without the worst tenth."""
    is_used = np.ones(len(truth), bool)
    for _ in range(3):
        errors = truth - estimates @ np.linalg.lstsq(estimates[is_used], truth[is_used])[0]
        is_used = np.abs(errors) <= np.quantile(np.abs(errors), 0.9)
    return errors

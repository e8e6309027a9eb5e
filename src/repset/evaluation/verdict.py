"""The rule for a gain: scores by fold, intervals, and what follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri

from repset.arrays import Floats, Ints
from repset.metrics.measures import Measure
from repset.metrics.predictions import Predictions
from repset.metrics.significance import ROUNDING, Difference, corrected_t_test

NONE, CHANCE, THRESHOLD, RANDOM_CUT = BASELINES = ("none", "chance", "threshold", "random-cut")
ALPHA = 0.05
SHUFFLES = 100
LARGE_LEAD = 0.1  # of the score
WITHIN_REACH = 1 / 3  # of its margin; a second repeat narrows that by about two fifths


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one candidate did on rows that it had not seen.

    Attributes:
        score: The measure that decides. Like each of `scores`, it is taken on a repeat's folds
            together, and averaged over the repeats.
        fold_scores: Each fold's part in `score`, which is their mean.
        parts: The same by the name of the measure, and for those of ranking too.
        gains: Its lead over each baseline. Above 0 is better, whichever way the measure runs.
        predictions: Those for every row scored, once for each repeat; and `rows`, their positions.
        train_rows: The mean number of rows that the model learnt from.
        failure: Why it has no scores.
        dropped: Whether it lost so clearly that a time budget cut it short.
        harm: A measure by which the method is clearly worse than the rows as they are or, for a
            cut, than a random one.
        ranks: Whether it is shown to rank the rows better than chance.
        choose_seconds: The median time to treat a fold's rows; and `fit_seconds`, to fit on them.
        weighs: Whether it weights the classes; and `is_tuned`, whether it moves the threshold.
    """

    name: str
    score: float = np.nan
    scores: dict[str, float] = field(default_factory=dict)
    fold_scores: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    gains: dict[str, Difference] = field(default_factory=dict)
    predictions: Predictions | None = field(default=None, repr=False)
    rows: Ints | None = field(default=None, repr=False)
    train_rows: float = 0.0
    seconds: float = 0.0
    failure: str | None = None
    dropped: bool = False
    notes: tuple[str, ...] = ()
    parts: dict[str, Floats] = field(default_factory=dict, repr=False)
    harm: Measure | None = field(default=None, repr=False)
    ranks: bool = False
    choose_seconds: float = 0.0
    fit_seconds: float = 0.0
    weighs: bool = False
    is_tuned: bool = False

    @property
    def is_baseline(self) -> bool:
        return self.name in BASELINES

    @property
    def has_skill(self) -> bool:
        """Whether it is shown to beat chance, by the measure or at ranking."""
        return self.ranks or self.beats(CHANCE)

    def beats(self, *baselines: str) -> bool:
        """Whether the whole interval of its lead over each of these is above 0."""
        return all(name in self.gains and self.gains[name].low > ROUNDING for name in baselines)


@dataclass(frozen=True)
class Verdict:
    """The conclusion of an evaluation.

    Attributes:
        best: The method with the best score, baselines aside; a harmful one only if no other
            beats them. None if no method finished.
        gain_shown: Whether it beat every baseline, and did no harm.
        use: The candidate to use: `best`, or a baseline that it was not shown to beat.
        instruction: What to do, in one sentence.
        explanation: What that means and why, the model and the scheme, in short paragraphs.
    """

    best: str | None
    gain_shown: bool
    use: str
    instruction: str = ""
    explanation: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join([self.instruction, *self.explanation])

    def __str__(self) -> str:
        return self.text


def fold_scores(measure: Measure, folds: Sequence[Predictions]) -> Floats:
    """Scores for the folds of one repeat, whose mean is the score of all their rows together.

    A fold with one rare row has a G-mean of 0 or near 1, and a fold with none has no AUC. So each
    is scored by how the whole changes without it (the jackknife). For a mean over rows, such as
    accuracy, that is the fold's own score.
    """
    whole = measure(Predictions.pooled(folds))
    if len(folds) == 1:
        return np.array([whole])
    others = ([*folds[:fold], *folds[fold + 1 :]] for fold in range(len(folds)))
    without = np.array([measure(Predictions.pooled(rest)) for rest in others])
    return whole + (len(folds) - 1) * (without.mean() - without)


def gain(
    measure: Measure, one: Outcome, other: Outcome, test_to_train: float, n_candidates: int
) -> Difference:
    """The lead of `one` over `other`, on the folds that both have."""
    own, others = (each.parts.get(measure.name, each.fold_scores) for each in (one, other))
    shared = min(len(own), len(others))
    leads = measure.sign * (own[:shared] - others[:shared])
    if shared < 2 or not np.isfinite(leads).all():
        scores = [each.scores.get(measure.name, each.score) for each in (one, other)]
        return Difference(measure.sign * (scores[0] - scores[1]), np.inf, 0.0, 1.0)
    return corrected_t_test(leads, test_to_train, n_candidates=n_candidates, alpha=ALPHA)


def widened_by_shuffling(
    lead: Difference, measure: Measure, outcome: Outcome, n_candidates: int
) -> Difference:
    """A lead over chance, with an interval no narrower than shuffling the labels gives.

    Where luck gets each of a few rare rows right, the folds agree, and their spread hides it.
    """
    predictions, rng = outcome.predictions, np.random.default_rng(0)
    assert predictions is not None
    assert outcome.rows is not None
    _, firsts, rows = np.unique(outcome.rows, return_index=True, return_inverse=True)
    shuffled = (rng.permutation(predictions.truth[firsts])[rows] for _ in range(SHUFFLES))
    spread = float(np.std([measure(replace(predictions, truth=truth)) for truth in shuffled]))
    margin = float(-ndtri(ALPHA / (2 * n_candidates)) * spread)
    if not margin > lead.margin:
        return lead
    p_value = min(1.0, 2 * n_candidates * float(ndtr(-abs(lead.mean) / spread)))
    return Difference(lead.mean, margin, lead.mean / spread, p_value)


def decide(measure: Measure, outcomes: Mapping[str, Outcome]) -> Verdict:
    """A gain must hold against every baseline, so their number needs no correction."""
    baselines, methods = _finished(outcomes)
    methods.sort(key=lambda each: -np.nan_to_num(measure.sign * each.score, nan=-np.inf))
    best, sound = next(iter(methods), None), next((m for m in methods if not m.harm), None)
    if sound and sound.beats(*baselines):
        return Verdict(sound.name, True, sound.name)
    use = NONE
    if RANDOM_CUT in baselines:  # a cut was asked for, so one is made
        best = sound or best
        use = sound.name if sound and sound.gains[RANDOM_CUT].mean > 0 else RANDOM_CUT
    elif THRESHOLD in baselines:
        moved = outcomes[THRESHOLD]
        skew_matters = moved.beats(NONE, CHANCE) or (best and best.beats(NONE, CHANCE))
        # A threshold is free and loses nothing, so a large lead needs no proof if the model ranks.
        is_far_ahead = moved.gains[NONE].mean > LARGE_LEAD * abs(moved.score)
        skew_matters = skew_matters or (moved.has_skill and is_far_ahead)
        if skew_matters and min(moved.gains[name].mean for name in (NONE, CHANCE)) > 0:
            use = THRESHOLD
        if measure.allows is not None and moved.has_skill:  # the score is that of a threshold
            use = THRESHOLD
    return Verdict(best.name if best else None, False, use)


def is_open(outcomes: Mapping[str, Outcome]) -> bool:
    """Whether another repeat might show a gain, or should confirm one.

    Stopping only where no gain is in sight cannot add to the false ones.
    """
    baselines, methods = _finished(outcomes)

    def in_reach(outcome: Outcome, *names: str) -> bool:
        return all(outcome.gains[n].mean > WITHIN_REACH * outcome.gains[n].margin for n in names)

    rivals = [RANDOM_CUT] if RANDOM_CUT in baselines else baselines
    if any(in_reach(method, *rivals) for method in methods):
        return True
    plain, moved = outcomes[NONE], outcomes.get(THRESHOLD)
    if moved is not None and moved.beats(NONE, CHANCE):
        return False
    if moved is not None and in_reach(moved, NONE, CHANCE):
        return True
    return in_reach(plain, CHANCE) and not plain.has_skill


def _finished(outcomes: Mapping[str, Outcome]) -> tuple[list[str], list[Outcome]]:
    """The names of the baselines, and the methods that ran to the end."""
    finished = [each for each in outcomes.values() if not (each.failure or each.dropped)]
    return [o.name for o in finished if o.is_baseline], [o for o in finished if not o.is_baseline]

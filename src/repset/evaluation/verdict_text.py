"""An evaluation in plain sentences: what to do, what that means, and why."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from repset.arrays import Floats
from repset.errors import and_joined, counted, listing
from repset.evaluation.figures import NO_ALARM, in_words, key_figures, number, seconds
from repset.evaluation.results import Evaluation
from repset.evaluation.verdict import CHANCE, NONE, RANDOM_CUT, THRESHOLD, Outcome, Verdict
from repset.metrics.measures import RARE_MEASURES, Measure

BASELINE_WORDS = {
    NONE: "the rows as they are",
    CHANCE: "chance",
    THRESHOLD: "a moved threshold",
    RANDOM_CUT: "a random cut",
}
SLIGHT_LOSS = 0.01  # of the better score
CLEAR_ERRORS = 2.5  # standard errors
MAX_GIVEAWAYS, MAX_LISTED = 3, 20


def worded(result: Evaluation, tested: Sequence[Outcome] = ()) -> Verdict:
    """The verdict with its sentences. `tested` has a test part's outcomes, that in use first."""
    scored = {outcome.name: outcome for outcome in tested or result.candidates}
    instruction, paragraphs = _instruction(result), []
    if tested:
        sentence, falls_short = _test_score(result, tested[0])
        instruction, second = (sentence, instruction) if falls_short else (instruction, sentence)
        paragraphs.append(second)
    elif result.scheme.name == "test":
        score = number(result[result.verdict.use].score)
        paragraphs.append(f"On the test rows, {result.measure.label} is {score}.")
    where = " in the folds" if tested else ""
    if result.keep is None:
        paragraphs += [
            _meaning(result, scored),
            f"{_reason(result, where)} {_harm(result, where)}".strip(),
            _rare_range(result, where),
        ]
    else:
        paragraphs += [_loss(result, scored, where), _harm(result, where), _payback(result)]
    if result.giveaways:
        first = " ".join(map(str, result.giveaways[:MAX_GIVEAWAYS]))
        paragraphs = [first, f"As the table stands: {_continued(instruction)}", *paragraphs]
        names = listing((each.column for each in result.giveaways), most=MAX_GIVEAWAYS)
        gives = "it gives" if len(result.giveaways) == 1 else "each gives"
        instruction = f"Check {names} first: {gives} the target away."
    rows = f"{result.n_rows:,} rows" + (" outside the test part" if tested else "")
    paragraphs.append(
        f"The model is {result.model}, on {rows}, scored {result.scheme.description}."
    )
    paragraphs += map(str, result.scheme.leaks)
    return replace(
        result.verdict, instruction=instruction, explanation=tuple(filter(None, paragraphs))
    )


def _instruction(result: Evaluation) -> str:
    use = result[result.verdict.use]
    if result.keep is not None:
        percent = 100 * use.train_rows / result[NONE].train_rows
        size = f"{percent:.0f}%" if percent >= 10 else f"{percent:.2g}%"
        how = "at random" if use.name == RANDOM_CUT else f"with {use.name}"
        lead = use.gains[NONE]
        if lead.high < 0 or lead.mean < -SLIGHT_LOSS * abs(result[NONE].score):
            return f"Keep all the rows if you can; if you must cut to {size}, do it {how}."
        return f"Cut to {size} of the rows {how}."
    if use.name == THRESHOLD:
        return f"Do not resample; {_threshold(result)}."
    if use.name != NONE:
        weighed = "the classes" if result.classes else "the rare rows"
        action = f"Weight {weighed}" if use.weighs else f"Resample with {use.name}"
        return f"{action}, and {_threshold(result)}." if use.is_tuned else f"{action}."
    if not (result[NONE].ranks or any(each.beats(CHANCE) for each in result.candidates)):
        return "Do not resample; nothing was shown to beat chance."
    return "Do not resample; train on the rows as they are."


def _threshold(result: Evaluation) -> str:
    if result.has_labels:
        return "move each label's threshold"
    if result.threshold is None:
        return "weigh each class's probability against its cutoff"
    if result.threshold == 0.5:
        return "keep the threshold at 0.5"
    return (
        f"{'lower' if result.threshold < 0.5 else 'raise'} the threshold to {result.threshold:.3g}"
    )


def _test_score(result: Evaluation, tested: Outcome) -> tuple[str, bool]:
    """The sentence, and whether the score falls short of the folds' by more than luck explains."""
    folds, clauses = result[tested.name], []
    measures = {each.name: each for each in (*result.rankings[-1:], result.measure)}
    for name, measure in measures.items():
        here, there = number(tested.scores[name]), number(folds.scores[name])
        if _falls_short(measure.sign * tested.parts[name], measure.sign * folds.parts[name]):
            return (
                f"Expect {measure.label} {here}, as on the test rows, not the folds' {there}.",
                True,
            )
        clauses.append(f"{measure.label} is {here} (folds: {there})")
    return f"On the test rows, {' and '.join(clauses)}.", False


def _falls_short(parts: Floats, others: Floats) -> bool:
    if min(len(parts), len(others)) < 2:
        return False
    error = math.sqrt(sum(each.var(ddof=1) / len(each) for each in (parts, others)))
    return bool(
        others.mean() - parts.mean() > max(CLEAR_ERRORS * error, SLIGHT_LOSS * abs(others.mean()))
    )


def _meaning(result: Evaluation, scored: Mapping[str, Outcome]) -> str:
    use, labels = scored[result.verdict.use], list(result.classes)
    assert use.predictions is not None
    if result.measure.name in RARE_MEASURES:  # its best constant guess is far off on average
        return f"Predictions are off by {number(use.scores['mae'])} on average."
    if not labels:
        errors = (number(scored[name].scores["mae"]) for name in (use.name, CHANCE))
        return "Predictions are off by {} on average, and a constant guess by {}.".format(*errors)
    other = scored.get(THRESHOLD if use.name == NONE else NONE)
    sentence = f"The model {in_words(use.predictions, labels)}."
    if other is None or other.predictions is None:
        return sentence
    contrast = key_figures(other.predictions, like=use.predictions)
    if contrast == key_figures(use.predictions, like=use.predictions):
        return sentence
    if use.name == THRESHOLD:
        has_cutoffs = result.threshold is None and not result.has_labels
        how = "Without cutoffs" if has_cutoffs else "At the usual 0.5"
    elif use.name != NONE:
        how = "On the rows as they are"
    elif result.threshold is not None and result.measure.needs_scores:
        how = f"At a threshold of {result.threshold:.3g}"
    else:
        return sentence
    if NO_ALARM in contrast:
        return f"{sentence} {how}, it raises no alarm."
    if NO_ALARM in key_figures(use.predictions, like=use.predictions):
        return f"{sentence} {how}, it {in_words(other.predictions, labels)}."
    return f"{sentence} {how}, those figures are {' and '.join(contrast)}."


def _reason(result: Evaluation, where: str) -> str:
    """Why the best method is, or is not, worth using."""
    verdict = result.verdict
    if verdict.best is None:
        if any(not outcome.is_baseline for outcome in result.candidates):
            return "No method ran to the end."
        if result.classes or (result.rare and result.rare.is_worth_balancing(result.n_rows)):
            return "No method was tried."
        return "The target has too few outliers to balance. To try a cut, give --keep."
    best = result[verdict.best]
    if best.harm:
        return "No gain shown from resampling."
    closest = min(best.gains, key=lambda name: (best.beats(name), best.gains[name].mean))
    scores = f"{_against(result.measure, best, result[closest])} for {BASELINE_WORDS[closest]}"
    if verdict.gain_shown:
        return f"{best.name} beats every baseline{where}: {scores}."
    luck = ", a lead that may be luck" if best.gains[closest].mean > 0 else ""
    return f"No gain shown from resampling{where}: at best, {best.name} has {scores}{luck}."


def _rare_range(result: Evaluation, where: str) -> str:
    """What the best method for the rare values gains on them, and what it costs overall."""
    methods = [each for each in result.candidates if not (each.is_baseline or each.failure)]
    if result.rare is None or not methods:
        return ""
    is_chosen = result.verdict.gain_shown
    best = min(methods, key=lambda each: each.scores["balanced_rmse"])
    best = result[result.verdict.use] if is_chosen else best
    rare, overall = (
        f"from {number(result[NONE].scores[name])} to {number(best.scores[name])}"
        for name in ("rare_rmse", "rmse")
    )
    sentence = (
        f"On the {counted(result.rare.rows, 'rare row')}, {result.rare}, {best.name} takes RMSE"
        f"{where} {rare}; on all rows, {overall}."
    )
    if is_chosen or result.measure.name in RARE_MEASURES:
        return sentence
    return f"{sentence} If the rare rows matter as much as the rest, use --measure balanced-rmse."


def _harm(result: Evaluation, where: str) -> str:
    """Name the methods that are clearly worse than doing without them."""
    rival = result[NONE if result.keep is None else RANDOM_CUT]
    harmful = [each for each in result.candidates if each.harm]
    sentences = []
    for measure in dict.fromkeys(each.harm for each in harmful if each.harm):
        alike = [each for each in harmful if each.harm == measure]
        scores = and_joined([number(each.scores[measure.name]) for each in alike])
        names = and_joined([each.name for each in alike])
        if any(each.beats(rival.name) for each in alike):
            names = f"Despite a better {result.measure.label}, {names}"
        sentences.append(
            f"{names} {'does' if len(alike) == 1 else 'do'} harm{where}: {measure.label} {scores}, "
            f"against {number(rival.scores[measure.name])} for {BASELINE_WORDS[rival.name]}."
        )
    return " ".join(sentences)


def _loss(result: Evaluation, scored: Mapping[str, Outcome], where: str) -> str:
    use, measure = result[result.verdict.use], result.measure
    cut, whole = scored[use.name], scored[NONE]
    measures = [measure, *(result.rankings[:1] if measure.needs == "classes" else ())]
    loss = measure.sign * (whole.score - cut.score)
    scores = ", and ".join(_against(each, cut, whole) for each in measures)
    start = f"The cut loses {number(loss)}" if loss > 0 else "The cut loses nothing"
    sentences = [f"{start}: {scores} for all the rows."]
    if result.verdict.best and not (best := result[result.verdict.best]).harm:
        does = "beats" if best.beats(RANDOM_CUT) else "is not shown to beat"
        pair = f"{number(best.score)} against {number(result[RANDOM_CUT].score)}"
        sentences.append(f"{best.name} {does} a random cut{where} ({pair}).")
    if not result[NONE].has_skill:
        sentences.append("Even with all the rows, the model is not shown to beat chance.")
    return " ".join(sentences)


def _payback(result: Evaluation) -> str:
    cut, whole = result[result.verdict.use], result[NONE]
    times = (
        f"Choosing the rows takes {seconds(cut.choose_seconds)}, and a fit "
        f"{seconds(cut.fit_seconds)} in place of {seconds(whole.fit_seconds)}"
    )
    if (fits := result.fits_to_pay_back) is None:
        return f"{times}, so the cut saves no time."
    return f"{times}, so the cut has paid for itself after {counted(fits, 'fit')}."


def advice(result: Evaluation) -> list[str]:
    """How to follow the verdict, the alternatives, and its side effects."""
    verdict, sentences = result.verdict, []
    use, best = result[verdict.use], None if verdict.best is None else result[verdict.best]
    if result.measure.name == "g_mean" and len(result.classes) > 2 and not result[NONE].score:
        sentences.append(
            "G-mean is 0 once any class is never found. Try --measure balanced-accuracy."
        )
    if use.is_tuned:
        sentences.append(
            f"To move the threshold, take predict_proba and {_threshold_rule(result)}."
        )
    for weights in result.candidates:
        is_close = best and weights.beats(NONE, CHANCE) and not weights.harm
        if weights.weighs and best and (weights is use or (is_close and verdict.gain_shown)):
            lag = best.gains[NONE].mean - weights.gains[NONE].mean
            if lag < weights.gains[NONE].margin or weights is use:
                near = "" if weights is use else f"come within {number(lag)} of {best.name}, and "
                sentences.append(_weights_advice(result, near))
    if math.isnan(result[NONE].scores.get("micro_brier" if result.has_labels else "brier", 0)):
        sentences.append(
            "The model gives scores, not probabilities. It has no Brier score, and a threshold "
            "refers to the softmax of its decision function."
        )
    elif not use.is_baseline and result.positive is not None:
        sentences.append(_calibration(result, use))
    return sentences


def _weights_advice(result: Evaluation, near: str) -> str:
    start = f"weights {near}need no change to the rows: give each row its"
    pairs = _pairs(result.class_weights)
    if result.classes:
        return f'Class {start} class\'s weight ({pairs}), or set class_weight="balanced".'
    return f"Row {start} weight as sample_weight ({pairs})."


def _threshold_rule(result: Evaluation) -> str:
    if result.has_labels:
        is_short = len(result.cutoffs) <= MAX_LISTED
        own = _pairs(result.cutoffs) if is_short else "--json and the result list them as cutoffs"
        return f"give each label whose probability is above its own threshold ({own})"
    if result.threshold is None or result.positive is None:
        return f"divide each by its cutoff ({_pairs(result.cutoffs)}); the highest wins"
    label = list(result.classes)[result.positive]
    return f"predict {label!r} where its probability is above {result.threshold:.3g}"


def _calibration(result: Evaluation, use: Outcome) -> str:
    predictions = use.predictions
    assert predictions is not None
    assert predictions.probabilities is not None
    assert result.positive is not None
    share = predictions.mean(predictions.truth == result.positive)
    claimed = predictions.mean(predictions.probabilities[:, result.positive])
    return (
        f"With {use.name}, the mean probability of {list(result.classes)[result.positive]!r} is "
        f"{claimed:.1%}, and its true share {share:.1%}."
    )


def _against(measure: Measure, one: Outcome, other: Outcome) -> str:
    scores = (number(each.scores[measure.name]) for each in (one, other))
    return f"{measure.label} {' against '.join(scores)}"


def _continued(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def _pairs(values: Mapping[Any, float]) -> str:
    return ", ".join(f"{label}: {value:.3g}" for label, value in values.items())

"""The summaries of `evaluate`, and of `prepare`, which adds the parts and their test."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from repset.evaluation.figures import interval, number
from repset.evaluation.results import Evaluation, Preparation
from repset.evaluation.verdict import NONE, RANDOM_CUT, THRESHOLD, Outcome, Verdict
from repset.evaluation.verdict_text import advice
from repset.metrics.averages import label_measure
from repset.metrics.measures import Measure, find_measure
from repset.report.columns import (
    TargetReading,
    columns_facts,
)
from repset.report.document import Document, Element, Grid, Picture
from repset.report.plots.maps import row_map
from repset.report.plots.scores import against_truth, curves, intervals, size_curve
from repset.report.sampling import sampling_pictures
from repset.tables import Role, target_of
from repset.tables.roles import WEIGHT_NAME

# So that the table fits a terminal.
SHORT_HEADINGS = {
    "average_precision": "AP",
    "macro_average_precision": "Macro AP",
    "rare_rmse": "Rare",
    "balanced_rmse": "Balanced",
}
MAX_CLASSES = 6


def evaluation_summary(result: Evaluation) -> Document:
    blocks = [*_evidence(result), *advice(result), *_remarks(result), *_pictures(result)]
    blocks += _target(result).blocks(result.columns)
    verdict = result.verdict
    return Document(verdict.instruction, blocks, _facts(result), verdict.explanation)


def _target(result: Evaluation) -> TargetReading:
    if not result.classes:
        return TargetReading("number")
    return TargetReading("labels" if result.has_labels else "classes", len(result.classes))


def _evidence(result: Evaluation, title: str = "") -> list[Element]:
    blocks: list[Element] = [_scores_grid(title, result, result.candidates), _intervals(result)]
    if result.curve:
        points = [(point.name, round(point.train_rows), point.score) for point in result.curve]
        header = "Cut", "Rows", heading(result.measure)
        blocks.append(Grid("Other sizes, on one repeat", header, points))
    return blocks


def _scores_grid(title: str, result: Evaluation, outcomes: Sequence[Outcome]) -> Grid:
    measures = _shown_measures(result)
    rows: list[list[str | int | float]] = []
    for outcome in (each for each in outcomes if not each.failure):
        lead = outcome.gains.get(NONE)
        score, *other_scores = (_cell(outcome.scores[measure.name]) for measure in measures)
        gain = [number(lead.mean, "+"), interval(lead)] if lead else ["", ""]
        flags = {"harm": outcome.harm, "dropped early": outcome.dropped}
        marks = [mark for mark, applies in flags.items() if applies]
        name = f"{outcome.name} ({', '.join(marks)})" if marks else outcome.name
        rows.append([name, score, *gain, *other_scores, round(outcome.train_rows) or ""])
    first, *others = (SHORT_HEADINGS.get(each.name) or heading(each) for each in measures)
    return Grid(title, ["Candidate", first, "Gain", "95% interval", *others, "Rows"], rows)


def _cell(score: float) -> float:
    """A large error, as of prices, needs no decimals."""
    return round(score) if 1000 <= abs(score) < math.inf else score


def _remarks(result: Evaluation) -> list[str]:
    """Failures and warnings. One that several methods gave is said once."""
    failures = [f"{each.name} failed. {each.failure}" for each in result.candidates if each.failure]
    names: dict[str, list[str]] = {}
    for outcome in result.candidates:
        for note in dict.fromkeys(outcome.notes):
            names.setdefault(note, []).append(outcome.name)
    return [*failures, *(f"{', '.join(names[note])}: {note}" for note in names), *result.notes]


def _shown_measures(result: Evaluation) -> list[Measure]:
    """The measure that decides the verdict, then those that no threshold changes."""
    names = ("brier",) if result.classes else ("rmse", "mae")
    others = [*result.rankings, *map(find_measure, names)]
    if result.has_labels:
        others = [*map(label_measure, ("macro-f1", "micro-f1")), result.rankings[0]]
    elif result.rare and result.keep is None:
        others = [find_measure("rmse"), *result.rare.measures]
    return [result.measure, *(each for each in others if each.name != result.measure.name)]


def heading(measure: Measure) -> str:
    label = measure.label.removesuffix(" score")
    return label[0].upper() + label[1:]


def _facts(result: Evaluation, verdict: Verdict | None = None) -> dict[str, Any]:
    verdict = verdict or result.verdict
    more = {"text": verdict.text, "threshold": result.threshold, "advice": advice(result)}
    return {
        "verdict": vars(verdict) | more | {"fits_to_pay_back": result.fits_to_pay_back},
        "scheme": result.scheme,
        "giveaways": result.giveaways,
        "candidates": _outcomes_facts(result.candidates, timed=result.keep is not None),
        "model": result.model,
        "measure": result.measure.name,
        "rows": result.n_rows,
        "target_kind": _target(result).kind,
        "classes": [{"class": label, "rows": rows} for label, rows in result.classes.items()],
        "rare": result.rare and result.rare.bounds | {"rows": result.rare.rows},
        "folds": result.n_folds,
        "repeats": result.n_repeats,
        "folds_run": result.n_fits,
        "keep": result.keep,
        "cutoffs": result.cutoffs,
        "class_weights": result.class_weights,
        "curve": [point._asdict() for point in result.curve],
        "columns": columns_facts(result.columns),
        "notes": result.notes,
    }


def _outcomes_facts(outcomes: Sequence[Outcome], timed: bool = False) -> list[dict[str, Any]]:
    """Times are left out where they are not the point, so that a run gives the same bytes."""
    return [
        {
            "name": outcome.name,
            "baseline": outcome.is_baseline,
            "scores": outcome.scores,
            "gains": {
                name: {"mean": gain.mean, "low": gain.low, "high": gain.high, "p": gain.p_value}
                for name, gain in outcome.gains.items()
            },
            "train_rows": outcome.train_rows,
            "failure": outcome.failure,
            "dropped": outcome.dropped,
            "notes": outcome.notes,
            "harm": outcome.harm and outcome.harm.name,
            **{name: getattr(outcome, name) for name in ("choose_seconds", "fit_seconds") if timed},
        }
        for outcome in outcomes
    ]


def _pictures(result: Evaluation) -> list[Picture]:
    gains = Picture("Scores and gains", partial(intervals, result=result))
    sizes = Picture("Score against rows kept", partial(size_curve, result=result))
    return [gains, _predictions_picture(result), *([sizes] if result.curve else [])]


def _predictions_picture(result: Evaluation) -> Picture:
    """For the best method and its nearest baselines. Of many classes, for the rarest."""
    wanted = (NONE, THRESHOLD, result.verdict.best or RANDOM_CUT)
    outcomes = [each for each in result.candidates if each.name in wanted and each.predictions]
    if not result.classes:
        return Picture("Predicted and true values", partial(against_truth, outcomes=outcomes))
    if result.has_labels:
        pooled = [
            replace(o, predictions=o.predictions and o.predictions.of_label(slice(None)))
            for o in outcomes
        ]
        return Picture(
            "Ranking and calibration, of all labels together",
            partial(curves, outcomes=pooled, code=1, name="has the label"),
        )
    labels, code = list(result.classes), result.positive
    if code is None:
        code = labels.index(min(labels, key=lambda label: result.classes[label] or math.inf))
    draw = partial(curves, outcomes=outcomes, code=code, name=labels[code])
    return Picture("Ranking and calibration", draw)


def _intervals(result: Evaluation) -> str:
    allowed = "shared training rows" if result.n_fits > 1 else "the choice of test rows alone"
    shown = [each for each in _shown_measures(result) if each.name in SHORT_HEADINGS]
    key = "".join(f" {SHORT_HEADINGS[each.name]} is {each.label}." for each in shown)
    if any(each.name == "balanced_rmse" for each in shown):
        key = f" Rare is RMSE on the rows {result.rare}; Balanced counts them as much as the rest."
    return (
        "A gain is the lead over none, the rows as they are; above 0 is better. Intervals allow "
        f"for the number of methods and for {allowed}.{key}"
    )


def preparation_summary(result: Preparation) -> Document:
    evaluation = result.evaluation
    labels = [str(label) for label in evaluation.classes]
    counts = {name: target_of(part).counts.tolist() for name, part in result.parts.items()}
    parts = [
        {"name": name, "rows": len(part), "classes": dict(zip(labels, counts[name], strict=True))}
        for name, part in result.parts.items()
    ]
    shown = labels if len(labels) <= MAX_CLASSES else []
    lines: list[list[str | int]] = [
        [name, len(part), *counts[name][: len(shown)]] for name, part in result.parts.items()
    ]
    blocks: list[Element] = [
        _what_was_done(result),
        *result.notes,
        Grid("", ("Part", "Rows", *shown), lines),
        _scores_grid("Scored once, on the test part", evaluation, result.test_outcomes),
        *_evidence(evaluation, "The comparison, without the test part"),
        *advice(evaluation),
        *_remarks(evaluation),
        *_pictures(evaluation),
        *_part_pictures(result),
        *_target(evaluation).blocks(evaluation.columns),
    ]
    if result.files:
        blocks.append(f"Wrote {', '.join(map(str, result.files))}.")
    facts = _facts(evaluation, result.verdict) | {
        "notes": [*evaluation.notes, *result.notes],
        "applied": NONE if result.sampler is None else result.verdict.use,
        "parts": parts,
        "test": _outcomes_facts(result.test_outcomes),
        "files": [str(file) for file in result.files],
        **result.record,
    }
    return Document(result.verdict.instruction, blocks, facts, result.verdict.explanation)


def _what_was_done(result: Preparation) -> str:
    use, train = result.verdict.use, result.parts["train"]
    sentences = ["The training part is left as it is."]
    if result.sampler is not None:
        kept = len(result.sampler.choice_.positions)
        added = f" and added {len(train) - kept:,}" if len(train) > kept else ""
        sentences = [
            f"In the training part, {use} kept {kept:,} of {len(result.before):,} rows{added}.",
            "The other parts are untouched.",
        ]
    if result.sample_weight is not None:
        column = next(iter(train.table.schema.with_role(Role.WEIGHT)), None)
        name = WEIGHT_NAME if column is None else column.name
        sentences.append(f"Train with the weights in its column {name!r}, which is not a feature.")
    return " ".join(sentences)


def _part_pictures(result: Preparation) -> list[Picture]:
    """What was done to the training part or, where nothing was, how the parts lie."""
    if result.sampler is None:
        draw = partial(row_map, whole=result.before, views=result.parts)
        return [Picture("Map of the parts", draw)]
    kept = result.sampler.choice_.positions
    pictures = sampling_pictures(result.before, result.parts["train"], kept)
    return [Picture(f"{each.title}, in the training part", each.draw) for each in pictures]

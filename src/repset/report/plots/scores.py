"""How methods scored: their gains, their predictions, and their ranks over many tables."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from repset.arrays import Floats, Mask
from repset.evaluation.figures import number
from repset.evaluation.results import Evaluation
from repset.evaluation.verdict import CHANCE, NONE, RANDOM_CUT, THRESHOLD, Outcome
from repset.metrics.significance import Ranking
from repset.report.plots import (
    COLORS,
    DASHES,
    GREY,
    GUIDE,
    INK,
    MARKERS,
    MUTED,
    label,
    legend,
    name_rows,
    panels,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
BINS = 10
MIN_IN_BIN = 10
MAX_POINTS = 10_000
BAR_STEP = 0.45  # in lines of text


def intervals(figure: "Figure", result: Evaluation) -> str:
    """Each candidate's score, and its gain over the baselines that are hardest to beat."""
    scored = [each for each in result.candidates if math.isfinite(each.score)]
    scored.sort(key=lambda each: -result.measure.sign * each.score)
    rivals = [
        name for name in (NONE, THRESHOLD, RANDOM_CUT) if any(name in each.gains for each in scored)
    ]
    if result.verdict.best and not result[result.verdict.best].beats(CHANCE):
        rivals.append(CHANCE)
    scores, *gains = panels(figure, 0.8 + 0.3 * len(scored), 1, 1 + len(rivals), sharey=True)
    colors = [GREY if each.is_baseline else COLORS[0] for each in scored]
    bars = scores.barh(range(len(scored)), [each.score for each in scored], 0.62, color=colors)
    scores.bar_label(bars, [number(each.score) for each in scored], padding=4, fontsize=8.5)
    scores.margins(x=0.25)
    scores.set_title(f"Score: {result.measure.label}")
    for axes, rival in zip(gains, rivals, strict=True):
        axes.set_title(f"Gain over {rival}")
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.grid(axis="y")
        for row, outcome in enumerate(scored):
            # Chance is mostly so far behind that it would squash the others.
            if rival in outcome.gains and outcome.name != CHANCE:
                _interval(axes, row, outcome, rival)
    for axes in (scores, *gains):
        name_rows(axes, [each.name for each in scored], most=28)
        axes.locator_params(axis="x", nbins=4)
    better = "Higher" if result.measure.greater_is_better else "Lower"
    return (
        f"{better} scores are better, and baselines are grey. Lines are 95% intervals. A dot is "
        "filled where its whole interval lies above 0. The baseline none is the rows as they are."
    )


def _interval(axes: "Axes", row: int, outcome: Outcome, rival: str) -> None:
    gain, color = outcome.gains[rival], MUTED if outcome.is_baseline else COLORS[0]
    if math.isfinite(gain.margin):
        axes.plot([gain.low, gain.high], [row, row], color=color)
    else:
        axes.axhline(row, color=color, linestyle="--")
    axes.plot(gain.mean, row, "o", color=color, mfc=color if outcome.beats(rival) else "white")


def size_curve(figure: "Figure", result: Evaluation) -> str:
    """The score against the rows kept."""
    (axes,) = panels(figure, 3, 1, 1)
    marks: dict[str, Any] = {}
    for place, name in enumerate(dict.fromkeys(p.name for p in result.curve if p.name != NONE)):
        _, rows, scores = zip(*(point for point in result.curve if point.name == name), strict=True)
        color = MUTED if name == RANDOM_CUT else COLORS[0]
        (marks[name],) = axes.plot(rows, scores, MARKERS[place] + DASHES[place], color=color)
    for whole in (point for point in result.curve if point.name == NONE):
        name = f"all {whole.train_rows:,.0f} rows"
        marks[name] = axes.axhline(whole.score, color=INK, linestyle=":", linewidth=1.2)
    axes.set(xlabel="Training rows kept", ylabel=result.measure.label, xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="y")
    legend(figure, marks)
    better = "Higher" if result.measure.greater_is_better else "Lower"
    return (
        f"{better} is better. Each point is one repeat of the folds, so a small lead may be noise."
    )


def curves(figure: "Figure", outcomes: Sequence[Outcome], code: int, name: object) -> str:
    """ROC, precision-recall and calibration curves for the class `code`, against all others."""
    roc, precision, calibration = panels(figure, 3.35, 1, 3)
    marks: dict[str, Any] = {}
    for place, outcome in enumerate(outcomes):
        predictions = outcome.predictions
        assert predictions is not None
        truth, chosen = predictions.truth == code, predictions.predicted == code
        weights = np.ones(len(truth)) if predictions.weights is None else predictions.weights
        if not (weights[truth].any() and weights[~truth].any()):
            return f"There are no curves: the rows scored must be of {name!r} and of another class."
        color = {NONE: INK, THRESHOLD: COLORS[1]}.get(outcome.name, COLORS[0])
        line: dict[str, Any] = {"color": color, "linestyle": "--" if outcome.name == NONE else "-"}
        dot: dict[str, Any] = {"color": color, "marker": MARKERS[place], "mec": "white", "ms": 8}
        dot["zorder"] = 4 - place / 10  # a square would hide the triangle before it
        # A moved threshold is another point on the curves of the rows as they are.
        if predictions.probabilities is None or outcome.name == THRESHOLD:
            line["linestyle"] = "none"
        else:
            scores = predictions.probabilities[:, code]
            roc.plot(*roc_curve(truth, scores, sample_weight=weights)[:2], **line)
            precisions, recalls, _ = precision_recall_curve(truth, scores, sample_weight=weights)
            precision.plot(recalls[:-1], precisions[:-1], drawstyle="steps-post", **line)
            calibration.plot(*_reliability(truth, scores, weights), marker=".", **line)
        hits = weights[truth & chosen].sum()
        recall = hits / weights[truth].sum()
        alarms = weights[~truth & chosen].sum() / weights[~truth].sum()
        (marks[outcome.name],) = roc.plot(alarms, recall, **line | dot)
        if hits:
            precision.plot(recall, hits / weights[chosen].sum(), **dot)
    precision.axhline(float(np.average(truth, weights=weights)), **GUIDE)
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], **GUIDE)
    roc.set(title="ROC", xlabel="False positive rate", ylabel="Recall")
    precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    calibration.set(title="Calibration", xlabel="Predicted probability", ylabel="True share")
    for axes in (roc, precision, calibration):
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    legend(figure, marks)
    return (
        f"For the class {name!r}, on rows that the model had not seen. Large marks show where each "
        "candidate decides. The dotted line is chance in the first two panels, and perfect "
        f"calibration in the third, whose points each have {MIN_IN_BIN} predictions or more."
    )


def _reliability(truth: Mask, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """As scikit-learn's calibration curve, but with weights, and without nearly empty bins."""
    bins = (scores * BINS).astype(int).clip(0, BINS - 1)
    total, predicted, true = (np.bincount(bins, weights * each) for each in (1, scores, truth))
    enough = (np.bincount(bins) >= MIN_IN_BIN) & (total > 0)
    return predicted[enough] / total[enough], true[enough] / total[enough]


def against_truth(figure: "Figure", outcomes: Sequence[Outcome]) -> str:
    """Predicted against true numbers."""
    grid = panels(figure, 3.4, 1, len(outcomes), sharex=True, sharey=True)
    for axes, outcome in zip(grid, outcomes, strict=True):
        predictions = outcome.predictions
        assert predictions is not None
        rows = np.random.default_rng(0).permutation(len(predictions.truth))[:MAX_POINTS]
        look: dict[str, Any] = {"alpha": 0.4, "linewidths": 0, "rasterized": True}
        axes.scatter(predictions.truth[rows], predictions.predicted[rows], 10, COLORS[0], **look)
        ends = [predictions.truth.min(), predictions.truth.max()]
        axes.plot(ends, ends, ":", color=INK, linewidth=0.8)
        axes.set(title=label(outcome.name), xlabel="True value", ylabel="Predicted value")
        axes.label_outer()
    return (
        f"Up to {MAX_POINTS:,} predictions for rows that the model had not seen. Perfect ones "
        "would lie on the dotted line."
    )


def critical_difference(figure: "Figure", ranking: Ranking) -> str:
    """The diagram of Demšar (2006)."""
    ranks, cliques = ranking.mean_ranks, ranking.cliques()
    count, on_left = len(ranks), (len(ranks) + 1) // 2
    first_line = 1 + BAR_STEP * len(cliques)
    depth = first_line + on_left - 0.5
    (axes,) = panels(figure, 0.65 + 0.27 * depth, 1, 1)
    axes.set(xlim=(1, count), ylim=(depth, 0), yticks=[], xlabel="Mean rank (1 is best)")
    axes.set_xticks(range(1, count + 1, -(-count // 20)))
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=INK)

    overhang = 0.03 * (count - 1)
    for place, (name, rank) in enumerate(ranks.items()):
        is_left = place < on_left
        line = first_line + (place if is_left else count - 1 - place)
        end = 1 - overhang if is_left else count + overhang
        axes.plot([rank, rank, end], [0, line, line], color=MUTED, linewidth=0.9, clip_on=False)
        axes.annotate(
            f"{label(name, 36)}  {rank:.2f}" if is_left else f"{rank:.2f}  {label(name, 36)}",
            (end, line),
            (-5 if is_left else 5, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for place, clique in enumerate(cliques, 1):
        ends, height = [ranks[clique[0]], ranks[clique[-1]]], [BAR_STEP * place] * 2
        axes.plot(ends, height, "o-", color=COLORS[0], linewidth=3.5, markersize=4, clip_on=False)
    return (
        f"Ranks over {ranking.n_data_sets:,} tables. A bar joins methods that were not shown to "
        f"differ, by Friedman's test and then Wilcoxon's with Holm's adjustment, at "
        f"{ranking.alpha:.0%}. Nemenyi's critical difference is {ranking.critical_difference:.2f}."
    )

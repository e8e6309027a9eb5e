"""How many rows each class has, and which labels an audit doubts."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from repset.arrays import Ints
from repset.report.document import Picture
from repset.report.plots import COLORS, GREY, GUIDE, label, legend, name_rows, panels, percent
from repset.tables import Target

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from repset.auditing.labels import DoubtfulLabels

MAX_CLASSES = 12
SHADES = (GREY, COLORS[0], "#12344d", COLORS[5], COLORS[4])
MAX_PAIRS, MAX_POINTS = 8, 2000


def class_pictures(
    target: Target | None, counts: Mapping[str, Ints], as_shares: bool = False
) -> list[Picture]:
    """The bars of a target's classes or labels, if it has any."""
    if target is None or target.is_numeric:
        return []
    draw = partial(class_bars, classes=target.classes.tolist(), counts=counts, as_shares=as_shares)
    return [Picture("Rows in each class", draw)]


def class_bars(
    figure: "Figure", classes: list[Any], counts: Mapping[str, Ints], as_shares: bool
) -> str:
    """A bar for each class in each of a few tables, whose `counts` follow `classes`."""
    tables = dict(list(counts.items())[: len(SHADES)])
    shown = np.argsort(-next(iter(tables.values())), kind="stable")[:MAX_CLASSES]
    (axes,) = panels(figure, 0.5 + len(shown) * (0.1 + 0.19 * len(tables)), 1, 1)
    thickness, marks = 0.8 / len(tables), {}
    for place, (name, rows) in enumerate(tables.items()):
        shares = rows[shown] / rows.sum()
        middles = np.arange(len(shown)) - 0.4 + (place + 0.5) * thickness
        lengths = shares if as_shares else rows[shown]
        marks[name] = axes.barh(middles, lengths, 0.9 * thickness, color=SHADES[place])
        texts = [f"{n:,}  ({percent(s)})" for n, s in zip(rows[shown], shares, strict=True)]
        axes.bar_label(marks[name], texts, padding=4, fontsize=8.5)
    name_rows(axes, [classes[code] for code in shown])
    axes.margins(x=0.18)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    legend(figure, marks)
    caption = ["Bars are shares of their own part."] if as_shares else []
    if len(shown) < len(classes):
        caption.append(f"The {len(shown)} largest of {len(classes):,} classes.")
    if len(tables) < len(counts):
        caption.append(f"The first {len(tables)} of {len(counts):,} parts.")
    return " ".join(caption)


def doubt_plots(figure: "Figure", labels: "DoubtfulLabels") -> str:
    left, right = panels(figure, 3.2, 1, 2)
    _scores(left, labels)
    if labels.target.is_numeric:
        _values(right, labels)
        return "The score is the chance that a value is wrong. Listed rows are in colour."
    _pairs(right, labels)
    return "The score is the chance that a label is wrong. Listed rows are in colour."


def _scores(axes: "Axes", labels: "DoubtfulLabels") -> None:
    n_listed = len(labels.rows)
    scores = np.sort(labels.scores)[::-1][: max(3 * n_listed, 30)]
    ranks = np.unique(np.linspace(0, len(scores) - 1, MAX_POINTS).astype(int))
    for shown, color in ((ranks, GREY), (ranks[ranks < n_listed], COLORS[1])):
        axes.plot(shown + 1, scores[shown], color=color, marker="." if len(ranks) < 100 else "")
    axes.axvline(n_listed + 0.5, **GUIDE)
    axes.set(title="Scores", xlabel="Rows, worst first", ylim=(0, 1.03))


def _pairs(axes: "Axes", labels: "DoubtfulLabels") -> None:
    rows, classes = labels.rows, labels.target.classes
    changes = np.c_[labels.target.values[rows], labels.label_scores.suggested[rows]]
    pairs, counts = np.unique(changes, axis=0, return_counts=True)
    shown = np.argsort(-counts, kind="stable")[:MAX_PAIRS]
    bars = axes.barh(range(len(shown)), counts[shown], 0.6, color=COLORS[1])
    axes.bar_label(bars, [f"{count:,}" for count in counts[shown]], padding=4, fontsize=8.5)
    names = [" → ".join(label(classes[code], 16) for code in pair) for pair in pairs[shown]]
    name_rows(axes, names, most=40)
    axes.margins(x=0.15)
    axes.set(title="Commonest changes, given → suggested", xticks=[])
    axes.spines["bottom"].set_visible(False)


def _values(axes: "Axes", labels: "DoubtfulLabels") -> None:
    some = np.arange(0, len(labels.given), len(labels.given) // MAX_POINTS + 1)
    for rows, color in ((some, GREY), (labels.rows[:MAX_POINTS], COLORS[1])):
        axes.scatter(labels.suggested[rows], labels.given[rows], 8, color, lw=0, rasterized=True)
    axes.set(title="Values", xlabel="Predicted", ylabel="Given")

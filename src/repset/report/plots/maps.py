"""Rows as points on a plane. Only a sample is ever encoded, so large tables cost little more."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from repset.arrays import Array, Floats, Ints
from repset.errors import counted
from repset.report.plots import COLORS, FAINT, MARKERS, WIDTH, label, legend, panels
from repset.space import Space
from repset.tables import Data, Kind, Table, TargetKind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PANELS = 6
MAX_POINTS = 10_000  # in a panel
MAX_CELLS = 2_000_000
CATEGORY_AXES = 8


class Plane(NamedTuple):
    place: Callable[[Floats], Floats]
    """From a table's values to two coordinates."""
    axes: tuple[str, str]
    caption: str


def change_map(figure: "Figure", before: Data, after: Data, kept: Ints) -> str:
    """What a sampler did. `after` holds the rows `kept` of `before`, and then the new ones."""
    removed = np.ones(len(before), dtype=bool)
    removed[kept] = False
    views = {
        "Before": before,
        "Removed": before.take(np.flatnonzero(removed)),
        "Made": after.take(np.arange(len(kept), len(after))),
        "After": after,
    }
    return row_map(figure, before, {name: view for name, view in views.items() if len(view)})


def row_map(figure: "Figure", whole: Data, views: Mapping[str, Data]) -> str:
    """A panel for each view, all on one plane, over the `whole` table in grey."""
    names, group_of = _groups(whole)
    each = max(min(MAX_POINTS, MAX_CELLS // len(whole.table.features)) // len(names), 10)

    def sample(data: Data) -> tuple[Table, Ints]:
        groups, rng = group_of(data), np.random.default_rng(0)
        members = (np.flatnonzero(groups == group) for group in range(len(names)))
        rows = np.concatenate([rng.choice(m, min(each, len(m)), replace=False) for m in members])
        return data.table.take(rows), groups[rows]

    table, groups = sample(whole)
    plane, rarest_last = _plane(table), np.argsort(-np.bincount(groups), kind="stable")
    background = plane.place(table.values)
    low, high = _frame(background)
    size = float(np.clip(9_000 / len(background), 3.5, 26))

    shown = list(views.items())[:MAX_PANELS]
    across = 2 if len(shown) in (2, 4) else 3
    down = -(-len(shown) // across)
    grid = panels(figure, 0.7 + down * min(WIDTH / across, 3.1), down, across)
    marks, sampled, pinned = {}, False, False
    for axes, (name, view) in zip(grid, shown, strict=False):
        table, groups = sample(view)
        points = plane.place(table.values)
        sampled |= len(table) < len(view)
        pinned |= bool(((points < low) | (points > high)).any())
        x, y = background.clip(low, high).T
        axes.scatter(x, y, size, FAINT, linewidths=0, rasterized=True)
        for group in rarest_last.tolist():
            x, y = points[groups == group].clip(low, high).T
            look: dict[str, Any] = {"c": COLORS[group], "marker": MARKERS[group], "linewidths": 0}
            opacity = float(np.clip(25 / np.sqrt(len(x) + 1), 0.35, 0.9))
            axes.scatter(x, y, size * (1 + opacity), alpha=opacity, rasterized=True, **look)
            marks[names[group]] = axes.scatter([], [], 36, **look)
        margin = 0.03 * (high - low)
        axes.set_title(f"{label(name)}: {counted(len(view), 'row')}")
        axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]), xlabel=plane.axes[0])
        axes.set(ylim=(low[1] - margin[1], high[1] + margin[1]), ylabel=plane.axes[1])
        if plane.caption:
            axes.set(xticks=[], yticks=[])
        axes.label_outer()
    for axes in grid[len(shown) :]:
        axes.remove()
    if len(marks) > 1:
        legend(figure, marks)
    caption = [plane.caption, "The grey points are the same in every panel, for reference."]
    if sampled:
        caption.append(
            f"A panel shows up to {each:,} rows of each colour, drawn at random, so the number of "
            "points does not show a colour's share."
        )
    if pinned:
        caption.append("Far outliers are drawn at the edge.")
    if len(shown) < len(views):
        caption.append(f"The first {len(shown)} of {len(views):,} parts.")
    return " ".join(caption).strip()


def _groups(whole: Data) -> tuple[list[str], Callable[[Data], Ints]]:
    """What the colours stand for: the largest classes, the rarest labels, or a number's thirds."""
    target = whole.target
    if target is None or target.kind is TargetKind.NUMBERS:
        return ["rows"], lambda data: np.zeros(len(data), dtype=np.intp)

    def labels(data: Data) -> Array:
        assert data.target is not None
        return data.target.values

    if target.is_numeric:
        cuts = np.unique(np.quantile(target.values, [1 / 3, 2 / 3]))
        names = [*(f"target up to {cut:.6g}" for cut in cuts), f"target above {cuts[-1]:.6g}"]
        return names, lambda data: np.searchsorted(cuts, labels(data))
    if target.kind is TargetKind.LABELS:
        rarest = np.argsort(target.counts, kind="stable")[: len(COLORS) - 1]
        names = [*map(str, target.classes[rarest]), "none of these"]
        return names, lambda data: np.c_[labels(data)[:, rarest], np.ones(len(data))].argmax(axis=1)
    order = np.argsort(-target.counts, kind="stable")
    names = [str(name) for name in target.classes[order[: len(COLORS)]]]
    if len(order) > len(COLORS):
        names[-1] = f"{len(order) - len(COLORS) + 1:,} other classes"
    group = np.argsort(order).clip(max=len(COLORS) - 1)
    return names, lambda data: group[labels(data)]


def _plane(table: Table) -> Plane:
    """Two number columns as they are, or else the first principal components."""
    kinds = [column.kind for column in table.features]
    if kinds == [Kind.NUMBER] * 2 and not np.isnan(table.values).any():
        first, second = (label(column.name) for column in table.features)
        return Plane(lambda values: values, (first, second), "")
    space = Space(table, scale="standard")

    def vectors(values: Floats) -> Floats:
        found = space.vectors(space.encode(values), CATEGORY_AXES)
        return np.pad(found, [(0, 0), (0, max(2 - found.shape[1], 0))])

    fitted = vectors(table.values)
    center = fitted.mean(axis=0)
    centered = np.vstack([fitted - center, np.zeros_like(center)])  # one row alone has one axis
    _, lengths, directions = randomized_svd(centered, 2, random_state=0)
    shares = lengths**2 / ((centered**2).sum() or 1)
    is_line = shares[1] < 1e-9

    def place(values: Floats) -> Floats:
        points = (vectors(values) - center) @ directions.T
        if is_line:
            points[:, 1] = np.random.default_rng(0).random(len(points))
        return points

    caption = (
        "The rows vary along one line, and are spread upwards at random to be seen."
        if is_line
        else "The axes are principal components of the standardised columns, with their share of "
        "the variance. Rows that overlap here may lie apart in other directions."
    )
    first, second = (f"Component {at} ({share:.0%})" for at, share in enumerate(shares, 1))
    return Plane(place, (first, "" if is_line else second), caption)


def _frame(points: Floats) -> tuple[Floats, Floats]:
    """Bounds that hold all points but those so far out that they would squash the rest."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    reach = np.where(high > low, (high - low) / 2, np.inf)
    low = np.maximum(points.min(axis=0), low - reach)
    high = np.minimum(points.max(axis=0), high + reach)
    return low - (low == high), high + (low == high)

"""One column in two tables: histograms, and PP and QQ plots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from repset.arrays import Array, Floats
from repset.report.plots import COLORS, GUIDE, INK, WIDTH, label, legend, name_rows, percent
from repset.sampler.rows import with_target_column
from repset.tables import Data, Kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from repset.comparing.marginals import ColumnComparison

MAX_LEVELS = 8
MAX_ROWS = 50_000
MAX_CELLS = 5_000_000
MAX_TESTED = 100
SHOWN = 3
YEAR = 31_556_952  # seconds
FIRST: dict[str, Any] = {"color": "#a9cde3"}
SECOND: dict[str, Any] = {"edgecolor": COLORS[1], "fill": False, "linewidth": 1.5}


def column_plots(
    figure: "Figure", columns: Sequence["ColumnComparison"], names: tuple[str, str]
) -> str:
    """A row of panels for each column."""
    heights = [
        2.3 if c.edges is not None else 1 + 0.2 * min(len(c.levels), MAX_LEVELS) for c in columns
    ]
    figure.set_size_inches(WIDTH, 0.3 + sum(heights))
    rows = figure.subfigures(len(columns), squeeze=False, height_ratios=heights, frameon=False)
    for row, column in zip(rows.flat, columns, strict=True):
        figures = f"distance {column.distance:.2f}"
        if any(column.gaps):
            figures += ", missing " + " and ".join(map(percent, column.gaps))
        title = f"{label(column.name, 64)} ({figures})"
        row.suptitle(title, x=0.01, ha="left", size=9.5, weight="bold")
        if column.pp is None or column.qq is None:
            marks = (_levels if column.edges is None else _histogram)(row.subplots(), column)
            continue
        shares, pp, qq = row.subplots(1, 3, width_ratios=[2.2, 1, 1])
        marks = _histogram(shares, column)
        _against(pp, np.c_[[0, 0], column.pp], "PP plot", "-")
        _against(qq, _on_axis(column, column.qq), "QQ plot", ".")
        for axes in (pp, qq):
            axes.set(xlabel=label(names[0], 22), ylabel=label(names[1], 22))
    legend(figure, dict(zip(names, marks, strict=True)))
    caption = "Distance runs from 0 (alike) to 1 (no overlap)."
    if any(column.pp is not None for column in columns):
        caption += (
            " The PP plot pairs the shares of rows below each value, and the QQ plot pairs "
            "quantiles. Where the two agree, both follow the dotted line."
        )
    if any(len(column.levels) > MAX_LEVELS for column in columns):
        caption += f" Of many levels, the {MAX_LEVELS} that differ most are shown."
    return caption


def most_changed(figure: "Figure", first: Data, second: Data, names: tuple[str, str]) -> str:
    """`column_plots` for the columns that differ most between two sets of one table's rows."""
    from repset.comparing.marginals import compare_column  # SciPy's tests are slow to import

    rng = np.random.default_rng(0)
    most = min(MAX_ROWS, max(MAX_CELLS // len(first.table.features), 10))
    sides = []
    for data in (first, second):
        some = data.take(rng.choice(len(data), min(most, len(data)), replace=False))
        is_numeric = some.target is not None and some.target.is_numeric
        sides.append(with_target_column(some) if is_numeric else some.table)
    used, a, b = sides[0].features, sides[0].values, sides[1].values
    compared = [compare_column(used[at], a[:, at], b[:, at], rng) for at in _columns_to_test(a, b)]
    compared.sort(key=lambda column: -column.distance)
    caption = column_plots(figure, compared[:SHOWN], names)
    caption += " Some difference comes by chance alone."
    if max(len(first), len(second)) > most:
        caption += f" Each side has up to {most:,} rows, drawn at random."
    return caption


def _columns_to_test(a: Floats, b: Floats) -> list[int]:
    """All columns or, in a wide table, those whose means moved most."""
    with np.errstate(all="ignore"):
        a, b = np.nan_to_num(a), np.nan_to_num(b)
        moved = np.abs(a.mean(axis=0) - b.mean(axis=0)) / (a.std(axis=0) + b.std(axis=0))
    return sorted(np.argsort(-moved, kind="stable")[:MAX_TESTED].tolist())


def _histogram(axes: "Axes", column: "ColumnComparison") -> list[Any]:
    assert column.edges is not None
    edges = _on_axis(column, column.edges)
    axes.yaxis.set_major_formatter(percent)
    axes.set_ylabel("Share of rows")
    axes.locator_params(axis="y", nbins=4)
    marks = [
        axes.stairs(column.shares[0], edges, fill=True, **FIRST),
        axes.stairs(column.shares[1], edges, **SECOND),
    ]
    _few_ticks(axes.xaxis, edges, 6)
    return marks


def _levels(axes: "Axes", column: "ColumnComparison") -> list[Any]:
    changes = np.abs(column.shares[0] - column.shares[1])
    shown = np.sort(np.argsort(-changes, kind="stable")[:MAX_LEVELS])
    first, second = column.shares[:, shown]
    rows = np.arange(len(shown))
    marks = [axes.barh(rows, first, 0.8, **FIRST), axes.barh(rows, second, 0.45, **SECOND)]
    name_rows(axes, [column.levels[level] for level in shown] or [""], most=40)
    axes.xaxis.set_major_formatter(percent)
    axes.set_xlabel("Share of rows")
    return marks


def _against(axes: "Axes", pairs: Array, title: str, style: str) -> None:
    ends = [pairs.min(), pairs.max()]
    axes.plot(ends, ends, **GUIDE)
    axes.plot(*pairs, style, color=INK, markersize=3, linewidth=1.3)
    axes.set_title(title, size=8.5, weight=400)
    for axis in (axes.xaxis, axes.yaxis):
        _few_ticks(axis, pairs, 3)


def _few_ticks(axis: Any, values: Array, most: int) -> None:
    locator = axis.get_major_locator()
    if values.dtype.kind == "M":
        locator.minticks, locator.maxticks = 1, dict.fromkeys(locator.maxticks, most + 1)
    else:
        locator.set_params(nbins=most)
        if np.ptp(values) >= 10_000 and np.abs(values).max() < 1e9:
            axis.set_major_formatter("{x:,.0f}")


def _on_axis(column: "ColumnComparison", values: Floats) -> Array:
    if column.kind is not Kind.DATE:
        return values
    # matplotlib's calendar has no room around 9999-12-31, which often stands for "never".
    is_far = np.abs(values).max() > 1_000 * YEAR
    return 1970 + values / YEAR if is_far else values.astype("datetime64[s]")

"""Pictures for the HTML report, and the style that they share.

Each function draws on the figure that it is given, and returns a caption. Only `canvas` imports
matplotlib, so a summary can name its pictures at no cost.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from repset.report.document import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 9.0  # inches
INK, MUTED, GREY, FAINT = "#1f2933", "#66727f", "#b4bdc6", "#dde2e7"
# Okabe and Ito's colours, which the colour-blind can tell apart. Shapes and dashes serve in print.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":")
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": ":", "zorder": 1}


def label(name: object, most: int = 32) -> str:
    """The user's text, short enough to leave room for the picture. Names often differ last."""
    text = visible(str(name))
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def panels(
    figure: "Figure", height: float, rows: int, columns: int, **options: Any
) -> list["Axes"]:
    """Size the figure, and divide it. The panels come row by row."""
    figure.set_size_inches(WIDTH, height)
    return list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def legend(figure: "Figure", marks: Mapping[str, Any]) -> None:
    """One key above all panels. Labels are passed apart, as matplotlib hides those like `_x`."""
    names = [label(name) for name in marks]
    across = 100 // (max(map(len, names)) + 6)
    figure.legend(list(marks.values()), names, loc="outside upper left", ncols=across)


def name_rows(axes: "Axes", names: list[Any], most: int = 32) -> None:
    """Name the rows 0, 1, 2 and so on, from the top down."""
    axes.set_yticks(range(len(names)), [label(name, most) for name in names], color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def percent(share: float, _position: object = None) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{round(100 * share, 1):g}%"

"""A picture as SVG text, or as a file."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from repset.report.document import Picture
from repset.report.plots import FAINT, GREY, INK, MUTED

LOOK: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "savefig.dpi": 170,  # of rasterised points
    "date.converter": "concise",
    "figure.constrained_layout.hspace": 0.07,
    "figure.constrained_layout.wspace": 0.04,
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.6,
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def to_svg(picture: Picture, salt: str) -> tuple[str, str]:
    """An `<svg>` element and its caption. Pictures on one page each need their own `salt`."""
    text = io.StringIO()
    with _figure(salt) as figure:
        caption = picture.draw(figure)
        figure.savefig(text, format="svg", metadata=NO_METADATA)
    svg = text.getvalue()
    # Every figure numbers its groups from 1, and a page must not repeat an id.
    return re.sub(r'<g id="[^"]+"', "<g", svg[svg.index("<svg") :]), caption


def save(picture: Picture, path: Path) -> None:
    with _figure(picture.title) as figure:
        picture.draw(figure)
        figure.savefig(path)


@contextmanager
def _figure(salt: str) -> Iterator[Figure]:
    """A figure that the user's matplotlib settings neither change nor are changed by."""
    with style.context(["default", LOOK | {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
        yield Figure(layout="constrained")

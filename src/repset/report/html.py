"""A document as one HTML page that needs no other file."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from repset.report.document import Block, Document, Grid, Picture, cell_text, visible
from repset.report.plots.canvas import to_svg


def to_html(document: Document, title: str, warnings: Sequence[str] = ()) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = lambda cell: visible(cell_text(cell))
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    headline, stop, rest = document.lead.partition(". ")
    return template.render(
        title=title,
        headline=headline + stop.strip(),
        rest=rest,
        warnings=warnings,
        blocks=[_parts(block, place) for place, block in enumerate(document.blocks)],
    )


def _parts(block: Block, place: int) -> dict[str, Any]:
    if isinstance(block, Picture):
        svg, caption = to_svg(block, salt=str(place))
        return {"title": block.title, "svg": svg, "caption": caption}
    if isinstance(block, Grid):
        return vars(block) | {
            "figures": [_is_figures(block, at) for at in range(len(block.header))]
        }
    return {"sentence": block}


def _is_figures(grid: Grid, column: int) -> bool:
    """Whether a column aligns right. The first names the rows, even by numbers."""
    cells = (cell_text(row[column]) for row in grid.rows)
    return column > 0 and all(re.fullmatch(r"([-+<]?\d.{0,24}|nan|unknown)?", c) for c in cells)

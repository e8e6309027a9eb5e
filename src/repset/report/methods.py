"""The catalogue of methods."""

from typing import TypeAlias

from repset.catalog import description, parameters_of, samplers
from repset.errors import unknown
from repset.names import usual_spelling
from repset.report.document import Block, Document, Grid
from repset.sampler import Sampler
from repset.splitting import SPLITTERS, Splitter

Method: TypeAlias = type[Sampler] | type[Splitter]


def method_list() -> Document:
    grids = [
        Grid(
            f"repset {job} --method",
            ("Name", "What it does"),
            [(cls.name, description(cls)[0]) for cls in _methods() if job in cls.jobs],
        )
        for job in sorted({job for cls in _methods() for job in cls.jobs})
    ]
    facts = {"methods": [_entry(cls) for cls in _methods()]}
    return Document("`repset methods NAME` gives a method's parameters.", grids, facts)


def method_page(name: str) -> Document:
    """The method of that name and, where a split shares it with a sampler, both."""
    found = [cls for cls in _methods() if cls.name == usual_spelling(name)]
    if not found:
        raise unknown("method", name, (cls.name for cls in _methods()))
    first, *others = found
    blocks, facts = _details(first), _entry(first)
    for cls in others:
        blocks += [f"With `repset split`, {_heading(cls)}", *_details(cls)]
        facts["split"] = _entry(cls)
    return Document(_heading(first), blocks, facts)


def _methods() -> list[Method]:
    return [*samplers().values(), *SPLITTERS.values()]


def _heading(cls: Method) -> str:
    return f"{cls.name} (repset.{cls.__name__}): {description(cls)[0]}"


def _details(cls: Method) -> list[Block]:
    more = description(cls)[1]
    paragraphs = [" ".join(paragraph.split()) for paragraph in more.split("\n\n") if paragraph]
    if issubclass(cls, Sampler) and cls.row_limit is not None:
        paragraphs.append(
            f"It takes up to {cls.row_limit:,} rows. For more, use {cls.beyond_limit}."
        )
    rows = [(name, repr(default), text) for name, default, text in parameters_of(cls)]
    grid = Grid("Parameters, for --set KEY=VALUE", ("Name", "Default", "Meaning"), rows)
    return [*paragraphs, grid]


def _entry(cls: Method) -> dict[str, object]:
    return {
        "name": cls.name,
        "class": cls.__name__,
        "jobs": cls.jobs,
        "summary": description(cls)[0],
        "row_limit": cls.row_limit if issubclass(cls, Sampler) else None,
        "parameters": [parameter._asdict() for parameter in parameters_of(cls)],
    }

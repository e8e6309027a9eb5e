"""The catalogue of methods."""

from repset.catalog import description, parameters_of, samplers
from repset.report.document import Document, Grid
from repset.sampler import Sampler


def method_list() -> Document:
    entries = [_entry(cls) for cls in samplers().values()]
    grids = [
        Grid(
            f"repset {job} --method",
            ("Name", "What it does"),
            [(cls.name, description(cls)[0]) for cls in samplers().values() if job in cls.jobs],
        )
        for job in sorted({job for cls in samplers().values() for job in cls.jobs})
    ]
    return Document(
        "`repset methods NAME` gives a method's parameters.", grids, {"methods": entries}
    )


def method_page(cls: type[Sampler]) -> Document:
    summary, more = description(cls)
    paragraphs = [" ".join(paragraph.split()) for paragraph in more.split("\n\n") if paragraph]
    if cls.row_limit is not None:
        paragraphs.append(
            f"It takes up to {cls.row_limit:,} rows. For more, use {cls.beyond_limit}."
        )
    rows = [(name, repr(default), text) for name, default, text in parameters_of(cls)]
    grid = Grid("Parameters, for --set KEY=VALUE", ("Name", "Default", "Meaning"), rows)
    lead = f"{cls.name} (repset.{cls.__name__}): {summary}"
    return Document(lead, [*paragraphs, grid], _entry(cls))


def _entry(cls: type[Sampler]) -> dict[str, object]:
    return {
        "name": cls.name,
        "class": cls.__name__,
        "jobs": cls.jobs,
        "summary": description(cls)[0],
        "row_limit": cls.row_limit,
        "parameters": [parameter._asdict() for parameter in parameters_of(cls)],
    }

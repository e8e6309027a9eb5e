"""Reports and maps from Python, in files or in a notebook."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.base import clone

from repset.auditing.audit import Audit
from repset.comparing.compare import Comparison
from repset.errors import InputError, listing
from repset.evaluation.results import Benchmark, Evaluation, Preparation
from repset.jobs.output_plan import OutputPlan
from repset.report.auditing import audit_summary
from repset.report.benchmark import benchmark_summary
from repset.report.comparison import comparison_summary
from repset.report.document import Document, Picture
from repset.report.evaluation import evaluation_summary, preparation_summary
from repset.report.plots.maps import change_map
from repset.sampler import Sampler
from repset.tables import read_data
from repset.tables.files import Outputs

PICTURE_FORMATS = (".png", ".svg", ".pdf")

SUMMARIES: dict[type, tuple[str, Callable[[Any], Document]]] = {
    Audit: ("audit", audit_summary),
    Comparison: ("compare", comparison_summary),
    Evaluation: ("evaluate", evaluation_summary),
    Preparation: ("prepare", preparation_summary),
    Benchmark: ("benchmark", benchmark_summary),
}


def write_report(result: Any, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write the page that `--report` gives.

    Args:
        result: What `compare`, `evaluate`, `prepare`, `audit` or `benchmark` returned.
        path: The HTML file.
        force: Whether to replace it if it exists.
    """
    command, summary = summary_of(result)
    OutputPlan(command, [], report=Path(path), force=force).write(summary)


def write_map(
    sampler: Sampler, X: Any, y: Any, path: str | PathLike[str], *, force: bool = False
) -> None:
    """Run a copy of `sampler`, and draw the rows before and after, and those removed and added.

    Args:
        sampler: Any of repset's.
        X: The table.
        y: Its target, or None.
        path: A PNG, SVG or PDF file.
        force: Whether to replace it if it exists.
    """
    from repset.report.plots.canvas import save

    file, sampler = Path(path), clone(sampler)
    if file.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"Give {file} a name that ends in one of {listing(PICTURE_FORMATS)}.")
    outputs = Outputs([file], force=force)
    before = read_data(X, y, accepted=sampler.target_kinds, options=sampler.read_options())
    after = sampler.resample(before, strict=True)
    draw = partial(change_map, before=before, after=after, kept=sampler.choice_.positions)
    with outputs as staged:
        save(Picture(sampler.name, draw), staged[file])


def summary_of(result: Any) -> tuple[str, Document]:
    """The name of the job that gave a result, and its summary."""
    if type(result) not in SUMMARIES:
        jobs = listing(command for command, _ in SUMMARIES.values())
        raise InputError(f"A {type(result).__name__} has no report. Give a result of {jobs}.")
    command, summary = SUMMARIES[type(result)]
    return command, summary(result)


def to_fragment(result: Any) -> str:
    """A result's report as HTML for a notebook's cell."""
    from repset.report.html import to_html

    command, summary = summary_of(result)
    return to_html(summary, f"repset {command}", whole_page=False)

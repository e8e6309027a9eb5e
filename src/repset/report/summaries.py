"""Which summary belongs to which result."""

from collections.abc import Callable
from typing import Any

from repset.auditing.audit import Audit
from repset.comparing.compare import Comparison
from repset.errors import InputError, listing
from repset.evaluation.results import Benchmark, Evaluation, Preparation
from repset.report.auditing import audit_summary
from repset.report.benchmark import benchmark_summary
from repset.report.comparison import comparison_summary
from repset.report.document import Document
from repset.report.evaluation import evaluation_summary, preparation_summary

SUMMARIES: dict[type, tuple[str, Callable[[Any], Document]]] = {
    Audit: ("audit", audit_summary),
    Comparison: ("compare", comparison_summary),
    Evaluation: ("evaluate", evaluation_summary),
    Preparation: ("prepare", preparation_summary),
    Benchmark: ("benchmark", benchmark_summary),
}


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

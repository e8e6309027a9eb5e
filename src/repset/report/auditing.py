"""The summary of an audit."""

from functools import partial
from pathlib import Path
from typing import Any

from repset.auditing import Finding
from repset.auditing.audit import Audit
from repset.auditing.labels import DoubtfulLabels
from repset.errors import counted
from repset.report.columns import TargetReading, columns_facts
from repset.report.document import Document, Element, Grid, Picture
from repset.report.plots.labels import doubt_plots

MAX_SHOWN, MAX_EXAMPLES = 10, 2


def audit_summary(result: Audit, out: Path | None = None) -> Document:
    dataset, labels = result.dataset, result.labels
    reading = TargetReading.of(dataset.data.target)
    worst = [] if labels is None else labels.to_arrow(MAX_SHOWN).to_pylist()
    blocks: list[Element] = [*result.notes]
    if labels is not None and worst:
        picture = Picture("Doubtful rows", partial(doubt_plots, labels=labels))
        blocks += [_worst_grid(labels, worst), picture]
    if out is not None:
        n_rows = 0 if labels is None else len(labels.rows)
        blocks.append(f"Wrote {counted(n_rows, 'row')} to {out}.")
    elif labels is not None and not worst:
        blocks.append("To see the most doubtful rows all the same, give --top 20.")
    blocks += [*dataset.notes, *reading.blocks(dataset.columns)]

    facts: dict[str, Any] = {
        "headline": result.headline,
        "rows": len(dataset.data),
        "target_kind": reading.kind,
        "findings": result.findings,
        "labels": labels and {"wrong": labels.n_wrong, "listed": len(labels.rows), "worst": worst},
        "columns": columns_facts(dataset.columns),
        "notes": [*result.notes, *dataset.notes],
    }
    paragraphs = [_paragraph(finding) for finding in result.findings]
    if len(paragraphs) > 1:
        paragraphs = [f"{number}. {text}" for number, text in enumerate(paragraphs, 1)]
    return Document(result.headline, blocks, facts, paragraphs)


def _paragraph(finding: Finding) -> str:
    pair = "test row {} and training row {}" if finding.in_test else "rows {} and {}"
    pairs = [pair.format(*rows) for rows in finding.examples[:MAX_EXAMPLES]]
    examples = f" See {', or '.join(pairs)}." if pairs else ""
    return f"{finding.text}{examples} {finding.remedy}"


def _worst_grid(labels: DoubtfulLabels, worst: list[dict[str, Any]]) -> Grid:
    is_numeric = labels.target.is_numeric
    text = "{:.10g}".format if is_numeric else str

    def similar(row: int) -> str:
        return f"{row} ({text(labels.given[row])})" if is_numeric else str(row)

    rows = []
    for line in worst:
        given, suggested = text(line["given"]), text(line["suggested"])
        others = ", ".join(map(similar, line["similar"]))
        rows.append((str(line["row"]), given, suggested, line["score"], others))
    title = "The most doubtful rows, counting from 0"
    header = "Row", "Given", "Suggested", "Score", "Similar rows that disagree"
    return Grid(title, header, rows)

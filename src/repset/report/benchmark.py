"""The summary of a benchmark."""

import math
from functools import partial
from statistics import fmean
from typing import Any

from repset.evaluation.figures import number
from repset.evaluation.results import Benchmark
from repset.metrics.measures import find_measure
from repset.report.document import Document, Element, Grid, Picture
from repset.report.evaluation import heading
from repset.report.plots.scores import critical_difference


def benchmark_summary(result: Benchmark) -> Document:
    views = [(model, measure) for model in result.models for measure in result.measures]
    views = [view for view in views if result.by_table(*view)]
    blocks: list[Element] = [block for view in views for block in _standings(result, *view)]
    blocks += [_by_table(result, *view) for view in views]
    for table, method, model, reason in result.failures:
        what = table if method is None else f"{method} with {model} on {table}"
        blocks.append(f"{what} failed. {reason}")
    if result.skipped:
        blocks.append(f"Skipped for their size: {', '.join(result.skipped)}.")
    if result.reused:
        blocks.append(f"{result.reused:,} scores came from an earlier run.")
    is_numeric = find_measure(result.measures[0]).needs == "numbers"
    kind = "numbers" if is_numeric else "classes"
    blocks += [*result.notes, f"Each target was read as {kind}, which is what the measures score."]
    facts = {
        "target_kind": "number" if is_numeric else "classes",
        "notes": result.notes,
        "tables": result.tables,
        "methods": result.methods,
        "models": result.models,
        "results": [_facts(result, *view) for view in views],
        "failures": [failure._asdict() for failure in result.failures],
        "skipped": result.skipped,
        "reused": result.reused,
    }
    return Document(_lead(result, views), blocks, facts)


def _lead(result: Benchmark, views: list[tuple[str, str]]) -> str:
    failed = f" Failures: {len(result.failures):,}, listed below." if result.failures else ""
    if not views or (ranking := result.ranking(*views[0])) is None:
        return f"No ranking: that needs two or more methods on two or more tables.{failed}"
    model, measure = views[0]
    first, *others = ranking.mean_ranks
    differ = ranking.friedman.p_value <= ranking.alpha
    behind = [o for o in others if differ and ranking.wilcoxon_holm[first, o] <= ranking.alpha]
    return (
        f"On {ranking.n_data_sets:,} tables, {first} has the best mean rank by "
        f"{find_measure(measure).label} with {model}. It is shown to differ from "
        f"{', '.join(behind) or 'no other method'}.{failed}"
    )


def _title(model: str, measure: str) -> str:
    return f"{heading(find_measure(measure))} with {model}"


def _standings(result: Benchmark, model: str, measure: str) -> list[Element]:
    means, wins = result.means(model, measure), result.wins(model, measure)
    title = _title(model, measure)
    if (ranking := result.ranking(model, measure)) is None:
        lines = [(name, fmean(values), wins[name]) for name, values in means.items()]
        return [Grid(title, ("Method", "Mean", "Wins"), lines)] if lines else []
    first = next(iter(ranking.mean_ranks))
    p_values = {b: f"{p:.2g}" for (a, b), p in ranking.wilcoxon_holm.items() if a == first}
    rows = [
        (name, fmean(means[name]), wins[name], rank, p_values.get(name, ""))
        for name, rank in ranking.mean_ranks.items()
    ]
    test = "Friedman" if len(rows) > 2 else "Wilcoxon"
    return [
        Grid(title, ("Method", "Mean", "Wins", "Mean rank", "p against the first"), rows),
        f"On the {ranking.n_data_sets:,} tables that all have. {test} p = "
        f"{ranking.friedman.p_value:.2g}; pairs by Wilcoxon-Holm. A tie is a win for each.",
        Picture(f"{title}: critical differences", partial(critical_difference, ranking=ranking)),
    ]


def _by_table(result: Benchmark, model: str, measure: str) -> Grid:
    def cell(mean: float, deviation: float) -> str:
        return number(mean) + (f" ± {number(deviation)}" if math.isfinite(deviation) else "")

    rows = [
        (table, *(cell(*found[name]) if name in found else "failed" for name in result.methods))
        for table, found in result.by_table(model, measure).items()
    ]
    return Grid(f"{_title(model, measure)}, by table", ("Table", *result.methods), rows)


def _facts(result: Benchmark, model: str, measure: str) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "model": model,
        "measure": measure,
        "means": {name: fmean(values) for name, values in result.means(model, measure).items()},
        "wins": result.wins(model, measure),
        "by_table": {
            table: {name: {"mean": mean, "sd": sd} for name, (mean, sd) in found.items()}
            for table, found in result.by_table(model, measure).items()
        },
    }
    if ranking := result.ranking(model, measure):
        facts |= {
            "mean_ranks": ranking.mean_ranks,
            "friedman": ranking.friedman,
            "critical_difference": ranking.critical_difference,
            "wilcoxon_holm": [
                {"better": better, "worse": worse, "p_value": p_value}
                for (better, worse), p_value in ranking.wilcoxon_holm.items()
            ],
        }
    return facts

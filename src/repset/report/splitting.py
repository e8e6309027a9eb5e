"""The summary of a split."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.comparing.energy import Energy
from repset.errors import counted
from repset.report.columns import (
    TargetReading,
    columns_facts,
)
from repset.report.document import Document, Element, Grid, Picture
from repset.report.plots.columns import most_changed
from repset.report.plots.labels import class_pictures
from repset.report.plots.maps import row_map
from repset.report.sampling import MAX_CLASSES, distance_settings, settings_lines
from repset.splitting import Leak, Partition, Plan, Splitter
from repset.tables import Column, Data, Target, TargetKind

MAX_PARTS = 20
MAX_PARTS_ACROSS = 10


def split_summary(
    splitter: Splitter,
    data: Data,
    partition: Partition,
    energy: Energy | None,
    files: Sequence[Path],
    columns: Sequence[Column],
    notes: Sequence[str],
    leaks: Sequence[Leak] = (),
) -> Document:
    plan, target = partition.plan, data.target
    rows = dict(zip(plan.names, partition.picks, strict=True))
    counts = {}
    if target is not None and not target.is_numeric:
        counts = {name: target.take(own).counts for name, own in rows.items()}
    parts = parts_facts(plan, list(map(len, rows.values())), target, counts)
    for part, own, copies in zip(parts, partition.parts, partition.copies(data), strict=True):
        part["copies_in_training"] = copies
        if data.groups is not None:
            part["groups"] = int(np.count_nonzero(data.groups.take(own).counts))
        if target is not None and target.kind is TargetKind.NUMBER:
            part["target"] = {"mean": target.values[own].mean(), "sd": target.values[own].std()}
    pictures = class_pictures(target, counts, as_shares=True)
    if (measured := data.measurable()) is not None:
        pictures += part_pictures(measured, plan.names, lambda name: measured.take(rows[name]))
    time_notes = None if data.time is None else partition.notes
    notes = [*notes, *(partition.notes if data.time is None else ())]
    return parts_summary(
        splitter, plan, parts, target, files, pictures, leaks, time_notes, notes, columns, energy
    )


def parts_summary(
    splitter: Splitter,
    plan: Plan,
    parts: Sequence[dict[str, Any]],
    target: Target | None,
    files: Sequence[object],
    pictures: Sequence[Picture],
    leaks: Sequence[Leak],
    time_notes: Sequence[str] | None,
    notes: Sequence[str],
    columns: Sequence[Column] = (),
    energy: Energy | None = None,
) -> Document:
    """It opens with what the rule against leaks chose, and with how any time was divided."""
    settings, reading = distance_settings(splitter), TargetReading.of(target)
    explanation, n_rows = [*map(str, leaks), *(time_notes or ())], int(plan.sizes.sum())
    caveats = [energy.note] if energy and energy.note else []
    if splitter.biases_test_error:
        caveats.append(
            f"After {splitter.name} the test error can be biased; assess the model on a random or "
            "stratified split, or on new rows."
        )
    if time_notes is None and (worst := max(abs(part["rows"] - part["asked"]) for part in parts)):
        caveats.append(
            "To keep groups whole, the sizes differ from those asked for by up to "
            f"{counted(worst, 'row')}."
        )
    blocks = [*_grids(parts), *([_likeness(energy)] if energy else []), *caveats, *notes]
    blocks += [*settings_lines(settings), f"Wrote {', '.join(map(str, files))}."]
    blocks += [*pictures, *reading.blocks(columns)]
    facts = {
        "method": splitter.name if time_notes is None else "time",
        "settings": settings,
        "rows": n_rows,
        "target_kind": reading.kind,
        "parts": parts,
        "energy": energy,
        "files": files,
        "columns": columns_facts(columns),
        "notes": [*explanation, *caveats, *notes],
        "leaks": leaks,
        "unused": n_rows - sum(part["rows"] for part in parts),
    }
    method = splitter.name if time_notes is None else "Time"
    kind = "folds" if plan.are_folds else "parts"
    lead = f"{method} divided {n_rows:,} rows into {len(parts):,} {kind}."
    return Document(lead, blocks, facts, explanation)


def parts_facts(
    plan: Plan, sizes: Sequence[int], target: Target | None, counts: Mapping[str, Ints]
) -> list[dict[str, Any]]:
    """`counts` has each part's rows by class, if the target has classes or labels."""
    parts, total = [], int(plan.sizes.sum())
    for name, size, asked in zip(plan.names, sizes, plan.sizes.tolist(), strict=True):
        part = {"name": name, "rows": size, "asked": asked, "share": size / total}
        if target is not None and not target.is_numeric:
            part["classes"] = [
                {"class": label, "rows": count, "share": count / size}
                for label, count in zip(target.classes.tolist(), counts[name].tolist(), strict=True)
            ]
        parts.append(part)
    return parts


def part_pictures(
    whole: Data, names: Sequence[str], part: Callable[[str], Data], are_samples: bool = False
) -> list[Picture]:
    """A map of the parts, and the columns of the first and last. They are taken only if drawn."""
    ends = first, last = names[0], names[-1]
    rows, of = ("a sample of the rows", "samples of ") if are_samples else ("the rows", "")
    return [
        Picture(
            f"Map of {rows}", lambda figure: row_map(figure, whole, {n: part(n) for n in names})
        ),
        Picture(
            f"Columns that differ most between {of}{first} and {last}",
            lambda figure: most_changed(figure, part(first), part(last), ends),
        ),
    ]


def _grids(parts: Sequence[dict[str, Any]]) -> list[Element]:
    lines = [_line(part) for part in parts[:MAX_PARTS]]
    blocks: list[Element] = [Grid("", list(lines[0]), [list(line.values()) for line in lines])]
    classes = parts[0].get("classes", [])
    if classes:
        across = parts[:MAX_PARTS_ACROSS]
        cells = [
            ["{rows:,} ({share:.1%})".format(**entry) for entry in part["classes"][:MAX_CLASSES]]
            for part in across
        ]
        rows = list(zip((str(entry["class"]) for entry in classes), *cells, strict=False))
        blocks.append(Grid("", ["Class", *(part["name"] for part in across)], rows))
    if len(classes) > MAX_CLASSES or len(parts) > (MAX_PARTS_ACROSS if classes else MAX_PARTS):
        blocks.append("--json lists every part and class.")
    return blocks


def _line(part: dict[str, Any]) -> dict[str, Any]:
    line = {"Part": part["name"], "Rows": part["rows"], "Share": f"{part['share']:.1%}"}
    if "groups" in part:
        line["Groups"] = part["groups"]
    if "target" in part:
        line["Target mean ± sd"] = "{mean:.4g} ± {sd:.4g}".format(**part["target"])
    if "copies_in_training" in part:
        line["With a copy in training"] = part["copies_in_training"]
    return line


def _likeness(energy: Energy) -> str:
    if energy.percentile < 5:
        verdict = "The parts are more alike than chance would make them"
    elif energy.percentile > 95:
        verdict = "The parts differ more than chance would make them"
    else:
        verdict = "The parts are about as alike as chance would make them"
    return (
        f"{verdict}: their energy distance, {energy.distance:.3g}, is at percentile "
        f"{energy.percentile:.0f} among random splits."
    )

"""The summary of one run of a sampler."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.parameters import DistanceParameters
from repset.report.columns import (
    TargetReading,
    columns_facts,
)
from repset.report.document import Document, Element, Grid, Picture
from repset.report.plots import percent
from repset.report.plots.columns import most_changed
from repset.report.plots.labels import class_pictures
from repset.report.plots.maps import change_map
from repset.sampler import Sampler
from repset.space.space import OWN_SCALE
from repset.tables import Column, Data, Target

MAX_CLASSES = 40
SYMBOLS = {"n_neighbors": "k", "threshold": "t"}


def _size_search(found: Mapping[str, Any]) -> list[Element]:
    """What `--keep auto` tried."""
    from repset.metrics.measures import find_measure  # scikit-learn's are slow to import

    label = find_measure(found["measure"]).label
    within = f"within {percent(found['tolerance'])} of all rows' {label}"
    if found["keep"] < 1:
        finding = f"The smallest share found {within} is {percent(found['keep'])}."
    else:
        finding = f"No cut was shown to come {within}, so all rows are kept."
    rows = [(percent(point["keep"]), point["score"]) for point in found["curve"]]
    title = f"Scores on {found['held_out']:,} rows held out from the search"
    return [finding, Grid(title, ("Kept", label[0].upper() + label[1:]), rows)]


def sampling_pictures(before: Data, after: Data, kept: Ints) -> list[Picture]:
    pictures = class_pictures(before.target, _class_counts(before, after))
    first, second = before.measurable(), after.measurable()
    if first is None or second is None:
        return pictures
    rows = partial(change_map, before=first, after=second, kept=kept)
    pictures.append(Picture("Map of the rows", rows))
    if not len(before) == len(after) == len(kept):
        columns = partial(most_changed, first=first, second=second, names=("before", "after"))
        pictures.append(Picture("Columns that changed most", columns))
    return pictures


def distance_settings(method: object) -> dict[str, Any]:
    if not isinstance(method, DistanceParameters):
        return {}
    return {"metric": method.metric, "scale": OWN_SCALE.get(method.metric, method.scale)}


def settings_lines(settings: Mapping[str, Any]) -> list[Element]:
    """A sentence with the settings, if there are any."""

    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            return "(" + ", ".join(f"{key}: {text(item)}" for key, item in value.items()) + ")"
        if isinstance(value, float):
            return f"{value:.4g}"
        return "none" if value is None else str(value)

    parts = []
    for name, value in settings.items():
        if isinstance(value, Mapping) and len(value) <= 1:
            value = next(iter(value.values()), None)
        parts.append(f"{SYMBOLS.get(name, name)} = {text(value)}")
    return [f"Settings: {', '.join(parts)}."] if parts else []


def sampling_summary(
    sampler: Sampler, before: Data, after: Data, columns: Sequence[Column], notes: Sequence[str]
) -> Document:
    kept = sampler.choice_.positions
    n_rows = len(before), len(kept), len(after)
    counts, pictures = _class_counts(before, after), sampling_pictures(before, after, kept)
    return counts_summary(sampler, n_rows, before.target, counts, columns, pictures, notes)


def counts_summary(
    sampler: Sampler,
    n_rows: tuple[int, int, int],
    target: Target | None,
    counts: Mapping[str, Ints],
    columns: Sequence[Column],
    pictures: Sequence[Picture],
    notes: Sequence[str] = (),
) -> Document:
    """`n_rows` are those before, kept and after; `counts` each class's "before" and "after"."""
    before, kept, after = n_rows
    settings, reading = sampler.details_ | distance_settings(sampler), TargetReading.of(target)
    notes, classes = [*notes, *sampler.notes_], []
    blocks: list[Element] = []
    if target is not None and not target.is_numeric:
        lines = np.c_[counts["before"], counts["after"]].tolist()
        for label, (was, now) in zip(target.classes.tolist(), lines, strict=True):
            classes.append({"class": label, "before": was, "after": now})
        shown = [(str(c["class"]), c["before"], c["after"]) for c in classes[:MAX_CLASSES]]
        heading = "Class" if reading.kind == "classes" else "Label"
        blocks.append(Grid("", (heading, "Before", "After"), shown))
        if rest := len(classes) - len(shown):
            blocks.append(f"--json lists the other {rest:,} {reading.kind}.")
    blocks += _size_search(settings) if "curve" in settings else settings_lines(settings)
    blocks += [*notes, *pictures, *reading.blocks(columns)]
    facts = {
        "method": sampler.name,
        "settings": settings,
        "rows": {"before": before, "after": after, "kept": kept, "made": after - kept},
        "target_kind": reading.kind,
        "classes": classes,
        "columns": columns_facts(columns),
        "notes": notes,
    }
    added = f" and added {after - kept:,}" if after > kept else ""
    return Document(f"{sampler.name} kept {kept:,} of {before:,} rows{added}.", blocks, facts)


def _class_counts(before: Data, after: Data) -> dict[str, Ints]:
    if before.target is None or after.target is None:
        return {}
    return {"before": before.target.counts, "after": after.target.counts}

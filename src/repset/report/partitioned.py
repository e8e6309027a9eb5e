"""The summaries of jobs on partitions. Their figures are exact, and their pictures show samples."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.distributed.results import PartitionedChoice
from repset.distributed.rows import PartitionedRows
from repset.distributed.splits import PartitionedSplit
from repset.errors import counted
from repset.report.columns import target_reading
from repset.report.document import Document, Picture
from repset.report.plots.classes import class_bars
from repset.report.plots.columns import most_changed
from repset.report.plots.maps import row_map
from repset.report.sampling import class_counts, counts_summary
from repset.report.splitting import counted_parts, parts_summary, with_scheme
from repset.sampler import Sampler
from repset.splitting import Plan, Splitter
from repset.tables import Data


def choice_summary(
    sampler: Sampler, rows: PartitionedRows, choice: PartitionedChoice, samples: Mapping[str, Data]
) -> Document:
    """`samples` are of the rows before and after, if pictures are wanted."""
    classes = []
    if rows.has_classes:
        classes = class_counts(rows.target.classes, rows.counts, choice.sizes)
    kept, after = int(choice.kept.sum()), int(choice.sizes.sum())
    counts = {"before": rows.counts, "after": choice.sizes}
    pictures = _pictures(rows, counts, samples.get("before"), samples, as_shares=False)
    return counts_summary(
        sampler, len(rows), kept, after - kept, classes, rows.columns, (), pictures, rows.is_numeric
    )


def split_summary(
    splitter: Splitter,
    rows: PartitionedRows,
    plan: Plan,
    split: PartitionedSplit,
    folders: Sequence[Any],
    samples: Mapping[str, Data],
) -> Document:
    """`samples` are of the rows "before", and of each part, if pictures are wanted."""
    labels = rows.target.classes if rows.has_classes else np.zeros(1)
    parts = counted_parts(plan, labels, split.counts)
    for part, asked in zip(parts, plan.sizes.tolist(), strict=True):
        part["asked"] = asked
        if not rows.has_classes:
            del part["classes"]
    notes = list(rows.notes)
    if split.time_notes is None and (worst := max(abs(p["rows"] - p["asked"]) for p in parts)):
        notes.append(f"Whole groups make a part up to {counted(worst, 'row')} off its size.")
    counts = dict(zip(plan.names, split.counts.T, strict=True))
    views = {name: samples[name] for name in plan.names if name in samples}
    pictures = _pictures(rows, counts, samples.get("before"), views, as_shares=True)
    target = target_reading(len(labels) * rows.has_classes, rows.is_numeric)
    summary = parts_summary(splitter, plan, parts, folders, notes, pictures=pictures, target=target)
    return with_scheme(summary, split.leaks, split.time_notes)


def _pictures(
    rows: PartitionedRows,
    counts: Mapping[str, Ints],
    whole: Data | None,
    views: Mapping[str, Data],
    as_shares: bool,
) -> list[Picture]:
    pictures = []
    if rows.has_classes:
        classes = rows.target.classes.tolist()
        bars = partial(class_bars, classes=classes, counts=counts, as_shares=as_shares)
        pictures.append(Picture("Rows in each class", bars))
    if whole is None or any(data.table.schema.fault for data in (whole, *views.values())):
        return pictures
    first, *_, last = views
    columns = partial(most_changed, first=views[first], second=views[last], names=(first, last))
    return [
        *pictures,
        Picture("Map of a sample of the rows", partial(row_map, whole=whole, views=views)),
        Picture(f"Columns that differ most between samples of {first} and {last}", columns),
    ]

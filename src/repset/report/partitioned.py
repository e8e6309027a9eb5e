"""The summaries of jobs on partitions. Their figures are exact, and their pictures show samples."""

from collections.abc import Mapping, Sequence

from repset.distributed.results import PartitionedChoice
from repset.distributed.rows import PartitionedRows
from repset.distributed.splits import PartitionedSplit
from repset.report.document import Document, Picture
from repset.report.plots.labels import class_pictures
from repset.report.sampling import counts_summary
from repset.report.splitting import part_pictures, parts_facts, parts_summary
from repset.sampler import Sampler
from repset.splitting import Plan, Splitter
from repset.tables import Data


def choice_summary(
    sampler: Sampler, rows: PartitionedRows, choice: PartitionedChoice, samples: Mapping[str, Data]
) -> Document:
    """`samples` are of the rows before and after, if pictures are wanted."""
    target, counts = rows.known_target, {"before": rows.counts, "after": choice.sizes}
    n_rows = len(rows), int(choice.kept.sum()), int(choice.sizes.sum())
    pictures = class_pictures(target, counts) + _pictures(samples, list(counts))
    return counts_summary(sampler, n_rows, target, counts, rows.columns, pictures)


def split_summary(
    splitter: Splitter,
    rows: PartitionedRows,
    plan: Plan,
    split: PartitionedSplit,
    folders: Sequence[str],
    samples: Mapping[str, Data],
) -> Document:
    """`samples` are of the rows "before", and of each part, if pictures are wanted."""
    target, counts = rows.known_target, dict(zip(plan.names, split.counts.T, strict=True))
    parts = parts_facts(plan, split.counts.sum(axis=0).tolist(), target, counts)
    pictures = class_pictures(target, counts, as_shares=True) + _pictures(samples, plan.names)
    return parts_summary(
        splitter, plan, parts, target, folders, pictures, split.leaks, split.time_notes, rows.notes
    )


def _pictures(samples: Mapping[str, Data], names: Sequence[str]) -> list[Picture]:
    if not samples or any(data.table.schema.fault for data in samples.values()):
        return []
    return part_pictures(samples["before"], names, samples.__getitem__, are_samples=True)

"""The list of doubtful labels, and what it amounts to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from repset.arrays import Array, Floats, Ints
from repset.auditing import Finding
from repset.auditing.copies import share_in_natural_conflicts, usual_search
from repset.errors import counted, listing
from repset.neighbors import Search
from repset.selection.wrong_labels.scores import LabelScores, score_labels
from repset.tables import Data, Target, target_of

N_SIMILAR = 3
MIN_OVERLAP = 0.02  # of the rows


@dataclass(frozen=True, eq=False, repr=False)
class DoubtfulLabels:
    """Every row's label, judged by models that have not seen it. Rows count from 0.

    Attributes:
        rows: Those to review, worst first.
        n_wrong: The estimated number of wrong labels, which is where `rows` ends by default.
        scores: For every row, the chance that its label is wrong.
        given: For every row, its label or value.
        suggested: For every row, the likeliest other label, or the value predicted.
    """

    rows: Ints
    n_wrong: int
    scores: Floats
    given: Array
    suggested: Array
    data: Data = field(repr=False)
    label_scores: LabelScores = field(repr=False)

    def __repr__(self) -> str:
        return f"<DoubtfulLabels: {len(self.rows):,} of {len(self.scores):,} rows listed>"

    @property
    def target(self) -> Target:
        return target_of(self.data)

    def similar(self, rows: Ints) -> list[list[int]]:
        """For each of these rows, the most similar ones that disagree with it, nearest first.

        They have the suggested label or, for numbers, are not doubtful themselves.
        """
        table, target = self.data.table, self.target
        found = np.full((len(rows), N_SIMILAR), -1)
        is_trusted = np.ones(len(table), bool)
        is_trusted[self.rows[: self.n_wrong]] = False
        wanted = np.zeros(len(rows)) if target.is_numeric else self.label_scores.suggested[rows]
        for label in np.unique(wanted):
            among = is_trusted & (target.is_numeric | (target.values == label))
            queries = wanted == label
            found[queries] = self._search.nearest(N_SIMILAR, rows[queries], among).rows
        return [[row for row in some if row >= 0] for some in found.tolist()]

    def to_arrow(self, most: int | None = None) -> pa.Table:
        """The rows to review, or the first of them."""
        rows = self.rows[:most]
        return pa.table(
            {
                "row": rows,
                "given": label_cells(self.given[rows]),
                "suggested": label_cells(self.suggested[rows]),
                "score": self.scores[rows],
                "similar": pa.array(self.similar(rows), pa.list_(pa.int64())),
            }
        )

    def finding(self, columns: tuple[str, ...]) -> Finding | None:
        if not self.n_wrong:
            return None
        what = "value" if self.target.is_numeric else "label"
        text = (
            f"About {counted(self.n_wrong, what)} of {len(self.scores):,} "
            f"({self.n_wrong / len(self.scores):.1%}) may be wrong."
        )
        remedy = (
            "Review them with `repset audit --out suspects.csv`, or remove them with "
            "`repset select --method clean-labels`."
        )
        if share_in_natural_conflicts(self.data, self.rows[: self.n_wrong]) > 0.5:
            text += (
                f" But they may all be right: most look exactly like rows with another {what}, "
                "which noisy or missing columns would explain as well."
            )
            remedy = "Check some against their source first: `repset audit --out suspects.csv`."
        return Finding("labels", columns, self.n_wrong, text, remedy)

    def notes(self) -> list[str]:
        """Sentences on the rows that the models dispute, but that are not listed."""
        notes, n_overlapping = [], self.label_scores.n_disputed - self.n_wrong
        if n_overlapping >= max(MIN_OVERLAP * len(self.scores), 1):
            rows = "further rows" if self.n_wrong else "rows"
            notes.append(
                f"The models would give another class to {n_overlapping:,} {rows}, but are not "
                "sure of those. There the classes merely overlap, which is no sign of wrong labels."
            )
        if len(spared := self.label_scores.spared):
            notes.append(
                f"No row of class {listing(self.target.classes[spared].tolist())} is doubted: the "
                "models recognise too few of its rows to say that one does not belong."
            )
        return notes

    @cached_property
    def _search(self) -> Search:
        return usual_search(self.data.table)


def doubtful_labels(data: Data, top: int | None, seed: int, n_jobs: int | None) -> DoubtfulLabels:
    order, target = data.canonical_order(), target_of(data)
    found = score_labels(data.take(order), np.random.default_rng(seed), n_jobs)
    rows, found = order[found.worst(top)], found.take(np.argsort(order))
    given, suggested = target.values, found.suggested
    if not target.is_numeric:
        given, suggested = target.classes[given], target.classes[suggested]
    return DoubtfulLabels(rows, found.n_wrong, found.scores, given, suggested, data, found)


def label_cells(labels: Array) -> pa.Array:
    """Labels as a column. Those of mixed types, such as 3 and "not 3", become text."""
    values = labels.tolist()
    return pa.array(values if len(set(map(type, values))) == 1 else labels.astype(str))

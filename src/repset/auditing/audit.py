"""Checking a table for wrong labels and leaks: `audit`."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import pyarrow as pa

from repset.auditing import Finding
from repset.auditing.columns import entities_and_time, find_giveaways
from repset.auditing.copies import find_copies
from repset.auditing.labels import DoubtfulLabels, doubtful_labels
from repset.errors import InputError, and_joined, counted
from repset.options import DecimalMark, Names, ReadOptions
from repset.runtime.result import Result
from repset.selection.wrong_labels.scores import KINDS, obstacle
from repset.splitting import guard
from repset.tables import Role
from repset.tables.dataset import Dataset, read_dataset

FINDING_NAMES = {
    "copies": "copies",
    "conflicts": "conflicting rows",
    "entity": "repeated entities",
    "time": "drift in time",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """What `audit` found. `to_pandas()` gives the rows to review, and `print` every finding.

    Attributes:
        findings: Each has a `kind`, its `columns`, a `text` and a `remedy`.
        labels: Each row's score and suggested label; None if the labels could not be judged.
        notes: Sentences on what is no fault, or could not be checked.
    """

    findings: tuple[Finding, ...]
    labels: DoubtfulLabels | None
    notes: tuple[str, ...]
    dataset: Dataset = field(repr=False)

    @property
    def headline(self) -> str:
        return f"{self._gist()}."

    def __str__(self) -> str:
        return "\n".join([self.headline, *map(str, self.findings), *self.notes])

    def to_arrow(self) -> pa.Table:
        """The rows to review, worst first, each with the most similar rows that disagree."""
        if self.labels is None:
            return pa.table(
                {name: [] for name in ("row", "given", "suggested", "score", "similar")}
            )
        return self.labels.to_arrow()

    def _gist(self) -> str:
        kinds = [finding.kind for finding in self.findings]
        parts = [FINDING_NAMES[kind] for kind in dict.fromkeys(kinds) if kind in FINDING_NAMES]
        if self.labels is not None and self.labels.n_wrong:
            what = "doubtful value" if self.labels.target.is_numeric else "doubtful label"
            parts.insert(0, counted(self.labels.n_wrong, what))
        if n_giveaways := kinds.count("giveaway"):
            parts.insert(0, counted(n_giveaways, "give-away column"))
        if not parts:
            unjudged = "The labels could not be judged, and no leak was found"
            return unjudged if self.labels is None else "Found no sign of wrong labels, and no leak"
        return f"Found {and_joined(parts)}"


def audit(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    time: Any = None,
    test: Any = None,
    top: int | None = None,
    positive: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
) -> Audit:
    """Find doubtful labels, give-away columns, copies, and entities or time that would leak.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> y[[5, 20, 150]] = 2, 2, 0
    >>> sorted(audit(X, y, top=3).labels.rows.tolist())
    [5, 20, 150]

    Args:
        X: A table, or the path of a file.
        y: Classes or numbers, or the name of the file's target column.
        groups: For each row its group, or the names of columns, or "none". No row is judged by a
            model that saw its group. By default, entities and copies are the groups.
        time: The rows' time or its column, if it is known; or "none", not to look for one.
        test: Rows that must share nothing with these: a pair of X and y, or a file.
        top: List this many rows, in place of the estimated number of wrong labels.
        positive: Classes to set against the rest.
        random_state: Seeds the models.
        n_jobs: The number of threads. None uses every core.
        ignore: Columns that no model will use.
        categorical: Columns to read as categories.
        numeric: Columns to read as numbers.
        decimal: The decimal mark, where the table leaves it open.
        day_first: Whether 01/02/2024 is 1 February, where the table leaves it open.
        encoding: A text file's encoding.
        separator: The character between a text file's cells.
        sheet: The Excel sheet, by name or number.
        header: Whether a file's first row names the columns.
    """
    options = ReadOptions.among(locals())
    dataset = read_dataset(
        X,
        y,
        groups=groups,
        time=time,
        positive=positive,
        test=test,
        accepted=KINDS,
        options=options,
    )
    return audit_dataset(dataset, top, random_state, n_jobs)


def audit_dataset(dataset: Dataset, top: int | None, seed: int, n_jobs: int | None) -> Audit:
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise InputError(f"top (--top) is a number of rows, from 1 up; not {top!r}.")
    guarded, test = guard(dataset.data), None if dataset.test is None else dataset.test.data
    data, labels = guarded.data, None
    findings = [giveaway.finding(len(data)) for giveaway in find_giveaways(data)]
    if reason := obstacle(data):
        notes = [reason]
    else:
        labels = doubtful_labels(data, top, seed, n_jobs)
        notes = labels.notes()
        findings += filter(None, [labels.finding(tuple(dataset.names(Role.TARGET)))])
    findings += [*find_copies(data, test, n_jobs), *entities_and_time(guarded, test)]
    return Audit(tuple(findings), labels, tuple(notes), dataset)

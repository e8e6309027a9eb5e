"""Random under- and over-sampling, of classes, of rare numbers or of several labels.

A label's imbalance ratio is the commonest label's count over its own. It is rare if that is above
the mean ratio (Charte et al. 2015), so the *level* between rare and common is the harmonic mean of
the counts.
"""

from numbers import Real
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError, warn
from repset.parameters import Between, Seeded
from repset.runtime.compiling import kernel
from repset.sampler import Choice, OverSampler, Rows, Sampler, Synthetic, UnderSampler
from repset.sampler.base import check_classes
from repset.sampler.choice import NOT_DRAWN
from repset.sampler.relevance import Relevance
from repset.sampler.strategy import Sizes, check_additions
from repset.tables import Kind, TargetKind

MAX_CHANGE = 0.25  # of the rows, unless a ratio is given


class AnyTarget(Relevance, Sampler):
    """A sampler for classes, to which rare and common values are two classes; and for labels."""

    target_kinds = (
        TargetKind.CLASSES | TargetKind.CLASSES_FIRST | TargetKind.NUMBER | TargetKind.LABELS
    )

    def _choose_by_class(self, rows: Rows) -> Choice:
        raise NotImplementedError

    def _choose_by_label(self, rows: Rows) -> Choice:
        raise NotImplementedError

    def _choose(self, rows: Rows) -> Choice:
        if rows.has_labels:
            if self.names_rare_values:
                raise InputError("relevance, above and below need a numeric target.")
            return self._choose_by_label(rows)
        if rows.has_classes and not self.names_rare_values:
            check_classes(rows)
            return self._choose_by_class(rows)
        ranked = self._by_rarity(rows, self._is_strict)
        return Choice.adding(len(rows), []) if ranked is None else self._choose_by_class(ranked)


class RandomUnderSampler(AnyTarget, Seeded, UnderSampler):
    """Keep a random part of each large class.

    It also thins the rows with common values of a numeric target, or with only the common ones of
    several labels (ML-RUS, Charte et al. 2015).

    Args:
        replacement: Whether a row may be drawn, and so returned, more than once.

    Examples:
        >>> X, y = [[1.5], [2.5], [3.5], [9.5]], ["a", "a", "a", "b"]
        >>> RandomUnderSampler().fit_resample(X, y)[1]
        ['a', 'b']
    """

    name = "random-under"
    jobs = ("balance",)

    replacement: bool = False

    def _choose_by_class(self, rows: Rows) -> Choice:
        sizes = self._sizes(rows)
        reduced = sizes < rows.counts
        drawn = [
            rows.rng.choice(rows.of_class(label), sizes[label], replace=self.replacement)
            for label in np.flatnonzero(reduced)
        ]
        untouched = np.flatnonzero(~reduced[rows.labels])
        kept = np.concatenate([untouched, *drawn])
        return Choice(kept, NOT_DRAWN, undrawn=np.ones(len(rows), dtype=bool))

    def _choose_by_label(self, rows: Rows) -> Choice:
        if self.replacement:
            raise InputError("With several labels, rows are removed one by one: no replacement.")
        kept = rows_to_spare(rows, label_ratio(self.sampling_strategy))
        return Choice(kept, NOT_DRAWN, undrawn=np.ones(len(rows), dtype=bool))


class RandomOverSampler(AnyTarget, Seeded, OverSampler):
    """Add copies of rows drawn at random from each small class.

    It also copies the rows with rare values of a numeric target, or with the rare ones of several
    labels (ML-ROS, Charte et al. 2015).

    Args:
        shrinkage: Adds normal noise to the copies' numbers and dates, within each column's range.
            1 is the smoothed bootstrap of Menardi and Torelli (2014).

    Examples:
        >>> RandomOverSampler().fit_resample([[1.5], [2.5], [9.5]], ["a", "a", "b"])
        ([[1.5], [2.5], [9.5], [9.5]], ['a', 'a', 'b', 'b'])
    """

    name = "random-over"
    jobs = ("balance",)

    shrinkage: Annotated[float, Between(0, 1000)] | None = None

    def _choose_by_class(self, rows: Rows) -> Choice:
        parts = []
        for label, count in self._additions(rows, self._is_dense(rows)).items():
            members = rows.of_class(label)
            parts.append(self._copies(rows, members, rows.rng.choice(members, count)))
        return Choice.adding(len(rows), parts)

    def _choose_by_label(self, rows: Rows) -> Choice:
        drawn = rows_to_copy(rows, label_ratio(self.sampling_strategy))
        check_additions(len(drawn), rows, self._is_dense(rows))
        parts = [self._copies(rows, np.unique(drawn), drawn)] if len(drawn) else []
        return Choice.adding(len(rows), parts)

    def _is_dense(self, rows: Rows) -> bool:
        return bool(self.shrinkage) or not rows.data.table.is_sparse

    def _copies(self, rows: Rows, members: Ints, drawn: Ints) -> Synthetic:
        values = _smoothed(rows, members, drawn, self.shrinkage) if self.shrinkage else None
        why = "a random copy" + (", with noise" if self.shrinkage else "")
        return Synthetic.from_templates(values, drawn, why)


def _smoothed(rows: Rows, members: Ints, drawn: Ints, shrinkage: float) -> Floats:
    measured = np.array([c.kind in (Kind.NUMBER, Kind.DATE) for c in rows.data.table.features])
    width = np.count_nonzero(measured)
    silverman = (4 / ((width + 2) * len(members))) ** (1 / (width + 4))
    deviations = np.ma.masked_invalid(rows.values[members]).std(axis=0).filled(0) * measured
    noise = rows.rng.normal(0, shrinkage * silverman * deviations, (len(drawn), len(deviations)))
    return (rows.values[drawn] + noise).clip(*rows.ranges)


def label_ratio(strategy: Sizes) -> float | None:
    """The ratio that `sampling_strategy` gives, or None for the paper's rule."""
    if isinstance(strategy, Real) and float(strategy) > 0:
        return float(strategy)
    if not (isinstance(strategy, str) and strategy == "auto"):
        raise InputError(
            "With several labels, sampling_strategy is 'auto', or a ratio above 0 and up to 1."
        )
    return None


def mean_level(counts: Ints) -> float:
    occurring = counts[counts > 0]
    return round(len(occurring) / (1 / occurring).sum(), 9) if len(occurring) else 0.0


def shortfalls(rows: Rows, ratio: float | None) -> Ints:
    """How many rows each label lacks to reach the mean level, or `ratio` of the commonest."""
    counts = rows.counts
    level = np.ceil(mean_level(counts) if ratio is None else round(ratio * counts.max(), 9))
    lacking: Ints = np.where(counts > 0, int(level) - counts, 0).clip(0)
    if lacking.any():
        rare = f"{np.count_nonzero(lacking):,} of the {len(counts):,} labels"
        rows.notes.append(f"Rare: the {rare} with under {level:,.0f} rows.")
    else:
        warn(f"There is nothing to add: no label has under {level:,.0f} rows.")
    return lacking


def rows_to_copy(rows: Rows, ratio: float | None) -> Ints:
    """ML-ROS: each rare label in turn copies one of its rows, until it is rare no more."""
    marks, lacking = rows.target.values, shortfalls(rows, ratio)
    drawn, turns = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for label in np.argsort(rows.counts, kind="stable"):
        if lacking[label] > 0:
            drawn.append(rows.rng.choice(np.flatnonzero(marks[:, label]), lacking[label]))
            turns.append(np.arange(lacking[label]))
            lacking -= marks[drawn[-1]].sum(axis=0)
    copies = np.concatenate(drawn)[np.argsort(np.concatenate(turns), kind="stable")]
    if ratio is None and len(copies) > (most := int(MAX_CHANGE * len(rows))):
        rows.notes.append(f"Copying stopped at {MAX_CHANGE:.0%} more rows. A ratio has no limit.")
        return copies[:most]
    return copies


def rows_to_spare(rows: Rows, ratio: float | None) -> Mask:
    """ML-RUS: random rows go, as long as that takes none of their labels under the level.

    Having no label counts as one more label, so that a mass of such rows is thinned too.
    """
    marks, counts = rows.target.values, rows.counts
    rarest = counts[counts > 0].min(initial=len(rows))
    level = int(np.ceil(mean_level(counts) if ratio is None else round(rarest / ratio, 9)))
    held = csr_array(np.c_[marks, ~marks.any(axis=1)])
    spare = np.bincount(held.indices).astype(np.int64) - max(level, 1)
    most = int(MAX_CHANGE * len(rows)) if ratio is None else len(rows)
    kept = np.ones(len(rows), dtype=bool)
    starts, labels = held.indptr.astype(np.int64), held.indices.astype(np.int64)
    _thin(rows.rng.permutation(len(rows)), starts, labels, spare, most, kept)
    if kept.all():
        warn(f"There is nothing to reduce: every row has a label with {level:,} rows or fewer.")
    elif np.count_nonzero(~kept) == most:
        rows.notes.append(f"Removal stopped at {MAX_CHANGE:.0%} of the rows. A ratio has no limit.")
    else:
        rows.notes.append(f"Every row that is left has a label with {level:,} rows or fewer.")
    return kept


@kernel
def _thin(order: Ints, starts: Ints, labels: Ints, spare: Ints, most: int, kept: Mask) -> None:
    for row in order:
        own = labels[starts[row] : starts[row + 1]]
        is_spare = most > 0
        for label in own:
            is_spare &= spare[label] > 0
        if is_spare:
            kept[row] = False
            most -= 1
            for label in own:
                spare[label] -= 1

"""Random under- and over-sampling, of classes, of rare numbers or of several labels."""

from typing import Annotated

import numpy as np

from repset.arrays import Floats, Ints
from repset.balancing.rare_labels import label_ratio, rows_to_copy, rows_to_spare
from repset.errors import InputError
from repset.parameters import Between, Seeded
from repset.sampler import Choice, OverSampler, Rows, Sampler, Synthetic, UnderSampler
from repset.sampler.base import check_classes
from repset.sampler.choice import NOT_DRAWN
from repset.sampler.relevance import Relevance
from repset.sampler.strategy import check_additions
from repset.tables import Kind, TargetKind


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

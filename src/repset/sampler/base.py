"""The base class of every method that removes or adds rows."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, TargetTags

from repset.arrays import Array, Ints
from repset.errors import InputError, listing, warn
from repset.parameters import DistanceParameters, TableParameters
from repset.sampler.choice import Choice
from repset.sampler.rows import ClassCounts, Rows
from repset.tables import (
    Column,
    Data,
    Table,
    Target,
    TargetKind,
    check_kind,
    read_data,
    read_table,
    target_of,
)

Job: TypeAlias = Literal["balance", "select"]


@dataclass
class TableTags(InputTags):
    sparse: bool = True
    string: bool = True
    allow_nan: bool = True
    dataframe: bool = True


@dataclass
class IndexTags:
    sample_indices: bool = True


@dataclass
class SamplerTags(Tags):
    input_tags: TableTags = field(default_factory=TableTags)
    sampler_tags: IndexTags = field(default_factory=IndexTags)


class Sampler(TableParameters):
    """Chooses rows from a table. A subclass gives its `name` and `jobs`, and fills `_choose`.

    >>> import repset
    >>> X, y = [[0], [1], [2], [3], [10], [11]], list("aaaabb")
    >>> sampler = repset.NearMiss(n_neighbors=1)
    >>> sampler.fit_resample(X, y)
    ([[2], [3], [10], [11]], ['a', 'a', 'b', 'b'])
    >>> sampler.sample_indices_
    array([2, 3, 4, 5])

    Attributes:
        sample_indices_: The ascending positions in X of the real rows kept. If the new rows are
            all copies, their positions follow.
        record_: An Arrow table of every row's fate (kept, removed or made) and the reason.
        sample_weight_: The weights of the returned rows, or None.
        groups_: The groups of the returned rows, or None.
        columns_: How each column was read, and whether it was used.
        details_: What the method chose or measured, such as an automatic k.
        notes_: Sentences on anything else that shaped the result.
        n_features_in_: The number of columns, used or not.
        feature_names_in_: Their names, where they have any.
    """

    name: ClassVar[str]
    jobs: ClassVar[tuple[Job, ...]]
    target_kinds: ClassVar[TargetKind] = TargetKind.CLASSES
    """The kinds of target that the method takes."""
    row_limit: ClassVar[int | None] = None
    """The most rows that a method which cannot scale will take."""
    beyond_limit: ClassVar[str] = "representative"
    """The method to suggest for more rows than `row_limit`."""
    _is_strict = True
    # Weights and groups that are routed to a model or to its folds must not stop at a sampler.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": False, "groups": False}
    __metadata_request__fit_resample = __metadata_request__fit
    _sampling_type = "bypass"  # tells imbalanced-learn's bagging how to set `sampling_strategy`

    def _choose(self, rows: Rows) -> Choice:
        raise NotImplementedError

    def fit_resample(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> tuple[Any, Any]:
        """Return the chosen rows of `X` and `y`, each in the type that it came in.

        Real rows come back untouched and in their order; new ones follow. `sample_weight` and
        `groups` follow their rows into `sample_weight_` and `groups_`.
        """
        data = self._read(X, y, sample_weight, groups)
        result = self._fit(data, strict=True).apply(data)
        self.groups_ = _as_given(groups, result.groups, result.table)
        table = result.table if isinstance(X, Table) else result.table.to_native()
        return table, _as_given(y, result.target, result.table)

    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the rows, and only set the attributes."""
        data = self._read(X, y, sample_weight, groups)
        choice, self.groups_ = self._fit(data, strict=True), None
        if groups is not None:
            result = choice.apply(data)
            self.groups_ = _as_given(groups, result.groups, result.table)
        return self

    def resample(self, data: Data, *, strict: bool = False) -> Data:
        """`fit_resample`, for data that has been read already.

        A fold or a member of an ensemble can go on past a tiny class; a `strict` run stops there.
        """
        self.check_parameters()
        data = replace(data, table=read_table(data.table, self.read_options()))
        return self._fit(data, strict).apply(data)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the returned columns, which are those given."""
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def __sklearn_tags__(self) -> Any:
        target_tags = TargetTags(required=TargetKind.NONE not in self.target_kinds)
        return SamplerTags(estimator_type="sampler", target_tags=target_tags)

    @property
    def record_(self) -> pa.Table:
        return self.choice_.record(self.n_rows_in_)

    def set_fitted(
        self, columns: tuple[Column, ...], details: dict[str, Any], notes: tuple[str, ...]
    ) -> None:
        """Describe a run on partitions, which has no results for single rows."""
        for name in ("choice_", "n_rows_in_", "sample_indices_", "sample_weight_", "groups_"):
            self.__dict__.pop(name, None)
        self.columns_, self.details_, self.notes_ = columns, details, notes

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
        self.check_parameters()
        accepted = self.target_kinds | TargetKind.SEVERAL  # so that a refusal can name the method
        return read_data(
            X, y, sample_weight, groups, accepted=accepted, options=self.read_options()
        )

    def _fit(self, data: Data, strict: bool) -> Choice:
        if self.row_limit is not None and len(data) > self.row_limit:
            raise InputError(
                f"{self.name} takes up to {self.row_limit:,} rows, and this table has "
                f"{len(data):,}. Use {self.beyond_limit}, which scales."
            )
        self._check_target(data)
        self._is_strict = strict
        self.choice_ = choice = self._decide(data)
        self.n_rows_in_ = len(data)
        self.sample_indices_ = _sample_indices(choice)
        self._note_columns(data.table)
        self.sample_weight_ = choice.result_weights(data)
        self.columns_, self.details_, self.notes_ = data.table.columns, choice.details, choice.notes
        return choice

    def _check_target(self, data: Data) -> None:
        if data.target is None and TargetKind.NONE in self.target_kinds:
            return
        name = getattr(self, "name", type(self).__name__)
        check_kind(target_of(data).kind, self.target_kinds, name)

    def _decide(self, data: Data) -> Choice:
        """Run `_choose` in canonical order. Only a sampler made of others replaces this."""
        rows = Rows(data, self)
        if self.target_kinds is TargetKind.CLASSES:
            check_classes(rows)
        choice = self._choose(rows)
        if rows.has_classes:
            choice = _with_every_class(choice, rows)
        return replace(choice, notes=tuple(rows.notes)).renumbered(rows.order)


class DistanceSampler(DistanceParameters, Sampler):
    """A sampler that uses `rows.search`."""


def check_classes(rows: ClassCounts) -> None:
    if len(rows.classes) < 2:
        raise InputError(
            f"Every row has the class {listing(map(rows.name, rows.classes))}, and this method "
            "needs two or more. Check that the target is the right column."
        )


def _sample_indices(choice: Choice) -> Ints:
    synthetic = choice.synthetic
    copies = (
        synthetic.parents[:, 0] if synthetic and synthetic.values is None else choice.positions[:0]
    )
    indices = np.concatenate([choice.positions, copies])
    # imbalanced-learn's batch generators shuffle these in place. Where they leave out synthetic
    # rows, that must fail, or the batches would be unbalanced.
    indices.flags.writeable = synthetic is None or synthetic.values is None
    return indices


def _as_given(given: Any, values: Target | None, table: Table) -> Any:
    """Labels or groups in the type that they came in, with the index of `table`."""
    return values if values is None or isinstance(given, Target) else values.to_native(like=table)


def _with_every_class(choice: Choice, rows: Rows) -> Choice:
    """The choice, and the rows that keep a class from vanishing."""
    present = rows.counts == 0
    present[rows.labels[choice.kept]] = True
    if choice.synthetic:
        present[rows.labels[choice.synthetic.parents[:, 0]]] = True
    if present.all():
        return choice
    names = listing(map(rows.name, np.flatnonzero(~present)))
    spared = vanishing = ~present[rows.labels]
    if choice.reserve is not None:
        spared = vanishing & ~np.isin(rows.labels, rows.labels[choice.reserve])
        spared[choice.reserve] = vanishing[choice.reserve]
    kept = "all of them are" if (spared == vanishing).all() else "the best of them are"
    warn(f"No row of class {names} would be left, so {kept} kept.")
    why_kept = np.where(spared, "its class would vanish", np.asarray(choice.why_kept, dtype=object))
    return replace(choice, kept=np.r_[choice.positions, np.flatnonzero(spared)], why_kept=why_kept)

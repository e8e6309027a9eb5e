"""A table's features as numbers, for estimators that cannot read a table."""

import re
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.space.words import Texts
from repset.tables import Data, Kind, Table, TargetKind, target_of

MAX_LEVELS = 64
MAX_MEANS = 10  # columns of target means for each category column
MEAN_FOLDS = 5
PRIOR_ROWS = 5  # a level's mean is shrunk as if it had so many more rows with the overall mean
# scikit-learn's trees take values within 1e-7 for equal, and float32 cannot square one past 1e19.
MIN_SPAN, LARGEST = 1e-5, 1e18


class Encoder:
    """Turns tables into matrices, by rules that it learns from the training rows.

    Dates and numbers of an extreme size run from 0 to 1, and other numbers stay as they are. Each
    category column becomes a 0/1 column for each of its commonest levels. If it has more levels
    than that, the mean target of each row's level is added, so that no level is lost. Free
    text becomes its words' TF-IDF weights or, where rows must be dense, their main axes.

    Args:
        keep_missing: Whether missing numbers stay NaN. Otherwise they get their column's mean.
        keep_sparse: Whether the matrix may be sparse, as for a sparse table or for text.
        max_levels: The most levels of one column to tell apart directly.
    """

    def __init__(
        self, keep_missing: bool = False, keep_sparse: bool = False, max_levels: int = MAX_LEVELS
    ) -> None:
        self._keep_missing, self._sparse, self._max_levels = keep_missing, keep_sparse, max_levels

    def fit_transform(self, data: Data) -> Any:
        """Learn the rules from the training rows, and encode those."""
        self._texts = Texts(data.table)
        self._adds_words = self._sparse and bool(self._texts.words)
        self._keep_missing &= not self._adds_words  # few models take NaN in a sparse matrix
        data = replace(data, table=(table := self._without_texts(data.table)))
        self._sparse = self._sparse and table.is_sparse and not table.is_category.any()
        self._numbers = np.flatnonzero(~table.is_category)
        self._levels: dict[int, Ints] = {}
        self._means: dict[int, Floats] = {}
        if self._sparse:
            self._learn_sparse(table)
            return self.transform(table)
        self._learn_numbers(table)
        training_means = []
        for place in np.flatnonzero(table.is_category & ~table.is_text).tolist():
            codes, n_levels = _level_codes(table, place)
            counts = np.bincount(codes, minlength=n_levels + 1)[:n_levels]
            size = np.clip(np.count_nonzero(counts), 1, self._max_levels)
            self._levels[place] = np.sort(np.argsort(-counts, kind="stable")[:size])
            if np.count_nonzero(counts) > size:
                self._means[place], held_out = _target_means(data, codes, n_levels + 1)
                training_means.append(held_out)
        return self._with_words(table, self._joined(table, training_means))

    def transform(self, table: Table) -> Any:
        if self._sparse:
            matrix = _sparse_values(table)
            missing = np.isnan(matrix.data)
            matrix.data[missing] = self._fill[matrix.indices[missing]]
            return matrix
        table = self._without_texts(table)
        means = [of[_level_codes(table, place)[0]] for place, of in self._means.items()]
        return self._with_words(table, self._joined(table, means))

    @property
    def sources(self) -> Ints:
        """For each column of the matrix, the number of the feature that it comes from."""
        marks = [np.full(len(top), place) for place, top in self._levels.items()]
        means = [np.full(of.shape[1], place) for place, of in self._means.items()]
        words = [
            np.full(of.n_words, at) for at, of in self._texts.words.items() if self._adds_words
        ]
        return self._texts.sources[np.concatenate([self._numbers, *marks, *means, *words])]

    def _without_texts(self, table: Table) -> Table:
        return table if self._adds_words else self._texts.table(table)

    def _with_words(self, table: Table, matrix: Any) -> Any:
        if not self._adds_words:
            return matrix
        from scipy.sparse import csr_matrix, hstack

        words = self._texts.words.items()
        weights = [of.weights(table.features[at], table.values[:, at]) for at, of in words]
        return hstack([csr_matrix(matrix), *weights], "csr")

    def _learn_sparse(self, table: Table) -> None:
        matrix = _sparse_values(table)
        missing, width = np.isnan(matrix.data), matrix.shape[1]
        known = len(table) - np.bincount(matrix.indices[missing], minlength=width)
        totals = np.bincount(matrix.indices[~missing], matrix.data[~missing], width)
        self._fill = totals / known.clip(1)

    def _learn_numbers(self, table: Table) -> None:
        numbers = table.values[:, self._numbers]
        known = np.count_nonzero(~np.isnan(numbers), axis=0)
        low, high = (np.nan_to_num(end.reduce(numbers, axis=0)) for end in (np.fmin, np.fmax))
        span = np.where(high > low, high - low, 1)
        is_date = np.array([table.features[at].kind is Kind.DATE for at in self._numbers], bool)
        is_extreme = (span < MIN_SPAN) | (np.maximum(-low, high) > LARGEST)
        self._scaled = np.flatnonzero(is_date | is_extreme | self._adds_words)  # as words run too
        self._low, self._span = low[self._scaled], span[self._scaled]
        self._fill = np.nansum(numbers, axis=0) / known.clip(1)
        if self._keep_missing:
            self._fill[known > 0] = np.nan

    def _number_columns(self, table: Table) -> Floats:
        numbers = table.values.take(self._numbers, axis=1)
        np.copyto(numbers, self._fill, where=np.isnan(numbers))
        numbers[:, self._scaled] = (numbers[:, self._scaled] - self._low) / self._span
        return numbers.clip(-LARGEST, LARGEST, out=numbers)  # new rows may lie far outside

    def _joined(self, table: Table, means: list[Floats]) -> Any:
        numbers = self._number_columns(table)
        marks = [table.values[:, [place]] == top for place, top in self._levels.items()]
        return np.hstack([numbers, *marks, *means]) if marks else numbers


class FrameEncoder(Encoder):
    """Turns tables into data frames, for boosters that split on categories themselves.

    The features keep their names and their order, and a category column stays one column. Where
    pandas is not installed, the result is a matrix, with each level as a number.

    Args:
        max_levels: Rarer levels become missing, and the level's mean target is added.
        missing_level: Whether a missing category is a level of its own.
        plain_names: Whether brackets and such become "_" in names, as LightGBM and XGBoost need.
    """

    def __init__(
        self, max_levels: int = 2**31, missing_level: bool = False, plain_names: bool = False
    ) -> None:
        super().__init__(keep_missing=True, max_levels=max_levels)
        self._missing_level, self._plain_names = missing_level, plain_names

    def _joined(self, table: Table, means: list[Floats]) -> Any:
        columns = dict(zip(self._numbers.tolist(), self._number_columns(table).T, strict=True))
        columns |= {place: self._level_numbers(table, place) for place in self._levels}
        names = [column.name for column in table.features]
        if self._plain_names:
            names = [re.sub(r'[\[\]{}<":,\n\r]', "_", name) for name in names]
        arrays = [columns[place] for place in range(len(names))]
        for place, of in zip(self._means, means, strict=True):
            names += [f"{names[place]} mean {number}" for number in range(of.shape[1])]
            arrays += list(of.T)
        if not has_pandas():
            return np.column_stack(arrays)
        import pandas as pd

        for place, top in self._levels.items():
            levels, codes = table.features[place].levels, np.nan_to_num(arrays[place], nan=-1)
            kept = [levels[code] for code in top.tolist() if code < len(levels)]
            arrays[place] = pd.Categorical.from_codes(codes.astype(np.intp), kept)
            if self._missing_level:
                arrays[place] = arrays[place].add_categories("").fillna("")
        if len({name.replace(" ", "_") for name in names} - {""}) < len(names):
            names = [f"{name}_{number}" for number, name in enumerate(names)]
        return pd.DataFrame(dict(zip(names, arrays, strict=True)))

    def _level_numbers(self, table: Table, place: int) -> Floats:
        """Each row's place among the levels kept, or NaN."""
        (codes, n_levels), top = _level_codes(table, place), self._levels[place]
        numbers = np.full(n_levels + 1, np.nan)
        numbers[top] = np.arange(len(top))
        numbers[n_levels] = np.nan
        return numbers[codes]


@cache
def has_pandas() -> bool:
    return find_spec("pandas") is not None


def _level_codes(table: Table, place: int) -> tuple[Ints, int]:
    """Each row's level, and the number of levels, which is the code of a missing or new one."""
    n_levels = len(table.features[place].levels)
    return np.fmin(table.values[:, place], n_levels).astype(np.intp), n_levels


def _target_means(data: Data, codes: Ints, n_codes: int) -> tuple[Floats, Floats]:
    """The mean target of each level, and for each row that of its level among other rows.

    For classes, there is a column for the share of each of the largest but the first. A model that
    saw a row's own label in its mean would trust that column too much.
    """
    target, weights = target_of(data), data.row_weights / data.row_weights.mean()
    if target.is_numeric:
        outcomes = target.values[:, None]
    elif target.kind is TargetKind.LABELS:
        outcomes = target.values[:, np.argsort(-target.counts, kind="stable")[:MAX_MEANS]]
    else:
        classes = np.argsort(-target.counts, kind="stable")[1 : MAX_MEANS + 1]
        outcomes = target.values[:, None] == classes
    # Copies of a row share its origin, and so its fold.
    _, firsts, originals = np.unique(data.table.origin, return_index=True, return_inverse=True)
    folds = firsts[originals] % MEAN_FOLDS
    sums = np.zeros((MEAN_FOLDS, n_codes, 1 + outcomes.shape[1]))
    np.add.at(sums, (folds, codes), np.c_[weights, weights[:, None] * outcomes])
    prior = PRIOR_ROWS * sums.sum(axis=(0, 1)) / len(data)
    whole = sums.sum(axis=0) + prior
    others = whole[codes] - sums[folds, codes]
    return whole[:, 1:] / whole[:, :1], others[:, 1:] / others[:, :1]


def _sparse_values(table: Table) -> Any:
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(table.stored, copy=True)
    # Built afresh, it gets the 32-bit indices that scikit-learn needs.
    return csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)

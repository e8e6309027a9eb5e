"""Are two tables alike?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from repset.arrays import Floats, Ints, Mask
from repset.comparing.energy import EXACT_ROWS, split_percentile
from repset.comparing.joining import stack
from repset.comparing.marginals import ColumnComparison, PValues, compare_column
from repset.comparing.multivariate import (
    JointTest,
    Moments,
    classifier_test,
    fasano_franceschini,
    moments,
)
from repset.errors import counted, listing
from repset.metrics.checks import check_alpha
from repset.metrics.significance import holm
from repset.options import DecimalMark
from repset.parameters import generator
from repset.runtime.progress import progress
from repset.runtime.result import Result, table_of
from repset.tables import Column, Data, Kind, Names, ReadOptions, Table

ORTHANT_ROWS, ORTHANT_COLUMNS = 300, 100  # with more columns, a row is alone in its orthant
CLASSIFIER_ROWS = 2_500
MAX_COVARIANCE_COLUMNS = 1_000
FEW_ROWS = 30
SLIGHT = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """How two tables differ. Printing it gives the verdict. In a pair, the first table leads.

    Attributes:
        differ: The verdict. Of random splits of one table, at most `alpha` are said to differ.
        p_value: The least p-value of the columns (adjusted) and of the joint tests, multiplied
            by the number of those.
        columns: The compared columns, those that differ most first.
        energy: The energy distance between range-scaled rows.
        fasano_franceschini: The multivariate Kolmogorov-Smirnov test, given two number columns.
        classifier: The AUC of a forest that tells the tables apart, given ten rows in each.
        moments: The mean vector, covariance and generalised variance of the number columns.
        shared_rows: How many rows have a copy in the other table, in the compared columns.
        read_as: How each column was read, and whether it was compared.
        notes: What was sampled or left out.
    """

    names: tuple[str, str]
    rows: tuple[int, int]
    differ: bool
    p_value: float
    alpha: float
    columns: tuple[ColumnComparison, ...]
    energy: JointTest
    fasano_franceschini: JointTest | None
    classifier: JointTest | None
    moments: tuple[Moments, Moments] | None
    shared_rows: tuple[int, int]
    read_as: tuple[Column, ...]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        if not self.differ:
            few = min(self.rows)
            caution = f" With {counted(few, 'row')}, only a large one would show."
            return f"The tables look alike: no difference beyond chance ({chance})." + (
                caution if few < FEW_ROWS else ""
            )
        differing = [column for column in self.columns if column.differs]
        if not differing:
            return f"The tables differ ({chance}) as a whole, though no single column stands out."
        separation = 2 * self.classifier.statistic - 1 if self.classifier else 0
        degree = " slightly" if differing[0].distance < SLIGHT and separation < 2 * SLIGHT else ""
        names = listing((column.name for column in differing), most=3)
        return f"The tables differ{degree} ({chance}), most in {names}."

    def _gist(self) -> str:
        return str(self)

    def to_arrow(self) -> pa.Table:
        """A row for each column, those that differ most first."""
        names = "name", "test", "statistic", "distance", "p_value", "adjusted_p_value", "differs"
        return table_of([{name: getattr(each, name) for name in names} for each in self.columns])

    def column(self, name: str | int) -> ColumnComparison:
        """One column, by its name; for arrays, by its position."""
        return {column.name: column for column in self.columns}[str(name)]


def compare(
    a: Any,
    b: Any,
    *,
    alpha: float = 0.05,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    names: tuple[str, str] = ("the first table", "the second table"),
    random_state: int | None = 0,
) -> Comparison:
    """Test whether two tables could be random parts of one, and find where they differ.

    Columns are matched by name, or in arrays by position. Identifiers are left out.

    >>> import pandas as pd, repset
    >>> young, old = pd.DataFrame({"age": [20, 30] * 20}), pd.DataFrame({"age": [50, 60] * 20})
    >>> print(repset.compare(young, old))
    The tables differ (p < 0.001), most in 'age'.

    Args:
        a: An array, or a pandas, polars or Arrow table.
        b: Another, with the same columns.
        alpha: How often random parts of one table may be called different.
        ignore: Columns to leave out. They need not be in both tables.
        categorical: Columns to compare as categories.
        numeric: Columns to compare as numbers, even if they look like identifiers.
        decimal: The decimal mark, where text leaves it open.
        day_first: Whether 01/02/2024 is 1 February, where text leaves it open.
        names: What messages call the tables.
        random_state: Seeds the sampling, the permutations and the forest.
    """
    check_alpha(alpha)
    rng = generator(random_state)
    options = ReadOptions.among(locals())
    table, n_first = stack((a, b), names, options)
    # Shuffled from canonical order, so that the first rows of a side are a sample of it.
    sides = [
        rows[Data(table.take(rows)).canonical_order()][rng.permutation(len(rows))]
        for rows in np.split(np.arange(len(table)), [n_first])
    ]
    sizes = len(sides[0]), len(sides[1])
    notes: list[str] = []

    with progress("Comparing", len(table.features) + 2) as advance:
        columns, seen = [], PValues()
        for column, values in zip(table.features, table.values.T, strict=True):
            columns.append(compare_column(column, values[sides[0]], values[sides[1]], rng, seen))
            advance(1)
        energy = _energy(table, sides, rng, notes)
        orthants = _orthants(table, sides, rng, notes)
        advance(1)
        classifier = classifier_test(*_sample(table, sides, CLASSIFIER_ROWS), rng)
    tests = {
        "energy distance": energy,
        "Fasano-Franceschini test": orthants,
        "classifier": classifier,
    }
    notes += [
        f"The {name} uses a sample: {test.rows[0]:,} and {test.rows[1]:,} rows."
        for name, test in tests.items()
        if test and test.rows != sizes
    ]

    adjusted = holm([column.p_value for column in columns])
    p_values = [adjusted.min(), *(test.p_value for test in tests.values() if test)]
    p_value = float(min(1, min(p_values) * len(p_values)))
    columns = [
        replace(column, adjusted_p_value=p, differs=max(p, p_value) <= alpha)
        for column, p in zip(columns, adjusted.tolist(), strict=True)
    ]
    columns.sort(key=lambda column: (0 if column.differs else column.p_value, -column.distance))
    first, second = np.split(table.hashes(), [n_first])
    return Comparison(
        names=names,
        rows=sizes,
        differ=p_value <= alpha,
        p_value=p_value,
        alpha=alpha,
        columns=tuple(columns),
        energy=energy,
        fasano_franceschini=orthants,
        classifier=classifier,
        moments=_moments(table, sides, notes),
        shared_rows=(int(np.isin(first, second).sum()), int(np.isin(second, first).sum())),
        read_as=table.columns,
        notes=tuple(notes),
    )


def _sample(table: Table, sides: Sequence[Ints], most: int) -> tuple[Floats, Mask]:
    """The values of up to `most` rows of each table, and which are the second's."""
    rows = np.concatenate([side[:most] for side in sides])
    return table.values[rows], rows >= len(sides[0])


def _energy(
    table: Table, sides: Sequence[Ints], rng: np.random.Generator, notes: list[str]
) -> JointTest:
    # The limit that serves large tables holds poorly where one side is a sliver of the other.
    fewest = min(map(len, sides))
    a, b = (side[: max(EXACT_ROWS - fewest, 4 * fewest)] for side in sides)
    found = split_percentile(Data(table), [a, b], int(rng.integers(2**32)))
    if found.sampled:
        notes.append("The energy distance is estimated along a sample of directions.")
    return JointTest(found.distance, found.p_value, (len(a), len(b)))


def _orthants(
    table: Table, sides: Sequence[Ints], rng: np.random.Generator, notes: list[str]
) -> JointTest | None:
    values, second = _sample(table, sides, ORTHANT_ROWS)
    # A tie or a missing value puts a row in no orthant, so a column of many would empty all.
    commonest = [np.unique(column, return_counts=True)[1].max() for column in values.T]
    varied = np.flatnonzero((np.array(commonest) <= len(values) / 2) & ~table.is_category)
    if len(varied) > ORTHANT_COLUMNS:
        varied = varied[np.linspace(0, len(varied) - 1, ORTHANT_COLUMNS).astype(int)]
        notes.append(f"The Fasano-Franceschini test uses {ORTHANT_COLUMNS} evenly spaced columns.")
    return fasano_franceschini(values[:, varied], second, rng) if len(varied) > 1 else None


def _moments(
    table: Table, sides: Sequence[Ints], notes: list[str]
) -> tuple[Moments, Moments] | None:
    missing = np.isnan(table.values)
    chosen = np.array([column.kind is Kind.NUMBER for column in table.features])
    chosen &= ~missing[sides[0]].all(axis=0) & ~missing[sides[1]].all(axis=0)
    if chosen.sum() > MAX_COVARIANCE_COLUMNS:
        notes.append(f"Covariances are left out beyond {MAX_COVARIANCE_COLUMNS:,} columns.")
    if not 0 < chosen.sum() <= MAX_COVARIANCE_COLUMNS:
        return None
    names = tuple(table.features[place].name for place in np.flatnonzero(chosen))
    a, b = (moments(names, table.values[np.ix_(side, chosen)]) for side in sides)
    return a, b

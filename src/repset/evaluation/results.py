"""What `evaluate`, `prepare` and `benchmark` return."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from repset.arrays import Floats
from repset.auditing.columns import Giveaway
from repset.errors import counted
from repset.evaluation.rare_range import RareRange
from repset.evaluation.scheme import FoldScheme
from repset.evaluation.verdict import NONE, Outcome, Verdict
from repset.metrics.measures import Measure, find_measure
from repset.metrics.significance import Ranking, rank_models
from repset.runtime.result import Result, table_of
from repset.sampler import Sampler
from repset.tables import Column, Data, Role, target_of


class CurvePoint(NamedTuple):
    """A score against the rows kept, on the folds of the first repeat."""

    name: str
    train_rows: float
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """The verdict and its evidence. `evaluation["smote"]` is that candidate's `Outcome`.

    Attributes:
        candidates: The baselines, then the methods.
        scheme: How rows were held out, and why.
        classes: The rows of each class, in the order of class codes. Empty for a numeric target.
        positive: The code of the class of interest, if there are two.
        n_folds: The folds in each repeat, or 0 where separate test rows were scored.
        n_fits: How many folds were run in all, which a time budget may cut short.
        rankings: The measures of ranking by which a method may do harm.
        has_labels: Whether each row has several labels. `classes` and `cutoffs` are then theirs.
        rare: The rare values of a numeric target, if it has any.
        giveaways: Columns that nearly decide the target alone.
        cutoffs: Predict the class whose probability is highest against its cutoff. They are for
            the rows as they are, unless a method wins at a recall under a limit.
        class_weights: The weight for a row of each class, where weights were a candidate.
        curve: With `keep`, scores at a few sizes.
    """

    verdict: Verdict
    candidates: list[Outcome]
    measure: Measure
    model: str
    scheme: FoldScheme
    n_rows: int
    classes: dict[Any, int]
    positive: int | None
    n_folds: int
    n_repeats: int
    n_fits: int
    rankings: tuple[Measure, ...] = ()
    giveaways: tuple[Giveaway, ...] = ()
    keep: float | None = None
    cutoffs: dict[Any, float] = field(default_factory=dict)
    class_weights: dict[Any, float] = field(default_factory=dict)
    curve: list[CurvePoint] = field(default_factory=list)
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    has_labels: bool = False
    rare: RareRange | None = None

    def __getitem__(self, name: str) -> Outcome:
        return {outcome.name: outcome for outcome in self.candidates}[name]

    def __str__(self) -> str:
        return self.verdict.text

    def _gist(self) -> str:
        return self.verdict.instruction

    def to_arrow(self) -> pa.Table:
        """A row for each candidate, with its scores and its gain over the rows as they are."""
        return table_of([_outcome_row(outcome) for outcome in self.candidates])

    @property
    def threshold(self) -> float | None:
        """The probability above which to predict the positive class, of two."""
        if self.positive is None or not self.cutoffs:
            return None
        return list(self.cutoffs.values())[self.positive]

    @property
    def fits_to_pay_back(self) -> int | None:
        """After how many fits the cut in use has saved the time to choose it. None if never."""
        cut = self[self.verdict.use]
        saved = self[NONE].fit_seconds - cut.fit_seconds
        if self.keep is None or saved <= 0:
            return None
        return max(1, math.ceil(cut.choose_seconds / saved))


@dataclass(frozen=True, eq=False, repr=False)
class Preparation(Result):
    """The parts of a table, and the evidence for what was done to the training part.

    `train`, `validation` and `test` each give X and y in the types that they came in. For a
    file, X is an Arrow table of the features.

    Attributes:
        verdict: The evaluation's, told by the scores on the test part.
        evaluation: The comparison, which never saw the test part.
        parts: Each part by its name, and `before`, the training part as it was.
        sampler: The fitted sampler that changed the training part, or None.
        test_outcomes: On the test part, the candidate in use and then, if it is another, none.
        record: The settings and versions, and the commands that repeat the run.
        files: Those written.
        notes: What shaped the split.
    """

    verdict: Verdict
    evaluation: Evaluation
    parts: dict[str, Data]
    before: Data
    sampler: Sampler | None
    test_outcomes: list[Outcome]
    record: dict[str, Any]
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.verdict.text

    def _gist(self) -> str:
        return self.verdict.instruction

    def to_arrow(self) -> pa.Table:
        """The candidates' scores on the test part, then those in the folds."""
        scored = {"test": self.test_outcomes, "folds": self.evaluation.candidates}
        return table_of([{"scored_on": on} | _outcome_row(o) for on in scored for o in scored[on]])

    @property
    def train(self) -> tuple[Any, Any]:
        return self._native("train")

    @property
    def validation(self) -> tuple[Any, Any]:
        return self._native("validation")

    @property
    def test(self) -> tuple[Any, Any]:
        return self._native("test")

    @property
    def sample_weight(self) -> Floats | None:
        """The weights of the training rows, with which the test part was scored; or None."""
        return self.parts["train"].weights

    def _native(self, name: str) -> tuple[Any, Any]:
        table, target = self.parts[name].table, target_of(self.parts[name])
        is_file = bool(table.schema.with_role(Role.TARGET))
        return table.to_features() if is_file else table.to_native(), target.to_native(like=table)


def _outcome_row(outcome: Outcome) -> dict[str, Any]:
    lead = outcome.gains.get(NONE)
    gain = (lead.mean, lead.low, lead.high) if lead else (None,) * 3
    return {
        "candidate": outcome.name,
        "score": outcome.score,
        **dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True)),
        **outcome.scores,
        "train_rows": outcome.train_rows,
        "failure": outcome.failure,
    }


class RepeatScore(NamedTuple):
    """Every measure of one repeat, whose folds' predictions were pooled."""

    table: str
    method: str
    model: str
    repeat: int
    train_rows: float
    seconds: float
    measures: dict[str, float]


class Failure(NamedTuple):
    """What gave no score. The method and the model are None where a whole table failed."""

    table: str
    method: str | None
    model: str | None
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Result):
    """Scores of methods × models × tables.

    Attributes:
        measures: The names of those to summarise.
        skipped: Tables outside the limits on size.
        reused: How many of the scores an earlier run had stored.
        notes: For each table that a random split would leak, why, and what was done.
    """

    scores: list[RepeatScore]
    methods: list[str]
    models: list[str]
    measures: list[str]
    failures: list[Failure]
    skipped: list[str]
    reused: int = 0
    notes: list[str] = field(default_factory=list)

    def _gist(self) -> str:
        named = {"method": self.methods, "model": self.models, "table": self.tables}
        return ", ".join(counted(len(names), what) for what, names in named.items())

    @property
    def tables(self) -> list[str]:
        return list(dict.fromkeys(score.table for score in self.scores))

    def to_arrow(self) -> pa.Table:
        """A row for each table, method, model and repeat."""
        rows = [dict(zip(s._fields[:-1], s, strict=False)) | s.measures for s in self.scores]
        return table_of(rows)

    def by_table(self, model: str, measure: str) -> dict[str, dict[str, tuple[float, float]]]:
        """For each table and method, the mean and the standard deviation over the repeats."""
        found: dict[str, dict[str, list[float]]] = {}
        for score in self.scores:
            if score.model == model and np.isfinite(value := score.measures.get(measure, np.nan)):
                found.setdefault(score.table, {}).setdefault(score.method, []).append(value)
        return {
            table: {
                method: (float(np.mean(v)), float(np.std(v, ddof=1)) if len(v) > 1 else np.nan)
                for method, v in methods.items()
            }
            for table, methods in found.items()
        }

    def means(self, model: str, measure: str) -> dict[str, list[float]]:
        """Each method's mean on each table that all have. One that has no table is left out."""
        tables = self.by_table(model, measure).values()
        methods = [name for name in self.methods if any(name in table for table in tables)]
        whole = [table for table in tables if len(table) == len(methods)]
        return {name: [table[name][0] for table in whole] for name in methods} if whole else {}

    def wins(self, model: str, measure: str) -> dict[str, int]:
        """On how many tables each method is best, alone or with others."""
        if not (means := self.means(model, measure)):
            return {}
        table = find_measure(measure).sign * np.array(list(means.values()))
        return dict(zip(means, (table == table.max(axis=0)).sum(axis=1).tolist(), strict=True))

    def ranking(self, model: str, measure: str) -> Ranking | None:
        """Mean ranks and their tests, where two or more methods share two or more tables."""
        means = self.means(model, measure)
        if len(means) < 2 or min(map(len, means.values())) < 2:
            return None
        return rank_models(means, greater_is_better=find_measure(measure).greater_is_better)

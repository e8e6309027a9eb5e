"""Comparing methods on one table: `evaluate`."""

from dataclasses import replace
from typing import Any

from repset.errors import InputError
from repset.evaluation.candidates import target_kinds
from repset.evaluation.experiment import Experiment
from repset.evaluation.results import Evaluation
from repset.evaluation.scheme import (
    guarded,
    named_by_cv,
    shared_entities,
    under_cv,
)
from repset.evaluation.settings import RunSettings, folds_or_cv
from repset.options import DecimalMark, Names, ReadOptions
from repset.splitting import guard
from repset.tables.dataset import read_dataset
from repset.tables.time import Gap


def evaluate(
    X: Any,
    y: Any,
    *,
    model: Any = RunSettings.model,
    measure: Any = None,
    methods: Any = None,
    keep: float | None = None,
    folds: int = RunSettings.folds,
    repeats: int | None = None,
    budget: float | None = None,
    random_state: int = RunSettings.random_state,
    n_jobs: int | None = None,
    test: Any = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    gap: Gap = None,
    sample_weight: Any = None,
    positive: Any = None,
    ignore: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    decimal: DecimalMark = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
) -> Evaluation:
    """Cross-validate methods and baselines on the same folds, and say whether any method helps.

    >>> from sklearn.datasets import load_breast_cancer
    >>> result = evaluate(*load_breast_cancer(return_X_y=True), model="logistic", methods="smote")
    >>> result.verdict.best, result.verdict.gain_shown
    ('smote', False)

    Args:
        X: A table, or the path of a file.
        y: Classes, numbers or several labels, or the names of the file's target columns.
        model: c45, knn, logistic, forest, boosting, an ensemble's name, any estimator, or one by
            its import path, as in "lightgbm.LGBMClassifier:n_estimators=300".
        measure: A name, a scikit-learn scorer, or a function of y_true and y_pred. By default
            G-mean for skewed classes, accuracy for even ones and RMSE for numbers; for a cut,
            average precision and AUC take the place of the first two. For several labels it is
            "macro-f1".
        methods: Names such as "smote:k_neighbors=3", samplers, or a dict of either by label.
        keep: Compare cuts to this share of the rows, or this count.
        folds: Fewer are made if the rarest class has fewer rows.
        repeats: How often the folds are made anew. By default once, and up to 10,000 rows again if
            that could show a gain.
        budget: Seconds to aim for, by using fewer rows and folds, and dropping clear losers.
        random_state: Seeds the folds, and every sampler and model in place of its own seed.
        n_jobs: The number of processes. None uses every core.
        test: Rows to score on in place of folds: a pair of X and y, or a file.
        cv: Any splitter, or pairs of training and test positions, in place of the safe folds.
        groups: For each row its group, such as a patient, or the names of columns. No group both
            trains and tests. By default repeated IDs and copies are found; "none" overrules that.
        time: For each row its time, or the name of a column. Folds then score later rows than they
            train on. By default a date with which the labels drift; "none" overrules that.
        gap: How long before the rows scored the training rows end, such as "7d".
        sample_weight: For each row its weight, or the name of a column.
        positive: Classes to set against the rest.
        ignore: Columns that no method or model may use.
        categorical: Columns to read as categories.
        numeric: Columns to read as numbers.
        decimal: The decimal mark, where the table leaves it open.
        day_first: Whether 01/02/2024 is 1 February, where the table leaves it open.
        encoding: A text file's encoding.
        separator: The character between a text file's cells.
        sheet: The Excel sheet, by name or number.
        header: Whether a file's first row names the columns.
    """
    folds, cv = folds_or_cv(folds, repeats, cv)
    groups, time = named_by_cv(cv, groups, time)
    settings = RunSettings(
        model, measure, methods, keep, folds, repeats, budget, random_state, n_jobs
    )
    options = ReadOptions.among(locals())
    dataset = read_dataset(
        X,
        y,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        positive=positive,
        test=test,
        accepted=target_kinds(model),
        options=options,
    )
    if cv is not None:
        if test is not None or gap is not None:
            raise InputError("cv makes the splits, so leave out test and gap.")
        data, given = under_cv(dataset.data, cv, random_state)
        data = data.skipping_checks("groups", "time")
        return Experiment(replace(dataset, data=data), settings, users_folds=given).run()
    if dataset.test is None:
        found = guarded(dataset.data, gap)
        return Experiment(replace(dataset, data=found.data), settings, found.leaks).run()
    found = guard(dataset.data, gap)  # which here shapes only the folds that tune a threshold
    shared = shared_entities(found, dataset.test.data)
    return Experiment(replace(dataset, data=found.data), settings, shared).run()

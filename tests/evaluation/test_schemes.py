import json
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB

import repset

pytestmark = pytest.mark.filterwarnings("ignore::repset.runtime.result.SummaryWarning")

NEAREST = {"model": "knn:n_neighbors=1", "methods": "smote", "n_jobs": 1}
BAYES = {"model": GaussianNB(), "methods": [], "n_jobs": 1}


def noise(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 4))).add_prefix("x"), rng.random(n_rows) < 0.25


def visits(n_patients=200, first=0):
    X, y = noise(n_patients, first)
    rows = np.arange(n_patients).repeat(3)
    X = X.iloc[rows].reset_index(drop=True) + 0.05 * noise(len(rows), 1)[0]
    return X.assign(patient_id=[f"p{first + row}" for row in rows]), y[rows]


def bursts(n_days=120):
    """Ten rows a day, which are alike and share a label."""
    X, y = noise(n_days)
    rows = np.arange(n_days).repeat(10)
    X = X.iloc[rows].reset_index(drop=True) + 0.05 * noise(len(rows), 1)[0]
    return X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows, "D")), y[rows]


def learnable(n_rows=600, seed=0):
    X, _ = noise(n_rows, seed)
    return X, (X.x0 + 0.5 * noise(n_rows, seed + 1)[0].x0 > 0.8).to_numpy()


class Spy(GaussianNB):
    """Notes the first column of the rows that each fit sees and then scores."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.trained_ = X[:, 0]
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.append((self.trained_, X[:, 0]))
        return super().predict_proba(X)


@pytest.fixture
def spied():
    Spy.seen.clear()
    return BAYES | {"model": Spy()}


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_copied_noise_scores_as_noise(job):
    X, y = noise(400)
    with pytest.warns(repset.RepsetWarning, match="have a copy"):
        result = job(pd.concat([X, X], ignore_index=True), np.r_[y, y], **NEAREST)
    scores = result.to_pandas().query("candidate == 'none'").auc
    assert scores.between(0.35, 0.65).all()
    assert not result.verdict.gain_shown


def test_the_natural_repeats_of_a_coarse_table_get_stratified_folds():
    X, y = learnable()
    result = repset.evaluate((X > 0).astype(int), y, **BAYES)
    assert (result.scheme.name, result.scheme.leaks) == ("stratified", ())


def test_repeated_patients_score_as_noise_unless_overruled():
    X, y = visits()
    result = repset.evaluate(X, y, **NEAREST)
    assert 0.4 < result["none"].scores["auc"] < 0.6
    assert not result.verdict.gain_shown
    assert "--groups none" in str(result)
    assert [column.role for column in result.columns if column.name == "patient_id"] != ["feature"]
    assert repset.evaluate(X, y, groups="none", **NEAREST)["none"].scores["auc"] > 0.9


def test_a_patient_in_both_files_is_refused(command):
    for name, (X, y) in {"old.csv": visits(40), "new.csv": visits(40, first=39)}.items():
        X.assign(y=y).to_csv(name, index=False)
    options = "--target", "y", "--test", "new.csv", "--groups", "patient_id"
    status, _, errors = command("evaluate", "old.csv", *options)
    assert status == 1
    assert "share 1 group, such as 'p39'" in errors


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_a_patient_that_was_found_in_both_tables_is_named(job):
    result = job(*visits(100), test=visits(40, first=98), **BAYES)
    assert "6 of the test rows have a 'patient_id' that the training rows have too" in str(result)


def test_a_patient_in_both_tables_is_found_in_another_spelling():
    (X, y), (X_test, y_test) = visits(100), visits(40, first=98)
    X["patient_id"] = "P" + X["patient_id"].astype(str)
    X_test["patient_id"] = "p" + X_test["patient_id"].astype(str)
    result = repset.evaluate(X, y, test=(X_test, y_test), **BAYES)
    assert "6 of the test rows have a 'patient_id'" in str(result)


def test_bursts_in_time_are_scored_on_later_rows():
    X, y = bursts()
    result = repset.evaluate(X, y, **NEAREST)
    assert (result.scheme.name, result.n_repeats) == ("time", 1)
    assert 0.35 < result["none"].scores["auc"] < 0.65
    assert repset.evaluate(X, y, time="none", **NEAREST)["none"].scores["auc"] > 0.9


def test_an_unrelated_date_changes_nothing():
    X, y = learnable()
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(X)) % 97, "D")
    found, declined = (repset.evaluate(X, y, time=time, **BAYES) for time in (None, "none"))
    assert str(found) == str(declined)


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_neither_a_score_nor_a_threshold_looks_back_or_into_the_gap(job, spied):
    X, y = learnable()
    X.insert(0, "week", np.arange(len(X)) // 6)
    job(X, y, time="week", gap=3, **spied)
    assert len(Spy.seen) > 15
    assert all(trained.max() + 3 < scored.min() for trained, scored in Spy.seen)


def test_the_command_says_the_scheme_once_and_records_it(command):
    X, y = bursts()
    X.assign(y=y).to_csv("days.csv", index=False)
    options = "--target", "y", "--model", "logistic", "--methods", "none", "--gap", "2d"
    _, out, errors = command("prepare", "days.csv", *options, "--out", "out")
    assert (out + errors).count("--time none") == 1
    train, test = (pd.read_csv(f"out/{name}.csv").day for name in ("train", "test"))
    assert train.max() < test.min()
    record = json.loads(Path("out/record.json").read_text())
    assert (record["version"], record["scheme"]["name"]) == (1, "time")
    assert "--gap=2d" in record["commands"][-1]


def test_any_cv_gives_the_scores_that_scikit_learn_does():
    X, y = learnable()
    cv = KFold(4, shuffle=True, random_state=0)
    expected = roc_auc_score(
        y, cross_val_predict(GaussianNB(), X, y, cv=cv, method="predict_proba")[:, 1]
    )
    for given in (cv, list(cv.split(X)), cv.split(X)):
        assert repset.evaluate(X, y, cv=given, **BAYES)["none"].scores["auc"] == pytest.approx(
            expected
        )
    assert repset.evaluate(X, y, cv=3, **BAYES).n_folds == 3
    assert repset.evaluate(X, y, cv=RepeatedKFold(n_splits=2, n_repeats=3), **BAYES).n_repeats == 3


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_thresholds_are_tuned_on_folds_like_those_of_cv(job, spied):
    X, y = learnable()
    X.insert(0, "place", np.sqrt(np.arange(len(X))))
    job(X, y, cv=TimeSeriesSplit(3), **spied)
    assert all(trained.max() < scored.min() for trained, scored in Spy.seen)
    Spy.seen.clear()
    X["place"] = np.arange(len(X)) % 4
    job(X, y, cv=PredefinedSplit(X.place), **spied)
    assert not any(set(trained) & set(scored) for trained, scored in Spy.seen[:16])


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_our_own_cv_keeps_its_time_gap_and_groups(job, spied):
    X, y = learnable()
    week = np.random.default_rng(0).permutation(len(X)) // 10
    X.insert(0, "place", week + 0.5)
    job(X, y, cv=repset.TimeFolds(3, time="place", gap=2), **spied)
    assert all(trained.max() + 2 <= scored.min() for trained, scored in Spy.seen)
    Spy.seen.clear()
    job(X.assign(site=week), y, cv=repset.KFold(3, groups="site"), **spied)
    assert Spy.seen
    assert not any(set(trained) & set(scored) for trained, scored in Spy.seen)


def test_a_cv_gets_the_groups_and_a_single_split_still_has_intervals():
    X, y = visits()
    grouped = repset.evaluate(X, y, cv=GroupKFold(3), groups="patient_id", **NEAREST)
    assert grouped["none"].scores["auc"] < 0.6
    single = repset.evaluate(*learnable(), cv=[(range(400), range(400, 600))], **BAYES)
    assert single["none"].beats("chance")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": "time"}, "cv is a number of folds"),
        ({"cv": GroupKFold()}, "Give groups="),
        ({"cv": [([0, 1], [1, 2])]}, "none as both"),
        ({"cv": KFold(), "repeats": 2}, "leave out folds and repeats"),
        ({"gap": "7d"}, "name the time"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(repset.InputError, match=message):
        repset.evaluate(*learnable(), **BAYES | options)


def test_a_test_score_that_falls_short_of_the_folds_leads():
    result = repset.prepare(*learnable(), test=noise(400, seed=5), **BAYES)
    here, there = result.test_outcomes[0].scores["auc"], result.evaluation["none"].scores["auc"]
    assert result.verdict.instruction == (
        f"Expect AUC {here:.3f}, as on the test rows, not the folds' {there:.3f}."
    )
    alike = repset.prepare(*learnable(), test=learnable(400, seed=5), **BAYES)
    assert alike.verdict.explanation[0].startswith("On the test rows, AUC is 0.9")

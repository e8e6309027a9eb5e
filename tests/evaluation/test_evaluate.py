import json
from itertools import count
from time import perf_counter
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LinearRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import repset
from repset.crossval import runner
from repset.evaluation import experiment
from repset.evaluation.verdict import Outcome, decide, fold_scores, gain, widened_by_shuffling
from repset.metrics.measures import MEASURES
from repset.metrics.predictions import Predictions
from repset.metrics.significance import Difference
from repset.metrics.threshold import tuned_cutoffs, with_cutoffs
from repset.specs import by_label, parse_spec

QUICK = {"model": GaussianNB(), "methods": "random-under", "repeats": 1, "n_jobs": 1}


def skewed(n_rows=300, n_rare=30, shift=1.2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < n_rare).astype(int)
    return rng.normal(size=(n_rows, 3)) + shift * y[:, None], y


def mixed(n_rows=90):
    rng = np.random.default_rng(1)
    size = rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(n_rows)],
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "colour": rng.choice(["red", "blue", None], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=n_rows), "D"),
        }
    )
    return X, size


class Spy(GaussianNB):
    """Notes the first column of the rows that each fit sees and then scores."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.trained_ = set(X[:, 0])
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.append((self.trained_, set(X[:, 0])))
        return super().predict_proba(X)


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def test_smote_on_noise_scores_only_real_rows_that_are_no_parents(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.random((1000, 10)), rng.permutation(np.arange(1000) < 50)
    parents, resample = [], repset.SMOTE.resample

    def watched(self, data):
        result = resample(self, data)
        parents.append(data.table.origin[self.choice_.synthetic.parents])
        return result

    monkeypatch.setattr(repset.SMOTE, "resample", watched)
    options = {"model": "forest:n_estimators=10", "methods": "smote"}
    result = repset.evaluate(X, y, **QUICK | options)
    smote = result["smote"]
    assert sorted(smote.rows) == list(range(1000))
    assert (smote.predictions.truth == y[smote.rows]).all()
    for scored, of_fold in zip(np.split(smote.rows, 5), parents, strict=True):
        assert not np.isin(scored, of_fold).any()
    assert 0.35 < smote.scores["auc"] < 0.65
    assert not result.verdict.gain_shown


def test_a_small_gain_is_not_a_win():
    measure, leads = MEASURES["accuracy"], np.array([0.02, -0.01, 0.03, 0, 0.01])
    none = Outcome("none", 0.8, fold_scores=np.full(5, 0.8))
    lead = gain(measure, Outcome("smote", fold_scores=0.8 + leads), none, 1 / 4, 1)
    assert (lead.mean, lead.margin) == pytest.approx((0.01, 0.0294), abs=5e-5)
    verdict = decide(measure, {"none": none, "smote": Outcome("smote", 0.81, gains={"none": lead})})
    assert (verdict.best, verdict.gain_shown, verdict.use) == ("smote", False, "none")


def test_scores_are_those_of_the_pooled_rows_and_baselines_always_run():
    X, y = skewed()
    result = repset.evaluate(X, y, **QUICK)
    assert [each.name for each in result.candidates] == [
        "none",
        "chance",
        "threshold",
        "random-under",
    ]
    predicted = result["random-under"].predictions
    recalls = recall_score(predicted.truth, predicted.predicted, average=None)
    assert result["random-under"].score == pytest.approx(np.sqrt(recalls.prod()))
    assert result["random-under"].scores["auc"] == pytest.approx(
        roc_auc_score(predicted.truth, predicted.probabilities[:, 1])
    )
    assert result["chance"].score == result["chance"].scores["auc"] == 0.5
    assert result["threshold"].scores["brier"] == result["none"].scores["brier"]
    assert str(result) == str(result.verdict) == result.verdict.text


def test_fold_scores_of_a_mean_over_rows_are_the_folds_own():
    rng = np.random.default_rng(0)
    folds = [Predictions(*rng.integers(2, size=(2, 20)), n_classes=2) for _ in range(5)]
    own = [np.mean(fold.truth == fold.predicted) for fold in folds]
    assert fold_scores(MEASURES["accuracy"], folds) == pytest.approx(own)


def test_three_lucky_rare_rows_do_not_beat_chance():
    truth = (np.arange(90) < 3).astype(int)
    predicted = Predictions(truth, (np.arange(90) < 45).astype(int), n_classes=2)
    lucky = Outcome("lucky", predictions=predicted, rows=np.arange(90))
    lead = Difference(MEASURES["g_mean"](predicted) - 0.5, 0.01, 40, 0)
    assert lead.low > 0 > widened_by_shuffling(lead, MEASURES["g_mean"], lucky, 4).low


def test_the_tuned_threshold_is_the_best_of_all():
    rng = np.random.default_rng(0)
    truth = (np.arange(200) < 20).astype(int)
    proba = rng.beta(1 + 2 * truth, 8)
    predicted, measure = (
        Predictions(truth, 0 * truth, np.c_[1 - proba, proba], 2, 1),
        MEASURES["g_mean"],
    )
    best = max(np.sqrt((proba[:20] >= cut).mean() * (proba[20:] < cut).mean()) for cut in proba)
    assert measure(with_cutoffs(predicted, tuned_cutoffs(predicted, measure))) == pytest.approx(
        best
    )


def test_where_a_threshold_does_as_well_the_verdict_gives_it():
    result = repset.evaluate(*skewed(2000, 100, 0.7), **QUICK)
    assert (result.verdict.gain_shown, result.verdict.use) == (False, "threshold")
    assert 0.02 < result.threshold < 0.1
    assert (
        result.verdict.instruction
        == f"Do not resample; lower the threshold to {result.threshold:.3g}."
    )


def test_balancing_helps_a_tree_that_is_a_single_leaf(reference_set):
    result = repset.evaluate(*reference_set("imbalanced/Car"), model="c45", n_jobs=1)
    assert result["none"].score == result["threshold"].score == 0
    assert result.verdict.gain_shown


def test_no_fit_sees_the_group_that_it_scores_and_tuning_sees_no_test_row(seen):
    X, y = skewed(120, 24)
    X[:, 0] = groups = np.arange(120) // 6
    repset.evaluate(X, y, groups=groups, **QUICK | {"model": Spy(), "methods": []})
    assert len(seen) == 5 * 4
    for outer in range(0, 20, 4):
        for trained, scored in seen[outer : outer + 4]:
            assert not trained & scored
            assert trained | scored <= seen[outer][0] or scored is seen[outer][1]


def test_there_are_no_more_folds_than_rare_rows():
    assert repset.evaluate(*skewed(60, 2), **QUICK).n_folds == 2
    with pytest.raises(repset.InputError, match="Class 1 has only one row"):
        repset.evaluate(*skewed(60, 1), **QUICK)


def test_a_failing_method_is_listed_and_the_rest_go_on():
    methods = ["knn-und:n_neighbors=3:threshold=9", RandomUnderSampler()]
    result = repset.evaluate(*skewed(), **QUICK | {"methods": methods})
    assert "threshold" in result[methods[0]].failure
    assert result.verdict.best == "RandomUnderSampler"
    assert result["RandomUnderSampler"].train_rows == 48


def test_a_budget_drops_clear_losers_and_then_folds(monkeypatch):
    clock = SimpleNamespace(perf_counter=count(perf_counter() + 1).__next__)  # a second a fold
    monkeypatch.setattr(experiment, "time", clock)
    methods = {"good": "random-under", "bad": repset.RandomUnderSampler(sampling_strategy={0: 1})}
    result = repset.evaluate(*skewed(600, 90), **QUICK | {"methods": methods, "budget": 5.5})
    assert (result.n_fits, result.verdict.best) == (4, "good")
    assert (result["bad"].dropped, len(result["bad"].fold_scores)) == (True, 3)


def test_neither_row_order_nor_processes_change_the_scores(monkeypatch):
    X, y = skewed()
    options = QUICK | {"model": "forest:n_estimators=3"}
    first = repset.evaluate(X, y, **options)
    monkeypatch.setattr(runner, "MIN_SECONDS", 0)
    second = repset.evaluate(X[::-1], y[::-1], **options | {"n_jobs": 2})
    assert [each.score for each in first.candidates] == [each.score for each in second.candidates]


@pytest.mark.parametrize(
    "model", ["c45", "knn", "logistic", "forest:n_estimators=5", "boosting:max_iter=5"]
)
@pytest.mark.parametrize("target", ["classes", "numbers"])
def test_every_model_takes_a_raw_table(model, target):
    X, size = mixed()
    y = size if target == "numbers" else np.digitize(size, [0, 0.8])
    result = repset.evaluate(X, y, model=model, folds=2, repeats=1, n_jobs=1)
    assert result.measure.name == {"classes": "g_mean", "numbers": "rmse"}[target]
    assert [each.failure for each in result.candidates] == [None] * len(result.candidates)


def test_a_cut_is_scored_beside_the_whole_and_a_random_cut_on_the_same_rows():
    X, y = skewed(500, 200)
    result = repset.evaluate(X, y, **QUICK | {"methods": "representative", "keep": 0.1})
    whole, cut, drawn = (result[name] for name in ("none", "representative", "random-cut"))
    assert (whole.train_rows, cut.train_rows, drawn.train_rows) == (400, 40, 40)
    assert whole.rows.tolist() == cut.rows.tolist() == drawn.rows.tolist()
    for other in (whole, drawn):
        lead = cut.gains[other.name]
        assert lead.low < cut.score - other.score == pytest.approx(lead.mean)
    assert [p.train_rows for p in result.curve if p.name == "representative"] == [20, 40, 80]


def test_a_random_cut_keeps_the_shares_of_the_classes():
    y = np.repeat([0, 1, 2], [35_000, 12_500, 2_500])
    _, kept = repset.RandomCut(keep=0.1).fit_resample(np.arange(50_000.0)[:, None], y)
    assert np.bincount(kept).tolist() == [3500, 1250, 250]


def test_separate_test_rows_are_scored_by_a_model_of_all_the_others():
    (X, _), (new, _) = skewed(), skewed(100, seed=1)
    y, truth = np.exp(X[:, 0]), np.exp(new[:, 0])
    result = repset.evaluate(X, y, model=LinearRegression(), test=(new, truth), n_jobs=1)
    errors = LinearRegression().fit(X, y).predict(new) - truth
    assert result["none"].score == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result["chance"].score == pytest.approx(truth.std())
    assert result["none"].beats("chance")


def test_specs_carry_parameters():
    labels = by_label("None, enn:n_neighbors=sqrt,metric=hvdm,cost:costs=[[0,1],[5,0]]")
    assert [parse_spec(spec) for spec in labels.values()] == [
        ("none", {}),
        ("enn", {"n_neighbors": "sqrt", "metric": "hvdm"}),
        ("cost", {"costs": [[0, 1], [5, 0]]}),
    ]


def test_the_command_prints_json(command, abalone):
    options = "--target", "age", "--model", "c45", "--methods", "random-under", "--repeats", 1
    status, out, _ = command("evaluate", abalone, *options, "--jobs", 1, "--json")
    facts = json.loads(out)
    assert (status, facts["verdict"]["best"]) == (0, "random-under")
    assert isinstance(facts["verdict"]["gain_shown"], bool)
    assert all({"auc", "g_mean"} <= each["scores"].keys() for each in facts["candidates"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forrest"}, "Did you mean 'forest'"),
        ({"model": "knn:k=1"}, "no knn parameter 'k'"),
        ({"methods": "smot"}, "Did you mean 'smote'"),
        ({"methods": "enn:5"}, "NAME:KEY=VALUE"),
        ({"measure": "rmse"}, "does not measure"),
        ({"folds": 1}, "from 2 up"),
        ({"methods": "smote", "keep": 0.1}, "does not select"),
        ({"test": ([[0, 0, 0]], ["maybe"])}, "In the test rows: There is no class 'maybe'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(repset.InputError, match=message):
        repset.evaluate(*skewed(), **QUICK | options)


def test_a_models_own_warning_reaches_the_notes_once():
    result = repset.evaluate(*skewed(), **QUICK | {"model": "logistic:max_iter=1"})
    [note] = result.notes
    assert "ConvergenceWarning" in note


def test_too_many_classes_for_the_memory_are_refused_at_once():
    X, y = np.random.default_rng(0).random((20_000, 5)), np.arange(20_000) % 1000
    with pytest.raises(repset.InputError, match="20,000 rows of 1,000 classes"):
        repset.evaluate(X, np.char.add("c", y.astype(str)))


def test_a_files_columns_may_be_named_by_position(tmp_path):
    X, y = skewed()
    frame = pd.DataFrame({"leak": y, "a": X[:, 0], "b": X[:, 1], "y": y})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    by_position, by_name = (repset.evaluate(path, "y", ignore=[k], **QUICK) for k in (0, "leak"))
    assert by_position["none"].scores == by_name["none"].scores


@pytest.mark.parametrize("function", [repset.evaluate, repset.prepare, repset.benchmark])
def test_a_misspelt_keyword_is_refused_by_the_function_that_was_called(function):
    with pytest.raises(TypeError, match=rf"{function.__name__}\(\) got an unexpected .* 'grups'"):
        function(*skewed(), grups="ward")

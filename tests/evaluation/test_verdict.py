import json
import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import metrics
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import repset
from repset.classifiers.forest import QuickForestClassifier
from repset.evaluation import experiment
from repset.evaluation.experiment import Experiment
from repset.evaluation.settings import RunSettings
from repset.evaluation.verdict import Outcome, decide
from repset.metrics.significance import Difference
from repset.report.evaluation import evaluation_summary
from repset.tables.dataset import read_dataset

QUICK = {"model": GaussianNB(), "methods": "random-under", "repeats": 1, "n_jobs": 1}


def skewed(n_rows=1000, n_rare=100, shift=0.9, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < n_rare).astype(int)
    return rng.normal(size=(n_rows, 3)) + shift * y[:, None], y


def test_the_verdict_says_what_is_found_and_false_and_nothing_twice():
    result = repset.evaluate(*skewed(), **QUICK)
    moved = result["threshold"].predictions
    found = round(100 * metrics.recall_score(moved.truth, moved.predicted))
    false = round(100 - 100 * metrics.precision_score(moved.truth, moved.predicted))
    assert result.verdict.explanation[0].startswith(
        f"The model finds {found} of 100 rows of the class 1, and {false} of 100 alarms are false."
    )
    assert "GaussianNB, on 1,000 rows, scored in 5 stratified folds" in str(result)
    summary = evaluation_summary(result)
    texts = [summary.lead, *summary.explanation, *(b for b in summary.blocks if isinstance(b, str))]
    sentences = re.split(r"(?<=\.) ", " ".join(texts))
    assert len(sentences) == len(set(sentences))


def test_harm_is_called_harm():
    starved = repset.RandomUnderSampler(sampling_strategy={0: 4, 1: 4})
    result = repset.evaluate(*skewed(3000, 300), **QUICK | {"methods": {"starved": starved}})
    assert result["starved"].harm
    assert "starved does harm: " in str(result)


def test_a_better_g_mean_does_not_make_up_for_worse_ranking():
    clear = {"none": Difference(0.2, 0.01, 20, 0)}
    harmful = Outcome("smote", 0.9, gains=clear, harm=repset.MEASURES["auc"])
    outcomes = {"none": Outcome("none", 0.7), "smote": harmful}
    assert decide(repset.MEASURES["g_mean"], outcomes).use == "none"
    outcomes["enn"] = Outcome("enn", 0.8, gains=clear)
    assert decide(repset.MEASURES["g_mean"], outcomes).use == "enn"


def test_a_cut_is_judged_by_ranking_and_states_its_loss_and_its_cost():
    X, y = skewed(3000, 300)
    result = repset.evaluate(X, y, **QUICK | {"methods": "representative", "keep": 0.02})
    whole, cut = result["none"], result[result.verdict.use]
    expected = metrics.average_precision_score(y[cut.rows], cut.predictions.probabilities[:, 1])
    assert cut.score == pytest.approx(expected)
    assert result.verdict.instruction.startswith("Keep all the rows if you can")
    assert f"The cut loses {whole.score - cut.score:.3f}: average precision" in str(result)
    assert re.search(
        r"Choosing the rows takes [\d.]+ s, and a fit [\d.]+ s in place of", str(result)
    )
    vars(whole).update(fit_seconds=5)
    vars(cut).update(fit_seconds=1, choose_seconds=10)
    assert result.fits_to_pay_back == 3


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_a_give_away_is_named_before_any_score(job):
    X, y = skewed(400, 60)
    result = job(pd.DataFrame(X).add_prefix("x").assign(refund=y * 9.5), y, **QUICK)
    assert result.verdict.instruction == "Check 'refund' first: it gives the target away."
    assert "--ignore" in result.verdict.explanation[0]


def test_a_model_by_import_path_gets_every_level_of_a_category(command):
    rng = np.random.default_rng(0)
    levels = rng.integers(100, size=3000)
    X = pd.DataFrame({"route": pd.Categorical([f"r{level:02}" for level in levels])})
    y = rng.random(3000) < np.where(rng.random(100) < 0.3, 0.7, 0.1)[levels]
    settings = {"n_estimators": 10, "min_data_per_group": 5, "n_jobs": 1}
    spec = "lightgbm.LGBMClassifier" + "".join(f":{key}={v}" for key, v in settings.items())
    own = cross_val_predict(
        LGBMClassifier(**settings, verbose=-1), X, y, cv=KFold(2), method="predict_proba"
    )
    result = repset.evaluate(X, y, model=spec, methods=[], cv=KFold(2), n_jobs=1)
    assert result["none"].scores["auc"] == pytest.approx(
        metrics.roc_auc_score(y, own[:, 1]), abs=0.005
    )
    X.assign(y=y).to_csv("routes.csv", index=False)
    options = "--target", "y", "--methods", "none", "--folds", 2, "--repeats", 1, "--json"
    out = command("evaluate", "routes.csv", "--model", f"{spec}:verbose=1", *options)[1]
    assert json.loads(out)["model"].startswith("lightgbm.LGBMClassifier")


@pytest.mark.parametrize(
    ("spec", "figure", "limit"),
    [
        ("recall-at-fpr:fpr=0.05", lambda *p: 1 - metrics.recall_score(*p, pos_label=0), 0.05),
        ("recall-at-precision:precision=0.6", metrics.precision_score, 0.6),
    ],
)
def test_the_threshold_keeps_the_limit_of_the_measure(spec, figure, limit):
    result = repset.evaluate(*skewed(3000, 300), measure=spec, **QUICK)
    assert f"the threshold to {result.threshold:.3g}" in result.verdict.instruction
    plain = result["none"].predictions
    alarms = plain.probabilities[:, 1] > result.threshold
    assert figure(plain.truth, alarms) == pytest.approx(limit, rel=0.05)
    assert metrics.recall_score(plain.truth, alarms) == pytest.approx(result["none"].score)


@pytest.mark.parametrize(
    ("own", "name", "sign"),
    [
        (metrics.f1_score, "f1", 1),
        (partial(metrics.fbeta_score, beta=2), "f-beta:beta=2", 1),
        (metrics.roc_auc_score, "auc", 1),
        (metrics.log_loss, "log-loss", 1),
        (metrics.get_scorer("neg_log_loss"), "log-loss", -1),
        (lambda truth, predicted: np.mean(truth != predicted), "error", 1),
        (lambda model, X, y: np.mean(model.predict(X) == y), "accuracy", 1),
    ],
)
def test_any_scorer_or_function_measures_as_its_namesake(own, name, sign):
    X, y = skewed(300, 60)
    labels = np.where(y, "fraud", "sound")
    theirs, ours = (repset.evaluate(X, labels, measure=m, folds=2, **QUICK) for m in (own, name))
    assert theirs["threshold"].score == pytest.approx(sign * ours["threshold"].score)
    assert theirs["none"].gains["chance"].mean == pytest.approx(ours["none"].gains["chance"].mean)


def test_a_function_measures_numbers():
    X, _ = skewed(200)
    options = {"model": "logistic", "measure": metrics.median_absolute_error, "n_jobs": 1}
    result = repset.evaluate(X, X @ [1, 2, 3], **options)
    assert not result.measure.greater_is_better
    assert result["none"].beats("chance")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "logloss"}, "Did you mean 'log_loss'.*'recall_at_precision'.*'rmse'"),
        ({"measure": "recall-at-fpr"}, "Write recall-at-fpr:fpr=VALUE"),
        ({"measure": "recall-at-fpr:fpr=5"}, "a share from 0 to 1"),
        ({"measure": lambda model, X, y: model.coef_}, "uses X only to call"),
        ({"model": "xgb"}, "'three-agent-vote'; or give a class by its import path"),
        ({"model": "lightgbm.lgbmclassifier"}, "Cannot import lightgbm.lgbmclassifier"),
        ({"model": "pathlib.Path"}, "is no model"),
        ({"model": "sklearn.svm.SVC:c=1"}, "unexpected keyword argument 'c'"),
    ],
)
def test_messages_list_the_choices(options, message):
    with pytest.raises(repset.InputError, match=message):
        repset.evaluate(*skewed(), **QUICK | options)


def test_a_tiny_class_does_not_make_every_score_zero():
    X, y = skewed(200, 50)
    y[:3] = 2
    result = repset.evaluate(X, y, **QUICK)
    assert result.measure.name == "balanced_accuracy"
    assert result["none"].score > 0


def test_folds_are_repeated_only_where_that_could_show_a_gain():
    options = QUICK | {"repeats": None}
    assert repset.evaluate(*skewed(3000, 300), **options).n_repeats == 1
    tree = {"model": "c45:min_samples_leaf=200"}
    assert repset.evaluate(*skewed(3000, 300), **options | tree).n_repeats == 2


def test_a_forest_tunes_its_threshold_without_another_fit(monkeypatch):
    fits, fit = [], QuickForestClassifier.fit
    monkeypatch.setattr(QuickForestClassifier, "fit", lambda *a: fits.append(1) or fit(*a))
    options = {"model": "forest:n_estimators=30", "methods": [], "folds": 2}
    result = repset.evaluate(*skewed(800, 80), **QUICK | options)
    assert len(fits) == 2
    assert result["threshold"].score > result["none"].score + 0.1


@pytest.mark.parametrize("power", [1, 1.2, 2])
@pytest.mark.parametrize("seconds", [5, 60, 10_000])
def test_a_budget_sizes_the_folds_to_end_in_time(monkeypatch, power, seconds):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(experiment, "time", clock)

    def run(n_rows):
        clock.now += 0.3 * (n_rows / 1000) ** power

    size, _ = experiment.affordable_rows(run, 1_000_000, 0, 5, seconds)
    for _ in range(3 if power < 2 else 1):
        run(size)
    assert clock.now < 1.001 * seconds
    assert size == 1_000_000 or clock.now > seconds / 2


def test_a_spent_budget_makes_do_with_its_pilot(monkeypatch):
    fits, fit = [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *a: fits.append(1) or fit(*a))
    options = {"model": GaussianNB(), "methods": [], "keep": 0.5, "budget": 1e-3}
    result = repset.evaluate(*skewed(5_000, 500), **QUICK | options)
    assert (len(fits), result.n_fits, result.n_folds) == (2, 1, 5)


def test_a_budget_that_thins_the_rows_says_so():
    result = repset.evaluate(*skewed(20_000, 1_000), budget=1e-3, **QUICK)
    assert (result.n_fits, result["none"].train_rows) == (1, 1_000)
    assert "The budget allowed 1 of the folds and 1,000 training rows" in str(result)
    assert result["threshold"].beats("chance")


@pytest.mark.parametrize("job", [repset.evaluate, repset.prepare])
def test_a_mistyped_label_is_named_with_its_twin(job):
    X, y = skewed(200, 50)
    with pytest.raises(repset.InputError, match=r"'well\.' has only one row.* mistyped 'well'"):
        job(X, ["well.", *np.where(y, "ill", "well")[1:]], **QUICK)


@pytest.mark.parametrize(("keep", "name"), [(None, "guided-under"), (0.3, "guided")])
def test_the_guided_methods_are_defaults_and_choose_for_the_users_model(keep, name):
    settings = RunSettings(model=GaussianNB(var_smoothing=0.5), keep=keep)
    sampler = Experiment(read_dataset(*skewed()), settings).candidates[name].sampler
    assert sampler.estimator.var_smoothing == 0.5


def test_cleaning_labels_is_judged_inside_the_folds():
    X, y = skewed(600, 300, shift=2.5)
    y = y ^ (np.random.default_rng(1).random(600) < 0.15)
    options = {"model": "knn:n_neighbors=1", "methods": "clean-labels", "folds": 3}
    result = repset.evaluate(X, y, **QUICK | options)
    cleaned = result["clean-labels"]
    assert sorted(cleaned.rows) == list(range(600))
    assert 300 < cleaned.train_rows < 380
    assert cleaned.score > result["none"].score + 0.05

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import repset


def table(seed, n_rows=100):
    rng = np.random.default_rng(seed)
    y = (np.arange(n_rows) < 20).astype(int)
    return rng.normal(size=(n_rows, 2)) + y[:, None], y


def run(tables, **options):
    usual = {"methods": "none,random-under", "models": GaussianNB(), "folds": 3, "n_jobs": 1}
    return repset.benchmark(tables, **usual | options)


def test_scores_are_those_of_evaluate():
    result = run({"a": table(0)}, repeats=2)
    alone = repset.evaluate(
        *table(0), model=GaussianNB(), methods="random-under", folds=3, n_jobs=1
    )
    for name, (mean, deviation) in result.by_table("GaussianNB", "g_mean")["a"].items():
        assert mean == pytest.approx(alone[name].score)
        assert deviation > 0


def test_models_share_one_resampling_with_k_from_the_training_rows(monkeypatch):
    sizes, resample = [], repset.ENN.resample

    def watched(self, data):
        sizes.append((len(data), self.n_neighbors))
        return resample(self, data)

    monkeypatch.setattr(repset.ENN, "resample", watched)
    models = [GaussianNB(), "balanced-forest:n_estimators=2:sampler=knn-und-random"]
    result = run({"a": table(0, 96)}, methods="enn:n_neighbors=sqrt", models=models)
    assert sizes == [(64, 9)] * 3
    assert len(result.scores) == 2


def test_a_second_run_reuses_only_what_is_unchanged(tmp_path):
    tables, state = {"a": table(0), "b": table(1)}, tmp_path / "state.jsonl"
    first = run(tables, state=state)
    state.write_bytes(state.read_bytes()[:-20])  # as after a kill
    second = run(tables, state=state)
    assert (first.reused, second.reused) == (0, 3)
    assert [s.measures for s in first.scores] == [s.measures for s in second.scores]
    assert run(tables, state=state, repeats=2).reused == 4
    tables["b"][1][50] = 1
    assert run(tables, state=state).reused == 2
    for change in (
        {"folds": 4},
        {"random_state": 1},
        {"models": GaussianNB(var_smoothing=0.1)},
        {"methods": {"random-under": "random-under:sampling_strategy=0.5"}},
    ):
        assert run(tables, state=state, **change).reused == 0


def test_another_file_is_never_taken_for_the_state(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(repset.InputError, match="not a benchmark's state"):
        run({"a": table(0)}, state=notes)
    assert notes.read_text() == "mine"


def test_the_command_ranks_the_tables_that_work(command):
    Path("sets").mkdir()
    for seed, n_rows in enumerate([60, 80, 120, 500]):
        X, y = table(seed, n_rows)
        pd.DataFrame({"a": X[:, 0], "y": y}).to_csv(f"sets/t{seed}.csv", index=False)
    Path("sets/bad.csv").write_text("a,b\n1,2\n3,4\n")
    call = "benchmark sets --target y --methods none,threshold,smote --folds 2 --repeats 2 --jobs 1"
    options = "--once-above", 100, "--max-rows", 200
    status, out, _ = command(*call.split(), *options, "--scores", "scores.csv", "--json")
    facts, scores = json.loads(out), pd.read_csv("scores.csv")
    assert (status, facts["tables"], facts["skipped"]) == (0, ["t0", "t1", "t2"], ["t3"])
    assert [failure["table"] for failure in facts["failures"]] == ["bad"]
    assert scores.groupby("table").size().tolist() == [6, 6, 3]
    means = scores.pivot_table("auc", "table", "method").round(12)
    ranks = means.rank(axis=1, ascending=False).mean().to_dict()
    assert facts["results"][0]["mean_ranks"] == pytest.approx(ranks)
    assert "15 scores came from an earlier run" in command(*call.split(), *options)[1]


def test_scores_are_not_reused_once_the_code_has_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB):\n    limit = {}\n"
    (module := tmp_path / "my_model.py").write_text(source.format(1))
    options = {"state": tmp_path / "state.jsonl", "models": import_module("my_model").Mine()}
    assert [run({"a": table(0)}, **options).reused for _ in range(2)] == [0, 2]
    module.write_text(source.format(2))
    assert [run({"a": table(0)}, **options).reused for _ in range(2)] == [0, 2]
    monkeypatch.setattr("repset.evaluation.state._own_source", lambda: "an edited method")
    assert run({"a": table(0)}, **options).reused == 0


def test_a_state_of_the_first_format_keeps_its_lines(tmp_path):
    entry = {"train_rows": 275.4, "seconds": 0.04, "measures": {"auc": 0.58}}
    old = '{"format": "repset benchmark", "version": 1}\n' + json.dumps(["ea548c04-0", entry])
    (state := tmp_path / "state.jsonl").write_text(old)
    run({"a": table(0)}, state=state)
    assert state.read_text().startswith(old + "\n")


def test_a_models_own_warning_is_passed_on():
    with pytest.warns(repset.RepsetWarning, match="ConvergenceWarning"):
        run({"a": table(0)}, models="logistic:max_iter=1")


def test_a_state_among_the_tables_is_no_table(tmp_path):
    X, y = table(0)
    pd.DataFrame({"a": X[:, 0], "y": y}).to_csv(tmp_path / "a.csv", index=False)
    _, again = (run(tmp_path, target="y", state=tmp_path / "state.jsonl") for _ in range(2))
    assert (again.tables, again.failures, again.reused) == (["a"], [], 2)


def test_copied_noise_scores_as_noise_unless_plain_folds_are_asked_for():
    rng = np.random.default_rng(0)
    tables = {"twice": (np.tile(rng.random((200, 3)), (2, 1)), np.tile(rng.random(200) < 0.4, 2))}
    options = {"methods": "none", "models": "knn:n_neighbors=1", "n_jobs": 1}
    options["measures"] = ["auc", "recall-at-fpr:fpr=0.2"]
    safe, plain = (repset.benchmark(tables, groups=g, **options) for g in (None, "none"))
    assert safe.scores[0].measures["auc"] < 0.6 < 0.9 < plain.scores[0].measures["auc"]
    assert plain.means("knn:n_neighbors=1", "recall-at-fpr:fpr=0.2")["none"][0] > 0.8
    assert safe.notes[0].startswith("twice: 400 rows have a copy")

import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import repset
from repset import GuidedCut, GuidedUnderSampler
from repset.runtime.progress import progress_display
from repset.selection.guided import guide, models, pool
from repset.tables import read_data

TREE = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)


def disc(n_rows, seed=0, radius=0.8):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 2))
    return X, (np.hypot(*X.T) < radius).astype(int)


def test_a_cut_trains_better_than_a_random_one_and_passes_over_wrong_labels():
    X, y = disc(4000)
    is_wrong = np.arange(4000) % 10 == 0
    noisy = y ^ is_wrong
    cut = GuidedCut(random_state=0).fit(X, noisy)
    model = HistGradientBoostingClassifier(max_iter=30)
    ours, drawn = (
        model.fit(X[rows], noisy[rows]).score(*disc(4000, 1))
        for rows in (cut.sample_indices_, np.arange(400))
    )
    assert len(cut.sample_indices_) == 400
    assert 1 - ours < 0.7 * (1 - drawn)
    records = (GuidedCut(random_state=seed).fit(X, noisy).record_.to_pandas() for seed in range(4))
    assert np.mean([is_wrong[record["round"] > 0].mean() for record in records]) < 0.07


def test_a_cut_of_a_numeric_target_goes_where_the_target_bends():
    X = np.random.default_rng(0).uniform(size=(6000, 2))
    y = np.sin(20 * X[:, 0]) * (X[:, 1] > 0.7) + X[:, 1]
    kept = GuidedCut(keep=400, random_state=0).fit(X[:4000], y[:4000]).sample_indices_
    model = HistGradientBoostingRegressor(max_iter=30)
    ours, drawn = (model.fit(X[r], y[r]).score(X[4000:], y[4000:]) for r in (kept, np.arange(400)))
    assert 1 - ours < 0.8 * (1 - drawn)


def test_the_record_has_each_rows_round_and_gain():
    rounds = []
    with progress_display(lambda label, total: _recorder(rounds, label)):
        record = GuidedCut(keep=200, estimator=TREE).fit(*disc(1200)).record_.to_pandas()
    assert (record["round"].notna() == (record.fate == "kept")).all()
    assert record["round"].value_counts()[0] == 30
    assert record["round"].max() == rounds.count("Choosing rows")
    assert (record.gain.isna() == (record["round"] == 0)).all()
    assert record.gain[record["round"] > 0].mean() > record.gain[record.fate == "removed"].mean()


@contextmanager
def _recorder(steps, label):
    yield lambda done: steps.append(label)


@pytest.mark.parametrize("method", [GuidedCut, GuidedUnderSampler])
def test_neither_row_order_nor_threads_change_the_rows_of_a_mixed_table(method, monkeypatch):
    monkeypatch.setattr(pool, "SCORED_AT_ONCE", 700)
    X, y = disc(1200, radius=0.4)
    frame = pd.DataFrame({"a": np.where(X[:, 0] > 0.9, np.nan, X[:, 0]), "b": X[:, 1]})
    frame["side"] = np.where(X[:, 0] > 0, "east", "west")
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1200) % 90, "D")
    order = np.random.default_rng(0).permutation(1200)
    first = method(random_state=0, n_jobs=1).fit(frame, y)
    second = method(random_state=0, n_jobs=3).fit(frame.iloc[order], y[order])
    assert not first.notes_
    assert sorted(order[second.sample_indices_]) == first.sample_indices_.tolist()


@pytest.mark.parametrize("keep", [100, 777, 1199, 1200])
def test_a_cut_has_its_size_and_every_class(keep):
    X, y = disc(1200)
    y[0] = 2
    kept = GuidedCut(keep=keep, estimator=TREE).fit(X, y).sample_indices_
    assert (len(set(kept)), set(y[kept])) == (keep, {0, 1, 2})


@pytest.mark.parametrize(
    ("strategy", "sizes"),
    [("auto", [100] * 3), (0.25, [400, 300, 100]), ({1: 299}, [800, 299, 100])],
)
def test_the_balancer_meets_each_size(strategy, sizes):
    X, _ = disc(1200)
    y = np.digitize(np.argsort(np.argsort(X[:, 0])), [800, 1100])
    sampler = GuidedUnderSampler(sampling_strategy=strategy, estimator=TREE)
    assert np.bincount(sampler.fit_resample(X, y)[1]).tolist() == sizes
    assert len(set(sampler.sample_indices_)) == sum(sizes)
    assert set(sampler.record_.to_pandas().reason[y == 2]) == {"its class is not reduced"}


def test_the_balancer_trains_a_better_ranking_than_a_random_draw():
    (X, y), (new_X, new_y) = disc(6000, radius=0.25), disc(6000, 1, radius=0.25)
    ours, drawn = (
        average_precision_score(new_y, TREE.fit(*s.fit_resample(X, y)).predict_proba(new_X)[:, 1])
        for s in (
            GuidedUnderSampler(estimator=TREE, random_state=0),
            repset.RandomUnderSampler(random_state=0),
        )
    )
    assert 1 - ours < 0.7 * (1 - drawn)


@pytest.mark.parametrize("method", [GuidedCut, GuidedUnderSampler])
def test_labels_that_cannot_be_learnt_get_a_random_draw(method):
    X, y = disc(1200, radius=0.4)
    sampler = method(random_state=0).fit(X, np.random.default_rng(1).permutation(y))
    assert "no better than chance" in sampler.notes_[0]
    assert set(sampler.record_["round"].drop_null().to_pylist()) == {0}


def test_a_small_table_is_cut_by_distance():
    X, y = make_moons(300, noise=0.2, random_state=0)
    cut = GuidedCut().fit(X, y)
    assert "chosen by distance" in cut.notes_[0]
    assert (
        cut.sample_indices_.tolist() == repset.Representative().fit(X, y).sample_indices_.tolist()
    )


def test_rows_of_one_group_do_not_vouch_for_each_other():
    rng, groups = np.random.default_rng(0), np.arange(1500) // 5
    X, y = rng.normal(size=(300, 3))[groups], rng.integers(2, size=300)[groups]
    cut = GuidedCut(estimator=TREE, random_state=0)
    assert not cut.fit(X + rng.normal(scale=1e-6, size=X.shape), y).notes_
    assert "no better than chance" in cut.fit(X, y).notes_[0], "copies need no declaring"
    X += rng.normal(scale=1e-6, size=X.shape)
    assert "no better than chance" in cut.fit(X, y, groups=groups).notes_[0]
    assert "too few groups" in cut.fit(X, y, groups=groups * 0).notes_[0]


def test_a_student_that_takes_no_weights_still_guides():
    (X, y), weights = disc(1200), 1.0 + np.arange(1200) % 2
    cut = GuidedCut(estimator=KNeighborsClassifier(), random_state=0)
    assert cut.fit(X, y, sample_weight=weights).record_.to_pandas()["round"].max() == 12


def test_heavy_rows_are_preferred_and_keep_their_weights():
    X, y = disc(1500)
    weights = np.where(X[:, 0] > 0, 10.0, 1.0)
    cut = GuidedCut(estimator=TREE, random_state=0).fit(X, y, sample_weight=weights)
    assert (cut.sample_weight_ == weights[cut.sample_indices_]).all()
    heavy = (cut.sample_weight_ == 10).mean()
    turned = cut.fit(X, y, sample_weight=11 - weights).sample_indices_
    assert heavy > (X[turned, 0] > 0).mean() + 0.1


def test_models_see_bounded_samples_and_the_teacher_knows_the_true_shares(monkeypatch):
    monkeypatch.setattr(guide, "MAX_TEACHER_ROWS", 600)
    monkeypatch.setattr(guide, "MAX_STUDENT_ROWS", 150)
    X, y = make_moons((5400, 600), noise=0.6, random_state=0)
    source, taken = pool.Pool(read_data(X, y)), []
    monkeypatch.setattr(
        source, "take", lambda ids, take=source.take: taken.append(len(ids)) or take(ids)
    )
    subjects = [models.Subject(LogisticRegression(), LogisticRegression())]
    tutor = guide.Guide(source, subjects, source.counts, np.random.default_rng(0))
    assert tutor.obstacle(500) is None
    growth = tutor.grow(guide.Goal(np.array([50, 50]), np.arange(2), np.array([200, 200]), 12))
    assert np.bincount(y[growth.ids]).tolist() == [250, 250]
    assert (max(taken), taken[-1]) == (600, 150)
    assert np.abs(1 - y - source.taught[:, 0]).mean() == pytest.approx(0.1, abs=0.06)


def test_keep_auto_reports_its_curve_and_keeps_the_least_share_that_was_enough(command):
    X, y = disc(3000)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv("in.csv", index=False)
    select = ["select", "in.csv", "--target=y", "--out=out.csv", "--keep=auto", "--model=c45"]
    found = json.loads(command(*select, "--tolerance=3%", "--json")[1])["settings"]
    scores = {point["keep"]: point["score"] for point in found["curve"]}
    assert found["keep"] == min(keep for keep in scores if scores[keep] >= 0.97 * scores[1]) < 1
    assert len(pd.read_csv("out.csv")) == round(3000 * found["keep"])
    assert "Scores on 750 rows held out" in command(*select, "--tolerance=0.5", "--force")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keep auto", "needs guided, and a --target"),
        ("--target y --keep auto", "needs 2,000 rows"),
        ("--target y --keep 2 --tolerance 1%", "--keep auto"),
        ("--target y --keep auto --tolerance 5", "as 1% or 0.01"),
        ("--target y --method enn --model knn", "uses no model"),
        ("--target y --keep 2 --set estimator=3", "must be a model"),
    ],
)
def test_a_mistaken_option_gets_a_message(command, options, message):
    Path("in.csv").write_text("x,y\n1.5,a\n2.5,a\n8.5,b\n9.5,b\n")
    assert message in command("select", "in.csv", "--out=out.csv", *options.split())[2]


def test_the_teachers_odds_are_matched_to_the_class_sizes():
    labels = np.repeat([0, 1], [900, 100])
    rare = np.random.default_rng(0).beta(1 + 3 * labels, 20)
    predictions = np.c_[1 - rare, rare]
    shifted = predictions * guide._matching_odds(predictions, labels, np.array([500, 500]))
    rare = shifted[:, 1] / shifted.sum(axis=1)
    assert rare[:900].mean() + rare[900:].mean() == pytest.approx(1, abs=0.01)


def test_a_repeated_id_flatters_no_curve_and_leaves_row_order_out_of_the_choice():
    rng, patients = np.random.default_rng(0), np.arange(2400) // 3
    X = rng.normal(size=(800, 3))
    y = ((X[:, 0] > 0) ^ (rng.random(800) < 0.25))[patients]
    frame = pd.DataFrame(X[patients] + rng.normal(scale=1e-6, size=(2400, 3)), columns=list("abc"))
    frame["patient_id"] = [f"p{number}" for number in patients]
    cut = GuidedCut(keep="auto", tolerance=0.3, estimator=DecisionTreeClassifier(), random_state=0)
    kept = cut.fit(frame, y).sample_indices_
    assert max(point["score"] for point in cut.details_["curve"]) < 0.8
    assert "patient_id" in cut.notes_[0]
    order = rng.permutation(2400)
    assert sorted(order[cut.fit(frame.iloc[order], y[order]).sample_indices_]) == kept.tolist()


def test_a_cut_suits_a_linear_model_too():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16_000, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(3 * X[:, 3]) + 0.3 * rng.normal(size=16_000) > 1

    def accuracy(rows):
        return LogisticRegression().fit(X[rows], y[rows]).score(X[6000:], y[6000:])

    kept = GuidedCut(random_state=0).fit(X[:6000], y[:6000]).sample_indices_
    assert accuracy(kept) > accuracy(np.arange(6000)) - 0.015


@pytest.mark.parametrize("distort", [np.exp, lambda y: np.where(np.arange(len(y)) < 5, 1e9, y)])
def test_outliers_of_a_numeric_target_leave_the_guide_working(distort):
    X = np.random.default_rng(0).normal(size=(6000, 3))
    cut = GuidedCut(random_state=0).fit(X, distort(2 * X[:, 0] + X[:, 1] * X[:, 2]))
    assert not cut.notes_
    assert np.abs(X[cut.sample_indices_, 1:].prod(axis=1)).mean() > 0.8, "0.64 in the whole table"


def test_a_start_without_weight_still_grows():
    X, y = disc(1500)
    weights = 1.0 * (np.arange(1500) % 20 == 0)
    for seed in range(5):
        cut = GuidedCut(keep=100, random_state=seed).fit(X, y, sample_weight=weights)
        assert len(cut.sample_indices_) == 100


def test_a_huge_value_that_training_lacked_reaches_the_forest():
    X, _ = disc(1500)
    y, X[0, 1] = np.digitize(X[:, 0], np.linspace(-0.9, 0.9, 14)), 1e300
    assert not GuidedCut(random_state=0).fit(X, y).notes_


def test_keep_auto_stops_at_the_first_share_that_is_not_enough():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = X[:, 0] + rng.normal(size=4000) > 1.4
    for seed in range(3):
        found = GuidedCut(keep="auto", random_state=seed).fit(X, y).details_
        scores = {point["keep"]: point["score"] for point in found["curve"]}
        assert all(scores[keep] >= 0.99 * scores[1] for keep in scores if keep >= found["keep"])


def test_keep_auto_keeps_all_where_scores_are_near_chance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    cut = GuidedCut(keep="auto", random_state=0).fit(X, X[:, 0] + 4 * rng.normal(size=4000) > 6)
    assert len(cut.sample_indices_) == 4000
    assert "to tell sizes apart" in cut.notes_[0]

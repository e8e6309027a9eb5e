import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import random_array
from sklearn.datasets import make_blobs
from sklearn.metrics import f1_score, roc_auc_score

import repset
from repset.auditing.audit import audit
from repset.selection.wrong_labels import rates
from repset.selection.wrong_labels.clean_labels import CleanLabels


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def listed(result):
    return np.isin(np.arange(len(result.labels.scores)), result.labels.rows)


def blobs(n_rows=900):
    return make_blobs(n_rows, n_features=5, cluster_std=1.5, random_state=1)


def flip(y, share, rng):
    is_wrong = rng.random(len(y)) < share
    return np.where(is_wrong, (y + rng.integers(1, 3, len(y))) % 3, y), is_wrong


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_the_list_holds_the_flipped_labels_and_suggests_the_true_ones(rng, share):
    X, truth = blobs()
    y, is_wrong = flip(truth, share, rng)
    result = audit(X, y)
    assert f1_score(is_wrong, listed(result)) > 0.9
    frame = result.to_pandas()
    assert frame["score"].is_monotonic_decreasing
    assert (frame["suggested"] == truth[frame["row"]]).mean() > 0.9
    for row, suggested, similar in frame[["row", "suggested", "similar"]].head().to_numpy():
        others = np.flatnonzero((y == suggested) & ~listed(result))
        distances = np.linalg.norm((X[others] - X[row]) / np.ptp(X, axis=0), axis=1)
        assert list(similar) == others[np.argsort(distances)[:3]].tolist()


def test_mistakes_in_one_class_alone_are_found(rng):
    X, truth = blobs()
    y = np.where((truth == 1) & (rng.random(len(truth)) < 0.2), 2, truth)
    assert f1_score(y != truth, listed(audit(X, y))) > 0.85


def test_a_rule_of_categories_and_missing_cells_is_learnt(rng):
    X = pd.DataFrame({"ward": rng.choice(list("abcd"), 1000), "noise": rng.random(1000)})
    X["dose"] = np.where(rng.random(1000) < 0.5, np.nan, rng.random(1000))
    is_wrong = rng.random(1000) < 0.04
    y = X["ward"].isin(["a", "c"]) ^ X["dose"].isna() ^ is_wrong
    assert f1_score(is_wrong, listed(audit(X, y))) > 0.85


@pytest.mark.parametrize(("shift", "rare"), [(0, 0.5), (0, 0.2), (1, 0.5), (1, 0.05)])
def test_classes_that_merely_overlap_are_not_accused(rng, shift, rare):
    y = rng.random(2000) < rare
    result = audit(rng.normal(size=(2000, 4)) + np.outer(y, [shift, 0, 0, 0]), y)
    assert len(result.labels.rows) < 10
    assert "merely overlap" in str(result)


def test_a_tiny_class_is_not_accused_for_being_rare(rng):
    X, truth = blobs()
    y, _ = flip(truth, 0.1, rng)
    y[:4] = 7
    result = audit(X, y)
    assert not listed(result)[:4].any()
    assert "No row of class 7 is doubted" in str(result)


def test_a_group_does_not_vouch_for_its_own_label(rng):
    centres, truth = blobs(150)
    person = np.repeat(np.arange(150), 8)
    X = np.c_[centres, rng.normal(size=(150, 5))][person] + rng.normal(size=(1200, 10)) / 100
    y, is_wrong = flip(truth, 0.1, rng)
    assert f1_score(is_wrong[person], listed(audit(X, y[person], person))) > 0.8


def test_wrong_numbers_are_found_and_a_skewed_target_is_left_alone(rng):
    X = rng.normal(size=(1500, 3))
    truth = np.exp(X[:, 0] + X[:, 1] ** 2 / 3 + rng.normal(size=1500) / 10)
    assert audit(X, truth).labels.n_wrong < 5
    is_wrong = rng.random(1500) < 0.03
    labels = (result := audit(X, np.where(is_wrong, 100 * truth, truth))).labels
    assert f1_score(is_wrong, listed(result)) > 0.8
    assert np.median(labels.suggested[is_wrong] / truth[is_wrong]) == pytest.approx(1, abs=0.2)


def test_a_sparse_table_is_judged(rng):
    X = random_array((1000, 300), density=0.05, rng=rng).tolil()
    truth = rng.integers(2, size=1000)
    X[np.arange(1000), 5 * truth + rng.integers(5, size=1000)] = 1
    is_wrong = rng.random(1000) < 0.05
    assert roc_auc_score(is_wrong, audit(X.tocsr(), truth ^ is_wrong).labels.scores) > 0.98


def test_row_order_and_threads_change_nothing(rng):
    X, truth = blobs(300)
    y, order = flip(truth, 0.1, rng)[0], rng.permutation(300)
    one, other = audit(X, y, n_jobs=1).labels, audit(X[order], y[order], n_jobs=3).labels
    np.testing.assert_array_equal(one.scores[order], other.scores)
    np.testing.assert_array_equal(one.rows, order[other.rows])


def test_the_sampler_removes_the_rows_listed_and_evaluate_can_judge_it(rng):
    X, truth = blobs(600)
    y = flip(truth, 0.2, rng)[0]
    kept = CleanLabels(random_state=0).fit(X, y).sample_indices_
    np.testing.assert_array_equal(kept, np.flatnonzero(~listed(audit(X, y))))
    quick = {"folds": 3, "repeats": 1, "n_jobs": 1}
    result = repset.evaluate(X, y, model="knn:n_neighbors=1", methods="clean-labels", **quick)
    assert (result.verdict.best, result.verdict.gain_shown) == ("clean-labels", True)


def test_a_table_too_small_to_judge_says_so():
    X, y = blobs(20)
    result = audit(X, y)
    assert result.labels is None
    assert "too small to judge" in str(result)
    assert len(result.to_pandas()) == 0
    with pytest.warns(repset.RepsetWarning, match="too small to judge"):
        assert len(CleanLabels().fit(X, y).sample_indices_) == 20


def test_a_well_separated_table_lists_few_rows(reference_set):
    assert listed(audit(*reference_set("multiclass/segment"))).mean() < 0.01


def test_the_gradient_of_the_rates_is_that_of_their_loss(rng, monkeypatch):
    from scipy import optimize

    def checked(loss, start, minimize=optimize.minimize, **options):
        point = start + rng.normal(size=len(start)) / 3
        slopes = approx_fprime(point, lambda at: loss(at)[0], 1e-7)
        np.testing.assert_allclose(loss(point)[1], slopes, rtol=1e-3, atol=1e-3)
        return minimize(loss, start, **options)

    monkeypatch.setattr(optimize, "minimize", checked)
    rates.wrong_label_rates(rng.dirichlet(np.ones(3), 300).T, rng.integers(3, size=300))


def test_labels_that_noisy_columns_explain_are_not_offered_for_removal():
    rng = np.random.default_rng(0)
    digits = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"
    segments, y = np.array([list(each) for each in digits.split()]) == "1", np.arange(3000) % 10
    finding = audit(segments[y] ^ (rng.random((3000, 7)) < 0.1), y).findings[0]
    assert (finding.kind, "they may all be right" in finding.text) == ("labels", True)
    assert "clean-labels" not in finding.remedy
    X, flipped = segments[y] + rng.normal(0, 0.1, (3000, 7)), np.r_[y[:150] + 3, y[150:]] % 10
    assert "clean-labels" in audit(X, flipped).findings[0].remedy

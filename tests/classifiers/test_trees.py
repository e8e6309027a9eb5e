import pickle

import numpy as np
import pytest
import sklearn
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from repset.classifiers.forest import QuickForestClassifier, QuickForestRegressor
from repset.classifiers.trees import TreeGrower

needs_gaps = pytest.mark.skipif(
    sklearn.__version__.startswith("1.7."), reason="1.7 cuts missing values unlike later releases"
)
MISSING_SHARES = [0, pytest.param(0.1, marks=needs_gaps)]


def rows(seed, missing):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(3000, 3)), rng.integers(4, size=3000), np.ones(3000)]
    y = np.digitize(X[:, :4].sum(axis=1) + rng.normal(size=3000), [1, 3])
    X[rng.random(X.shape) < missing * (1 + y[:, None])] = np.nan
    return X.astype(np.float32), y, rng


@pytest.mark.parametrize("missing", MISSING_SHARES)
@pytest.mark.parametrize(
    "options", [{"max_depth": 3}, {"min_samples_leaf": 15, "min_samples_split": 70}]
)
@pytest.mark.parametrize("seed", range(3))
def test_grows_the_tree_that_scikit_learn_does(seed, options, missing):
    X, y, rng = rows(seed, missing)
    sample, weights = np.arange(0, 3000, 2), rng.integers(512, 1536, 3000) / 1024  # exact sums
    ours = pickle.loads(pickle.dumps(TreeGrower(X, y, weights, **options).grow(sample, rng)))
    theirs = DecisionTreeClassifier(**options).fit(X[sample], y[sample], weights[sample])
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    new = rows(seed + 10, 0.1)[0]
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_a_full_tree_on_random_columns_learns_every_row(random_cuts):
    X, y, _ = rows(0, 0)
    grower = TreeGrower(X, y, random_cuts=random_cuts, max_features=1)
    trees = [grower.grow(np.arange(3000), np.random.default_rng(seed)) for seed in (0, 0, 1)]
    assert [tree.score(X, y) for tree in trees] == [1, 1, 1]
    assert trees[0].get_n_leaves() == trees[1].get_n_leaves() != trees[2].get_n_leaves()


@needs_gaps
@pytest.mark.parametrize("offset", [0, 1e9])
def test_grows_the_regression_tree_that_scikit_learn_does(offset):
    X, labels, rng = rows(0, 0.1)
    y, drawn = labels + rng.normal(size=3000), rng.integers(3000, size=3000)
    ours = TreeGrower(X, y + offset, max_depth=4).grow(drawn, rng)
    theirs = DecisionTreeRegressor(max_depth=4).fit(X[drawn], y[drawn])
    np.testing.assert_allclose(ours.predict(X) - offset, theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("missing", MISSING_SHARES)
def test_columns_of_two_values_are_cut_as_scikit_learn_cuts_them(missing):
    X, y, rng = rows(0, missing)
    X, weights = np.floor(X.clip(0, 1)), rng.integers(512, 1536, 3000) / 1024
    ours = TreeGrower(X, y, weights, min_samples_leaf=40).grow(np.arange(3000), rng)
    theirs = DecisionTreeClassifier(min_samples_leaf=40).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_one_huge_target_does_not_blur_the_rest():
    X = np.arange(200, dtype=np.float32)[:, None]
    y = np.r_[np.arange(199) >= 70, 1e13]
    tree = TreeGrower(X, y, max_depth=2).grow(np.arange(200), np.random.default_rng(0))
    np.testing.assert_allclose(tree.predict(X), y)


def test_many_classes_give_no_warning(recwarn):
    X, _, rng = rows(0, 0)
    assert TreeGrower(X, np.arange(3000) % 40).grow(np.arange(3000), rng).n_classes_ == 40
    assert not recwarn


def test_the_quick_forests_predict_as_scikit_learns_do():
    X, y, _ = rows(0, 0.05)
    train, new = (X[:600], y[:600]), X[600:]
    ours, theirs = (
        cls(100, oob_score=True, random_state=0).fit(*train)
        for cls in (QuickForestClassifier, RandomForestClassifier)
    )
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.05  # as seeds do
    assert np.abs(ours.oob_decision_function_ - theirs.oob_decision_function_).mean() < 0.08
    ours, theirs = (
        cls(100, random_state=0).fit(*train)
        for cls in (QuickForestRegressor, RandomForestRegressor)
    )
    assert np.abs(ours.predict(new) - theirs.predict(new)).mean() < 0.07


def test_a_quick_forest_draws_rows_by_their_weights_whatever_the_threads():
    X, y, _ = rows(0, 0)
    one, other = (
        QuickForestClassifier(80, n_jobs=n_jobs, random_state=0).fit(X, y, 1.0 * (y < 2))
        for n_jobs in (1, 3)
    )
    assert set(one.predict(X)) == {0, 1}
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))


def test_a_quick_forest_predicts_the_mean_of_its_trees_whatever_the_threads():
    X, _, _ = rows(0, 0)
    y = np.random.default_rng(0).normal(size=len(X))
    one, other = (QuickForestRegressor(80, n_jobs=n, random_state=0).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.predict(X), other.predict(X))
    np.testing.assert_allclose(one.predict(X), RandomForestRegressor.predict(one, X), atol=1e-12)


@pytest.mark.parametrize(
    ("form", "options"), [(csr_matrix, {}), (np.array, {"class_weight": "balanced"})]
)
def test_a_quick_forest_leaves_the_unusual_to_scikit_learn(form, options):
    X, y, _ = rows(0, 0)
    ours, theirs = (
        cls(3, random_state=0, **options).fit(form(X), y).predict_proba(X)
        for cls in (QuickForestClassifier, RandomForestClassifier)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_a_quick_forest_refuses_weights_that_are_all_zero():
    X, y, _ = rows(0, 0)
    with pytest.raises(ValueError, match="weight 0"):
        QuickForestClassifier(3).fit(X, y, np.zeros(len(y)))

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from repset.classifiers.booster import Booster, Boosting
from repset.tables import TargetKind, read_data

SETTINGS = Boosting(n_rounds=8, learning_rate=0.3, column_share=1, l2=2, n_leaves=7)
THEIRS = {"max_iter": 8, "learning_rate": 0.3, "l2_regularization": 2, "max_leaf_nodes": 7}


def fitted(X, y, weights=None, settings=SETTINGS):
    kind = TargetKind.NUMBER if y.dtype.kind == "f" else TargetKind.CLASSES
    data = read_data(X, y, weights, accepted=kind)
    return Booster(X, data.target, data.row_weights, settings, np.random.default_rng(0))


def grid(seed, n_rows=3000):
    """Few enough levels that every booster has a bin for each."""
    rng = np.random.default_rng(seed)
    X = rng.integers(20, size=(n_rows, 4)).astype(float)
    return X, np.sin(X[:, 0] / 3) + (X[:, 1] > 8) * X[:, 2] / 10 + rng.normal(size=n_rows) / 3


@pytest.mark.parametrize("seed", range(3))
def test_it_predicts_as_scikit_learns_booster_does(seed):
    X, y = grid(seed)
    weights = np.tile([0.5, 1.5], len(y) // 2)
    regressor = HistGradientBoostingRegressor(**THEIRS).fit(X, y, weights)
    assert fitted(X, y, weights).predict(X)[:, 0] == pytest.approx(regressor.predict(X), abs=1e-3)
    classifier = HistGradientBoostingClassifier(**THEIRS).fit(X, y > 0.5, weights)
    ours = fitted(X, y > 0.5, weights).predict(X)
    assert ours == pytest.approx(classifier.predict_proba(X), abs=1e-3)


def test_several_classes_get_scikit_learns_probabilities():
    X, y = grid(0)
    labels = np.digitize(y, [0, 1])
    # Ours damps the steps of three classes by 2/3.
    damped = {"learning_rate": 0.3 * 2 / 3, "l2_regularization": 2 * 2 / 3}
    theirs = HistGradientBoostingClassifier(**THEIRS | damped).fit(X, labels)
    assert fitted(X, labels).predict(X) == pytest.approx(theirs.predict_proba(X), abs=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e300])
def test_missing_values_and_scale_make_no_difference(scale):
    X, _ = grid(0)
    X[::3, 0] = np.nan
    y = scale * (np.isnan(X[:, 0]) + 2.0 * (X[:, 1] > 9))
    predicted = fitted(scale * X, y, settings=SETTINGS._replace(n_rounds=30)).predict(scale * X)
    assert predicted[:, 0] / scale == pytest.approx(y / scale, abs=0.01)


def test_a_common_value_leaves_bins_for_the_others():
    x = np.r_[np.zeros(50_000), np.arange(1, 1001)]
    y = x // 50 % 2 == 1
    booster = fitted(x[:, None], y, settings=Boosting(30, 0.3, 1, min_leaf_rows=5))
    assert (booster.predict(x[-1000:, None]).argmax(axis=1) == y[-1000:]).mean() > 0.85


def test_a_few_columns_are_learnt_together():
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert (fitted(X, y, settings=Boosting(30, 0.3, 0.5)).predict(X).argmax(1) == y).mean() > 0.95

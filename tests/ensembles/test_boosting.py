import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from repset import AdaCost, InputError, RareBoost, RUSBoost, SMOTEBoost
from repset.ensembles.boosting import AdaBoost

X, y = make_classification(300, 5, weights=[0.8], flip_y=0.1, random_state=0)


class Stump(DecisionTreeClassifier):
    def fit(self, X, y, sample_weight):
        self.labels_, self.weights_, self.rows_ = y, sample_weight / sample_weight.sum(), X
        return super().fit(X, y, sample_weight)


STUMP = Stump(max_depth=1)


def test_the_loop_is_scikit_learns_adaboost():
    X, y = make_classification(300, 5, n_informative=3, n_classes=3, random_state=0)
    ours = AdaBoost(STUMP, n_estimators=8, random_state=0).fit(X, y)
    theirs = AdaBoostClassifier(STUMP, n_estimators=8, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_[:, 0], theirs.estimator_weights_)


def test_adacost_follows_its_definition():
    model = AdaCost(STUMP, costs={0: 1, 1: 4}, highest_cost=0.4, n_estimators=2).fit(X, y)
    rows, labels = model.estimators_[0].rows_, model.estimators_[0].labels_
    costs = np.where(labels, 0.4, 0.1)
    weights = costs / costs.sum()
    assert len(model.estimators_) == 2
    for stump, (say, _) in zip(model.estimators_, model.estimator_weights_, strict=True):
        np.testing.assert_allclose(stump.weights_, weights)
        margins = np.where(stump.predict(rows) == labels, 1 - costs, -1 - costs) / 2
        assert say == pytest.approx(np.log((1 + weights @ margins) / (1 - weights @ margins)) / 2)
        weights = weights * np.exp(-say * margins)
        weights /= weights.sum()


def test_adacost_keeps_one_model_when_none_has_an_edge():
    model = AdaCost(STUMP, costs={}, highest_cost=1).fit(X, y)
    assert model.predict(X).tolist() == model.estimators_[0].predict(X).tolist()
    assert len(model.estimators_) == 1


def test_rareboost_leaves_each_prediction_half_right_and_votes_by_sign():
    model = RareBoost(STUMP, n_estimators=4, random_state=0).fit(X, y)
    first, second = model.estimators_[:2]
    predicted = first.predict(first.rows_)
    tn, fn, fp, tp = np.bincount(2 * predicted + first.labels_, second.weights_)
    assert (tp, tn) == pytest.approx((fp, fn))
    members = zip(model.estimators_, model.estimator_weights_, strict=True)
    margins = sum(np.where(stump.predict(X), say[1], -say[0]) for stump, say in members)
    assert (model.predict(X) == (margins > 0)).all()


@pytest.mark.parametrize(("booster", "size"), [(RUSBoost, min), (SMOTEBoost, max)])
def test_resampling_boosters_learn_from_even_classes_and_are_judged_on_real_rows(booster, size):
    model = booster(STUMP, n_estimators=3, random_state=0).fit(X, y)
    weights = np.full(len(y), 1 / len(y))
    for stump, (say, _) in zip(model.estimators_, model.estimator_weights_, strict=True):
        assert np.bincount(stump.labels_).tolist() == [size(np.bincount(y))] * 2
        own = stump.predict_proba(X)[np.arange(len(y)), y]
        odds = weights @ (1 - own) / (weights @ own)
        assert say == pytest.approx(-np.log(odds))
        weights = weights * odds**own
    assert not np.array_equal(*(stump.rows_ for stump in model.estimators_[:2]))


def test_a_model_without_weights_gets_rows_drawn_by_them():
    model = RUSBoost(KNeighborsClassifier(), n_estimators=3, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.7


def test_two_class_methods_name_the_alternatives():
    with pytest.raises(InputError, match="RUSBoost"):
        RareBoost().fit(X, np.arange(300) % 3)

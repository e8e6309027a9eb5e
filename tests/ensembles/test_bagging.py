import numpy as np
import pytest
from sklearn.datasets import make_classification, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import repset
from repset import BalancedBagging, BalancedForest, C45Classifier, KNNUndRandom
from repset.classifiers.trees import TreeGrower
from repset.ensembles.bagging import draw_by_hardness

X, y = make_classification(300, 5, weights=[0.85], flip_y=0.05, random_state=0)
MANY, FEW = np.bincount(y)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [FEW, FEW]),
        ({"sampling_strategy": 0.5}, [2 * FEW, FEW]),
        ({"sampler": repset.Chain([repset.SMOTE(random_state=0)])}, [MANY, MANY]),
    ],
)
def test_every_member_gets_its_own_sample_of_the_size_asked(options, sizes):
    bagging = BalancedBagging(n_estimators=2, bootstrap=False, random_state=0, **options).fit(X, y)
    assert [tree.tree_.counts[0].tolist() for tree in bagging.estimators_] == [sizes] * 2
    assert len({tree.to_text() for tree in bagging.estimators_}) == 2
    for tree in BalancedForest(n_estimators=2, **options).fit(X, y).estimators_:
        np.testing.assert_allclose(tree.tree_.value[0, 0] * sum(sizes), sizes)


def test_a_sampler_and_a_strategy_are_refused_together():
    with pytest.raises(repset.InputError, match="only one"):
        BalancedBagging(sampler=repset.SMOTE(), sampling_strategy=0.5).fit(X, y)


def test_the_forest_searches_once_and_draws_from_all_that_is_left(monkeypatch):
    searches, seen = [], set()
    choose, grow = KNNUndRandom._choose, TreeGrower.grow

    def counted(self, rows):
        searches.append(self)
        return choose(self, rows)

    def watched(self, drawn, rng):
        seen.update(drawn.tolist())
        return grow(self, drawn, rng)

    monkeypatch.setattr(KNNUndRandom, "_choose", counted)
    monkeypatch.setattr(TreeGrower, "grow", watched)
    BalancedForest(sampler=KNNUndRandom(), n_estimators=60, random_state=0).fit(X, y)
    cleared = repset.KNNUnd(n_neighbors=5, threshold=2).fit(X, y).sample_indices_
    assert len(searches) == 1
    assert len(seen) == len(cleared) < len(y)


def test_the_forest_ignores_threads_and_offsets():
    one, two = (BalancedForest(n_estimators=9, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert len(np.unique(one.fit(X + 1e9, y).predict_proba(X + 1e9))) > 5


def test_the_forest_gives_importances_by_input_column(mixed):
    importances = BalancedForest(n_estimators=20, random_state=0).fit(*mixed).feature_importances_
    assert (len(importances), importances[0], importances.argmax()) == (5, 0, 1)
    assert importances.sum() == pytest.approx(1)


def test_easy_ensemble_is_one_vote_of_all_weak_models():
    model = repset.EasyEnsemble(C45Classifier(min_samples_leaf=10), n_rounds=3).fit(X, y)
    margins = sum(
        say * (2 * tree.predict(X) - 1)
        for booster in model.estimators_
        for tree, (say, _) in zip(booster.estimators_, booster.estimator_weights_, strict=True)
    )
    total = sum(booster.total_weight for booster in model.estimators_)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], (1 + margins / total) / 2, atol=1e-9)


def test_stacked_bagging_keeps_the_models_that_help():
    # With few held-out rows, a guesser often ranks high by luck.
    X, y = make_classification(2000, 5, weights=[0.85], flip_y=0.05, random_state=0)
    kinds = [DummyClassifier(strategy="stratified"), C45Classifier()]
    model = repset.StackedBagging(estimators=kinds, n_partitions=4, n_voters=2, random_state=0)
    for tree in model.fit(X, y).estimators_:
        assert isinstance(tree, C45Classifier)
        assert tree.tree_.counts[0, 0] == tree.tree_.counts[0, 1]


def test_three_agents_go_by_the_majority_on_the_selected_columns(mixed):
    X, y = mixed
    X = X.assign(rare=np.arange(400) == 7)
    model = repset.ThreeAgentVote().fit(X, y)
    votes = sum(agent.predict(X) == "yes" for agent in model.estimators_)
    assert ((model.predict(X) == "yes") == (votes >= 2)).all()
    assert [agent.columns_[-1].role for agent in model.estimators_] == ["ignored"] * 3


@pytest.mark.parametrize("max_samples", [FEW, 0.5])
def test_the_forest_takes_the_parameters_of_imbalanced_learns_guide(max_samples):
    def root(**options):
        forest = BalancedForest(n_estimators=1, sampling_strategy="all", random_state=0, **options)
        tree = forest.fit(X, y).estimators_[0].tree_
        return tree.n_node_samples[0], tree.weighted_n_node_samples[0]

    assert root(replacement=False, bootstrap=False, n_jobs=2) == (2 * FEW, 2 * FEW)
    assert root(replacement=False, max_samples=max_samples) == (FEW, FEW)
    for distinct, drawn in (root(replacement=True), root(replacement=False, bootstrap=True)):
        assert distinct < drawn == 2 * FEW


def test_bagging_takes_the_parameters_of_imbalanced_learns_guide():
    options = {"n_estimators": 1, "bootstrap": False, "n_jobs": 2, "random_state": 0}
    half = BalancedBagging(DecisionTreeClassifier(), max_samples=0.5, **options).fit(X, y)
    assert half.estimators_[0].tree_.n_node_samples[0] == pytest.approx(FEW, abs=1)
    for replacement in (False, True):
        model = BalancedBagging(KNeighborsClassifier(), replacement=replacement, **options)
        distances = model.fit(X, y).estimators_[0].kneighbors()[0]
        assert (distances.min() == 0) == replacement


def test_self_paced_draws_move_from_the_easy_bins_to_all_alike():
    hardness, rng = np.repeat([0.1, 0.5, 0.9], [900, 80, 20]), np.random.default_rng(0)

    def by_bin(pace):
        return np.unique(hardness[draw_by_hardness(hardness, 59, 5, pace, rng)], return_counts=True)

    assert by_bin(0)[1].tolist() == [45, 9, 5]  # 1/0.1 : 1/0.5 : 1/0.9
    assert by_bin(1e16)[1].tolist() == [20, 20, 19]


def test_self_paced_members_are_balanced_and_learn_from_earlier_errors():
    X, y = make_moons((2000, 60), noise=0.2, random_state=0)
    new, truth = make_moons((2000, 60), noise=0.2, random_state=1)
    options = {"n_estimators": 10, "random_state": 0}
    paced = repset.SelfPacedEnsemble(DecisionTreeClassifier(), **options).fit(X, y)
    bagged = BalancedBagging(DecisionTreeClassifier(), **options).fit(X, y)
    assert {tuple(tree.tree_.value[0, 0] * 120) for tree in paced.estimators_} == {(60, 60)}
    assert f1_score(truth, paced.predict(new)) > f1_score(truth, bagged.predict(new)) + 0.1


def test_the_blend_follows_a_slanted_border_better_than_the_forest():
    X = np.random.default_rng(0).normal(size=(2400, 8))
    y = X.sum(axis=1) > 3.5
    blend, forest = (
        cls(n_estimators=20, random_state=0).fit(X[:400], y[:400]).predict(X[400:])
        for cls in (repset.BalancedBlend, BalancedForest)
    )
    assert repset.score("g_mean", y[400:], blend) > repset.score("g_mean", y[400:], forest) + 0.05

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import plain
from repset import InputError, KNNClassifier
from repset.tables import read_data

rng = np.random.default_rng(0)
y = rng.choice(3, 200, p=[0.7, 0.2, 0.1])
X = rng.normal(size=(200, 4)) + y[:, None]
NEW = rng.normal(size=(80, 4)) + 1


@parametrize_with_checks([KNNClassifier(), KNNClassifier(weights="distance", balanced=True)])
def test_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_probabilities_are_those_of_scikit_learn(weights):
    asking = np.r_[NEW, X[:5]]
    ours = KNNClassifier(weights=weights, scale=None).fit(X, y).predict_proba(asking)
    theirs = KNeighborsClassifier(weights=weights).fit(X, y).predict_proba(asking)
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("digits", [0, 9], ids=["ties and copies", "distinct"])
def test_votes_as_a_plain_version_does(digits, balanced):
    both = np.r_[X, NEW].round(digits)
    matrix = plain.distances(both, scale=None)
    if balanced:
        matrix[:, :200] *= (np.bincount(y) / 200)[y] ** (1 / 4)
    voters = [plain.voters(matrix, 4, row, range(200)) for row in range(200, 280)]
    model = KNNClassifier(n_neighbors=4, scale=None, balanced=balanced).fit(both[:200], y)
    shares = [np.bincount(y[voting], minlength=3) / len(voting) for voting in voters]
    np.testing.assert_allclose(model.predict_proba(both[200:]), shares)
    if digits:
        assert model.predict(both[200:]).tolist() == [plain.winner(y, voting) for voting in voters]


def test_class_weights_change_nothing_on_even_classes():
    even = np.arange(200) % 2
    weighted, usual = (
        KNNClassifier(weights="distance", balanced=option).fit(X, even).predict_proba(NEW)
        for option in (True, False)
    )
    np.testing.assert_allclose(weighted, usual)


def test_takes_a_raw_table_and_finds_its_columns_by_name():
    frame = pd.DataFrame(
        {"id": list("pqrs"), "size": [1, 2, None, 9], "colour": ["red", "red", "blue", "blue"]}
    )
    model = KNNClassifier(n_neighbors=1).fit(frame, ["a", "a", "b", "b"])
    new = pd.DataFrame({"colour": ["blue", "green"], "size": [None, 1.2]})
    assert model.predict(new).tolist() == ["b", "a"]
    assert model.feature_names_in_.tolist() == ["id", "size", "colour"]
    with pytest.raises(InputError, match="lacks the columns 'size'"):
        model.predict(new[["colour"]])


def test_a_fold_without_a_class_still_has_its_column():
    data = read_data(X, y)
    fold = data.take(np.flatnonzero(y < 2))
    model = KNNClassifier(n_neighbors=1000).fit(fold.table, fold.target)
    np.testing.assert_allclose(model.predict_proba(data.table)[0], fold.target.counts / len(fold))
    assert model.score(data.table, data.target) == np.mean(y == 0)


def test_a_fitted_model_lets_go_of_the_table():
    frame = pd.DataFrame(X).add_prefix("x").assign(note="private")
    model, held = KNNClassifier(ignore="note").fit(frame, y), weakref.ref(frame)
    expected = model.predict(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), expected)
    del frame
    gc.collect()
    assert held() is None


def test_a_pile_shares_its_votes_only_where_it_could_outvote_closer_rows():
    X, y = [[-1.5]] * 9 + [[1.5], [0.75], [9.5]], ["pile"] * 9 + ["single"] * 3
    model = KNNClassifier(n_neighbors=1, scale=None).fit(X[:10], y[:10])
    np.testing.assert_allclose(model.predict_proba([[0.0]]), [[0.9, 0.1]])
    model = KNNClassifier(n_neighbors=2, scale=None).fit(X, y)
    np.testing.assert_allclose(model.predict_proba([[-0.1]]), [[2.25 / 3.25, 1 / 3.25]])

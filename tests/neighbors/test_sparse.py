import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import repset
from repset.classifiers.named import NamedLinear
from repset.crossval import fit_model
from repset.neighbors import Search, vote
from repset.neighbors.sparse import SparseSearch
from repset.space import Space
from repset.space.sparse import SparseSpace
from repset.tables import read_data, read_table, table

pytestmark = pytest.mark.filterwarnings("ignore::repset.RepsetWarning")


def words(seed, kind="weights", n_rows=150):
    """Rows with copies and empty ones, and three uneven classes that the first columns hint at."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.6, 0.25, 0.15])
    present = rng.random((n_rows, 90)) < 0.04
    present[np.arange(n_rows), y] = rng.random(n_rows) < 0.6
    values = {
        "weights": rng.random(present.shape),
        "counts": rng.integers(1, 4, present.shape),
        "signed": rng.normal(size=present.shape),
    }[kind]
    X = present * values
    X[:4], X[4:16] = 0, X[16:19].repeat(4, axis=0)
    if kind == "signed":
        X[:, 5], X[:, 6], X[20, 7] = 1e6 + rng.random(n_rows), 3, 999999999
    return X, y


@pytest.mark.parametrize("kind", ["weights", "counts", "signed"])
@pytest.mark.parametrize(
    ("metric", "scale"), [("euclidean", "range"), ("euclidean", None), ("cosine", None)]
)
def test_every_query_equals_the_dense_one(kind, metric, scale):
    X, y = words(0, kind)
    space = SparseSpace.if_suited(read_table(sparse.csr_array(X)), metric, scale)
    dense_space = Space(read_table(X), metric, scale)
    ours, plain = SparseSearch(space, 2), Search(dense_space)
    assert space.notes == dense_space.notes
    of, among = np.arange(0, 150, 2), y > 0
    found, expected = ours.nearest(7, of, among), plain.nearest(7, of, among)
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-9, atol=1e-9)
    if kind == "signed":  # rounding, beside the offset, settles ties
        return
    assert (found.rows == expected.rows).all()
    radii = plain.nearest(5).distances[:, -1] * 1.0001
    assert (ours.count_closer(radii, cap=6) == plain.count_closer(radii, cap=6)).all()
    assert np.array_equal(*(each.count_both_ways(radii, None, None) for each in (ours, plain)))
    np.testing.assert_allclose(vote(ours, 3, y).scores, vote(plain, 3, y).scores)


METHODS = "smote borderline-smote adasyn smote-enn smote-tomek enn knn-und knn-und-random tomek ncl"


@pytest.mark.parametrize("name", [*METHODS.split(), "near-miss"])
@pytest.mark.parametrize("kind", ["weights", "counts"])
def test_methods_that_ask_for_neighbours_never_make_rows_dense(name, kind, monkeypatch):
    X, y = words(1, kind)
    sampler = repset.make(name)
    if "random_state" in sampler.get_params():
        sampler.set_params(random_state=0)
    dense_X, dense_y = sampler.fit_resample(X, y)
    monkeypatch.setattr(table, "MAX_DENSE_CELLS", 0)
    new_X, new_y = sampler.fit_resample(sparse.csc_matrix(X), y)
    assert isinstance(new_X, sparse.csc_matrix)
    assert new_X.dtype == X.dtype
    assert np.array_equal(new_X.toarray(), dense_X)
    assert np.array_equal(new_y, dense_y)


def test_sparse_smote_keeps_to_groups_and_to_the_columns_ranges():
    (X, y), groups = words(2), np.arange(150) % 4
    sampler = repset.SVMSMOTE(random_state=0)
    dense_X, _ = sampler.fit_resample(X, y, groups=groups)
    new_X, _ = sampler.fit_resample(sparse.csr_array(X), y, groups=groups)
    assert np.array_equal(new_X.toarray(), dense_X)


def test_a_method_that_needs_dense_rows_makes_them_or_says_so(monkeypatch):
    X, y = words(3)
    sampler = repset.CNN(random_state=0)
    kept = sampler.fit(X, y).sample_indices_
    assert (sampler.fit(sparse.csr_array(X), y).sample_indices_ == kept).all()
    monkeypatch.setattr(table, "MAX_DENSE_CELLS", 1000)
    with pytest.raises(repset.InputError, match=r"needs dense rows.*smote, enn"):
        sampler.fit(sparse.csr_array(X), y)


def test_models_take_sparse_rows_as_they_are(monkeypatch):
    (X, y), (new, _) = words(4), words(5)
    expected = repset.KNNClassifier().fit(X, y).predict_proba(new)
    monkeypatch.setattr(table, "MAX_DENSE_CELLS", 0)
    model = pickle.loads(pickle.dumps(repset.KNNClassifier().fit(sparse.csr_array(X), y)))
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(new)), expected)
    data = read_data(sparse.csr_array(X), y)
    plain = LogisticRegression().fit(X / X.max(axis=0).clip(1e-9), y)
    found = fit_model(NamedLinear.make(False), data).probabilities(data.table)
    np.testing.assert_allclose(found, plain.predict_proba(X / X.max(axis=0).clip(1e-9)), atol=1e-3)


def test_zero_is_no_marker_beside_two_weights_that_happen_to_be_close():
    assert not Space(read_table([[0.0], [0.0], [0.3], [0.3001]])).notes

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import plain
from repset import Representative


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("target", ["classes", "number", None])
def test_keeps_exactly_the_size_with_every_class(seed, target):
    X, rng = plain.awkward_table(seed), np.random.default_rng(seed)
    labels = np.r_[0, 1 + rng.integers(2, size=len(X) - 1)]
    y = {"classes": labels, "number": rng.lognormal(size=len(X)), None: None}[target]
    size = int(rng.integers(len(set(labels)), len(X) + 1))
    sampler = Representative(keep=size, weighted=True).fit(X, y)
    assert len(set(sampler.sample_indices_)) == size
    assert sampler.sample_weight_.sum() == len(X)
    assert target != "classes" or set(labels[sampler.sample_indices_]) == set(labels)


def test_a_weight_counts_the_classmates_nearest_to_a_row():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), np.repeat([0, 1, 2], [280, 100, 20])
    sampler = Representative(weighted=True, scale=None).fit(X, y)
    kept = sampler.sample_indices_
    assert np.bincount(y[kept]).tolist() == [28, 10, 2]
    nearest = np.where(y[:, None] == y[kept], cdist(X, X[kept]), np.inf).argmin(axis=1)
    np.testing.assert_array_equal(sampler.sample_weight_, np.bincount(nearest))


def test_leaves_flipped_labels_out_and_beats_every_random_cut():
    X, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    train, test = np.split(rng.permutation(len(y)), [1300])
    noisy = np.where(rng.random(len(y)) < 0.15, rng.integers(10, size=len(y)), y)
    kept = train[Representative().fit(X[train], noisy[train]).sample_indices_]
    assert (noisy[kept] != y[kept]).mean() < 0.03

    def accuracy(rows):
        return KNeighborsClassifier(1).fit(X[rows], noisy[rows]).score(X[test], y[test])

    assert accuracy(kept) > 0.08 + max(accuracy(rng.choice(train, 130, False)) for _ in range(5))


def test_serves_a_numeric_target_and_none():
    X, y = make_friedman1(2500, 8, noise=1, random_state=0)
    first = np.arange(200)
    kept = Representative().fit(X[:2000], y[:2000]).sample_indices_
    ours, drawn = (
        KNeighborsRegressor(3).fit(X[rows], y[rows]).score(X[2000:], y[2000:])
        for rows in (kept, first)
    )
    assert ours > drawn
    kept = Representative().fit(X[:2000]).sample_indices_
    assert cdist(X[2000:], X[kept]).min(1).mean() < cdist(X[2000:], X[first]).min(1).mean()

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import EditedNearestNeighbours
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification

import plain
from repset import InputError, KNNUnd, KNNUndRandom, RandomUnderSampler, RepsetWarning


def removed(sampler, X, y):
    return sorted(set(range(len(y))) - set(sampler.fit(X, y).sample_indices_.tolist()))


def blobs(*sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + y[:, None] / 2, y


def minority_votes(X, minority, k):
    matrix, everyone = plain.distances(X), range(len(X))
    points = np.unique(X + 0.0, axis=0, return_inverse=True)[1].ravel()

    def whole_votes(voting):
        votes = np.bincount(points[voting], [minority[j] * voting.weights[j] for j in voting])
        return int(np.floor(votes + 1e-9).sum())

    return np.array([whole_votes(plain.voters(matrix, k, row, everyone)) for row in everyone])


@pytest.mark.filterwarnings("ignore:Nothing was removed")
def test_removes_the_rows_that_the_authors_filter_does(reference_data, reference_set):
    expected = pd.read_csv(reference_data / "expected/knn_und.csv", keep_default_na=False)
    assert len(expected) == 103
    for name, settings in expected.groupby("name"):
        X, y = reference_set(f"imbalanced/{name}")
        for setting in settings.itertuples():
            sampler = KNNUnd(n_neighbors=setting.k, threshold=setting.t)
            if setting.removed == setting.negatives:
                with pytest.raises(InputError, match=r"every row .* Use threshold=\d"):
                    sampler.fit(X, y)
            else:
                rows = list(map(int, setting.removed_rows_0based.split()))
                assert removed(sampler, X, y) == rows, setting[:4]
        assert KNNUnd().fit_resample(X, y)[1].nunique() == 2


@pytest.mark.parametrize(
    ("threshold", "rows"), [(1, [0, 1, 3, 4, 5, 8]), (2, [8]), ("auto", [0, 1, 3, 4, 5, 8])]
)
def test_worked_example_under_any_offset(line, threshold, rows):
    X, y = line
    for table, scale in [(X, "range"), (np.tile(X / 100, 20) + 1e9, None)]:
        assert removed(KNNUnd(n_neighbors=3, threshold=threshold, scale=scale), table, y) == rows


@pytest.mark.filterwarnings("ignore:Nothing was removed")
@pytest.mark.parametrize(("threshold", "rows"), [(1, [3, 4, 7]), (2, [4, 7]), (3, [])])
def test_a_row_tied_at_the_kth_distance_votes(threshold, rows):
    X, y = np.array([[0], [1], [2], [3], [4.4], [5], [6.5], [9]]), [0, 0, 0, 0, 0, 1, 1, 0]
    assert removed(KNNUnd(n_neighbors=3, threshold=threshold), X, y) == rows


def test_constant_and_identifier_columns_change_nothing(line):
    X, y = line
    codes = [f"code {letter}" for letter in "abcdefghijklmn"]
    frame = pd.DataFrame({"id": range(14), "x": X[:, 0], "five": 5, "code": codes})
    sampler = KNNUnd(n_neighbors=3, threshold=2)
    assert removed(sampler, frame, y) == [8]
    assert [c.role for c in sampler.columns_] == ["identifier", "used", "constant", "identifier"]


def test_equals_unanimous_editing_without_ties():
    X, y = make_classification(1500, 12, weights=[0.9], random_state=0)
    peer = EditedNearestNeighbours(n_neighbors=7).fit(X, y)
    peer.fit_resample(X, y)
    ours = KNNUnd(n_neighbors=7, threshold=1, scale=None).fit(X, y)
    assert ours.sample_indices_.tolist() == sorted(peer.sample_indices_)


@pytest.mark.filterwarnings("ignore:Nothing was removed")
@pytest.mark.parametrize("seed", range(12))
def test_the_automatic_threshold_leaves_two_classes_closest(seed, monkeypatch):
    monkeypatch.setattr("repset.balancing.knn_und.MAX_LISTED", [1, 2, 3, 32][seed % 4])
    X, y = blobs(90, 10 + 6 * seed, seed=seed)
    X = X.round(seed % 3)
    sampler = KNNUnd().fit(X, y)
    k, votes = sampler.n_neighbors_, minority_votes(X, y == 1, sampler.n_neighbors_)[y == 0]
    assert k == (11 if len(y) < 133 else 13)
    left = [(votes < t).sum() for t in range(1, k + 1)] + [90]
    best = np.argmin([max(n / y.sum(), y.sum() / n) if n else np.inf for n in left])
    assert sampler.threshold_ == {0: best + 1 if best < k else None}
    assert len(sampler.sample_indices_) == left[best] + y.sum()


def test_of_several_classes_only_the_large_are_reduced_and_none_below_the_smallest():
    X, y = blobs(120, 20, 30, 45)
    sampler = KNNUnd(n_neighbors=7).fit(X, y)
    votes = minority_votes(X, np.isin(y, [1, 2]), 7)
    assert list(sampler.threshold_) == [0, 3]
    kept = np.isin(y, [1, 2])
    for label, threshold in sampler.threshold_.items():
        assert (
            (votes[y == label] < threshold - 1).sum() < 20 <= (votes[y == label] < threshold).sum()
        )
        kept |= (y == label) & (votes < threshold)
    np.testing.assert_array_equal(sampler.sample_indices_, np.flatnonzero(kept))
    assert list(KNNUnd(sampling_strategy=[2]).fit(X, y).threshold_) == [2]


@pytest.mark.parametrize("sampler", [KNNUnd(), KNNUndRandom(), RandomUnderSampler()])
def test_says_when_there_is_nothing_to_reduce(sampler):
    with pytest.warns(RepsetWarning, match="nothing to reduce"):
        assert removed(sampler, *blobs(20, 20)) == []


@pytest.mark.parametrize("sizes", [(300, 20), (60, 50), (100, 57)])
def test_the_combination_cleans_first_and_ends_at_the_size(sizes):
    X, y = blobs(*sizes)
    sampler = KNNUndRandom(random_state=0)
    assert np.bincount(sampler.fit_resample(X, y)[1]).tolist() == [sizes[1]] * 2
    votes = minority_votes(X, y == 1, 5)
    threshold = next(t for t in range(2, 7) if (votes[y == 0] < t).sum() >= sizes[1])
    assert sampler.threshold_ == {0: threshold if threshold < 6 else None}
    assert votes[sampler.sample_indices_[: sizes[1]]].max() < threshold


@pytest.mark.parametrize("cls", [KNNUndRandom, RandomUnderSampler])
@pytest.mark.parametrize(
    ("strategy", "sizes"),
    [
        (0.57, [100, 80, 57]),
        ("majority", [57, 80, 57]),
        ({0: 7}, [7, 80, 57]),
        (lambda y: {1: len(y) // 10}, [200, 33, 57]),
    ],
)
def test_sizes_are_exact(cls, strategy, sizes):
    _, y = cls(sampling_strategy=strategy).fit_resample(*blobs(200, 80, 57))
    assert np.bincount(y).tolist() == sizes


def test_the_automatic_strategy_says_which_classes_it_reduced():
    assert KNNUnd().fit(*blobs(90, 25, 20)).sampling_strategy_ == {0: 90}


def test_a_wide_table_keeps_the_rows_that_a_plain_search_keeps():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, 60)), rng.random(1200) < 0.08
    nearest = np.argsort(cdist(X, X), axis=1)[:, 1:16]
    kept = KNNUnd(n_neighbors=15, threshold=2, scale=None).fit(X, y).sample_indices_
    np.testing.assert_array_equal(kept, np.flatnonzero(y | (y[nearest].sum(axis=1) < 2)))

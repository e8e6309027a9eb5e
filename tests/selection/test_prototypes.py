from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import repset
from repset.sampler.kmeans import k_means

y = np.repeat([0, 1, 2], [50, 30, 20])
X = np.random.default_rng(0).normal(size=(100, 2)) + 1.5 * y[:, None]
MEANS = [X[y == label].mean(axis=0) for label in range(3)]


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize(
    "sampler",
    [
        repset.Maxdiff(),
        repset.ClusterCenters(random_state=0),
        repset.GCM(),
        repset.NSB(random_state=0),
        repset.POCNN(replace=True),
    ],
    ids=lambda sampler: sampler.name,
)
def test_weighted_centers_reproduce_each_class(sampler):
    new_X, new_y = sampler.fit_resample(X, y)
    assert sampler.sample_weight_ is None
    assert len(new_y) < 70
    weights = sampler.set_params(weighted=True).fit(X, y).sample_weight_
    np.testing.assert_allclose(np.bincount(new_y, weights), [50, 30, 20])
    means = [np.average(new_X, axis=0, weights=weights * (new_y == label)) for label in range(3)]
    np.testing.assert_allclose(means, MEANS)
    doubled = sampler.fit(X, y, sample_weight=np.full(100, 2)).sample_weight_
    np.testing.assert_allclose(doubled, 2 * weights)


def test_a_center_has_means_of_numbers_and_dates_and_modes_of_categories():
    frame = pd.DataFrame(
        {
            "size": [1.5, np.nan, 2.5, 5.0, np.nan, np.nan],
            "count": [1, 1, 2, 7, 3, 3],
            "colour": [None, "red", "blue", "red", None, None],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 2, 4, 6, 9, 9], "D"),
        }
    )
    sampler = repset.ClusterCenters(keep=2)
    made, _ = sampler.fit_resample(frame, list("aaaabb"), sample_weight=[1, 2, 3, 6, 5, 5])
    assert made.dtypes.equals(frame.dtypes)
    assert made.iloc[0].tolist() == [3.0, 3, "red", pd.Timestamp("2024-01-04")]
    assert made.iloc[1].isna().tolist() == [True, False, True, False]
    assert sampler.sample_weight_.tolist() == [3, 5]
    record = sampler.record_.to_pandas()
    assert record.neighbor[:6].tolist() == record.parent[6:].repeat([4, 2]).tolist()


def test_cluster_medoids_are_real_rows_that_carry_their_clusters():
    sampler = repset.ClusterCenters(keep=3, medoids=True, weighted=True, random_state=0)
    sampler.fit(column(0, 1, 5, 50, 52, 53, 1.9, 2.1, 9), list("aaaaaabbb"))
    assert sampler.sample_indices_.tolist() == [1, 4, 7]
    assert sampler.sample_weight_.tolist() == [3, 3, 3]


def test_cluster_centers_balance_and_leave_the_minority_alone():
    sampler = repset.ClusterCenters(sampling_strategy="auto", random_state=0)
    assert np.bincount(sampler.fit_resample(X, y)[1]).tolist() == [20, 20, 20]
    assert set(range(80, 100)) <= set(sampler.sample_indices_)
    with pytest.raises(repset.InputError, match="Give only one"):
        sampler.set_params(keep=0.5).fit(X, y)


@pytest.mark.parametrize(
    ("ratio", "counts"), [([], [20, 20, 20]), (["--ratio", 0.5], [40, 30, 20])]
)
def test_cluster_centers_serve_the_balance_command(command, ratio, counts):
    pd.DataFrame(X, columns=["a", "b"]).assign(kind=y).to_csv("in.csv", index=False)
    call = "balance in.csv --target kind --out out.csv --method cluster-centers"
    assert command(*call.split(), *ratio)[0] == 0
    assert np.bincount(pd.read_csv("out.csv").kind).tolist() == counts


@pytest.mark.parametrize("cls", [repset.ClusterCenters, repset.Maxdiff])
def test_a_class_with_too_few_distinct_rows_is_reported(cls):
    with pytest.warns(repset.RepsetWarning, match="'a' ends with 2 rows rather than 3"):
        _, new_y = cls(keep=0.5).fit_resample(column(0, 0, 0, 1, 1, 1, 5, 6), list("aaaaaabb"))
    assert sorted(new_y) == list("aab")


def test_cluster_centers_refuse_a_job_of_hours():
    rows = np.arange(150_002)
    with pytest.raises(repset.InputError, match="up to 66,666 clusters in 150,000 rows"):
        repset.ClusterCenters(keep=0.5).fit(rows[:, None], rows < 2)


def test_maxdiff_cuts_at_a_wide_gap_before_it_halves_a_side():
    values, labels = column(*range(0, 70, 5), 90, 100, 50), ["a"] * 16 + ["b"]
    assert sorted(repset.Maxdiff(keep=3).fit_resample(values, labels)[0][:, 0]) == [32.5, 50, 95]
    new_X, _ = repset.Maxdiff(keep=4, gap=0.15).fit_resample(values, labels)
    np.testing.assert_allclose(sorted(new_X[:, 0]), [15, 50, 50, 95])


def test_poc_nn_finds_its_second_row_from_the_first_and_not_from_a_mean():
    # The mean of the b's is nearest to 40, but the b nearest to the a's mean is nearest to 3.
    values, labels = column(0, 1, 2, 3, 40, 10, 70), list("aaaaabb")
    record = repset.POCNN().fit(values, labels).record_
    assert record["neighbor"][3].as_py() == 5


def test_poc_nn_ends_in_pure_regions_and_alpha_ignores_near_misses():
    values, labels = column(0, 1, 2, 3, 6, 5, 9, 10), list("aaaaabbb")
    new_X, new_y = repset.POCNN(replace=True).fit_resample(values, labels)
    assert sorted(zip(new_X[:, 0], new_y, strict=True)) == [
        (1.5, "a"),
        (5, "b"),
        (6, "a"),
        (9.5, "b"),
    ]
    exact, tolerant = (len(repset.POCNN(alpha=a).fit_resample(X, y)[1]) for a in (0, 0.5))
    assert tolerant < exact


def plain_gcm(X, y):
    def means(clusters):
        return np.array([X[cluster].mean(axis=0) for cluster in clusters])

    clusters, rejected, merged = [[row] for row in range(len(y))], [], False
    while True:
        pairs = [(a, b) for a, b in combinations(clusters, 2) if y[a[0]] == y[b[0]]]
        pairs = [pair for pair in pairs if pair not in rejected]
        for a, b in sorted(pairs, key=lambda pair: np.linalg.norm(np.subtract(*means(pair)))):
            trial = [cluster for cluster in clusters if cluster not in (a, b)] + [a + b]
            if (y[[trial[near][0] for near in cdist(X, means(trial)).argmin(axis=1)]] == y).all():
                clusters, merged = trial, True
                break
            rejected.append((a, b))
        else:
            if not merged:
                return means(clusters)
            rejected, merged = [], False


@pytest.mark.parametrize("start", range(3))
def test_gcm_equals_a_plain_version(start):
    some_X, some_y = X[start::3], y[start::3]
    found, _ = repset.GCM(scale=None).fit_resample(some_X, some_y)
    np.testing.assert_allclose(sorted(found.tolist()), sorted(plain_gcm(some_X, some_y).tolist()))


def test_gcm_is_consistent_after_rounding_to_whole_numbers():
    whole, firsts = np.unique((3 * X).astype(int), axis=0, return_index=True)
    new_X, new_y = repset.GCM(scale=None).fit_resample(whole, y[firsts])
    assert new_X.dtype == whole.dtype
    assert len(new_X) < 0.6 * len(whole)
    np.testing.assert_array_equal(new_y[cdist(whole, new_X).argmin(axis=1)], y[firsts])


def test_gcm_warns_of_conflicting_copies():
    with pytest.warns(repset.RepsetWarning, match="2 rows have an identical row"):
        repset.GCM().fit(column(0, 0, 5, 6), list("abab"))


def test_nsb_runs_from_the_distinct_rows_to_the_class_means():
    new_X, _ = repset.NSB(variance=1e6, random_state=0).fit_resample(X, y)
    np.testing.assert_allclose(new_X, MEANS)
    new_X, _ = repset.NSB(variance=0, random_state=0).fit_resample(np.r_[X, X, X], np.r_[y, y, y])
    assert sorted(new_X.tolist()) == sorted(X.tolist())


def test_nsb_finds_separate_clumps():
    middles = np.array([[0, 0], [0, 10], [10, 0], [10, 10]])
    clumps = middles.repeat(25, axis=0) + np.random.default_rng(0).normal(0, 0.5, (100, 2))
    new_X, _ = repset.NSB(random_state=0).fit_resample(clumps, np.repeat([0, 1, 1, 0], 25))
    assert sorted(new_X.round().tolist()) == middles.tolist()


@pytest.mark.parametrize("n_clusters", [5, 60, 400])
def test_k_means_fits_as_closely_as_scikit_learns(n_clusters):
    X = make_blobs(600, 4, centers=5, random_state=0)[0]
    clusters = k_means(X, n_clusters, np.random.default_rng(0), 1)
    error = sum(X[clusters == each].var(axis=0).sum() for each in clusters)
    assert len(set(clusters)) == n_clusters
    assert error < 1.15 * KMeans(n_clusters, random_state=0).fit(X).inertia_

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import plain
from repset import InputError
from repset.neighbors import pairwise
from repset.space import Space
from repset.space.points import joined_points
from repset.tables import ReadOptions, read_table

X = np.random.default_rng(0).lognormal(size=(30, 4)) * [1, 10, 1e4, 1e-3]
MIXED = pd.DataFrame({"size": [0, 2.5, 10, np.nan], "colour": ["red", "red", None, "blue"]})


def matrix(table, **options):
    return pairwise(Space(read_table(table), **options).points)


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [("range", MinMaxScaler), ("standard", StandardScaler), ("robust", RobustScaler), (None, None)],
)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
def test_numbers_agree_with_scipy(metric, scale, scaler):
    scaled = scaler().fit_transform(X) if scaler else X
    options = {"VI": np.linalg.inv(np.cov(scaled.T))} if metric == "mahalanobis" else {}
    expected = cdist(scaled, scaled, metric.replace("manhattan", "cityblock"), **options)
    found = matrix(X, metric=metric, scale=scale)
    np.testing.assert_allclose(found**2 / 2 if metric == "cosine" else found, expected, atol=1e-8)


def test_heom_counts_a_missing_value_as_one():
    squares = matrix(MIXED, metric="heom") ** 2
    np.testing.assert_allclose(squares[0], [0, 0.0625, 2, 2])
    assert squares[2, 3] == pytest.approx(2)


def test_hvdm_compares_class_shares():
    table = pd.DataFrame({"size": [0.5, 0.5, 4.5, 4.5, np.nan], "colour": [*"aabb", None]})
    squares = matrix(table, metric="hvdm", labels=np.array([0, 1, 1, 1, 0])) ** 2
    # Sizes differ by two deviations, or half of four; the shares are (½, ½) and (0, 1).
    np.testing.assert_allclose(squares[0], [0, 0, 0.75, 0.75, 2])


def test_gower_averages_what_both_rows_know():
    found = matrix(MIXED, metric="gower")
    np.testing.assert_allclose(found[0], [0, 0.125, 1, 1])
    assert found[2, 3] == 1


def test_booleans_and_dates():
    dates = pd.to_datetime(["2024-01-01", "2024-01-04", "2024-01-11"])
    table = pd.DataFrame({"day": dates, "paid": [True, True, False]})
    np.testing.assert_allclose(matrix(table)[0], [0, 0.3, np.sqrt(2)])
    np.testing.assert_allclose(matrix(table, scale=None)[0], [0, 3, np.sqrt(101)])


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis", "heom", "hvdm", "gower"])
@pytest.mark.parametrize("scale", ["range", "standard", "robust"])
def test_units_do_not_matter_however_extreme(metric, scale):
    options = {"metric": metric, "scale": scale, "labels": np.arange(30) % 2}
    np.testing.assert_allclose(matrix(X * [1e300, 1e-300, 1, 1], **options), matrix(X, **options))


def test_extreme_values_without_scaling_are_refused():
    with pytest.raises(InputError, match="too extreme"):
        matrix(X * 1e200, scale=None)


def test_mahalanobis_on_wide_data_uses_fewer_components():
    space = Space(read_table(np.random.default_rng(0).random((12, 500))), "mahalanobis")
    assert "uses 5 principal components" in space.notes[0]
    assert pairwise(space.points)[np.triu_indices(12, 1)].std() > 0.1


def test_many_levels_cost_no_more_memory_than_few():
    def peak(levels):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.random((40_000, 3))).add_prefix("x")
        table = read_table(
            frame.assign(shop=rng.integers(levels, size=40_000)), ReadOptions(categorical="shop")
        )
        tracemalloc.start()
        plain.search_of(table).nearest(1, of=np.arange(100))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(5)  # compiles
    assert peak(20_000) < 1.5 * peak(5)


def test_no_two_of_many_levels_get_the_same_vector():
    space = Space(read_table(pd.DataFrame({"shop": [f"shop {row % 300}" for row in range(600)]})))
    vectors = space.vectors(space.points)[:300]
    between = cdist(vectors, vectors)[np.triu_indices(300, 1)]
    assert vectors.shape[1] == 64
    assert 0.6 < between.min() < between.max() < 1.3


def test_points_joined_from_parts_keep_their_distances():
    values = np.random.default_rng(0).normal(size=(20, 3))
    values[15:, 0] = np.nan
    space = Space(read_table(values))
    joined = joined_points([space.encode(values[:10]), space.encode(values[10:])])
    np.testing.assert_array_equal(pairwise(joined), pairwise(space.points))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "gower"])
def test_a_space_fitted_through_an_aggregate_is_that_of_the_whole_table(metric):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=30), "z": rng.random(30), "level": [*"abbcc", None] * 5})
    table = read_table(X)
    parts = np.array_split(table.values, 3)
    space = Space(table, metric, aggregate=lambda measure, merge: merge([*map(measure, parts)]))
    assert {len(array) for array in space.points[:3]} == {space.points.n_rows}
    expected = pairwise(Space(table, metric).points)
    np.testing.assert_array_equal(pairwise(space.points_of(table)), expected)

"""A "no data" marker neither sets its column's scale nor blurs the other rows' distances."""

import numpy as np
import pandas as pd
import pytest

import plain
from repset import ENN
from repset.neighbors import pairwise
from repset.space import Space
from repset.tables import read_table

X = np.random.default_rng(0).lognormal(size=(300, 2))
METRICS = ["euclidean", "manhattan", "cosine", "mahalanobis", "heom", "hvdm", "gower"]
LABELS = np.arange(304) % 2


def with_markers(markers):
    return np.r_[X, np.c_[markers, np.full(len(markers), X[:, 1].mean())]]


@pytest.mark.parametrize(
    "markers", [[-3.4e38], [3.4e38], [-1e15], [-1e306], [-1e15, -3.4e38, 999_998, 999_999]], ids=str
)
@pytest.mark.parametrize("scale", ["range", "standard", "robust", None])
@pytest.mark.parametrize("metric", METRICS)
def test_the_other_rows_keep_their_neighbours(metric, scale, markers):
    table = with_markers(markers)
    options = {"metric": metric, "scale": scale, "labels": LABELS[: len(table)]}
    blank = with_markers(np.full(len(markers), np.nan))
    expected = plain.search_of(blank, **options).nearest(3, np.arange(300), np.arange(300))
    search = plain.search_of(table, **options)
    found = search.nearest(3, np.arange(300), np.arange(300))
    np.testing.assert_array_equal(found.rows, expected.rows)
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-9)

    matrix, everyone = pairwise(search.points), range(len(table))
    assert np.isfinite(matrix).all()
    marked = np.arange(295, len(table))
    np.testing.assert_array_equal(
        search.nearest(3, marked).rows, plain.nearest(matrix, 3, marked, everyone)[0]
    )


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_rows_with_the_same_marker_are_compared_by_their_other_columns(metric):
    table = X.copy()
    table[:200, 0] = -3.4e38
    found = plain.search_of(table, metric=metric).nearest(1, np.arange(200)).rows
    np.testing.assert_array_equal(found, plain.search_of(table[:200, 1:]).nearest(1).rows)


def test_one_marker_does_not_silence_a_column_and_is_named():
    table = pd.DataFrame({"income": X[:, 0] * 20_000, "noise": X[:, 1]})
    rich = table.income > 60_000
    clean = ENN().fit_resample(table, rich)[1].sum()
    table.loc[table.income.idxmin(), "income"] = 999_999_999_999
    sampler = ENN()
    assert sampler.fit_resample(table, rich)[1].sum() == clean > 0.7 * rich.sum()
    assert "'income' has 1 cell far from all the others (999999999999)" in sampler.notes_[0]


def test_a_date_that_means_never_is_named_as_a_date():
    days = np.array(["2024-01-01", "2024-02-01", "2024-03-01", "9999-12-31"], "datetime64[s]")
    assert "(9999-12-31)" in Space(read_table(pd.DataFrame({"ends": days}))).notes[0]


@pytest.mark.parametrize(
    "column", [[0.5, 0.5, 1e9], [0.3, 0.1 + 0.2, 1], [0.5, 1.5, 1000], [0.5, 1.5, 1e9, 1e9 + 1]]
)
def test_ordinary_columns_have_no_markers(column):
    space = Space(read_table(np.c_[column]))
    assert (space.notes, np.ptp(space.points.coordinates)) == ([], 1)


@pytest.mark.parametrize("column", [[0, 1, 1002], [0, 0.001, 5], [-2.5, -2.5 + 1e-4, 3]])
def test_a_marker_is_found_in_a_narrow_range_too(column):
    assert f"({column[-1]})" in Space(read_table(np.c_[column])).notes[0]


def test_models_get_vectors_of_ordinary_size():
    space = Space(read_table(with_markers([-3.4e38, 1e15])))
    np.testing.assert_allclose(space.vectors(space.points)[-2:, 0], [-3, 4])

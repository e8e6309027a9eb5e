import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from repset.auditing.columns import find_giveaways
from repset.tables.dataset import read_dataset

N = 1500


def found(X, y, **more):
    return {each.column: each for each in find_giveaways(read_dataset(X, y, **more).data)}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def honest(rng):
    X = pd.DataFrame({"dose": rng.normal(size=N), "ward": rng.choice(list("abc"), N)})
    X["weight"] = np.where(rng.random(N) < 0.3, np.nan, rng.normal(size=N))
    return X, np.where(X["dose"] + rng.normal(size=N) / 2 > 1.3, "ill", "well")


def test_a_strong_honest_feature_is_no_giveaway(honest):
    assert found(*honest) == {}


@pytest.mark.parametrize("kind", [int, str])
def test_a_code_for_the_outcome_is_found_whatever_its_order(honest, rng, kind):
    X, y = honest
    codes = 3 * rng.integers(10, size=N) + (y == "ill")
    X["outcome_code"] = [f"c{code}" for code in codes] if kind is str else codes
    assert list(found(X, y)) == ["outcome_code"]


@pytest.mark.parametrize("share", [1, 0.4])
def test_a_column_filled_only_for_positives_is_found(honest, rng, share):
    X, y = honest
    X["days_in_bed"] = np.where((y == "ill") & (rng.random(N) < share), rng.random(N), np.nan)
    [giveaway] = found(X, y).values()
    assert giveaway.by_missing_cells
    assert "'days_in_bed' is filled" in str(giveaway)
    assert "class 'ill', and no others" in str(giveaway)


def test_a_copy_of_a_numeric_target_is_found_in_other_units(rng):
    price = rng.lognormal(size=N)
    X = pd.DataFrame({"tax": (0.19 * price).round(2), "size": np.log(price) + rng.random(N)})
    assert list(found(X, price)) == ["tax"]


def test_a_level_for_each_group_gives_nothing_away_once_groups_are_whole(rng):
    person = rng.integers(100, size=N)
    X = pd.DataFrame({"street": [f"street {each}" for each in person], "x": rng.random(N)})
    y = rng.integers(2, size=100)[person]
    assert list(found(X, y)) == ["street"]
    assert found(X, y, groups=person) == {}


def test_a_sparse_table_is_checked(rng):
    y = rng.integers(2, size=N)
    assert len(found(csr_array(np.c_[rng.random((N, 5)) < 0.01, 2.0 * y]), y)) == 1


def test_nothing_is_claimed_by_chance_in_a_small_wide_table(rng):
    assert found(rng.random((30, 2000)), np.arange(30) % 2) == {}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("imbalanced/GlassVWFP.csv", ["v1"]),
        ("large/adult.parquet", []),
        ("large/magic.parquet", []),
        ("large/flights_late.parquet", []),
    ],
)
def test_real_tables(reference_data, file, expected):
    assert list(found(reference_data / file, "class")) == expected


def test_the_time_is_no_giveaway_where_labels_come_in_bursts(rng):
    weeks = rng.integers(30, size=N)
    X = pd.DataFrame({"day": pd.Timestamp("2024") + pd.to_timedelta(7 * weeks, "D")})
    X["dose"], y = rng.normal(size=N), (rng.random(30) < 0.4)[weeks]
    assert set(found(X, y)) == {"day"}
    assert found(X, y, time="day") == {}

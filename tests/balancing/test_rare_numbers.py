"""SMOTER and the random samplers on a numeric target."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.cbook import boxplot_stats
from scipy.spatial.distance import cdist

import repset
from repset import InputError, RandomOverSampler, RandomUnderSampler, RepsetWarning
from repset.balancing.smote_targets import SMOTER
from repset.tables import TargetKind, read_data

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
y = X[:, 0] + rng.standard_t(2, 400)
OUTLIER = np.isin(y, boxplot_stats(y)[0]["fliers"])
N_RARE, N_COMMON = OUTLIER.sum(), (~OUTLIER).sum()


def parents(sampler):
    made = sampler.record_.to_pandas().query("fate == 'made'")
    return made.parent.astype(int).to_numpy(), made.other_parent.astype(int).to_numpy()


def test_random_samplers_bring_the_outliers_level_with_the_rest():
    _, more = RandomOverSampler(random_state=0).fit_resample(X, y)
    assert len(more) == 2 * N_COMMON
    assert set(more[len(y) :]) <= set(y[OUTLIER])
    _, fewer = RandomUnderSampler(sampling_strategy=0.5, random_state=0).fit_resample(X, y)
    assert len(fewer) == 3 * N_RARE
    assert set(fewer) >= set(y[OUTLIER])


def test_smoter_weights_two_near_rare_rows_by_inverse_distance():
    sampler = SMOTER(random_state=0, scale=None, k_neighbors=3)
    new_X, new_y = (part[len(y) :] for part in sampler.fit_resample(X, y))
    one, other = parents(sampler)
    assert len(one) == N_COMMON - N_RARE
    assert OUTLIER[one].all()
    assert OUTLIER[other].all()
    assert (np.sign(y[one]) == np.sign(y[other])).all()
    assert (new_y > 0).mean() == pytest.approx((y[OUTLIER] > 0).mean(), abs=0.01)
    near, far = (1 / np.linalg.norm(new_X - X[rows], axis=1) for rows in (one, other))
    np.testing.assert_allclose(new_y, (near * y[one] + far * y[other]) / (near + far))
    is_alike = OUTLIER & (np.sign(y) == np.sign(y)[:, None])
    ranks = np.where(is_alike, cdist(X, X), np.inf).argsort().argsort()
    assert (np.minimum(ranks[one, other], ranks[other, one]) <= 3).all()


def test_smoter_takes_a_category_from_a_parent():
    table = pd.DataFrame({"size": X[:, 0], "kind": rng.choice(list("abcdefgh"), len(y))})
    sampler = SMOTER(random_state=0)
    new, _ = sampler.fit_resample(table, y)
    assert new.kind[len(y) :].tolist() == table.kind[parents(sampler)[0]].tolist()


@pytest.mark.parametrize(
    ("settings", "is_rare"),
    [
        ({"relevance": "high"}, OUTLIER & (y > 0)),
        ({"relevance": "low"}, OUTLIER & (y < 0)),
        ({"above": 2}, y > 2),
        ({"above": 3, "below": -2.5}, (y > 3) | (y < -2.5)),
        ({"relevance": lambda values: np.exp(-8 * values**2)}, np.exp(-8 * y**2) >= 0.5),
    ],
)
def test_the_rare_values_can_be_named(settings, is_rare):
    for make in (SMOTER, RandomOverSampler):
        sampler = make(random_state=0, **settings).fit(X, y)
        assert sampler.sampling_strategy_ == {"rare": len(y) - 2 * is_rare.sum()}
        assert is_rare[sampler.choice_.synthetic.parents[:, 0]].all()


def test_numbers_that_could_be_classes_stay_classes_unless_a_range_is_named():
    grades = np.repeat([0.5, 1.5, 2.5], [300, 60, 40])
    _, even = RandomUnderSampler().fit_resample(X, grades)
    assert np.unique(even, return_counts=True)[1].tolist() == [40, 40, 40]
    _, ranged = RandomUnderSampler(above=1).fit_resample(X, grades)
    assert np.unique(ranged, return_counts=True)[1].tolist() == [100, 60, 40]


@pytest.mark.parametrize(
    "wrap",
    [list, np.array, lambda v: v[:, None], pd.Series, pd.DataFrame, pl.Series, pa.array],
)
def test_new_targets_come_back_in_the_type_given(wrap):
    whole = np.rint(100 * y).astype(np.int32)
    exact = SMOTER(random_state=0).fit_resample(X, whole.astype(float))[1]
    given = wrap(whole)
    new = SMOTER(random_state=0).fit_resample(X, given)[1]
    assert type(new) is type(given)
    assert np.array(new).dtype.kind == "i"
    np.testing.assert_array_equal(np.ravel(new), np.rint(exact))


def test_a_chain_keeps_the_new_targets():
    steps = [SMOTER(above=3, sampling_strategy=0.5), RandomUnderSampler(above=3)]
    new_X, new_y = repset.Chain(steps, random_state=0).fit_resample(np.c_[X, y], y)
    np.testing.assert_allclose(new_y, new_X[:, -1])
    assert (new_y > 3).mean() == 0.5
    assert not set(new_y) <= set(y)


@pytest.mark.parametrize("make", [SMOTER, RandomOverSampler, RandomUnderSampler])
def test_a_target_without_outliers_is_refused_but_a_fold_goes_on(make):
    flat = rng.random(len(X))
    with pytest.raises(InputError, match="above or below"):
        make().fit(X, flat)
    with pytest.warns(RepsetWarning, match="above or below"):
        assert len(make().resample(read_data(X, flat, accepted=TargetKind.NUMBER))) == len(X)


@pytest.mark.parametrize(
    ("sampler", "target", "message"),
    [
        (repset.SMOTE(), y, "continuous.*smoter"),
        (SMOTER(), np.where(OUTLIER, "late", "early"), "smoter needs a measured number.*smote "),
        (SMOTER(), np.r_[rng.random(399), 50], "random-over"),
        (SMOTER(above=-5), y, "At most half"),
        (SMOTER(above=5, relevance="low"), y, "or by above and below"),
        (SMOTER(relevance=abs), y, "from 0 to 1"),
        (RandomOverSampler(above=1), np.where(OUTLIER, "a", "b"), "numeric target"),
    ],
)
def test_refusals_name_the_cause(sampler, target, message):
    with pytest.raises(InputError, match=message):
        sampler.fit(X, target)

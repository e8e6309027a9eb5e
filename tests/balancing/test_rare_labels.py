"""MLSMOTE, the random samplers and the cuts on several labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import repset
from repset import InputError, RandomOverSampler, RandomUnderSampler, RepsetWarning
from repset.balancing.smote_targets import MLSMOTE

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 5))
Y = (X + rng.normal(size=X.shape) > [-0.5, 0.3, 1.2, 2.4, 2.7]).astype(int)
COUNTS = Y.sum(axis=0)
RATIOS = COUNTS.max() / COUNTS
RARE = RATIOS.mean() < RATIOS
LEVEL = COUNTS.max() / RATIOS.mean()


@pytest.mark.parametrize(("labeling", "votes"), [("ranking", 4), ("union", 1), ("intersection", 6)])
def test_mlsmote_makes_a_row_from_each_row_of_a_rare_label(labeling, votes):
    sampler = MLSMOTE(labeling=labeling, scale=None, random_state=0)
    new_X, new_Y = (part[len(X) :] for part in sampler.fit_resample(X, Y))
    bases, partners = sampler.choice_.synthetic.parents.T
    labels = np.repeat(np.flatnonzero(RARE), COUNTS[RARE])
    assert sorted(zip(labels, bases, strict=True)) == [
        (label, row) for label, row in np.argwhere(Y.T * RARE[:, None])
    ]
    for row, marks, label, base, partner in zip(new_X, new_Y, labels, bases, partners, strict=True):
        near = np.where(Y[:, label], cdist(X[[base]], X)[0], np.inf).argsort()[:6]
        assert partner in near[1:]
        assert cdist([row], X[[base, partner]]).sum() == pytest.approx(cdist(X, X[[base]])[partner])
        np.testing.assert_array_equal(marks, Y[near].sum(axis=0) >= votes)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (np.ndarray.tolist, np.array),
        (sparse.csr_array, sparse.csr_array.toarray),
        (lambda Y: pd.DataFrame(Y == 1, columns=list("abcde")), np.array),
        (lambda Y: pl.DataFrame(np.where(Y, "Yes", "No")), lambda Y: Y.to_numpy() == "Yes"),
    ],
)
def test_new_labels_are_spelled_like_the_real_ones(wrap, unwrap):
    new = MLSMOTE(random_state=0).fit_resample(X, wrap(Y))[1]
    assert type(new) is type(wrap(Y))
    np.testing.assert_array_equal(unwrap(new), MLSMOTE(random_state=0).fit_resample(X, Y)[1])


def test_copies_lift_the_rare_labels_to_the_mean_ratio():
    sampler = RandomOverSampler(random_state=0)
    counts = sampler.fit_resample(X, Y)[1].sum(axis=0)
    assert Y[sampler.sample_indices_[len(X) :]][:, RARE].any(axis=1).all()
    assert counts.min() == np.ceil(LEVEL)


@pytest.mark.parametrize("make", [MLSMOTE, RandomOverSampler])
def test_a_ratio_is_a_share_of_the_commonest_label(make):
    counts = make(sampling_strategy=0.5, random_state=0).fit_resample(X, Y)[1].sum(axis=0)
    assert counts.min() >= COUNTS.max() / 2


def test_removal_spares_rare_labels_and_stops_at_a_quarter():
    new = RandomUnderSampler(random_state=0).fit_resample(X, Y)[1]
    assert len(new) == 300
    np.testing.assert_array_equal(new.sum(axis=0)[RARE], COUNTS[RARE])
    new = RandomUnderSampler(sampling_strategy=0.25, random_state=0).fit_resample(X, Y)[1]
    counts, level = new.sum(axis=0), 4 * COUNTS.min()
    assert (counts >= np.minimum(COUNTS, level)).all()
    assert new[new.any(axis=1)][:, counts <= level].any(axis=1).all()


@pytest.mark.parametrize("name", ["random-cut", "guided"])
def test_a_cut_keeps_the_share_of_each_label(name):
    new = repset.make(name, keep=0.25, random_state=0).fit_resample(X, Y)[1]
    assert len(new) == 100
    assert np.abs(new.sum(axis=0) - COUNTS / 4).max() <= 1


@pytest.mark.parametrize("name", ["random-cut", "representative"])
def test_a_cut_keeps_a_label_of_one_row(name):
    new = repset.make(name, keep=20).fit_resample(X, np.c_[Y, np.arange(400) == 7])[1]
    assert len(new) == 20
    assert new.any(axis=0).all()


def test_mlsmote_says_that_it_passes_over_a_label_of_one_row():
    with pytest.warns(RepsetWarning, match="only 1 row"):
        MLSMOTE().fit(X, np.c_[Y, np.arange(400) == 7])


@pytest.mark.parametrize(
    ("sampler", "target", "message"),
    [
        (repset.SMOTE(), Y, "smote needs classes.*mlsmote"),
        (MLSMOTE(), Y[:, 0], "mlsmote needs several labels.*smote "),
        (MLSMOTE(), np.c_[Y[:, 0] + Y[:, 1], Y[:, 2]], "random-over"),
        (RandomOverSampler(sampling_strategy="minority"), Y, "'auto', or a ratio"),
    ],
)
def test_refusals_name_the_cause(sampler, target, message):
    with pytest.raises(InputError, match=message):
        sampler.fit(X, target)

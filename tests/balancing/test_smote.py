"""SMOTE and its variants, each against a plain reading of its definition."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling, under_sampling
from sklearn.svm import SVC

import plain
import repset
from repset import SMOTE, InputError, RepsetWarning
from repset.balancing import smote_variants

rng = np.random.default_rng(0)
y = rng.permutation(np.repeat([0, 1], [170, 40]))
X = rng.normal(size=(210, 3)) + 1.2 * y[:, None]
RARE, COMMON, EVERY = np.flatnonzero(y), np.flatnonzero(y == 0), np.arange(210)
DISTANCES = plain.distances(X)


def steps_of(sampler, X=X, y=y):
    """Each made row's two parents, and how far along the line between them it lies."""
    made = sampler.set_params(random_state=0).fit_resample(X, y)[0][len(X) :]
    base, partner = (sampler.record_[c].drop_null().to_numpy() for c in ("parent", "other_parent"))
    return base, partner, (made - X[base]) / (X[partner] - X[base])


def are_neighbours(base, partner, k, among):
    return (plain.nearest(DISTANCES, k, base, among)[0] == partner[:, None]).any(axis=1)


def enemies_among(k, rows):
    return (y[plain.nearest(DISTANCES, k, rows, EVERY)[0]] == 0).sum(axis=1)


def test_new_rows_lie_between_neighbours_in_equal_quotas():
    base, partner, along = steps_of(SMOTE())
    assert are_neighbours(base, partner, 5, RARE).all()
    np.testing.assert_allclose(along, along[:, [0, 0, 0]], atol=1e-9)
    assert np.histogram(along[:, 0], 4, (0, 1))[0].sum() == 130
    assert 0.4 < along.mean() < 0.6
    assert Counter(Counter(base).values()) == {3: 30, 4: 10}


def test_a_tiny_class_uses_the_neighbours_that_it_has():
    values, labels = np.r_[1, 2, 4, 10:30][:, None] * 1.0, np.repeat(["rare", "usual"], [3, 20])
    with pytest.warns(RepsetWarning, match="'rare' has only 3 rows, so each has 2 neighbours"):
        made = SMOTE().fit_resample(values, labels)[0][23:]
    assert len(made) == 17
    assert 1 <= made.min() <= made.max() <= 4
    with pytest.raises(InputError, match=r"'rare' has only 1 row.*Copy .* random-over"):
        SMOTE().fit(values[2:], labels[2:])


@pytest.mark.filterwarnings("ignore::repset.RepsetWarning")
def test_mixed_columns_need_no_preparation():
    frame = pd.DataFrame(
        {
            "size": [1.0, 2.0, None, *np.linspace(5, 6, 10)],
            "colour": ["red", "blue", "red"] + ["green"] * 10,
            "day": pd.date_range("2024-01-01", periods=13, freq="10D"),
        }
    )
    new, _ = SMOTE(random_state=0).fit_resample(frame, [1] * 3 + [0] * 10)
    pd.testing.assert_frame_equal(new[:13], frame)
    assert len(new) == 20
    assert set(new.colour[13:]) <= {"red", "blue"}
    assert new.day[13:].isin(pd.date_range("2024-01-01", "2024-01-21")).all()
    assert new["size"][13:].dropna().between(1, 2).all()


def test_a_category_is_the_commonest_among_a_row_and_its_neighbours():
    frame = pd.DataFrame(X).assign(shop=np.random.default_rng(1).choice(list("abcdefghijkl"), 210))
    sampler = SMOTE(scale=None, random_state=0)
    made = sampler.fit_resample(frame, y)[0].shop[210:]
    base = sampler.record_["parent"].drop_null().to_numpy()
    neighborhoods = np.c_[base, plain.nearest(plain.distances(frame, None), 5, base, RARE)[0]]
    assert made.tolist() == [
        Counter(frame.shop[rows]).most_common(1)[0][0] for rows in neighborhoods
    ]


def test_gaps_stay_as_frequent_as_they_are():
    """Or a model would learn that a row with a gap is of the common class."""
    draw = np.random.default_rng(2)
    frame = pd.DataFrame(draw.normal(size=(3000, 6))).assign(shop=draw.choice(["a", "b"], 3000))
    frame[[0, "shop"]] = frame[[0, "shop"]].mask(draw.random((3000, 2)) < 0.3)
    made = SMOTE(random_state=0).fit_resample(frame, np.arange(3000) < 500)[0][3000:]
    assert made[[0, "shop"]].isna().mean().between(0.15, 0.4).all()


@pytest.mark.filterwarnings("ignore::repset.RepsetWarning")
def test_made_rows_name_their_parents_and_take_their_weight_and_group(line):
    weights, groups = np.arange(1, 15), np.array(list("abcdefghijklmn"))
    sampler = SMOTE(random_state=0).fit(*line, sample_weight=weights, groups=groups)
    made = sampler.record_.to_pandas().query("fate == 'made'")
    parents = made[["parent", "other_parent"]].to_numpy(int)
    assert parents.shape == (6, 2)
    assert (line[1][parents] == "yes").all()
    assert sampler.sample_weight_[14:].tolist() == weights[parents].mean(axis=1).tolist()
    assert sampler.groups_[14:].tolist() == groups[parents[:, 0]].tolist()


def test_borderline_rows_are_those_of_imbalanced_learn():
    peer = over_sampling.BorderlineSMOTE()
    peer.fit_resample(X, y)
    assert set(steps_of(repset.BorderlineSMOTE(scale=None))[0]) == set(peer.in_danger_indices[1])


def test_borderline_2_steps_under_halfway_to_the_nearest_enemy():
    base, partner, along = steps_of(repset.BorderlineSMOTE(kind="borderline-2"))
    outward = y[partner] == 0
    assert set(enemies_among(10, base)) <= {5, 6, 7, 8, 9}
    assert (len(base), outward.sum()) == (130, 130 // 6)
    assert are_neighbours(base[outward], partner[outward], 1, COMMON).all()
    assert are_neighbours(base[~outward], partner[~outward], 5, RARE).all()
    assert along[outward].max() < 0.5 < along[~outward].max()


def test_adasyn_shares_out_the_exact_total_by_enemies():
    base, partner, _ = steps_of(repset.ADASYN())
    enemies, quotas = enemies_among(5, RARE), np.bincount(base, minlength=210)[RARE]
    assert quotas.sum() == 130
    assert np.abs(quotas - 130 * enemies / enemies.sum()).max() < 1
    assert are_neighbours(base, partner, 5, RARE).all()


@pytest.mark.parametrize("name", ["borderline-smote", "adasyn"])
def test_without_a_border_the_fallback_is_announced(name):
    with pytest.warns(RepsetWarning, match="130 new rows come from plain SMOTE"):
        repset.make(name).fit(X + 100 * y[:, None], y)


def test_svm_smote_steps_outwards_from_support_vectors_that_have_room():
    base, partner, along = steps_of(repset.SVMSMOTE())
    scaled = (X - X.mean(axis=0)) / np.ptp(X, axis=0)
    assert set(base) == set(SVC().fit(scaled, y).support_) & set(RARE)
    assert are_neighbours(base, partner, 5, RARE).all()
    assert ((along > 0).any(axis=1) == (enemies_among(10, base) >= 5)).all()
    assert np.abs(along).max() < 1


def test_the_svm_of_a_large_table_sees_the_rows_near_the_border(monkeypatch):
    everything = set(steps_of(repset.SVMSMOTE())[0])
    monkeypatch.setattr(smote_variants, "MAX_ROWS_A_SIDE", 100)
    found = set(steps_of(sampler := repset.SVMSMOTE())[0])
    assert len(found & everything) >= 0.85 * len(found | everything)
    assert "saw the 140 rows" in sampler.notes_[0]


def test_kmeans_smote_fills_sparse_clusters_and_passes_over_strays():
    blob = np.random.default_rng(0).normal(size=(10, 2))
    common = np.random.default_rng(1).normal(size=(223, 2)) + np.array([0, 100])
    points = np.r_[blob, 3 * blob + [100, 0], common]
    labels = np.arange(243) < 22  # the last two are strays inside the common class
    base, partner, _ = steps_of(repset.KMeansSMOTE(n_clusters=3, scale=None), points, labels)
    assert np.bincount(base // 10).tolist() == [20, 179]  # 199 rows, shared as 1 to 3 squared
    assert (base // 10 == partner // 10).all()


def test_kmeans_smote_shares_a_wide_table_among_its_clusters():
    draw = np.random.default_rng(0).normal
    points = np.r_[draw(50, 1, (20, 60)), draw(-50, 1.2, (20, 60)), draw(0, 1, (260, 60))]
    sampler = repset.KMeansSMOTE(n_clusters=3, scale=None)
    base = steps_of(sampler, points, np.arange(300) < 40)[0]
    assert np.bincount(base // 20).tolist() == [20, 200]


@pytest.mark.parametrize(
    ("sampler", "cleaner"),
    [
        (repset.SMOTETomek(), under_sampling.TomekLinks(sampling_strategy="all")),
        (
            repset.SMOTEENN(),
            under_sampling.EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode"),
        ),
    ],
)
def test_cleaning_after_smote_keeps_the_rows_that_imbalanced_learn_does(sampler, cleaner):
    cleaned, _ = sampler.set_params(scale=None, random_state=0).fit_resample(X, y)
    grown, labels = sampler.steps_[0].fit_resample(X, y)
    cleaner.fit_resample(grown, labels)
    assert len(cleaned) < len(grown)
    np.testing.assert_array_equal(cleaned, grown[np.sort(cleaner.sample_indices_)])
    assert f"and {210 - len(sampler.sample_indices_)} real rows" in sampler.notes_[-1]


@pytest.mark.filterwarnings("ignore::repset.RepsetWarning")
@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(),
        repset.BorderlineSMOTE(kind="borderline-2"),
        repset.ADASYN(),
        repset.SVMSMOTE(),
        repset.KMeansSMOTE(),
        repset.SMOTEENN(),
    ],
)
def test_both_parents_are_of_one_group(sampler):
    groups = EVERY % 25
    record = sampler.fit(X, y, groups=groups).record_
    base, partner = (record[c].drop_null().to_numpy() for c in ("parent", "other_parent"))
    assert (groups[base] == groups[partner]).all()
    assert (base != partner).any()


@pytest.mark.parametrize("max_scanned", [2, 256])
def test_neighbours_are_the_nearest_in_the_group_and_a_lone_row_is_copied(max_scanned, monkeypatch):
    monkeypatch.setattr("repset.balancing.smote.MAX_SCANNED", max_scanned)
    groups, sampler = EVERY % 3, SMOTE(random_state=0)
    groups[RARE[:4]] = 3, 4, 4, 4
    with pytest.warns(RepsetWarning, match="[34] of the 130 new rows are copies"):
        made = sampler.fit_resample(X, y, groups=groups)[0][210:]
    base, partner = (sampler.record_[c].drop_null().to_numpy() for c in ("parent", "other_parent"))
    assert (made[base == partner] == X[RARE[0]]).all()
    for group in (0, 1, 2, 4):
        own = groups[base] == group
        assert are_neighbours(base[own], partner[own], 5, RARE[groups[RARE] == group]).all()

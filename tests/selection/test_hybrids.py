import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import plain_selection as slow
import repset
from plain_selection import KINDS, Problem, overlapping_classes
from repset import DROP3, ICF, CPruner, LSBo, LSSm, SVMSelection

pytestmark = pytest.mark.filterwarnings("ignore::repset.RepsetWarning")


@pytest.fixture(params=KINDS)
def table(request, monkeypatch):
    """Small stages and few spares, so that small tables take every path."""
    monkeypatch.setattr("repset.selection.pruner.MIN_STAGE", 16)
    monkeypatch.setattr("repset.selection.pruner.SPARES", 2)
    return overlapping_classes(request.param)


def test_drop3_removes_the_stray_and_most_of_the_interior():
    X, y = np.c_[[*range(10), *range(20, 30), 4.4]], np.repeat(["a", "b"], [10, 11])
    kept_X, kept_y = DROP3().fit_resample(X, y)
    assert 4.4 not in kept_X
    assert len(kept_y) <= 8
    assert KNeighborsClassifier(1).fit(kept_X, kept_y).score(X[:20], y[:20]) == 1


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("k", "repeat"), [(3, False), (1, True), (4, True)])
def test_drop_equals_the_plain_version(table, version, k, repeat):
    options = {"repeat": repeat} if version < 5 else {}
    p = Problem(repset.make(f"drop{version}", n_neighbors=k, **options), *table)
    assert p.kept == slow.drop(p, version, k, repeat)
    if version > 1:
        start = p.enn(k) if version == 3 else p.everyone
        assert set(p.kept) <= set(start)
        assert p.right(k, p.everyone, p.kept).sum() >= p.right(k, p.everyone, start).sum()


@pytest.mark.parametrize("k", [1, 3, 4])
def test_c_pruner_equals_the_plain_version(table, k):
    p = Problem(CPruner(n_neighbors=k), *table)
    assert p.kept == slow.c_pruner(p, k)


def test_icf_equals_the_plain_version_and_ends_with_reach_equal_to_cover(table):
    p = Problem(ICF(), *table)
    assert p.kept == slow.icf(p)
    sets = p.local_sets(p.kept)
    assert (sets.sum(axis=0) == sets.sum(axis=1)).all()


def test_lssm_equals_the_plain_version_and_keeps_the_harmless(table):
    p = Problem(LSSm(), *table)
    assert p.kept == slow.lssm(p)
    enemies = np.where(p.same, np.inf, p.matrix).argmin(axis=1)
    assert set(p.everyone) - set(enemies) <= set(p.kept)
    limited = Problem(LSSm(sampling_strategy=[1]), *table)
    assert limited.kept == sorted({*p.kept, *np.flatnonzero(p.labels != 1)})


def test_lsbo_equals_the_plain_version_and_is_selective(table):
    p = Problem(LSBo(), *table)
    assert p.kept == sorted(slow.lsbo(p))
    clean = slow.lssm(p)
    assert all(p.own(row, p.kept) < max(p.enemy(row, clean), 1e-300) for row in clean)


def test_support_vectors_give_the_same_machine():
    X, y = overlapping_classes("distinct", 200)
    sampler = SVMSelection(scale=None)
    kept_X, kept_y = sampler.fit_resample(X, y > 0)
    whole = SVC(gamma=sampler.details_["gamma"]).fit(X, y > 0).decision_function(X)
    again = SVC(gamma=sampler.details_["gamma"]).fit(kept_X, kept_y).decision_function(X)
    assert len(kept_y) < 120
    np.testing.assert_allclose(again, whole, atol=0.01)


def test_drop2_takes_the_support_vectors_as_its_table(table):
    p = Problem(SVMSelection(drop2=True), *table)
    assert p.kept == slow.drop(p, 2, 3, table=Problem(SVMSelection(), *table).kept)


NOISE = np.random.default_rng(0).normal(size=(12, 400))
AWKWARD = {
    "one row per class": (np.eye(3), [0, 1, 2]),
    "two rows": (np.c_[[0, 1]], [0, 1]),
    "identical rows": (np.ones((100, 2)), [0, 1] * 50),
    "alternating classes": (np.c_[range(20)], [0, 1] * 10),
    "an empty column": (np.c_[NOISE[:, 0], np.full(12, np.nan)], [0, 1, 2] * 4),
    "far more columns than rows": (NOISE, [0, 1] * 6),
    "a class with no rows": (NOISE[:, :2], pd.Series(pd.Categorical(["a", "c"] * 6, [*"abcd"]))),
}
METHODS = "cnn rnn snn gcnn fcnn ib2 ib3 drop1 drop2 drop3 drop4 drop5 icf c-pruner lssm lsbo svm"


@pytest.mark.parametrize("name", METHODS.split())
def test_every_class_and_a_reason_survive_awkward_tables(name):
    for case, (X, y) in AWKWARD.items():
        sampler = repset.make(name)
        assert set(sampler.fit_resample(X, y)[1]) == set(y), case
        assert all(sampler.record_["reason"].to_pylist()), case


def test_many_copies_are_pruned_without_harm():
    X, y = np.c_[[0, 1, 5, 6] * 500], [0, 0, 1, 1] * 500
    kept_X, kept_y = repset.DROP2().fit_resample(X, y)
    assert len(kept_y) <= 8
    assert KNeighborsClassifier(3).fit(kept_X, kept_y).score(X, y) == 1


@pytest.mark.parametrize("apart", [4, 7, 10, 100])
def test_local_sets_of_classes_far_apart_equal_the_plain_ones(apart):
    y = np.arange(90) % 3
    X = np.random.default_rng(apart).normal(size=(90, 2)) + apart * y[:, None] ** 2
    icf, lsbo = Problem(ICF(), X, y), Problem(LSBo(), X, y)
    assert icf.kept == slow.icf(icf)
    assert lsbo.kept == sorted(slow.lsbo(lsbo))

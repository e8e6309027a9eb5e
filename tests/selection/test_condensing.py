from itertools import combinations

import numpy as np
import pytest

import plain_selection as slow
from plain_selection import KINDS, Problem, overlapping_classes
from repset import CNN, FCNN, GCNN, IB2, IB3, RNN, SNN, InputError, RepsetWarning
from repset.catalog import make_for

pytestmark = pytest.mark.filterwarnings("ignore::repset.RepsetWarning")


@pytest.fixture(params=KINDS)
def table(request, monkeypatch):
    monkeypatch.setattr("repset.selection.subset.BLOCK", 17)
    monkeypatch.setattr("repset.selection.gcnn.MAX_PLAIN_QUERIES", 2)
    return overlapping_classes(request.param)


def kept_values(sampler, values, labels):
    return sampler.fit_resample(np.c_[values], list(labels))[0][:, 0].tolist()


def test_cnn_scans_until_consistent_where_ib2_stops():
    values = [0, 20, 6, 8, 19]
    assert kept_values(CNN(shuffle=False), values, "ababb") == [0, 20, 6, 8]
    assert kept_values(IB2(shuffle=False), values, "ababb") == [0, 20, 8]


def test_the_examples_of_gates():
    values = [0, -3, -2, 3, 2]
    assert kept_values(CNN(shuffle=False), values, "BABAB") == values
    assert kept_values(RNN(shuffle=False), values, "BABAB") == values[1:]
    values = [-13, -16, -19, -6, -4, -2, 0, 2, 4, 6, 13, 16, 19]
    for method in (CNN, RNN):
        assert kept_values(method(shuffle=False), values, "AAABBBBBBBAAA") == [-13, -6, 4, 13]


def test_cnn_and_ib2_equal_the_plain_scan(table):
    p = Problem(CNN(), *table)
    assert p.kept == sorted(slow.cnn(p, p.everyone))
    assert p.consistent(p.kept)
    p = Problem(IB2(shuffle=False), *table)
    assert p.kept == sorted(slow.cnn(p, p.rows.given_order, repeat=False))
    p = Problem(CNN(start="each class"), *table)
    assert p.kept == sorted(slow.cnn(p, p.everyone, np.unique(p.labels, return_index=True)[1]))


def test_cnn_leaves_the_minority_whole_when_balancing(table):
    p = Problem(make_for("balance", "cnn", {"random_state": None}, seed=0), *table)
    assert p.kept == sorted(slow.cnn(p, p.everyone, p.rows.of_class(p.rows.counts.argmin())))


def test_the_record_names_the_row_that_stands_in(table):
    sampler = CNN(random_state=1).fit(*table)
    removed = sampler.record_.to_pandas().query("fate == 'removed' and distance > 0")
    assert removed.neighbor.isin(sampler.sample_indices_).all()
    assert (table[1][removed.neighbor.astype(int)] == table[1][removed.row]).all()


def test_rnn_equals_the_plain_reduction(table):
    p = Problem(RNN(), *table)
    assert p.kept == sorted(slow.rnn(p, slow.cnn(p, p.everyone)))
    assert p.consistent(p.kept)
    p = Problem(RNN(start="table"), *table)
    repeats = np.tril(p.same & (p.matrix == 0), -1).any(axis=1)
    assert p.kept == slow.rnn(p, np.flatnonzero(~repeats).tolist())


def test_fcnn_equals_the_plain_rounds(table):
    p = Problem(FCNN(), *table)
    assert p.kept == slow.fcnn(p)
    assert p.consistent(p.kept)


@pytest.mark.parametrize("share", [0, 0.99])
def test_gcnn_equals_the_plain_votes_and_meets_its_margin(table, share):
    p = Problem(GCNN(margin=share), *table)
    margin = share * p.matrix[~p.same].min()
    assert p.kept == sorted(slow.gcnn(p, margin))
    assert p.consistent(p.kept, margin)


@pytest.mark.parametrize(("k", "accept", "drop"), [(3, 0.63, 0.52), (1, 0.9, 0.75)])
def test_ib3_equals_the_plain_version_and_keeps_acceptable_rows(table, k, accept, drop):
    ib3 = IB3(n_neighbors=k, accept=accept, drop=drop, shuffle=False, random_state=3)
    p = Problem(ib3, *table)
    draws = p.rows.rng.random(len(p.labels))
    stored, acceptable = slow.ib3(p, p.rows.given_order, draws, k, accept, drop)
    unproved = [row for row in stored if p.labels[row] not in p.labels[acceptable]]
    assert p.kept == p.completed(acceptable + unproved)


@pytest.mark.parametrize(
    ("name", "published"), [("hepatitis", 5.09), ("sonar", 12.02), ("vehicle", 28.36)]
)
def test_ib3_keeps_about_the_share_that_wilson_and_martinez_report(name, published, reference_set):
    X, y = reference_set(f"multiclass/{name}")
    runs = [IB3(metric="hvdm", random_state=seed).fit(X, y) for seed in range(10)]
    kept = np.mean([len(run.sample_indices_) for run in runs])
    assert 100 * kept / len(y) == pytest.approx(published, abs=6)


def selective(p, kept):
    radii = np.where(p.same, np.inf, p.matrix).min(axis=1, keepdims=True)
    return ((p.matrix < radii) | (p.same & (p.matrix == 0)))[:, kept].any(axis=1).all()


def test_snn_is_selective(table):
    p = Problem(SNN(), *table)
    assert selective(p, p.kept)


@pytest.mark.parametrize("seed", range(8))
def test_snn_has_no_smaller_rival(seed):
    X = np.random.default_rng(seed).normal(size=(13, 3))
    p = Problem(SNN(), X, X[:, 0] > 0)
    assert selective(p, p.kept)
    assert not any(selective(p, list(rival)) for rival in combinations(range(13), len(p.kept) - 1))


def test_snn_solves_what_its_rules_leave_or_says_that_it_did_not():
    # Each row of a ring of 30 covers itself and its two neighbours, so no rule applies.
    angles = np.arange(30) * 2 * np.pi / 30
    ring = np.c_[np.cos(angles), np.sin(angles)]
    X, y = np.r_[np.c_[ring, np.zeros(30)], np.c_[ring, np.full(30, 0.3)]], np.repeat([0, 1], 30)
    sampler = SNN(scale=None).fit(X, y)
    assert (len(sampler.sample_indices_), sampler.details_["minimal"]) == (20, True)
    with pytest.warns(RepsetWarning, match="ran out of time"):
        p = Problem(SNN(scale=None, max_seconds=0), X, y)
    assert selective(p, p.kept)


@pytest.mark.parametrize("method", [CNN, RNN, FCNN, GCNN, SNN])
def test_conflicting_copies_are_reported_and_kept_once_per_class(method):
    with pytest.warns(RepsetWarning, match="40 rows have an identical row of another class"):
        assert kept_values(method(), [0] * 40 + [9], "ab" * 20 + "a") == [0, 0, 9]


@pytest.mark.parametrize(("method", "other"), [(SNN, "lsbo"), (GCNN, "fcnn")])
def test_a_table_beyond_the_limit_is_refused(method, other):
    values = np.arange(method.row_limit + 1)
    with pytest.raises(InputError, match=other):
        method().fit(values[:, None], values % 2)

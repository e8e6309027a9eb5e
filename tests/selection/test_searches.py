from collections import deque

import numpy as np
import pytest

import plain
import repset
from repset.neighbors import pairwise
from repset.sampler import Rows
from repset.selection.cut import draw_by_class
from repset.selection.evolution import LeaveOneOutScore, _offspring
from repset.selection.searches import TwoNearest
from repset.tables import read_data


def blobs(counts, seed=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + y[:, None], y


def right(matrix, y, members, to_itself=np.inf):
    """Whether 1-NN on `members` labels each row right."""
    matrix = np.where(np.eye(len(y), dtype=bool), to_itself, matrix)[:, members]
    return (y[members][matrix.argmin(axis=1)] == y) & (matrix.min(axis=1) < np.inf)


@pytest.mark.parametrize("seed", range(4))
def test_subsets_are_judged_as_by_plain_leave_one_out(seed):
    points = plain.search_of(plain.awkward_table(seed, 70)).points
    rng = np.random.default_rng(seed)
    y, free = rng.integers(3, size=70), rng.random(70) < (0.9 if seed % 2 else 1)
    subsets = rng.random((6, free.sum())) < 0.2
    subsets[0] = np.arange(free.sum()) == 3
    for subset, found in zip(
        subsets, LeaveOneOutScore(points, y, free, 1).right(subsets), strict=True
    ):
        members = ~free
        members[free] = subset
        np.testing.assert_array_equal(found, right(pairwise(points), y, members))


def test_only_distant_parents_mate_and_they_swap_half_of_their_differences():
    parents, rng = np.array([[True] * 1000, [False] * 1000]), np.random.default_rng(0)
    assert len(_offspring(parents, 500, 0.25, rng)) == 0
    fewer, more = sorted(_offspring(parents, 499, 0.25, rng).sum(axis=1))
    assert more == 500
    assert 90 < fewer < 160


def test_chc_fitness_never_falls_and_equals_a_fresh_computation():
    X, y = blobs([50, 50])
    runs = [repset.CHC(evaluations=n, random_state=0).fit(X, y) for n in (1, 50, 200, 900, 4000)]
    scores = [run.details_["fitness"] for run in runs]
    assert scores == sorted(scores)
    kept = runs[-1].sample_indices_
    assert len(kept) < 10
    fresh = right(plain.distances(X), y, kept).mean() + 1 - len(kept) / len(y)
    assert scores[-1] == pytest.approx(fresh / 2)


def test_chc_unites_parts_and_keeps_one_row_of_a_class_that_it_leaves_out():
    X, y = blobs([150, 150, 3])
    X[-3:] = X[:3] + 0.01
    chc = repset.CHC(part_size=110, evaluations=3000, random_state=0)
    counts = np.bincount(chc.fit_resample(X, y)[1])
    assert counts[2] == 1
    assert 3 <= counts[0] < 20


@pytest.mark.parametrize("counts", [[120, 20], [70, 50, 20]])
def test_ebus_spares_the_minority_and_balances_by_its_fitness(counts):
    X, y = blobs(counts)
    ebus = repset.EBUS(random_state=0).fit(X, y)
    sizes = np.bincount(y[ebus.sample_indices_])
    assert sizes[-1] == 20
    assert abs(sizes - 20).max() <= 3
    recalls = np.bincount(y, right(plain.distances(X), y, ebus.sample_indices_)) / counts
    g_mean = recalls.prod() ** (1 / len(counts))
    assert ebus.details_["fitness"] == pytest.approx(g_mean - 0.2 * abs(1 - 20 / sizes[:-1]).mean())
    assert (
        ebus.details_["fitness"]
        > repset.EBUS(evaluations=50, random_state=0).fit(X, y).details_["fitness"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_two_nearest_follows_additions_and_removals(seed):
    points = plain.search_of(plain.awkward_table(seed, 40)).points
    subset = TwoNearest(points, np.array([0]), to_itself=np.inf)
    for row in np.random.default_rng(seed).integers(1, 15, size=25):
        (subset.remove if subset.members[row] else subset.add)(row)
        expected, _ = plain.nearest(pairwise(points), 2, range(40), np.flatnonzero(subset.members))
        np.testing.assert_array_equal(subset.rows.T, expected)


def test_rmhc_keeps_its_size_and_its_accuracy_never_falls():
    X, y = blobs([60, 38, 2])
    runs = [repset.RMHC(keep=7, swaps=n, random_state=0).fit(X, y) for n in (0, 10, 100, 1000)]
    for run in runs:
        assert len(run.sample_indices_) == 7
        assert set(y[run.sample_indices_]) == {0, 1, 2}
        assert run.details_["accuracy"] == right(plain.distances(X), y, run.sample_indices_).mean()
    scores = [run.details_["accuracy"] for run in runs]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]


def plain_tabu(matrix, y, members, tolerance, patience):
    def hits(subset):
        return right(matrix, y, sorted(subset), to_itself=-1)

    def cost(subset):
        own = np.where(y[:, None] == y, matrix, np.inf)[:, sorted(subset)]
        return (~hits(subset)).sum(), own.min(axis=1).sum()

    best, record, recent, idle = range(len(y)), (len(y), 0), deque([members], 100), None
    while True:
        now = hits(members)
        if (~now).mean() <= tolerance:
            if (len(members), (~now).sum()) < record:
                best, record, idle = members, (len(members), (~now).sum()), 0
            moves = [members - {row} for row in sorted(members)]
            moves = [move for move in moves if set(y[list(move)]) == set(y)]
        else:
            moves = [members | {row} for row in range(len(y))]
            moves = [move for move in moves if (hits(move) & ~now).any()]
        moves = [move for move in moves if move not in recent]
        if idle == patience or not moves:
            return sorted(best)
        recent.append(members := min(moves, key=cost))
        idle = None if idle is None else idle + 1


@pytest.mark.parametrize("seed", range(4))
def test_tabu_equals_a_plain_search_and_stays_within_its_tolerance(seed):
    X, y = blobs([20, 15, 10], seed)
    X = (X * 100).round()  # so that sums of Manhattan distances are exact, and tie alike
    tabu = repset.TabuSearch(patience=20, metric="manhattan", scale=None, random_state=seed)
    rows = Rows(read_data(X, y), tabu)
    start = set(draw_by_class(rows.labels, np.ones(3, dtype=int), rows.rng).tolist())
    matrix = pairwise(rows.points)
    expected = plain_tabu(matrix, rows.labels, start, 0.05, 20)
    assert tabu.fit(X, y).sample_indices_.tolist() == sorted(rows.order[expected])
    assert (
        tabu.details_["error"]
        == (~right(matrix, rows.labels, expected, to_itself=-1)).mean()
        <= 0.05
    )


@pytest.mark.parametrize(
    "search", [repset.CHC(), repset.TabuSearch(), repset.RMHC(keep=20, swaps=3000)], ids=repr
)
def test_a_rare_class_is_not_given_up_for_accuracy(search):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [400, 16])
    X = rng.normal(size=(416, 2)) + 1.5 * y[:, None] * rng.choice([-1, 1], (416, 1))
    kept = search.set_params(random_state=0).fit(X, y).sample_indices_
    found = right(plain.distances(X), y, kept, to_itself=-1)
    assert y[kept].sum() > 1
    assert min(found[y == 0].mean(), found[y == 1].mean()) > 0.5


def test_a_table_over_the_limit_is_refused_with_a_method_that_scales(command):
    with pytest.raises(repset.InputError, match=r"up to 5,000 rows.* 5,001\. Use rmhc"):
        repset.TabuSearch().fit(*blobs([5000, 1]))
    assert "up to 5,000 rows" in command("methods", "tabu")[1]

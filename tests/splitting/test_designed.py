"""The designed splits, against known values and plain versions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import plain
import repset
from repset import InputError, RepsetWarning
from repset.neighbors import pairwise
from repset.registry import SPLITTERS
from repset.sampler import Rows
from repset.splitting import Plan, farthest_first, make_splitter
from repset.splitting.matched import cells_by_closest_pair, cells_in_chain, cells_in_order

pytestmark = pytest.mark.filterwarnings("ignore::repset.RepsetWarning")

TOY = np.array([0, 1, 3, 7, 12, 20, 22, 31.0])[:, None]
SIX = TOY[:6]
FOLD_METHODS = [name for name, cls in SPLITTERS.items() if cls.makes_folds]


def partition(method, X, sizes, y=None, groups=None, **parameters):
    splitter = make_splitter(method, y is not None, **parameters)
    return splitter.partition(splitter.read(X, y, groups), Plan.of_sizes(sizes, len(X)))


def picks(*arguments, **options):
    return [rows.tolist() for rows in partition(*arguments, **options).picks]


def pair_first(order):
    """The order of the farthest pair itself is a tie."""
    return [*sorted(order[:2]), *order[2:]]


def test_kennard_stone_order():
    assert pair_first(picks("kennard-stone", SIX, (4, 2))[0]) == [0, 5, 4, 3]
    assert picks("kennard-stone", SIX, (3, 3), start=2)[0] == [2, 5, 4]
    assert pair_first(picks("kennard-stone", TOY, (7, 1))[0]) == [0, 7, 4, 6, 3, 2, 5]
    iris = picks("kennard-stone", load_iris().data, (6, None), scale=None)[0]
    assert pair_first(iris) == [13, 118, 106, 50, 15, 100]
    train, test = repset.train_test_split(SIX, train_size=3, test_size=1, method="kennard-stone")
    assert (train.ravel().tolist(), len(test)) == ([0, 12, 20], 1)


def test_duplex_order():
    X = np.array([0, 1, 3, 7, 12, 20, 30, 45.0])[:, None]
    assert list(map(pair_first, picks("duplex", X, (4, 4)))) == [[0, 7, 5, 3], [1, 6, 4, 2]]
    assert list(map(pair_first, picks("duplex", TOY, (4, 4)))) == [[0, 7, 4, 5], [1, 6, 3, 2]]


def test_spxy_with_a_constant_target_is_kennard_stone():
    y = np.full(8, 0.5)
    assert pair_first(picks("spxy", TOY, (7, 1), y)[0]) == [0, 7, 4, 6, 3, 2, 5]


def test_closest_pairs_are_parted_at_random():
    splits = [picks("closest-pair", TOY, (4, 4), random_state=seed) for seed in range(5)]
    for parts in splits:
        assert np.sort(parts, axis=0).T.tolist() == [[0, 1], [5, 6], [2, 3], [4, 7]]
    assert len({tuple(parts[0]) for parts in splits}) > 1


def test_twinning_order():
    assert picks("twinning", TOY, (4, 4), start=0)[1] == [0, 2, 4, 6]
    assert picks("twinning", TOY, (5, 3), start=0)[1] == [0, 3, 6]


@pytest.mark.parametrize("seed", range(10))
def test_twinning_covers_a_line(seed):
    X = np.arange(100.0)[:, None]
    _, test = repset.split(X, method="twinning", sizes=(0.8, 0.2), random_state=seed)
    assert 47 <= test.mean() <= 52
    assert set(np.bincount(test // 20, minlength=5)) <= {3, 4, 5}
    assert len(repset.split(X, method="twinning", sizes=(0.7, 0.3))[1]) == 30


def test_twinning_minds_a_numeric_target():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 1)), rng.normal(size=1000)
    for seed in range(5):
        _, test = repset.split(X, y, method="twinning", sizes=(75, 25), random_state=seed)
        assert abs(y[test].mean() - y.mean()) < 0.025  # a random split's deviation is 0.055


@pytest.mark.parametrize("method", FOLD_METHODS)
@pytest.mark.parametrize("n_rows", [10, 5])
def test_folds_are_a_partition(method, n_rows):
    X = np.arange(n_rows)[:, None] ** 2
    folds = list(repset.KFold(5, method=method).split(X, np.arange(n_rows) / 3))
    assert sorted(np.array([test for _, test in folds]).ravel()) == list(range(n_rows))
    assert all(sorted([*train, *test]) == list(range(n_rows)) for train, test in folds)


def test_replicates_stay_together():
    X = (np.array([0, 1, 4, 10])[:, None] + [-0.1, 0, 0.1]).reshape(-1, 1)
    _, test = repset.split(X, method="kennard-stone", sizes=(75, 25), groups=np.arange(12) // 3)
    assert test.tolist() == [3, 4, 5]


def test_wide_spectra():
    X = np.random.default_rng(0).random((12, 500))
    [note] = partition("kennard-stone", X, (9, 3), metric="mahalanobis").notes
    assert "5 principal components" in note
    assert not partition("kennard-stone", X, (9, 3)).notes


def test_units():
    X = np.array([(0, 0), (1, 9), (4, 4), (7, 1), (10, 6), (9, 10.0)])
    for table, scale, order in [
        (X, "standard", [0, 5, 1, 3]),
        (X * [1e6, 1], "standard", [0, 5, 1, 3]),
        (X * [1e6, 1], None, [0, 4, 2, 3]),
        (X + 1e9, "standard", [0, 5, 1, 3]),
    ]:
        assert pair_first(picks("kennard-stone", table, (4, 2), scale=scale)[0]) == order


def test_constant_and_identifier_columns_change_nothing():
    X = pd.DataFrame({"x": SIX[:, 0], "five": 5, "code": list("uvwxyz"), "id": range(6)})
    assert pair_first(picks("kennard-stone", X, (4, 2))[0]) == [0, 5, 4, 3]


def test_gaps_and_infinity():
    X = pd.DataFrame({"a": SIX[:, 0], "b": [0, 1, np.nan, 7, 12, 20]})
    assert sorted(picks("kennard-stone", X, (4, 2))[0][:2]) == [0, 5]
    assert pd.concat(repset.train_test_split(X, method="kennard-stone")).sort_index().equals(X)
    with pytest.raises(InputError, match=r"'b'.*row 2"):
        repset.split(X.fillna(np.inf), method="kennard-stone")


@pytest.mark.parametrize("method", ["kennard-stone", "duplex", "twinning", "closest-pair"])
def test_identical_rows(method):
    with pytest.warns(RepsetWarning, match="5 held-out rows have copies in training"):
        train, test = repset.split(np.ones((10, 2)), method=method, sizes=(5, 5))
    assert sorted([*train, *test]) == list(range(10))


@pytest.mark.parametrize("method", SPLITTERS)
@pytest.mark.parametrize("grouped", [False, True])
def test_row_order_does_not_matter(method, grouped):
    grid, rng = np.indices((5, 5)).reshape(2, -1).T, np.random.default_rng(0)
    results = set()
    for _ in range(10):
        X = rng.permutation(grid)
        groups = X @ [1, 2] if grouped else None
        y = X.sum(axis=1) % 4 == 0
        train, _ = repset.split(X, y, method=method, sizes=(8, 17), groups=groups, random_state=0)
        results.add(frozenset(map(tuple, X[train])))
    assert len(results) == 1


def awkward_job(seed):
    rng = np.random.default_rng(seed)
    X = plain.awkward_table(seed, int(rng.choice([7, 40, 130])))
    cuts = rng.choice(np.arange(1, len(X)), rng.integers(1, 4), replace=False)
    y = rng.integers(4, size=len(X)) if seed % 2 else rng.integers(9, size=len(X)) + 0.5
    groups = rng.permutation(np.r_[:4, rng.integers(len(X) // 3 + 2, size=len(X) - 4)])
    return X, y, np.diff([0, *sorted(cuts), len(X)]), groups


@pytest.mark.parametrize("method", SPLITTERS)
def test_parts_cover_the_rows_at_their_sizes_or_in_whole_groups(method):
    for seed in range(12):
        X, y, sizes, groups = awkward_job(seed)
        parts = repset.split(X, y, method=method, sizes=sizes, random_state=0)
        assert list(map(len, parts)) == sizes.tolist() or method == "clusters"
        assert sorted(np.concatenate(parts)) == list(range(len(X)))
        parts = repset.split(X, y, method=method, sizes=sizes, groups=groups, random_state=0)
        assert all(map(len, parts))
        assert sorted(np.concatenate(parts)) == list(range(len(X)))
        assert sum(len(set(groups[rows])) for rows in parts) == len(set(groups))


@pytest.mark.parametrize("method", SPLITTERS)
def test_grouped_parts_come_near_their_sizes(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    groups = rng.integers(15, size=600) ** 2 + rng.integers(9, size=600)
    parts = repset.split(X, groups % 7, method=method, sizes=(360, 120, 120), groups=groups)
    assert list(map(len, parts)) == pytest.approx([360, 120, 120], abs=12)


def plain_spread(matrix, sizes, groups):
    parts = [[] for _ in sizes]

    def free(part):
        taken = {row for rows in parts for row in rows}
        room = sizes[part] - len(parts[part])
        return [r for r, g in enumerate(groups) if r not in taken and sum(groups == g) < 2 * room]

    def take(part, row):
        if row in free(part):
            parts[part] += np.flatnonzero(groups == groups[row]).tolist()

    for part in range(len(sizes)):
        rows = free(part)
        for row in min((-matrix[i, j], i, j) for i in rows for j in rows if i < j)[1:]:
            take(part, row)
    while growing := [part for part in range(len(sizes)) if free(part)]:
        part = min(growing, key=lambda part: (len(parts[part]) + 0.5) / sizes[part])
        take(part, max(free(part), key=lambda row: matrix[row, parts[part]].min()))
    return parts


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["kennard-stone", "spxy", "duplex"])
def test_farthest_first_equals_the_plain_loop(method, seed, monkeypatch):
    monkeypatch.setattr(farthest_first, "CANDIDATES_PER_ROOT", 1 + seed % 2)
    monkeypatch.setattr(farthest_first, "MIN_CANDIDATES", 0 if seed % 3 else 30)
    X, rng = plain.awkward_table(seed, 70), np.random.default_rng(seed)
    y = rng.normal(size=70) if seed % 2 else rng.integers(3, size=70)
    groups = rng.integers(50, size=70) if seed % 3 == 0 else np.arange(70)
    metric = ["euclidean", "manhattan", "gower", "heom"][seed // 3]
    splitter = make_splitter(method, True, by_class=False, metric=metric)
    data = splitter.read(X, y, groups)
    rows = Rows(data, splitter)
    matrix, y = pairwise(rows.points), y[rows.order]
    if method == "spxy":
        apart = np.abs(y[:, None] - y) if seed % 2 else y[:, None] != y
        matrix = (matrix / matrix.max() + apart / apart.max()).round(13)
    sizes = [35, 20, 15] if method == "duplex" else [50, 20]
    expected = plain_spread(matrix, sizes if method == "duplex" else [50], groups[rows.order])
    found = splitter.partition(data, Plan.of_sizes(sizes, 70)).picks
    for ours, theirs in zip(found, expected, strict=False):
        assert ours[: len(theirs)].tolist() == rows.order[theirs].tolist()


@pytest.mark.parametrize("method", ["kennard-stone", "duplex"])
def test_each_class_is_split_on_its_own(method):
    X, y = np.random.default_rng(0).normal(size=(84, 3)), np.repeat([0, 1], [24, 60])
    options = {"method": method, "sizes": (0.75, 0.25), "scale": None}
    train, _ = repset.split(X, y, **options)
    alone = [repset.split(X[y == label], **options)[0] for label in (0, 1)]
    assert train.tolist() == [*alone[0], *(24 + alone[1])]


def test_a_quota_of_one_is_the_central_row():
    assert picks("kennard-stone", TOY, (1, 7))[0] == [4]


def plain_cells(matrix, sizes, next_anchor):
    free, used = list(range(len(matrix))), []
    for size in sizes:
        anchor = next_anchor(free, used)
        free.remove(anchor)
        near = sorted(free, key=lambda row: matrix[anchor, row])[: size - 1]
        used, free = [*used, anchor, *near], [row for row in free if row not in near]
    return used


@pytest.mark.parametrize("seed", range(10))
def test_cells_equal_the_plain_loops(seed, monkeypatch):
    monkeypatch.setattr("repset.splitting.matched.CELLS_PER_CALL", 7)
    search, rng = plain.search_of(plain.awkward_table(seed, 140)), np.random.default_rng(seed)
    matrix = pairwise(search.points)
    sizes, order = rng.permutation([2, 2, 3, 7] * 10), rng.permutation(140)

    def in_order(free, used):
        return next(row for row in order if row in free)

    def in_chain(free, used):
        return min(free, key=lambda row: matrix[used[-1], row]) if used else 5

    def closest_pair(free, used):
        return min((matrix[i, j], i) for i in free for j in free if i < j)[1]

    assert cells_in_order(search, sizes, order).tolist() == plain_cells(matrix, sizes, in_order)
    assert cells_in_chain(search, sizes, 5).tolist() == plain_cells(matrix, sizes, in_chain)
    assert cells_by_closest_pair(search, sizes).tolist() == plain_cells(matrix, sizes, closest_pair)


@pytest.mark.parametrize("method", ["duplex", "nearest-neighbor", "closest-pair", "twinning"])
def test_halves_are_more_alike_than_random_ones(method):
    X = np.random.default_rng(0).normal(size=(300, 2))

    def energy(method, seed):
        a, b = repset.train_test_split(X, method=method, test_size=0.5, random_state=seed)
        return 2 * cdist(a, b).mean() - cdist(a, a).mean() - cdist(b, b).mean()

    assert energy(method, 0) < np.median([energy("random", seed) for seed in range(15)])

"""Every query against a plain search through all distances."""

import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import plain
from repset.neighbors import (
    Search,
    admit,
    closest,
    evict,
    farthest,
    farthest_pair,
    make_pool,
    pairwise,
    vote,
)
from repset.neighbors import search as search_module
from repset.neighbors.collectors import MAX_IN_ORDER
from repset.neighbors.instructions import RANKED
from repset.neighbors.sketch import TERMS
from repset.neighbors.tree import build_tree
from repset.runtime.compiling import has_feature
from repset.runtime.progress import progress_display
from repset.space import Space
from repset.tables import read_table

METRICS = ["euclidean"] * 4 + ["manhattan", "cosine", "mahalanobis", "heom", "hvdm", "gower"]


class Case:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng([seed, 1])
        table = plain.awkward_table(seed)
        self.n = len(table)
        self.labels = rng.integers(3, size=self.n)
        self.search = plain.search_of(
            table,
            n_jobs=int(rng.integers(1, 4)),
            metric=METRICS[seed % len(METRICS)],
            scale=rng.choice(["range", "standard", "robust", None]),
            labels=self.labels,
        )
        self.matrix = pairwise(self.search.points)
        self.of, self.among = (
            rng.permutation(self.n)[: rng.choice([self.n, self.n, self.n // 3 + 1])] for _ in "ab"
        )
        self.k = int(rng.choice([1, 3, 8, max(1, self.n - 1), self.n + 1]))

    def others(self, row):
        return self.among[self.among != row]


# Small tables get plain floats. These settings give them the sketches of large ones.
ROTATED = {
    "sketch.ROTATE_FROM_ROWS": 20,
    "axes.ROWS_PER_AXIS": 0.1,
    "axes.MAX_BLURRED_SHARE": 0,
}
BYTES = ROTATED | {"axes.MAX_BLURRED_SHARE": np.inf, "axes.BYTE_WIDTHS": range(1000)}
SCREENS = [
    {},
    ROTATED,
    ROTATED | {"axes.MAX_DROPPED_SHARE": 10},
    BYTES,
    BYTES | {"axes.CLIPPED_ROWS": 0.2, "axes.MAX_PROJECTED_RATIO": 2},
    BYTES | {"axes.ROTATE_UP_TO_WIDTH": 0, "axes.CLIPPED_ROWS": 0.05},
    BYTES | {"tree.SUBTREE_LEVELS": 1, "group.MAX_BOUNDS": 2},
]


@pytest.fixture(params=range(70))
def case(request, monkeypatch):
    monkeypatch.setattr(search_module, "CHUNK_WORK", [1, 10**5, 10**9][request.param % 3])
    monkeypatch.setattr(search_module, "BOTH_SIDES_FROM_WORDS", 1)
    for name, value in SCREENS[request.param % len(SCREENS)].items():
        monkeypatch.setattr(f"repset.neighbors.{name}", value)
    return Case(request.param)


def test_nearest_rows(case):
    rows, distances = plain.nearest(case.matrix, case.k, case.of, case.among)
    found = case.search.nearest(case.k, case.of, case.among)
    np.testing.assert_array_equal(found.rows, rows)
    np.testing.assert_array_equal(found.distances, distances)
    ends = case.search.first_and_kth(case.k, case.of, case.among)
    np.testing.assert_array_equal(ends.distances[:, -1], distances[:, -1])
    np.testing.assert_array_equal(ends.rows[:, 0], rows[:, 0])
    ends = case.search.first_and_kth(case.k, case.of, case.among, last=4)
    np.testing.assert_array_equal(ends.rows, np.c_[rows[:, :1], rows[:, 1:][:, -4:]])

    within = distances[:, case.k // 2]
    limited = case.search.nearest(case.k, case.of, case.among, within)
    np.testing.assert_array_equal(limited.rows, np.where(distances < within[:, None], rows, -1))


@pytest.mark.parametrize("k", [MAX_IN_ORDER - 1, MAX_IN_ORDER, MAX_IN_ORDER + 1, RANKED.stop])
@pytest.mark.parametrize("n_among", [100, 600])
def test_short_lists_and_long_heaps_break_ties_alike(k, n_among):
    X = np.random.default_rng(0).integers(5, size=(600, 3)) / 2
    search, of, among = Search(Space(read_table(X))), np.arange(300), np.arange(n_among)
    expected = plain.nearest(pairwise(search.points), k, of, among)
    np.testing.assert_array_equal(search.nearest(k, of, among), expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_each_cut_parts_the_boxes_of_its_children(threads):
    X = np.random.default_rng(0).normal(size=(40_000, 3)).round(2) * [1, 1e-3, 5]
    tree = build_tree(Search(Space(read_table(X), scale=None)).sketch, np.arange(len(X)), threads)
    assert sorted(tree.rows) == list(range(len(X)))
    nodes = np.flatnonzero(tree.sizes[1::2])[1:]
    axes, cuts = tree.axes[nodes], tree.cuts[nodes]
    assert len(nodes) == len(tree.panels) - 1
    assert (tree.high[2 * nodes, axes] <= cuts).all()
    assert (tree.low[2 * nodes + 1, axes] == cuts).all()


def test_counts_and_pairs(case):
    radii = case.matrix[case.of, case.rng.integers(case.n, size=len(case.of))]
    asked = list(zip(case.of, radii, strict=True))
    closer = np.array([(case.matrix[i, case.others(i)] < r).sum() for i, r in asked])
    for cap in (None, case.k):
        counts = case.search.count_closer(radii, case.of, case.among, cap)
        np.testing.assert_array_equal(counts, closer.clip(max=cap))
    fewer = case.search.fewer_closer(case.k, radii, case.of, case.among)
    np.testing.assert_array_equal(fewer, closer < case.k)

    batches = case.search.pairs_within(radii, case.of, case.among)
    assert sorted(pair for batch in batches for pair in zip(*batch, strict=True)) == sorted(
        (place, j, case.matrix[i, j])
        for place, (i, radius) in enumerate(asked)
        for j in case.others(i)
        if case.matrix[i, j] <= radius
    )

    inside = (case.matrix[case.of][:, case.among] < radii[:, None]) & (
        case.of[:, None] != case.among
    )
    found, found_by = case.search.count_both_ways(radii, case.of, case.among)
    np.testing.assert_array_equal(found, closer)
    np.testing.assert_array_equal(found_by[case.among], inside.sum(axis=0))


def test_nearest_enemy(case):
    found = case.search.nearest_enemy(case.labels, case.of, case.among)
    for place, row in enumerate(case.of):
        enemies = case.among[case.labels[case.among] != case.labels[row]]
        assert found.rows[place] == plain.nearest(case.matrix, 1, [row], enemies)[0].item()


def test_votes_count_every_tied_row(case):
    result = vote(case.search, case.k, case.labels, case.of, case.among)
    for place, row in list(enumerate(case.of))[:: 1 + len(case.of) // 40]:
        voting = plain.voters(case.matrix, case.k, row, case.among)
        np.testing.assert_allclose(result.scores[place], plain.scores(case.labels, voting))
        assert result.winners[place] == plain.winner(case.labels, voting)


def test_farthest_rows(case):
    rows, _ = plain.nearest(-case.matrix, case.k, case.of, case.among)
    np.testing.assert_array_equal(farthest(case.search, case.k, case.of, case.among).rows, rows)
    pairs = [(-case.matrix[i, j], i, j) for i in range(case.n) for j in range(i + 1, case.n)]
    negated, first, second = min(pairs)
    assert farthest_pair(case.search) == (first, second, -negated)


def test_a_pool_follows_its_members(case):
    pool, members = make_pool(case.search, case.among), set(case.among)
    rows, distances = np.empty(3, dtype=np.int64), np.empty(3)
    for row, asking in case.rng.integers(case.n, size=(60, 2)):
        (evict if row in members else admit)(pool, row)
        members ^= {row}
        closest(pool, asking, rows, distances, np.inf)
        assert rows.tolist() == plain.nearest(case.matrix, 3, [asking], members)[0][0].tolist()


@pytest.mark.parametrize("seed", range(40))
def test_distances_are_those_of_the_definition(seed):
    table, scale = plain.awkward_table(seed), ["range", None, "standard"][seed % 3]
    if table.nunique().min() < 2 or table.nunique().max() == len(table) < 64:
        table = plain.awkward_table(seed, n_rows=150)
    expected = plain.distances(table.loc[:, table.nunique() > 1], scale)
    np.fill_diagonal(expected, 0)
    found = pairwise(plain.search_of(table, scale=scale).points)
    # A mean of values near 1e9 is itself known only to about 1e-7.
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-5 * (table.x0.min() > 1e8))


@pytest.mark.parametrize("width", [3, 24, 100])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_large_table_with_weak_and_redundant_axes(width, offset):
    rng = np.random.default_rng(width)
    X = rng.normal(size=(2500, width)) * 0.6 ** np.arange(width) @ rng.normal(size=(width, width))
    X[::50] += 1e4
    X += offset
    matrix = cdist(X, X)
    np.fill_diagonal(matrix, np.inf)
    found = plain.search_of(X, n_jobs=2, scale=None).nearest(5)
    np.testing.assert_array_equal(found.rows, np.argsort(matrix, axis=1, kind="stable")[:, :5])
    np.testing.assert_allclose(found.distances, np.sort(matrix, axis=1)[:, :5], rtol=1e-12)


@pytest.mark.parametrize("kind", ["normal", "tailed", "tied", "categories"])
def test_a_large_table_in_bytes_with_other_points(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_t(3 if kind == "tailed" else 100, size=(1600, 20)))
    if kind == "tied":
        X = X.round()
    if kind == "categories":
        X = X.add_prefix("x").join(X.iloc[:, :5].round().astype("category").add_prefix("c"))
    X = X.mask(rng.random(X.shape) < 0.003)
    search = plain.search_of(X, scale=None)
    assert search.sketch.in_bytes == has_feature("avx2")
    matrix, among = pairwise(search.points), np.arange(1500)
    ordered = np.sort(matrix[1500:, among], axis=1)
    for of in np.arange(1500, 1600), search.points.take(slice(1500, None)):
        np.testing.assert_array_equal(search.nearest(40, of, among).distances, ordered[:, :40])
        closer = search.count_closer(ordered[:, 700], of, among)
        np.testing.assert_array_equal(closer, (ordered < ordered[:, [700]]).sum(axis=1))


@pytest.mark.parametrize("width", [50, 97, 300])
def test_the_largest_products_in_bytes(width, monkeypatch):
    for name, value in (BYTES | {"axes.ROTATE_UP_TO_WIDTH": 0}).items():
        monkeypatch.setattr(f"repset.neighbors.{name}", value)
    rng = np.random.default_rng(width)
    signs = np.r_[np.ones((1, width)), rng.choice([-1, 1], (9, width))].repeat(15, axis=0)
    X = np.r_[signs, -signs] + rng.normal(size=(300, width)) / 100
    X[0] *= 3
    search = plain.search_of(X, scale=None)
    assert search.sketch.in_bytes == has_feature("avx2")
    matrix = pairwise(search.points)
    np.fill_diagonal(matrix, np.inf)
    ordered = np.sort(matrix, axis=1)
    np.testing.assert_array_equal(search.nearest(20).distances, ordered[:, :20])
    np.testing.assert_array_equal(search.count_closer(ordered[:, 290]), 290)


@pytest.mark.parametrize("nudge", [1 - 1e-12, 1, 1 + 1e-15, 1.1])
def test_counts_among_categories_at_and_around_tied_distances(nudge):
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(1100, 18))).astype("category")
    search = plain.search_of(X.assign(flag=np.arange(1100) % 2 == 0))
    assert search.sketch.is_whole
    matrix = pairwise(search.points)
    np.fill_diagonal(matrix, np.inf)
    radii = np.sort(matrix, axis=1)[:, 30] * nudge
    closer = (matrix < radii[:, None]).sum(axis=1)
    np.testing.assert_array_equal(search.count_closer(radii), closer)
    np.testing.assert_array_equal(search.fewer_closer(25, radii), closer < 25)


@pytest.mark.parametrize("n_columns", [3, 251, 400])
def test_levels_with_other_points_that_are_no_flags_or_known_levels(n_columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(1300, n_columns))).astype("category")
    table = read_table(X.assign(flag=rng.random(1300) < 0.5))
    space, others = Space(table), table.values[:90].copy()
    others[:20, 0], others[20:40, 1], others[40:50, -1], others[50:60, -1] = np.nan, 9, 0.4, np.nan
    search, points = Search(space), space.encode(others)
    assert search.sketch.is_whole
    ordered = np.sort(pairwise(points, space.points), axis=1)
    np.testing.assert_array_equal(search.nearest(30, points).distances, ordered[:, :30])
    closer = search.count_closer(ordered[:, 200], points)
    np.testing.assert_array_equal(closer, (ordered < ordered[:, [200]]).sum(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "heom", "gower"])
@pytest.mark.parametrize("n_numbers", [0, 3, 16])
@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_levels_that_are_many_or_missing_beside_numbers(metric, n_numbers, unit):
    rng = np.random.default_rng(n_numbers)
    levels = pd.DataFrame(
        {"many": rng.integers(600, size=1100), "even": rng.integers(2, size=1100)}
    )
    levels = levels.assign(skewed=rng.geometric(0.6, 1100)).mask(rng.random((1100, 3)) < 0.1)
    others = np.c_[rng.normal(size=(1100, n_numbers)) * unit, rng.random((1100, 2)) < 0.3]
    X = levels.astype("category").join(pd.DataFrame(others).add_prefix("x"))
    search = plain.search_of(X, metric=metric, scale=None)
    matrix = pairwise(search.points)
    np.fill_diagonal(matrix, np.inf)
    ordered = np.sort(matrix, axis=1)
    np.testing.assert_array_equal(search.nearest(12).distances, ordered[:, :12])
    for place in 3, 400:
        closer = (ordered < ordered[:, [place]]).sum(axis=1)
        np.testing.assert_array_equal(search.count_closer(ordered[:, place]), closer)


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
@pytest.mark.parametrize("missing", ["own", "others"])
@pytest.mark.parametrize(("n_levels", "n_numbers"), [(8, 2), (8, 40), (600, 0), (600, 2)])
def test_leaves_that_levels_rule_out_alone(metric, missing, n_levels, n_numbers):
    rng = np.random.default_rng(0)
    levels = rng.geometric(0.7, size=(150, n_levels)).astype(float)[rng.integers(150, size=1200)]
    levels[rng.random(levels.shape) < 0.02] = 1
    holed = slice(0, 1100, 9) if missing == "own" else slice(1100, None)
    levels[holed, :3] = np.nan
    numbers = pd.DataFrame(rng.normal(size=(1200, n_numbers)) / 20).add_prefix("x")
    table = read_table(pd.DataFrame(levels).add_prefix("c").astype("category").join(numbers))
    space = Space(table.take(np.arange(1100)), metric, scale=None)
    search, others = Search(space), space.encode(table.values[1100:])
    for of, matrix in (None, pairwise(space.points)), (others, pairwise(others, space.points)):
        ordered = np.sort(matrix, axis=1)[:, of is None :]
        np.testing.assert_array_equal(search.nearest(4, of).distances, ordered[:, :4])
        closer = (ordered < ordered[:, [6]]).sum(axis=1)
        np.testing.assert_array_equal(search.count_closer(ordered[:, 6], of), closer)


def test_a_row_with_a_missing_level_can_be_at_no_distance():
    X = pd.DataFrame({"level": ["a", None, "b", "b"], "x": [0.5, 0.5, 0.6, 0.7]})
    search = plain.search_of(X, metric="gower")
    (pairs,) = search.pairs_within(0.0, search.points_of(np.array([0])), np.array([1]))
    assert pairs.rows.tolist() == [1]


@pytest.mark.parametrize("far", [1, 1e3, 1e6])
def test_sketches_in_bytes_bound_every_distance_as_they_promise(far, monkeypatch):
    for name, value in (BYTES | {"axes.MAX_PROJECTED_RATIO": 2}).items():
        monkeypatch.setattr(f"repset.neighbors.{name}", value)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 60)) * 0.9 ** np.arange(60)
    X[1:9:2] *= far  # which the sample of every other row misses
    sketch = plain.search_of(X, scale=None).sketch
    short = sketch.words.view(np.int8 if sketch.in_bytes else np.float32)[:500].astype(float)
    square, gap, _, rounding = (sketch.terms[:500][name].astype(float) for name in TERMS.names)
    blur = rounding + rounding[:, None]
    scores = square + square[:, None] - 2 * short @ short.T
    distances = sketch.zoom * cdist(X[:500], X[:500])
    assert (np.sqrt(scores.clip(0)) - blur <= distances).all()
    assert (np.sqrt(scores + gap + gap[:, None]) + blur >= distances).all()


@pytest.mark.parametrize("kind", ["normal", "clusters", "tied", "copies", "missing", "flags"])
@pytest.mark.parametrize("n_rows", [700, 1500])
def test_tiles_that_serve_both_of_their_sides(kind, n_rows, monkeypatch):
    monkeypatch.setattr(search_module, "BOTH_SIDES_FROM_WORDS", 1)
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 60))
    X[:3] *= 1e4
    X = {
        "clusters": X + 2 * (np.arange(n_rows) % 3)[:, None] + 1e9,
        "tied": X.round(),
        "copies": np.r_[X, X[:100], X[[7] * 12]],
        "missing": np.where(rng.random(X.shape) < 0.001, np.nan, X),
        "flags": np.c_[X > 0, X > 0.5, X > 1, X < -1].astype(float),
    }.get(kind, X)
    metric = "heom" if kind == "missing" else "euclidean"
    search, everyone = plain.search_of(X, n_jobs=2, scale=None, metric=metric), range(len(X))
    assert len(search._floors(search._tree(np.arange(len(X))), True))
    matrix = pairwise(search.points)
    np.fill_diagonal(matrix, np.inf)
    ranked = np.argsort(matrix, axis=1, kind="stable")
    np.testing.assert_array_equal(search.nearest(4).rows, ranked[:, :4])
    radii = matrix[everyone, ranked[everyone, np.arange(len(X)) % 9]]
    inside = matrix < radii[:, None]
    both = search.count_both_ways(radii, None, None)
    np.testing.assert_array_equal(both, [inside.sum(1), inside.sum(0)])
    np.testing.assert_array_equal(search.fewer_closer(4, radii), inside.sum(axis=1) < 4)
    listed = sum(len(pairs.rows) for pairs in search.pairs_within(radii))
    assert listed == (matrix <= radii[:, None]).sum()


def test_a_row_listed_twice_does_not_find_itself():
    search = plain.search_of([[0.5], [1.5], [4.5]], scale=None)
    assert search.count_closer(2.0, among=np.array([0, 0, 1])).tolist() == [1, 2, 0]


def test_other_points_may_lie_far_beyond_float32():
    X = np.random.default_rng(0).normal(size=(200, 3))
    space = Space(read_table(X), scale=None)
    queries = np.r_[X[:3], X[3:6] * 1e7, [[1e60, 0, 0]]]
    found = Search(space).nearest(1, space.encode(queries))
    np.testing.assert_array_equal(found.rows[:, 0], cdist(queries, X).argmin(axis=1))


def test_long_work_reports_its_progress(monkeypatch):
    monkeypatch.setattr(search_module, "CHUNK_WORK", 1)
    done = []
    with progress_display(lambda label, total: nullcontext(done.append)):
        plain.search_of(np.arange(1000.0)[:, None]).nearest(1)
    assert len(done) > 10
    assert sum(done) == 1000


@pytest.mark.parametrize("features", ["", "avx2 fma"])
def test_processors_with_fewer_vector_extensions(features):
    if not all(map(has_feature, features.split())):
        pytest.skip("This processor cannot run that code.")
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in features.split()),
    }
    chosen = "nearest_rows or counts_and_pairs or in_bytes or levels or both"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        chosen,
    ]
    subprocess.run(command, env=environment, check=True)

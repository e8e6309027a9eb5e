import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.estimator_checks import check_estimator

from repset import C45Classifier
from repset.classifiers.c45 import fit_tree, grow, prune, tree_probabilities

NUMBER = re.compile(r"(?<=[ (/])-?[\d.]+(?:e-?\d+)?(?=[:/)]|$)", re.MULTILINE)


def noisy_table(seed, n_rows=400, gaps=0.0):
    rng = np.random.default_rng(seed)
    values = np.c_[rng.normal(size=(n_rows, 3)).round(1), rng.integers(4, size=(n_rows, 2))]
    signal = values[:, 0] * values[:, 1] + values[:, 3] % 2 + rng.normal(size=n_rows) / 2
    values[rng.random(values.shape) < gaps] = np.nan
    return values, np.arange(5) >= 3, np.digitize(signal, [0, 1])


def assert_same_tree(one, other):
    tests = one.n_children > 0
    assert one.n_children.tolist() == other.n_children.tolist()
    assert one.column[tests].tolist() == other.column[tests].tolist()
    np.testing.assert_array_equal(one.threshold[tests], other.threshold[tests])
    np.testing.assert_allclose(one.counts, other.counts)


def test_builds_the_same_trees_as_j48(reference_data, reference_set):
    expected = pd.read_csv(reference_data / "expected" / "j48.csv")
    assert len(expected) == 49
    for folder, name, _, *sizes in expected.iloc[:, :6].itertuples(index=False):
        X, y = reference_set(f"{folder}/{name}")
        model = C45Classifier().fit(X, y)
        assert [model.n_leaves_, model.n_nodes_, (model.predict(X) != y).sum()] == sizes, name

        printed = (reference_data / "expected" / "j48_trees" / f"{name}.txt").read_text()
        theirs = printed.split("-" * 18)[1].split("Number of Leaves")[0].strip("\n: ")
        for column in (column.name for column in model.columns_ if column.kind == "boolean"):
            theirs = re.sub(rf"{column} = (no?|f|false)\b", f"{column} = false", theirs)
            theirs = re.sub(rf"{column} = (y|yes|t|true)\b", f"{column} = true", theirs)
        ours = model.to_text()
        assert NUMBER.sub("#", ours) == NUMBER.sub("#", theirs), name
        for our, their in zip(NUMBER.finditer(ours), NUMBER.findall(theirs), strict=True):
            digits = 2 if ours[our.start() - 1] in "(/" else 6
            assert float(our[0]) == pytest.approx(float(their), abs=1.01 * 10**-digits), name


def test_prints_the_iris_tree():
    iris = load_iris(as_frame=True)
    X = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)"))
    assert C45Classifier().fit(X, iris.target_names[iris.target]).to_text().splitlines() == [
        "petal width <= 0.6: setosa (50)",
        "petal width > 0.6",
        "|   petal width <= 1.7",
        "|   |   petal length <= 4.9: versicolor (48/1)",
        "|   |   petal length > 4.9",
        "|   |   |   petal width <= 1.5: virginica (3)",
        "|   |   |   petal width > 1.5: versicolor (3/1)",
        "|   petal width > 1.7: virginica (46/1)",
    ]


def test_prints_dates_and_control_characters_readably():
    X = pd.DataFrame({"da\x1by": pd.date_range("2024-01-01", periods=20).strftime("%Y-%m-%d")})
    text = C45Classifier().fit(X, np.arange(20) < 10).to_text()
    assert text.splitlines()[0] == "'da\\x1by' <= 2024-01-10: True (10)"


@pytest.mark.parametrize(("name", "sizes"), [("pima-diabetes", (22, 43)), ("vote", (19, 37))])
def test_unpruned_sizes_are_j48s(reference_set, name, sizes):
    model = C45Classifier(confidence=None).fit(*reference_set(f"multiclass/{name}"))
    assert (model.n_leaves_, model.n_nodes_) == sizes


def test_gaps_mix_branches_and_new_categories_stop_at_the_test():
    X = pd.DataFrame({"colour": ["red"] * 6 + ["blue"] * 3 + [None] * 3})
    model = C45Classifier().fit(X, ["a"] * 6 + ["b"] * 6)
    assert model.to_text() == "colour = blue: b (4)\ncolour = red: a (8/2)"
    new = pd.DataFrame({"colour": ["red", "blue", None, "green"]})
    np.testing.assert_allclose(model.predict_proba(new)[:, 0], [0.75, 0, 0.5, 0.5])


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_weightless_rows_change_nothing(seed, gaps):
    values, is_category, labels = noisy_table(seed, gaps=gaps)
    order = np.random.default_rng(seed).permutation(len(labels))
    weighted = fit_tree(values[order], is_category, labels[order], 1.0 * (order < 300))
    tree = fit_tree(values[:300], is_category, labels[:300])
    assert tree.n_nodes > 5
    assert_same_tree(weighted, tree)
    np.testing.assert_allclose(tree.counts[tree.n_children == 0].sum(), 300)
    np.testing.assert_allclose(tree_probabilities(tree, values).sum(axis=1), 1)


def test_weights_count_as_rows():
    values, is_category, labels = noisy_table(0, gaps=0.1)
    is_category, values = is_category[3:], values[:, 3:]
    weights = np.random.default_rng(0).integers(1, 4, len(labels))
    repeated = fit_tree(values.repeat(weights, axis=0), is_category, labels.repeat(weights))
    assert_same_tree(fit_tree(values, is_category, labels, weights), repeated)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_columns_that_are_mostly_zero_get_the_cuts_of_their_mirror_image(gaps):
    rng = np.random.default_rng(0)
    values, weights = 1.0 * (rng.random((900, 12)) < 0.15), 1 + rng.random(900)
    labels = (values[:, :5].sum(axis=1) + rng.normal(size=900) / 3 > 0.7).astype(int)
    values[rng.random(values.shape) < gaps] = np.nan
    one, other = (fit_tree(each, np.zeros(12, bool), labels, weights) for each in (values, -values))
    assert one.n_nodes == other.n_nodes > 9
    np.testing.assert_allclose(np.sort(one.counts, axis=0), np.sort(other.counts, axis=0))


def test_can_be_boosted_with_weights_that_add_up_to_one():
    values, _, labels = noisy_table(0)
    boosted = AdaBoostClassifier(C45Classifier(), n_estimators=5).fit(values, labels)
    assert boosted.estimators_[0].to_text() == C45Classifier().fit(values, labels).to_text()


@pytest.mark.parametrize("unit", [1e-12, 1e300])
def test_units_do_not_matter(unit):
    values, is_category, labels = noisy_table(1)
    tree = fit_tree(values * np.where(is_category, 1, unit), is_category, labels)
    np.testing.assert_array_equal(tree.counts, fit_tree(values, is_category, labels).counts)


def test_a_tree_may_be_deeper_than_the_call_stack():
    values = np.arange(33_000.0)[:, None]
    labels = np.arange(33_000) // 30 % 2
    model = C45Classifier().fit(values, labels)
    assert model.n_leaves_ == 1100
    assert model.score(values, labels) == 1
    assert "|   " * 1050 in model.to_text()


def test_pruning_starts_again_when_gaps_need_more_room(monkeypatch):
    table = noisy_table(2, n_rows=2000, gaps=0.4)
    roomy, rooms = fit_tree(*table), []

    def tight_flow(sample, order, sorted_by, n_nodes, room):
        rooms.append(room)
        return grow.new_flow(sample, order, sorted_by, n_nodes, len(rooms))

    monkeypatch.setattr(prune, "new_flow", tight_flow)
    assert_same_tree(fit_tree(*table), roomy)
    assert len(rooms) > 2


def test_passes_scikit_learns_checks():
    reason = "C4.5 wants twice min_samples_leaf rows, whatever they weigh, to cut a number column"
    kinds = ("dense", "sparse")
    failing = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}
    check_estimator(C45Classifier(), expected_failed_checks=failing)

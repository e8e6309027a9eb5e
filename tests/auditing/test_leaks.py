import numpy as np
import pandas as pd
import pytest

from repset.auditing.audit import audit

N = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.normal(size=(N, 5)), columns=list("abcde"))
    return X, (X["a"] + rng.normal(size=N) > 0).to_numpy()


def leaks(*arguments, **options):
    return [each for each in audit(*arguments, **options).findings if each.kind != "labels"]


def test_independent_rows_leak_nothing(table):
    X, y = table
    assert leaks(X[:400], y[:400], test=(X[400:], y[400:])) == []


@pytest.mark.parametrize("n_columns", [1, 2])
def test_rows_that_are_close_by_chance_are_no_near_copies(rng, n_columns):
    assert leaks(rng.lognormal(size=(2000, n_columns)), rng.integers(2, size=2000)) == []


def test_copies_and_their_conflicting_labels_are_counted(table):
    X, y = table
    copies, conflicts = leaks(pd.concat([X, X[:10]], ignore_index=True), np.r_[y, y[:7], ~y[7:10]])
    assert (copies.kind, copies.n_rows, copies.examples[0]) == ("copies", 20, (0, N))
    assert (conflicts.kind, conflicts.n_rows, conflicts.examples[0]) == ("conflicts", 6, (7, N + 7))


def test_the_repeats_of_a_coarse_table_are_conflicts_but_no_copies(rng):
    X, y = rng.integers(3, size=(N, 3)), rng.integers(2, size=N)
    [conflicts] = leaks(X[:400], y[:400], test=(X[400:], y[400:]))
    assert conflicts.kind == "conflicts"
    assert "so few values" in conflicts.text


@pytest.mark.parametrize(("n_originals", "times"), [(20, 1), (60, 15)])
def test_near_copies_are_found(table, rng, n_originals, times):
    X, y = (np.asarray(part) for part in table)
    rows = np.repeat(np.arange(n_originals), times)
    [near] = leaks(np.r_[X, X[rows] + rng.normal(size=(len(rows), 5)) / 1000], np.r_[y, y[rows]])
    assert (near.kind, near.n_rows) == ("copies", n_originals * (times + 1))
    assert "--method clusters" in near.remedy


def test_rows_shared_with_the_test_rows_are_found(table):
    X, y = table
    test = pd.concat([X[500:], X[:3], X[3:15].round(2)], ignore_index=True)
    exact, near = leaks(X[:500], y[:500], test=(test, np.r_[y[500:], y[:15]]))
    assert (exact.in_test, exact.n_rows, exact.examples[0]) == (True, 3, (100, 0))
    assert (near.in_test, near.n_rows, near.examples[0]) == (True, 12, (103, 3))


@pytest.mark.parametrize("name", ["patient_id", "bed"])
@pytest.mark.parametrize("as_text", [False, True])
def test_an_entity_is_found_whatever_its_name(table, rng, name, as_text):
    person = rng.integers(100, size=N)
    y = rng.normal(size=100)[person] + rng.normal(size=N) / 2 > 0
    X = table[0].assign(**{name: [f"p{each}" for each in person] if as_text else person})
    [entity] = leaks(X[:500], y[:500], test=(X[500:], y[500:]))
    assert (entity.kind, entity.columns) == ("entity", (name,))
    assert f"{np.isin(person[500:], person[:500]).sum()} of the test rows" in entity.text
    assert f"--groups {name}" in entity.remedy
    assert leaks(X, y, groups=name) == []


def test_a_measurement_with_many_repeated_values_is_no_entity(table, rng):
    age = rng.integers(18, 90, N)
    assert leaks(table[0].assign(age=age), age + rng.normal(size=N) * 12 > 60) == []


def test_labels_that_drift_name_the_time(table, rng):
    days = rng.integers(365, size=N)
    X = table[0].assign(opened=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    [time] = leaks(X, rng.random(N) < days / 365)
    assert (time.kind, time.columns) == ("time", ("opened",))
    assert "--time opened" in time.remedy


def test_copies_are_exact_only_if_no_stamp_or_id_differs(table):
    X, y = pd.concat([table[0], table[0][:10]], ignore_index=True), np.r_[table[1], table[1][:10]]
    assert "20 rows have an exact copy" in leaks(X, y)[0].text
    X["order_id"] = X.index * 3
    [copies] = leaks(X, y)
    assert "20 rows have a copy that differs at most in 'order_id'," in copies.text
    assert "--ignore" not in copies.remedy
    X["loaded"] = pd.date_range("2024", periods=len(X), freq="min")
    [copies] = leaks(X, y, time="none")
    assert "differs at most in 'order_id', 'loaded'" in copies.text
    assert "deduplicate --ignore loaded`" in copies.remedy

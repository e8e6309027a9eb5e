"""The rule that keeps a split from leaking: copies, entities and time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import repset
from repset import InputError, RepsetWarning
from repset.splitting import guard
from repset.splitting.drift import drift_chance, says_little
from repset.tables import read_data
from repset.tables.dataset import read_dataset

pytestmark = pytest.mark.filterwarnings("error::repset.RepsetWarning")
START = pd.Timestamp("2024-01-01")


def noise(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=list("abcd"))
    return X, (rng.random(n_rows) < 0.3).astype(int)


def visits():
    X, y = noise(300)
    return X.assign(patient_id=np.arange(300) // 3 * 7 + 1000), y[np.arange(300) // 3]


def bursts(name="created"):
    """Sixty days of ten rows, in no order, with a label for each day."""
    X, y = noise(600)
    days = np.random.default_rng(1).permutation(600) // 10
    return X.assign(**{name: START + pd.to_timedelta(days, "D")}), y[days]


def found(X, y=None, **given):
    return [(leak.kind, *leak.columns) for leak in guard(read_data(X, y, **given)).leaks]


def divides(keys, parts):
    return sum(len(set(np.asarray(keys)[rows])) for rows in parts) > len(set(keys))


def test_copies_stay_together():
    X, y = noise(150)
    rows = np.arange(300) // 2
    X, y = X.iloc[rows], y[rows]
    with pytest.warns(RepsetWarning, match="300 rows have a copy.*groups='none'"):
        assert not divides(rows, repset.split(X, y))
    with pytest.warns(RepsetWarning, match="have a copy"):
        assert not divides(rows, [test for _, test in repset.KFold().split(X, y)])
    assert found(sparse.csr_array(X.to_numpy()), y) == [("copies",)]
    assert divides(rows, repset.split(X, y, groups="none"))
    assert divides(rows, repset.split(X, y, group_copies=False))
    with pytest.warns(RepsetWarning, match="copies in training"):
        assert divides(rows, repset.split(X, y, method="stratified"))


@pytest.mark.parametrize("seed", range(5))
def test_a_few_copies_leave_the_sizes_exact(seed):
    X, y = noise(380, seed)
    rows = np.r_[:380, :20]
    with pytest.warns(RepsetWarning, match="40 rows"):
        parts = repset.split(X.iloc[rows], y[rows], random_state=seed)
    assert list(map(len, parts)) == [280, 60, 60]
    assert not divides(rows, parts)
    assert [y[rows][part].mean() for part in parts] == pytest.approx([y[rows].mean()] * 3, abs=0.04)


def test_a_class_that_was_over_sampled_is_copies():
    X, y = noise(500)
    rows = np.r_[:500, np.arange(500) % 10]
    assert found((X * 3).round().iloc[rows], y[rows]) == [("copies",)]


def test_repeated_texts_are_copies():
    texts = [f"message number {n} of many" for n in [*range(200), *range(30)]]
    assert found(texts) == [("copies",)]


def coarse_tables():
    rng = np.random.default_rng(0)
    yield rng.integers(2, size=(500, 7))
    yield rng.integers(12, size=(500, 1))
    yield rng.integers(25, size=(500, 3))
    yield np.hstack([np.eye(10)[rng.integers(10, size=2000)] for _ in range(3)])
    yield rng.normal(size=(500, 6)) * (rng.random((500, 1)) < 0.7)  # one pile of blank rows


@pytest.mark.parametrize("X", list(coarse_tables()))
def test_natural_repeats_are_split_like_any_rows(X):
    y = np.arange(len(X)) % 2
    with pytest.warns(RepsetWarning, match="copies in training"):
        plain = repset.split(X, y, method="stratified", random_state=0)
    np.testing.assert_equal(repset.split(X, y, random_state=0), plain)


@pytest.mark.parametrize("options", [{}, {"ignore": "patient_id"}])
def test_an_entity_stays_whole(options):
    X, y = visits()
    with pytest.warns(RepsetWarning, match="'patient_id' is named like an ID"):
        train, test, *_ = repset.train_test_split(X, y, **options)
    assert not set(train.patient_id) & set(test.patient_id)


def test_entities_in_other_guises():
    X, y = visits()
    assert found(X.set_index("patient_id"), y) == [("entity", "patient_id")]
    assert found(pl.from_pandas(X), y) == [("entity", "patient_id")]
    assert found(X.assign(patient_id=X.patient_id % 12), y) == []
    assert divides(X.patient_id, repset.split(X, y, groups="none"))
    unknown = X.assign(patient_id=X.patient_id.where(X.index >= 90))
    assert guard(read_data(unknown, y)).data.groups.counts.max() == 3


def test_of_crossed_entities_the_one_that_would_leak_stays_whole():
    X, y = visits()
    X.insert(0, "item_id", np.random.default_rng(0).integers(60, size=300))
    with pytest.warns(RepsetWarning) as caught:
        assert not divides(X.patient_id, repset.split(X, y))
    assert ["cannot stay" in str(each.message) for each in caught] == [False, True]


def test_groups_of_several_columns():
    X, y = noise(120)
    X = X.assign(who=X.index // 3, device=(X.index + 1) // 3 + X.index // 12 * 50)
    for groups in ("who,device", ["who", "device"], X[["who", "device"]]):
        parts = repset.split(X, y, groups=groups)
        assert not divides(X.who, parts)
        assert not divides(X.device, parts)
    assert "who" not in [column.name for column in read_data(X, groups="who").table.features]
    X = X.assign(site=X.index // 30, who=X.index % 30 // 3)
    with pytest.warns(RepsetWarning, match="one combination"):
        assert not divides(X.index // 3, repset.split(X, y, groups="site,who"))


def test_a_group_in_both_training_and_test_is_refused(tmp_path):
    X, y = visits()
    table, train, test = X.assign(y=y), tmp_path / "train.csv", tmp_path / "test.csv"
    table[:200].to_csv(train, index=False)
    table[200:].to_csv(test, index=False)
    with pytest.raises(InputError, match="share 1 group, such as '1462'"):
        read_dataset(train, "y", groups="patient_id", test=test)
    table[201:].to_csv(test, index=False)
    assert len(read_dataset(train, "y", groups="patient_id", test=test).test.data) == 99


def test_labels_that_come_in_bursts_are_split_by_time():
    X, y = bursts()
    with pytest.warns(RepsetWarning, match="close in 'created'.*time='none'"):
        train, test, *_ = repset.train_test_split(X, y)
    assert train.created.max() < test.created.min()
    assert divides(X.created, repset.split(X, y, time="none"))
    assert divides(X.created, repset.split(X, y, method="stratified"))


def panel(by_customer, by_month):
    """Customers who each have a row in every month. Each of the two shifts the rate of labels."""
    rng, (customers, months) = np.random.default_rng(0), np.divmod(np.arange(48_000), 12)
    rates = 0.5 + by_customer * rng.uniform(-1, 1, 4_000)[customers] + by_month * (months / 5.5 - 1)
    dates = START + pd.to_timedelta(30 * months, "D")
    X = pd.DataFrame({"customer_id": customers, "month": dates, "x": rng.random(len(rates))})
    return X, rng.random(len(rates)) < rates


@pytest.mark.parametrize(("effects", "slight"), [((0.4, 0.04), "month"), ((0, 0.3), "customer_id")])
def test_a_panel_loses_no_rows_to_a_slight_leak(effects, slight):
    X, y = panel(*effects)
    with pytest.warns(RepsetWarning, match=f"'{slight}' says little"):
        parts = repset.split(X, y)
    assert sum(map(len, parts)) == len(X)
    assert [name for name in ("customer_id", "month") if divides(X[name], parts)] == [slight]


@pytest.mark.parametrize(
    ("effects", "named"),
    [((0.2, 0.2), {}), ((0.4, 0.04), {"time": "month"}), ((0, 0.3), {"groups": "customer_id"})],
)
def test_a_panel_minds_entities_and_time_where_both_leak_or_are_named(effects, named):
    X, y = panel(*effects)
    with pytest.warns(RepsetWarning) as said:
        parts = [X.iloc[rows] for rows in repset.split(X, y, **named)]
    assert "rows out of the split" in str(said[-1].message)
    for name in ("customer_id", "month"):
        assert not set(parts[0][name]) & set(parts[-1][name])


def test_time_in_other_guises(tmp_path):
    X, y = bursts()
    text = X.created.dt.strftime("%d.%m.%Y")
    for given in (X.assign(created=text), X.assign(created=text.astype("category"))):
        assert found(given, y) == [("time", "created")]
    indexed = X.set_index("created")
    assert found(indexed, y) == found(indexed.to_period("D"), y) == [("time", "created")]
    indexed.assign(y=y).rename_axis(None).to_parquet(tmp_path / "in.parquet")
    assert guard(read_dataset(tmp_path / "in.parquet", "y").data).data.time.is_date
    assert read_dataset(tmp_path / "in.parquet", "y", time="index").data.time.is_date
    with pytest.warns(RepsetWarning, match="close in 'created'"):
        repset.split(X, y, ignore="created")


def test_a_date_may_be_a_number():
    X, y = bursts()
    seconds = (X.pop("created") - pd.Timestamp(0)).dt.total_seconds()
    assert found(X.assign(orderTimestamp=seconds), y) == [("time", "orderTimestamp")]
    assert found(X.assign(revenue=seconds, day=(seconds - seconds.min()) / 86_400), y) == []


@pytest.mark.parametrize(
    ("name", "low", "high", "step", "is_time"),
    [
        ("revenue_per_day", 25_000, 40_000, 1, False),
        ("salesToDate", 25_000, 40_000, 1, False),
        ("revenue_day", 25_000, 90_000, 1, False),
        ("revenue_day", 25_000, 40_000, 0.01, False),
        ("order_date", 45_000, 45_060, 0.01, True),
        ("to_date", 20_240_101, 20_240_331, 1, True),
    ],
)
def test_an_amount_is_not_the_time(name, low, high, step, is_time):
    X, y = bursts()
    days = (X.pop("created") - START).dt.days
    X[name] = low + (days / 60 * (high - low)) // 1 + step
    assert found(X, y) == [("time", name)] * is_time


def churn(name):
    X, y = noise(400)
    rng = np.random.default_rng(1)
    ago = np.where(y, rng.integers(20, 300, 400), rng.integers(40, size=400))
    return X.assign(**{name: START - pd.to_timedelta(ago, "D")}), y


def test_a_date_that_decides_the_label_is_not_the_time():
    X, y = churn("seen")
    with pytest.warns(RepsetWarning, match="'seen' nearly decides the label"):
        *_, tested = repset.train_test_split(X, y)
    assert tested.mean() == pytest.approx(y.mean(), abs=0.01)
    assert guard(read_data(X, y, time="seen")).data.time.name == "seen"


def test_a_date_named_for_an_outcome_is_not_the_time():
    assert found(*churn("last_login")) == found(*bursts("cancelledAt")) == []
    assert found(*bursts("last_updated")) == [("time", "last_updated")]


@pytest.mark.parametrize("seed", range(10))
def test_bursts_are_split_by_time_though_none_is_late(seed):
    weeks = np.arange(400) // 10
    X = noise(400)[0].assign(seen=START + pd.to_timedelta(weeks * 7, "D"))
    y = np.isin(weeks, np.random.default_rng(seed).choice(32, 5, replace=False))
    assert found(X, y) == [("time", "seen")]


def test_entities_are_looked_for_beside_named_groups():
    X, y = visits()
    with pytest.warns(RepsetWarning, match="'patient_id'.*same ID stay"):
        parts = repset.split(X.assign(batch=X.index // 2), y, groups="batch")
    assert not divides(X.patient_id, parts)
    X["store"] = np.random.default_rng(0).integers(30, size=300)
    with pytest.warns(RepsetWarning, match="'patient_id'.*cannot stay"):
        assert not divides(X.store, repset.split(X, y, groups="store"))
    assert found(X, y, groups="patient_id") == []


def test_test_rows_may_share_no_value_of_several_group_columns():
    X, y = noise(120)
    X = X.assign(who=X.index // 4, ward=X.index // 8)
    with pytest.raises(InputError, match=r"share 15 groups.*'ward'"):
        read_dataset(X, y, groups="who,ward", test=(X.assign(who=X.who + 99), y))
    X = X.assign(who=X.index % 30 // 3, ward=X.index // 30)  # each ward numbers from 0
    with pytest.warns(RepsetWarning, match="one combination"):
        assert read_dataset(X, y, groups="who,ward", test=(X.assign(ward=X.ward + 9), y)).test


@pytest.mark.parametrize("n_cases", [200, 2_500])
def test_copies_may_differ_in_a_stamp(n_cases):
    rows = np.arange(2 * n_cases) % n_cases
    X = noise(n_cases)[0].iloc[rows]
    hours = pd.date_range(START, periods=len(X), freq="h")
    for stamp in ({"seen": hours}, {"loaded_at": hours[[0, 1]].repeat(n_cases)}):
        with pytest.warns(RepsetWarning, match="copy"):
            assert not divides(rows, repset.split(X.assign(**stamp)))


@pytest.mark.parametrize("X", [*coarse_tables(), np.arange(500)[:, None] % 9 * np.ones(4)])
def test_a_stamp_does_not_make_a_coarse_table_look_copied(X):
    assert found(pd.DataFrame(X).assign(seen=pd.date_range(START, periods=len(X)))) == []


def test_undated_rows_only_train():
    X, y = bursts()
    X.loc[:29, "created"] = pd.NaT
    with pytest.warns(RepsetWarning, match="30 rows without a time"):
        assert set(range(30)) < set(repset.split(X, y)[0])


@pytest.mark.parametrize("name", ["birth_date", "DOB", "patientDob", "Geburtsdatum", "born"])
def test_a_birth_date_is_not_the_time(name):
    X, _ = bursts(name)
    assert found(X, X[name] < X[name].median()) == []


@pytest.mark.parametrize("seed", range(5))
def test_an_unrelated_date_changes_nothing(seed):
    X, y = noise(400, seed)
    X["seen"] = START + pd.to_timedelta(np.random.default_rng(seed + 9).integers(99, size=400), "D")
    plain = repset.split(X, y, method="stratified", random_state=0)
    np.testing.assert_equal(repset.split(X, y, random_state=0), plain)


def test_the_date_of_an_entity_or_of_a_copy_is_no_drift():
    X, y = visits()
    X["joined"] = START + pd.to_timedelta(X.patient_id, "D")
    assert found(X, y) == [("entity", "patient_id")]
    rows = np.arange(300) // 3 * 3
    assert found(X.drop(columns="patient_id").iloc[rows], y[rows]) == [("copies",)]


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_the_chance_of_drift_is_what_shuffling_gives(rate):
    rng = np.random.default_rng(0)
    data = read_data(np.zeros((300, 1)), np.arange(300) < 300 * rate)
    chances = np.array([drift_chance(data, rng.integers(200, size=300) * 1.0) for _ in range(600)])
    assert 0.01 < (chances < 0.05).mean() < 0.08


@pytest.mark.parametrize("table", [visits, bursts])
def test_the_rule_ignores_the_order_of_rows(table):
    X, y = table()
    X = X.assign(customer_id=np.arange(len(X)) // 3)
    order = np.random.default_rng(0).permutation(len(X))
    with pytest.warns(RepsetWarning):
        shuffled = repset.split(X.iloc[order], y[order], random_state=0)
    with pytest.warns(RepsetWarning):
        parts = repset.split(X, y, random_state=0)
    np.testing.assert_equal([np.sort(order[rows]) for rows in shuffled], parts)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("cases/twice.csv", ["copies"]),
        ("cases/visits.csv", ["entity"]),
        ("multiclass/led7.csv", []),
        ("large/mammography.parquet", []),
        ("large/flights_late.parquet", ["time"]),
    ],
)
def test_what_the_rule_finds_in_the_reference_tables(reference_data, name, kinds):
    leaks = guard(read_dataset(reference_data / name, "last").data).leaks
    assert [leak.kind for leak in leaks] == kinds


def test_one_large_average_entity_does_not_hide_that_the_others_decide_the_label():
    rng = np.random.default_rng(0)
    customers = np.where(rng.random(4000) < 0.25, 0, rng.integers(1, 500, 4000))
    chances = np.r_[0.5, rng.choice([0.05, 0.95], 499)]

    def target(chance):
        return read_data(np.zeros((4000, 1)), rng.random(4000) < chance).target

    assert not says_little(target(chances[customers]), customers)
    assert says_little(target(0.5), customers % 20)

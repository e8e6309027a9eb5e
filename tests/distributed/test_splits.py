"""Splits by group and by time, and the safe default, against those of one machine."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import repset
from repset import InputError, RepsetWarning
from repset.distributed import split
from repset.distributed.splits import find_cuts
from repset.distributed.tasks import task
from repset.splitting.by_time import time_cuts

pytestmark = pytest.mark.usefixtures("in_this_process")
N_ROWS = 1200
PARTS = ("train", "validation", "test")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N_ROWS, 2)), columns=["a", "b"])
    return table.assign(row_id=np.arange(N_ROWS), y=rng.random(N_ROWS) < 0.2)


@pytest.fixture
def drifting(table):
    rng = np.random.default_rng(1)
    hours = rng.integers(300, size=N_ROWS)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    return table.assign(when=when, y=rng.random(N_ROWS) < hours / 400)


@pytest.fixture(params=["whole", "sampled"])
def at_any_size(request, monkeypatch):
    """Also as a large table is treated: by samples, and in several buckets."""
    if request.param == "sampled":
        monkeypatch.setattr("repset.distributed.partitions.SAMPLE_CELLS", 2500)
        monkeypatch.setattr("repset.distributed.groups.BUCKET_PAIRS", 400)
        monkeypatch.setattr("repset.distributed.splits.N_STRETCHES", 30)


def parts_of(table, *arguments, **options):
    frame = dd.from_pandas(table, npartitions=3, sort=False)
    with warnings.catch_warnings(record=True, action="always", category=RepsetWarning) as caught:
        parts = dask.compute(*split(frame, *arguments, random_state=0, **options))
    return parts, " ".join(str(warning.message) for warning in caught)


def divided(parts, *columns):
    """How many values of these columns are in more than one part."""
    distinct = pd.concat(part[list(columns)].dropna().drop_duplicates() for part in parts)
    return distinct.duplicated().sum()


def has_usual_sizes(parts):
    return np.allclose([len(part) / N_ROWS for part in parts], [0.7, 0.15, 0.15], atol=0.02)


@pytest.mark.usefixtures("at_any_size")
@pytest.mark.parametrize("options", [(), ("--time", "when", "--gap", "6h", "--sizes", "60,40")])
def test_a_split_by_time_has_the_rows_of_one_machine(run, store, drifting, options):
    store(drifting.sort_values("y"))
    drifting.to_parquet("one.parquet")
    there, here = run("split", *options), run("split", *options, source="one.parquet", out="one")
    assert there["method"] == "time"
    assert [there[key] for key in ("leaks", "unused")] == [here[key] for key in ("leaks", "unused")]
    assert there["notes"] == here["notes"][: len(there["notes"])]
    for name in (part["name"] for part in there["parts"]):
        rows, expected = pd.read_parquet(f"out/{name}"), pd.read_parquet(f"one/{name}.parquet")
        assert sorted(rows.row_id) == sorted(expected.row_id)


def test_the_cuts_are_those_of_all_instants(monkeypatch):
    monkeypatch.setattr("repset.distributed.splits.N_STRETCHES", 20)
    rng = np.random.default_rng(0)
    for _ in range(25):
        times = rng.choice([-1, 1]) * rng.zipf(rng.uniform(1.1, 2.5), 600).astype(float)
        sizes = rng.multinomial(596, rng.dirichlet([0.5] * 4)) + 1
        found = find_cuts([task(np.copy, part) for part in np.split(times, [0, 250])], sizes)
        np.testing.assert_array_equal(
            found, time_cuts(*np.unique(times, return_counts=True), sizes)
        )


def test_a_frames_index_may_be_the_time(drifting):
    (train, _, test), said = parts_of(drifting.set_index("when"), "y")
    assert train.index.max() < test.index.min()
    assert "split by time" in said


def test_undated_rows_train_unless_the_time_was_named(drifting):
    drifting.loc[:9, "when"] = pd.NaT
    (train, *_), said = parts_of(drifting, "y")
    assert (train.when.isna().sum(), "The 10 rows without a time" in said) == (10, True)
    with pytest.raises(InputError, match="time is missing"):
        parts_of(drifting, "y", time="when")


@pytest.mark.usefixtures("at_any_size")
def test_an_entity_is_found_and_kept_whole(table):
    patients = np.random.default_rng(2).integers(300, size=N_ROWS)
    table["patient_id"] = [f"{'Pp'[row % 2]}{patient}" for row, patient in enumerate(patients)]
    table.loc[:49, "patient_id"] = None
    parts, said = parts_of(table.assign(patient=np.where(table.index < 50, np.nan, patients)), "y")
    assert "'patient_id' is named like an ID" in said
    assert (divided(parts, "patient"), has_usual_sizes(parts)) == (0, True)
    assert all(part.patient_id.isna().any() for part in parts)
    assert np.allclose([part.y.mean() for part in parts], table.y.mean(), atol=0.03)
    for overruled in ({"groups": "none"}, {"method": "stratified"}):
        parts, said = parts_of(table, "y", **overruled)
        assert (divided(parts, "patient_id") > 0, said) == (True, "")


@pytest.mark.usefixtures("at_any_size")
def test_an_id_that_seldom_repeats_is_found(table):
    table["order_id"] = table.index.where(table.index < N_ROWS - 1, 0) * 7
    parts, said = parts_of(table, "y")
    assert ("2 rows share theirs" in said, divided(parts, "order_id")) == (True, 0)


@pytest.mark.usefixtures("at_any_size")
def test_copies_stay_together_but_natural_repeats_need_not(table):
    table.loc[1000:, ["a", "b"]] = table.loc[:199, ["a", "b"]].to_numpy()
    parts, said = parts_of(table, "y")
    assert "400 rows have a copy" in said
    assert (divided(parts, "a", "b"), has_usual_sizes(parts)) == (0, True)
    parts, said = parts_of(table.round(), "y")
    assert ([len(part) for part in parts], said) == ([840, 180, 180], "")


@pytest.mark.usefixtures("at_any_size")
def test_groups_of_several_columns_are_linked(table):
    table = table.assign(card=table.index // 2, phone=(table.index + 1) // 2 + table.index // 8)
    parts, _ = parts_of(table.sample(frac=1, random_state=0), "y", groups=["card", "phone"])
    assert (divided(parts, "card"), divided(parts, "phone"), has_usual_sizes(parts)) == (0, 0, True)
    parts, said = parts_of(
        table.assign(card=table.index % 9, phone=table.index % 10), groups="card,phone"
    )
    assert ("columns cross" in said, divided(parts, "card", "phone")) == (True, 0)


@pytest.mark.usefixtures("at_any_size")
def test_with_groups_and_time_no_group_is_on_both_sides(run, store, drifting):
    store(drifting.assign(shop=drifting.index % 400))
    summary = run("split", "--groups", "shop", "--time", "when", "--record", "record")
    parts = [pd.read_parquet(f"out/{name}") for name in PARTS]
    assert divided(parts, "shop") == 0
    assert parts[0].when.max() < parts[1].when.min() <= parts[1].when.max() < parts[2].when.min()
    assert f"left out {N_ROWS - sum(map(len, parts))} rows" in " ".join(summary["notes"])
    record = pd.read_parquet("record")
    assert list(record) == ["row", "part", "row_id", "y", "shop"]
    assert record.row.tolist() == record.row_id.tolist()
    assert record.row[record.part == "test"].tolist() == parts[2].row_id.tolist()
    assert (record.part == "unused").sum() == summary["unused"] > 0


def test_files_that_each_number_their_rows_have_no_entity(run, table):
    for number in range(2):
        table[number::2].set_axis(np.arange(600) ** 2).to_parquet(f"in/{number}.parquet")
    assert run("split")["leaks"] == []


def test_an_entity_is_kept_whole_beside_named_groups(table):
    table = table.assign(visit=table.index // 2, patient_id=table.index // 6)
    parts, said = parts_of(table, "y", groups="visit")
    assert ("'patient_id'" in said, divided(parts, "patient_id")) == (True, 0)


def test_a_few_large_groups_fill_the_parts(table):
    table["site"] = np.repeat(range(6), [500, 340, 100, 80, 100, 80])
    parts, _ = parts_of(table, "y", groups="site")
    assert (divided(parts, "site"), has_usual_sizes(parts)) == (0, True)
    with pytest.raises(InputError, match="2 groups cannot fill 3 parts"):
        parts_of(table.assign(site=table.index % 2), "y", groups="site")
    with pytest.raises(InputError, match="group is missing"):
        parts_of(table.assign(site=table.site.shift()), "y", groups="site")


def test_a_numeric_target_is_spread_evenly_and_none_is_needed(table):
    parts, _ = parts_of(table.sort_values("a"), "a")
    tenths = np.quantile(table.a, np.linspace(0, 1, 11))
    assert np.ptp(np.histogram(parts[2].a, tenths)[0]) <= 2
    parts, _ = parts_of(table)
    assert list(map(len, parts)) == list(map(len, repset.split(table)))


@pytest.mark.usefixtures("at_any_size")
def test_copies_that_differ_in_a_stamp_stay_together(table):
    table = table.assign(c=table.a.round(), d=table.b.round())
    table.loc[1000:, [*"abcd"]] = table.loc[:199, [*"abcd"]].to_numpy()
    table["loaded"] = pd.date_range("2024", periods=N_ROWS, freq="min")
    parts, _ = parts_of(table, "y")
    assert (divided(parts, "a", "b"), has_usual_sizes(parts)) == (0, True)


@pytest.mark.parametrize("fees", [(9.99, 19.99), (1.5, 2.5), (0.25, np.nan), (3.5, 7.5)])
def test_copies_are_found_beside_a_float_of_few_values(fees, monkeypatch):
    monkeypatch.setattr("repset.distributed.partitions.SAMPLE_CELLS", 800)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(10**6, size=(N_ROWS // 2, 2)), columns=["a", "b"])
    table = table.assign(fee=rng.choice(fees, len(table)), y=rng.random(len(table)) < 0.2)
    parts, _ = parts_of(pd.concat([table, table], ignore_index=True), "y")
    assert divided(parts, "a", "b") == 0


def test_a_sample_of_some_columns_finds_what_all_of_them_show(run, store, table, monkeypatch):
    monkeypatch.setattr("repset.distributed.partitions.SAMPLE_CELLS", 8000)
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(N_ROWS, 9))).add_prefix("x").join(table)
    table["timestamp"] = 1.7e9 + 60.0 * table.index
    table["user_id"] = table.index // 2 * 1.0
    store(table.assign(y=rng.random(N_ROWS) < table.index / N_ROWS))
    found = run("split", "--ignore", "x1")["leaks"]
    assert [leak["columns"] for leak in found] == [["user_id"], ["timestamp"]]
    # Rows that are equal in all but one column are no copies.
    table = pd.concat([table, table]).drop(columns=["timestamp", "user_id", "row_id"])
    store(table.assign(x7=rng.normal(size=2 * N_ROWS)))
    assert run("split", "--force")["leaks"] == []
    assert [leak["kind"] for leak in run("split", "--force", "--ignore", "x7")["leaks"]] == [
        "copies"
    ]

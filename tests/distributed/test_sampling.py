"""Cuts, shards, records and reports. The tasks run in this process."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import repset
from repset import InputError
from repset.distributed import Sharded, guided, overlap, resample
from repset.distributed.frames import FramePartitions
from repset.distributed.rows import PartitionedRows
from repset.distributed.tasks import fetch, pieces, shuffle, task
from repset.selection.guided.pool import Pool, Request
from repset.tables import read_data

pytestmark = pytest.mark.usefixtures("in_this_process")
N_ROWS = 1500


@pytest.fixture
def table():
    """A ring of rare rows, sorted by class."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N_ROWS, 2)), columns=["a", "b"])
    is_rare = np.hypot(table.a, table.b) + rng.normal(0, 0.15, N_ROWS) > 1.8
    table["y"] = np.where(is_rare, "rare", "common")
    return table.sort_values("y", ignore_index=True).assign(row_id=np.arange(N_ROWS))


def framed(table, n_partitions=4):
    return dd.from_pandas(table, npartitions=n_partitions)


def test_a_shuffle_delivers_every_piece_in_order_with_few_tasks():
    def sent(sender):
        return task(pieces, np.arange(100), sender, len)

    received = shuffle([sent(sender) for sender in range(100)], 100)
    assert len(set().union(*(each.dask for each in received))) < 100 * 100 / 4
    for place, own in enumerate(fetch(received, "")):
        assert [piece[:2] for piece in own] == [(place, sender) for sender in range(100)]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "gower", "cosine"])
def test_knn_und_skips_regions_and_keeps_the_same_rows(table, metric, monkeypatch):
    visits, count = [], overlap._count_in_other
    monkeypatch.setattr(overlap, "BLOCK_CELLS", 60)
    monkeypatch.setattr(overlap, "_count_in_other", lambda *a: visits.append(a[2]) or count(*a))
    table = table[::3].assign(b=table.b.round().mask(table.index % 150 == 0))
    sampler = repset.KNNUnd(n_neighbors=9, threshold=2, metric=metric)
    kept = resample(sampler, framed(table, 6), "y").compute()
    assert_frame_equal(
        kept, table.iloc[sampler.fit(table[["a", "b"]], table.y).sample_indices_], check_dtype=False
    )
    assert visits


def test_a_cut_of_files_sorted_by_class_is_guided(run, store, table):
    store(table)
    summary = run("select", "--keep", 150, "--model", "sklearn.svm.SVC", "--record", "record")
    kept, record = pd.read_parquet("out"), pd.read_parquet("record")
    assert (summary["method"], summary["notes"], len(kept)) == ("guided", [], 150)
    assert_frame_equal(kept, table.iloc[kept.row_id].reset_index(drop=True))
    assert record.row[record.fate == "kept"].tolist() == kept.row_id.tolist()
    # The rows that teach most lie along the ring.
    added = table[record["round"] > 0]
    from_ring = [np.abs(np.hypot(rows.a, rows.b) - 1.8).median() for rows in (added, table)]
    assert from_ring[0] < from_ring[1] / 2


def test_the_partitions_list_the_rows_that_one_pool_lists(table, monkeypatch):
    class Student:
        def gains(self, data, taught):
            return data.table.values[:, 0] + taught

    monkeypatch.setattr(guided, "STRIDE", 4)
    monkeypatch.setattr(Pool, "consult", lambda pool, _: setattr(pool, "taught", 1.0 * pool.labels))
    rows = PartitionedRows(FramePartitions(framed(table), "y"), repset.GuidedCut(), "y")
    spread, whole = guided.PartitionedPool(rows), Pool(read_data(table[["a", "b"]], table.y))
    kept = spread.draw(np.array([50, 7]), np.random.default_rng(0))
    assert spread.take(kept).target.counts.tolist() == [50, 7]
    assert len(set(kept)) == 57
    np.testing.assert_array_equal(
        spread.take(kept[::-1]).table.values, whole.take(kept[::-1]).table.values
    )
    request = Request(Student(), kept, np.arange(2), np.ones(2), np.array([90, 3]), 0)
    for pool in (spread, whole):
        pool.consult(None)
    assert set(spread.shortlist(request).ids) == set(whole.shortlist(request).ids)


def test_a_numeric_target_is_cut(table):
    table["y"] = (table.a * 100).round().clip(-100, 100).astype(int)
    sampler = repset.GuidedCut(keep=120, estimator=LinearRegression(), random_state=0)
    assert (len(resample(sampler, framed(table, 2), "y")), sampler.notes_) == (120, ())


def test_too_many_rows_to_keep_are_chosen_shard_by_shard(table, monkeypatch):
    monkeypatch.setattr(guided, "MAX_KEPT", 200)
    monkeypatch.setattr("repset.distributed.shards.SHARD_ROWS", 500)
    for sampler, size in (
        (repset.GuidedCut(keep=301), 301),
        (repset.GuidedUnderSampler(), 2 * (table.y == "rare").sum()),
    ):
        assert (len(resample(sampler, framed(table), "y")), sampler.details_) == (
            size,
            {"shards": 3},
        )


def test_one_shard_is_one_machine(table):
    kept = resample(Sharded(repset.ENN()), framed(table), "y").compute()
    assert (
        kept.index.tolist() == repset.ENN().fit(table[["a", "b"]], table.y).sample_indices_.tolist()
    )


def test_shards_are_stratified_and_say_that_they_are_approximate(run, store, table):
    store(table)
    options = "--method", "near-miss", "--shard-rows", 400, "--record", "record"
    summary = run("balance", *options)
    assert "approximate: the method ran on 4 stratified random shards" in summary["notes"][0]
    kept, record = pd.read_parquet("out"), pd.read_parquet("record")
    assert kept.y.value_counts().tolist() == [(table.y == "rare").sum()] * 2
    assert_frame_equal(kept, table.iloc[kept.row_id].reset_index(drop=True))
    assert kept.row_id.is_monotonic_increasing
    assert record.row.tolist() == record.row_id.tolist()
    assert record.row[record.fate == "kept"].tolist() == kept.row_id.tolist()


def test_sizes_hold_for_the_whole_table_and_ignore_the_partitioning(table):
    def kept(sampler, n_partitions=4):
        sharded = Sharded(sampler, shard_rows=400, random_state=0)
        return resample(sharded, framed(table, n_partitions), "y").compute()

    cut = kept(repset.Representative(keep=101, weighted=True))
    assert (len(cut), cut.sample_weight.sum()) == (101, N_ROWS)
    assert_frame_equal(cut, kept(repset.Representative(keep=101, weighted=True), 2))
    sizes = kept(repset.NearMiss(sampling_strategy={"common": 333})).y.value_counts()
    assert sizes["common"] == 333
    with pytest.raises(InputError, match="too small for 4 shards"):
        kept(repset.Representative(keep=3))
    table.loc[table.y == "rare", "y"] = ["rare"] * 2 + ["common"] * ((table.y == "rare").sum() - 2)
    with pytest.raises(InputError, match="'rare' has 2 rows, too few for 4 shards"):
        kept(repset.NearMiss())


def test_a_cut_without_a_target_writes_its_weights(command, store, table):
    store(table.drop(columns="y"))
    cut = "select", "in", "--out", "out", "--keep", "10%"
    assert "--shard-rows" in command(*cut)[2]
    assert command(*cut, "--shard-rows", 500, "--weights", "w")[0] == 0
    kept = pd.read_parquet("out")
    assert (len(kept), kept.w.sum()) == (150, N_ROWS)
    assert (
        command(
            "select", "out", "--out", "again", "--keep", 10, "--shard-rows", 500, "--weights", "w"
        )[0]
        == 0
    )
    assert pd.read_parquet("again").w.sum() == N_ROWS


@pytest.mark.parametrize("options", [("smote",), ("borderline-smote", "--shard-rows", 500)])
def test_the_record_names_the_parents_of_synthetic_rows(run, store, table, options):
    store(table)
    summary = run("balance", "--method", *options, "--record", "record")
    made, record = pd.read_parquet("out")[N_ROWS:], pd.read_parquet("record")[N_ROWS:]
    assert len(made) == len(record) == summary["rows"]["made"] > 0
    assert (set(record.fate), set(record.y), record.row_id.count()) == ({"made"}, {"rare"}, 0)
    ends = table.a.to_numpy()[record[["parent", "other_parent"]].to_numpy(int)]
    assert made.a.between(ends.min(axis=1), ends.max(axis=1)).all()


def test_knn_unds_record_has_the_reasons_of_one_machine(run, store, table):
    store(table)
    table.to_parquet("one.parquet")
    options = "--method", "knn-und-random", "--record"
    run("balance", *options, "record")
    run("balance", *options, "fates.parquet", source="one.parquet", out="kept.parquet")
    there, here = pd.read_parquet("record"), pd.read_parquet("fates.parquet")
    assert set(there) == set(here)
    cleared = there.reason.str.contains("minority rows")
    assert there.reason[cleared].equals(here.reason[here.reason.str.contains("or more minority")])
    assert there.fate.value_counts().equals(here.fate.value_counts())


@pytest.mark.parametrize("job", [("select", "--keep", 0.1, "--method", "random-cut"), ("split",)])
def test_a_report_has_pictures(run, store, table, job):
    store(table)
    run(*job, "--report", "report.html")
    page = Path("report.html").read_text()
    assert all(title in page for title in ("Rows in each class", "Map of a sample", "differ most"))

"""Folders and frames as other programs write them. The tasks run in this process."""

import os
import stat
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from repset import SMOTE, InputError, KNNUnd, RandomUnderSampler
from repset.distributed import resample, split, writing

pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.fixture
def table():
    x = np.random.default_rng(0).normal(size=120)
    return pd.DataFrame({"x": x, "y": np.where(np.arange(120) % 4, "common", "rare")})


def write(*tables):
    for number, table in enumerate(tables):
        cells = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table)
        pq.write_table(cells, f"in/{number}.parquet", row_group_size=25)


def roles(summary):
    return {column["name"]: column["role"] for column in summary["columns"]}


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (["01234", "1234"], ["01234", "1234"]),
        (["1.10", "a%2Fb"], ["1.10", "a/b"]),
        (["2024", "__HIVE_DEFAULT_PARTITION__"], [2024, None]),
    ],
)
def test_keys_in_folder_names_keep_their_text(run, table, spelled, expected):
    for text, half in zip(spelled, (table[:60], table[60:]), strict=True):
        Path(f"in/zip={text}").mkdir()
        half.to_parquet(f"in/zip={text}/a.parquet", index=False)
    run("split", "--sizes", "50,50")
    keys = {row["x"]: row["zip"] for row in pq.read_table("out").to_pylist()}
    assert [keys[x] for x in table.x] == [key for key in expected for _ in range(60)]


def test_keys_that_polars_also_stores_are_read_once(run, table):
    table = table.assign(zip=["01", "02"] * 60, year=2024)
    pl.from_pandas(table).write_parquet("in", partition_by=["zip", "year"])
    run("split")
    assert pd.read_parquet("out").set_index("x").loc[table.x].reset_index().equals(table)


@pytest.mark.parametrize(
    ("cells", "one", "other"),
    [
        (["a", "b"], pa.string(), pa.large_string()),
        (["a", "b"], pa.string_view(), pa.string()),
        (["a", "b"], pa.dictionary(pa.int8(), pa.string()), pa.large_string()),
        (
            pd.to_datetime(["2024-01-01", "2024-02-01"]).tolist(),
            pa.timestamp("ms"),
            pa.timestamp("ns"),
        ),
        ([1, 2], pa.int32(), pa.int64()),
    ],
)
def test_files_of_compatible_types_join(run, table, cells, one, other):
    plain = pa.table(table.to_dict("list"))[:60]
    write(*(plain.append_column("c", pa.array(cells * 30, kind)) for kind in (one, other)))
    run("balance", "--method", "smote")
    assert pq.read_table("out")["c"].to_pylist()[:120] == cells * 60


def test_files_of_unlike_types_are_refused(run, table):
    write(table.assign(c=1), table.assign(c="a"))
    assert "1.parquet differs" in run("split")


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/a", "metadata/1.metadata.json"])
def test_a_table_with_a_log_of_removed_files_is_refused(run, table, log):
    for file in (Path("in", log), Path("in/day=1/a.parquet")):
        file.parent.mkdir()
    Path("in", log).touch()
    table.to_parquet("in/day=1/a.parquet")
    for source in ("in", "in/day=1"):
        assert "removed rows" in run("split", source=source)


def test_smote_joins_the_categories_of_all_files(run, table):
    def part(prefix):
        levels = pd.Categorical([f"{prefix}{row % 100}x" for row in range(400)])
        labels = np.where(np.arange(400) < 100, "rare", "common")
        return pd.DataFrame({"x": np.arange(400.0) % 7, "shop": levels, "y": labels})

    write(part("a"), part("b"))
    run("balance", "--method", "smote")
    result = pd.read_parquet("out")
    assert (len(result), result.shop.nunique(), result.shop.hasnans) == (1200, 200, False)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=120, tz="UTC"),
        pd.period_range("2024-01-01", periods=120),
        pd.interval_range(0, 120),
        pd.CategoricalIndex(["a", "b"] * 60),
        pd.Index([f"made-{row}" for row in range(120)]),
    ],
)
def test_synthetic_rows_repeat_no_label_of_a_frames_index(table, index):
    frame = dd.from_pandas(table.set_axis(index), npartitions=2, sort=False)
    labels = resample(SMOTE(), frame, "y").compute().index
    assert (len(labels), labels[:120].tolist()) == (180, index.tolist())
    assert not labels[120:].isin(index).any()


def test_smote_on_an_index_of_dates_can_be_stored(table, tmp_path):
    days = pd.date_range("2024-01-01", periods=120, name="day")
    resample(SMOTE(), dd.from_pandas(table.set_axis(days), npartitions=2), "y").to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path).index.tolist() == [*days, *[pd.NaT] * 60]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(120),
        pd.RangeIndex(1000, 1240, 2, name="patient"),
        pd.Index(np.arange(120) ** 2),
        pd.Index([f"p{row % 2}" for row in range(120)], name="ward"),
    ],
)
def test_a_stored_index_goes_with_its_rows_and_is_no_feature(run, table, index, monkeypatch):
    monkeypatch.setattr("repset.distributed.folders.PARTITION_BYTES", 1)
    table = table.set_axis(index)
    write(table.iloc[:60], table.iloc[60:])
    summary = run("balance", "--method", "smote")
    assert [name for name, role in roles(summary).items() if role == "used"] == ["x"]
    result = pd.read_parquet("out")
    pd.testing.assert_frame_equal(result.iloc[:120], table, check_index_type=False)
    assert result.index[119:].is_unique
    assert not result.index[120:].isin(index).any()
    run("split", out="parts")
    test = pd.read_parquet("parts/test")
    assert set(zip(test.index, test.x, strict=True)) < set(zip(index, table.x, strict=True))


@pytest.mark.parametrize(
    ("name", "options"), [("sample_weight", ()), ("w", ("--sample-weight", "w"))]
)
def test_weights_and_folds_are_no_features(run, table, name, options):
    write(table.assign(fold=table.index % 5 + 1, **{name: table.index // 4 % 2 * 3}))
    assert roles(run("balance", "--method", "smote", *options)) == {"x": "used", "fold": "fold"}
    assert set(pd.read_parquet("out")[name][120:]) == {0, 1.5, 3}


def test_a_frames_synthetic_rows_have_their_parents_mean_weight(table):
    frame = dd.from_pandas(table.assign(sample_weight=table.index // 4 % 2 * 3), npartitions=2)
    weights = resample(SMOTE(random_state=0), frame, "y").compute().sample_weight
    assert set(weights.iloc[120:]) == {0, 1.5, 3}


@pytest.mark.parametrize("method", ["knn-und-random", "random-under", "smote"])
def test_a_mistyped_label_stops_balancing(run, table, method):
    table.loc[119, "y"] = "rarre"
    write(table[:60], table[60:])
    assert "may be a mistyped 'rare'" in run("balance", "--method", method)


def test_prices_are_not_classes_but_rare_codes_are(monkeypatch):
    def balance(y):
        frame = dd.from_pandas(pd.DataFrame({"x": 0.5, "y": y}), npartitions=2)
        return resample(RandomUnderSampler(), frame, "y")

    with pytest.raises(InputError, match="continuous"):
        balance(np.random.default_rng(0).lognormal(8, 0.7, 50_000).round().astype(int))
    monkeypatch.setattr("repset.distributed.survey.SAMPLE_ROWS", 100)
    assert len(balance(np.repeat(np.arange(1000, 2500, 10), 6 + np.arange(150) % 2))) == 900


def test_a_target_declared_categorical_keeps_its_text(run, table):
    versions = [f"1.{row % 30}" for row in range(120)]
    write(table.assign(y=versions))
    summary = run("balance", "--method", "random-under", "--categorical", "y")
    assert (len(summary["classes"]), pd.read_parquet("out").y.tolist()) == (30, versions)


def test_a_method_refuses_only_over_what_it_uses(run, table):
    table = table.assign(far=np.inf, day="01/02/2024", order_id=[*map(str, range(119)), "x"])
    table.loc[0, ["far", "day"]] = 0, "02/03/2024"
    write(table)
    assert run("split", out="parts")["rows"] == 120
    assert run("balance", "--method", "random-under", out="drawn")["rows"]["after"] == 60
    knn_und = "balance", "--method", "knn-und-random"
    assert "'far' has infinity" in run(*knn_und)
    assert "'01/02/2024', and nothing" in run(*knn_und, "--ignore", "far").replace("02/03", "01/02")
    assert roles(run(*knn_und, "--ignore", "far", "--day-first"))["day"] == "used"


def test_vectors_and_free_text_pass_through_with_a_warning(run, table):
    notes = [f"the parcel number {row} came late again" for row in range(120)]
    write(table.assign(embedding=[[row % 100 / 3, 1.0] for row in range(120)], note=notes))
    summary = run("balance", "--method", "knn-und-random")
    assert roles(summary) == {"x": "used", "embedding": "ignored", "note": "ignored"}
    assert len(summary["warnings"]) == 2
    assert run("split", out="parts")["leaks"] == []


def test_repeated_names_are_told_apart_and_written_back(run, table):
    write(pa.table([table.x, -table.x, table.y], names=["x", "x", "y"]))
    assert roles(run("balance", "--method", "smote")) == {"x": "used", "x_2": "used"}
    made = pq.ParquetFile("out/part-00001.parquet").read()
    assert made.column_names == ["x", "x", "y"]
    np.testing.assert_allclose(made[0], -made[1].to_numpy())
    frame = dd.from_pandas(table[["x", "x", "y"]], npartitions=2)
    assert list(split(frame, "y")[0].compute()) == ["x", "x", "y"]


def test_a_marker_is_named_and_no_earlier_result_is_left(table):
    table.loc[7, "x"] = -3.4e38
    sampler = KNNUnd().fit(table[["x"]], table.y)
    notes = sampler.notes_
    resample(sampler, dd.from_pandas(table, npartitions=2), "y")
    assert sampler.notes_ == notes != ()
    assert not hasattr(sampler, "sample_indices_")


def test_workers_of_the_same_group_may_write_in_the_staging_folders(run, table, monkeypatch):
    modes, real_write = set(), writing._write

    def spy(cells, schema, file):
        modes.update(stat.S_IMODE(folder.stat().st_mode) for folder in file.parents[:3])
        real_write(cells, schema, file)

    monkeypatch.setattr(writing, "_write", spy)
    write(table)
    earlier = os.umask(0o002)
    try:
        run("split")
    finally:
        os.umask(earlier)
    assert modes == {0o775}


def test_a_late_writer_does_not_bring_back_the_folder_of_a_failed_run(tmp_path, monkeypatch):
    cells, folder, real_is_dir = pa.table({"x": [1]}), tmp_path / "staging", Path.is_dir
    folder.mkdir()

    def removed_once_seen(path):
        if (is_dir := real_is_dir(path)) and path == folder:
            folder.rmdir()
        return is_dir

    monkeypatch.setattr(Path, "is_dir", removed_once_seen)
    with pytest.raises(FileNotFoundError):
        writing._write(cells, cells.schema, folder / "part-00000.parquet")
    assert list(tmp_path.iterdir()) == []

"""Everything here runs on one real cluster of two worker processes, and one S3 server.

Both listen on loopback.
"""

import io
import json
import os
import signal
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import boto3
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import WorkerPlugin
from moto.server import ThreadedMotoServer
from pandas.testing import assert_frame_equal

import repset
from repset import SMOTE, InputError, KNNUnd, KNNUndRandom, RandomUnderSampler
from repset.distributed import local_cluster, resample, split

N_ROWS = 900
BIG_ID = 2**60
# At Dask's usual pace, watching the cluster costs more than these small jobs do.
SELDOM_MONITORED = {
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "2s",
}
MADE_UP = {
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "no_proxy": "127.0.0.1",
    "NO_PROXY": "127.0.0.1",
}


@pytest.fixture(scope="module")
def s3():
    """A client of moto's server. The settings keep every library from looking for another host."""
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in MADE_UP.items():
            patch.setenv(name, value)
        server.start()
        patch.setenv(
            "AWS_ENDPOINT_URL", endpoint := "http://{}:{}".format(*server.get_host_and_port())
        )
        s3 = boto3.client("s3", endpoint_url=endpoint)
        s3.create_bucket(Bucket="lake")
        yield s3
        server.stop()


def url(s3, name):
    host = s3.meta.endpoint_url.removeprefix("http://")
    return f"s3://lake/{name}?endpoint_override={host}&scheme=http&region=us-east-1"


def stored(s3, folder):
    """The files under a folder, by name."""
    entries = s3.list_objects_v2(Bucket="lake", Prefix=f"{folder}/").get("Contents", [])
    keys = [entry["Key"] for entry in entries if not entry["Key"].endswith("/")]
    return {
        k.removeprefix(f"{folder}/"): s3.get_object(Bucket="lake", Key=k)["Body"].read()
        for k in keys
    }


@pytest.fixture(scope="module", autouse=True)
def client(s3):
    """The workers inherit the settings for S3, also when they start again."""
    with dask.config.set(SELDOM_MONITORED), local_cluster(2, threads_per_worker=1) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    """Overlapping classes with ties, copies, missing values and a column of every kind and role."""
    rng = np.random.default_rng(0)
    rare = rng.random(N_ROWS) < 0.12
    table = pd.DataFrame(
        {
            "x": (rng.normal(size=N_ROWS) + rare).round(1),
            "gappy": np.where(rng.random(N_ROWS) < 0.2, np.nan, rng.normal(size=N_ROWS).round()),
            "count": rng.integers(4, size=N_ROWS),
            "sex": np.where(rare | (rng.random(N_ROWS) < 0.7), "F", "M"),
            "colour": pd.Categorical(rng.choice(["red", "blue", "green", None], N_ROWS)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(3, size=N_ROWS), "D"),
            "price": rng.choice(["1,5", "2,25", "NA"], N_ROWS),
            "site": "north",
            "class": np.where(rare, "rare", "common"),
        }
    )
    table.iloc[-60:] = table.iloc[:60].to_numpy()
    return table.assign(id=BIG_ID + rng.permutation(N_ROWS), code=[f"k{n}x" for n in table.index])


def in_parts(table, *cuts):
    edges = [0, *cuts, len(table)]
    parts = [dask.delayed(table.iloc[a:b]) for a, b in pairwise(edges)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, meta=table.iloc[:0])


def on_one_machine(sampler, table):
    return table.iloc[sampler.fit(table.drop(columns="class"), table["class"]).sample_indices_]


def as_folder(table, folder, *cuts):
    folder.mkdir()
    edges = [0, *cuts, len(table)]
    cells = pa.Table.from_pandas(table, preserve_index=False)
    for number, (start, stop) in enumerate(pairwise(edges), 9):
        pq.write_table(cells[start:stop], folder / f"part.{number}.parquet", row_group_size=100)
    return folder


def listed(folder):
    return sorted(file.name for file in Path(folder).iterdir())


def roles(sampler):
    return {column.name: column.describe() for column in sampler.columns_}


def test_listens_on_loopback_only(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert len(client.nthreads()) == 2


@pytest.mark.parametrize(
    ("order", "cuts", "parameters"),
    [
        (None, (), {}),
        (None, (1, 1, 400), {}),
        ("class", (400, 850), {}),
        ("sex", (800,), {"n_neighbors": 5, "threshold": 2, "metric": "manhattan"}),
        ("gappy", (800,), {"n_neighbors": 3, "threshold": 1, "metric": "heom"}),
        (None, (500,), {"threshold": 5, "scale": None, "ignore": "x", "categorical": "count"}),
    ],
)
def test_knn_und_keeps_the_rows_that_one_machine_keeps(table, order, cuts, parameters):
    table = table.sort_values(order) if order else table
    here, there = KNNUnd(**parameters), KNNUnd(**parameters)
    expected = on_one_machine(here, table)
    assert_frame_equal(resample(there, in_parts(table, *cuts), "class").compute(), expected)
    assert len(expected) < N_ROWS
    assert (there.details_, roles(there)) == (here.details_, roles(here))
    assert roles(there)["id"] == roles(there)["code"] == "identifier, not used"


def test_a_large_minority_goes_block_by_block(table, monkeypatch):
    monkeypatch.setattr("repset.distributed.overlap.BLOCK_CELLS", 600)
    three = table.assign(**{"class": table["class"].mask(table.index % 4 == 0, "third")})
    sampler = KNNUnd(n_neighbors=7, threshold=2, sampling_strategy="majority")
    kept = resample(sampler, in_parts(three, 400), "class").compute()
    assert_frame_equal(kept, on_one_machine(sampler, three))


def test_identifiers_are_told_across_partitions(table):
    # Distinct within each partition, but `again` and `name` repeat between them.
    table = table.assign(again=table.index % 899, name=[f"n{n % 899}x" for n in table.index])
    sampler = KNNUnd(n_neighbors=3, threshold=1)
    kept = resample(sampler, in_parts(table, 450), "class").compute()
    assert (roles(sampler)["again"], roles(sampler)["name"]) == ("number", "category (899 levels)")
    assert_frame_equal(kept, on_one_machine(sampler, table))


@pytest.mark.parametrize("method", [RandomUnderSampler, KNNUndRandom])
def test_draws_are_exact_and_ignore_the_partitioning(table, method):
    def draw(seed, *cuts):
        sampler = method(sampling_strategy=0.5, random_state=seed)
        return resample(sampler, in_parts(table, *cuts), "class").compute()

    kept, rare = draw(0, 450), (table["class"] == "rare").sum()
    assert kept["class"].value_counts().to_dict() == {"common": 2 * rare, "rare": rare}
    assert_frame_equal(kept, table.loc[kept.index])
    assert_frame_equal(kept, draw(0, 7, 7))
    if method is RandomUnderSampler:
        assert not kept.index.equals(draw(1).index)
    else:
        cleared = on_one_machine(KNNUnd(n_neighbors=5, threshold=2), table)
        assert kept.index.isin(cleared.index).all()


def test_smote_adds_rows_that_ignore_the_partitioning(table, monkeypatch):
    monkeypatch.setattr("repset.distributed.methods.BLOCK_ROWS", 300)
    result = resample(SMOTE(random_state=0), in_parts(table, 300), "class").compute()
    real, made = result.iloc[:N_ROWS], result.iloc[N_ROWS:]
    assert_frame_equal(real, table.astype({"id": "Int64"}), check_index_type=False)
    assert result["class"].value_counts().nunique() == 1
    assert result.index.is_unique
    assert made["id"].isna().all()
    assert (made["day"] == made["day"].dt.normalize()).all()
    by_class = table.sort_values("class", kind="stable")
    again = resample(SMOTE(random_state=0), in_parts(by_class, 850), "class")
    assert_frame_equal(again.compute().iloc[N_ROWS:], made)


def test_smote_joins_neighbours_from_any_partition():
    # Pairs of rare rows, with one of each pair in either partition.
    x = np.r_[0, 100, 200, np.arange(60) % 7, 1.5, 101.5, 201.5]
    table = pd.DataFrame({"x": x, "class": np.r_[[1] * 3, [0] * 60, [1] * 3]})
    made = resample(SMOTE(k_neighbors=1), in_parts(table, 30), "class").compute()["x"][66:]
    assert (made % 100).between(0, 1.5, "neither").all()
    assert (made // 100).value_counts().tolist() == [18] * 3


@pytest.mark.filterwarnings("ignore:.*in training")
def test_split_has_the_sizes_of_one_machine(table):
    stratified = {"method": "stratified", "random_state": 0}
    parts = dask.compute(*split(in_parts(table, 200, 200), "class", **stratified))
    assert_frame_equal(pd.concat(parts).sort_index(), table)
    for part, rows in zip(parts, repset.split(table[["id"]], table["class"]), strict=True):
        assert sorted(part["class"]) == sorted(table["class"].iloc[rows])
    test = split(in_parts(table, 777), "class", **stratified)[-1]
    assert_frame_equal(test.compute(), parts[-1])


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("class", None, r"target is missing\. Fill"),
        ("x", np.inf, "'x' has infinity"),
        ("price", "dear", "'price' has 'dear' among numbers"),
    ],
)
def test_a_bad_cell_in_one_partition_is_named(table, column, cell, message):
    table = table.copy()
    table.loc[899, column] = cell
    with pytest.raises(InputError, match=message):
        resample(KNNUnd(), in_parts(table, 450), "class")


def test_a_frame_whose_order_changes_is_refused(table):
    frame = in_parts(table).map_partitions(lambda part: part.sample(frac=1), meta=table.iloc[:0])
    with pytest.raises(InputError, match="another order"):
        [part.compute() for part in split(frame, "class")]


@pytest.fixture
def on_cluster(client, command, table, tmp_path):
    """Runs a command on the table, as the folder `in`."""
    as_folder(table, tmp_path / "in", 300, 600)

    def run(name, *options):
        cluster = ("--scheduler", client.scheduler.address)
        return command(name, "in", "--target", "class", "--out", "out", *cluster, *options)

    return run


def test_commands_write_folders(on_cluster, table):
    status, summary, _ = on_cluster("balance", "--method", "smote", "--ratio", 0.5, "--json")
    assert status == 0
    result = pd.read_parquet("out")
    assert result["id"][:N_ROWS].tolist() == table["id"].tolist()
    after = {entry["class"]: entry["after"] for entry in json.loads(summary)["classes"]}
    assert result["class"].value_counts().to_dict() == after
    assert after["rare"] == after["common"] // 2

    assert "Give --force" in on_cluster("split")[2]
    status, summary, _ = on_cluster("split", "--sizes", "80,20", "--force")
    assert "divided 900 rows into 2 parts" in summary
    train, test = (pd.read_parquet(folder) for folder in sorted(Path("out").iterdir())[::-1])
    assert (len(train), len(test)) == (720, 180)
    assert sorted([*train["id"], *test["id"]]) == sorted(table["id"])


def test_a_folder_for_each_class_and_a_stored_index(command, client, table):
    in_parts(table, 450).to_parquet("in", partition_on="class")
    options = ("--method", "knn-und", "--set", "threshold=4", "--scheduler")
    command(
        "balance", "in", "--target", "class", "--out", "out", *options, client.scheduler.address
    )
    expected = on_one_machine(KNNUnd(threshold=4), table)
    kept = dd.read_parquet("out").compute().sort_index()
    assert kept[["id", "class"]].to_dict() == expected[["id", "class"]].to_dict()


def test_a_failure_while_writing_leaves_nothing(on_cluster):
    last = Path("in/part.11.parquet")
    unused = pq.ParquetFile(last).metadata.row_group(0).column(0)
    with last.open("rb+") as file:
        file.seek(unused.data_page_offset)
        file.write(b"\xff" * 20)
    status, _, error = on_cluster("balance", "--method", "random-under")
    assert (status, listed(".")) == (1, ["in"])
    assert "part.11.parquet" in error


def test_the_result_survives_a_killed_worker(on_cluster, client, table, tmp_path_factory):
    grave, out = tmp_path_factory.mktemp("killed") / "grave", Path("out").absolute()

    class Killer(WorkerPlugin):
        """Ends one worker, with all that it holds, once some of the output has been written."""

        def transition(self, key, start, finish, **_):
            # This runs before a task is reported as done, so the run cannot end first.
            if finish == "memory" and any(out.parent.glob(".repset-*/*/part-*")):
                with suppress(FileExistsError):
                    with grave.open("x") as note:
                        note.write(f"output visible: {out.exists()}")
                    (next(out.parent.glob(".repset-*/*/")) / ".repset-half" / "part").mkdir(
                        parents=True
                    )
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    try:
        status, _, error = on_cluster("balance", "--method", "knn-und", "--set", "threshold=4")
    finally:
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("killer")
    assert (status, error) == (0, "")
    assert grave.read_text() == "output visible: False"
    expected = on_one_machine(KNNUnd(threshold=4), table).reset_index(drop=True)
    assert_frame_equal(pd.read_parquet(out), expected, check_categorical=False)
    assert listed(".") == ["in", "out"]
    assert listed(out) == [f"part-0000{number}.parquet" for number in range(3)]


@contextmanager
def one_worker_killed(client, task_name, grave):
    """Ends the first worker that finishes a task of this name, with all that it holds."""

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "memory" and str(key).startswith(task_name):
                with suppress(FileExistsError):
                    grave.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(Killer(), name="killer")
    try:
        yield
    finally:
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("killer")
    assert grave.exists()


@pytest.fixture(scope="module")
def events(s3):
    """A folder `in` on S3, sorted by class. It has customers, and its labels drift in time."""
    rng, n_rows = np.random.default_rng(0), 1200
    hours, a, b = rng.integers(500, size=n_rows), *rng.normal(size=(2, n_rows))
    events = pd.DataFrame({"a": a, "b": b, "customer_id": rng.integers(400, size=n_rows)})
    events["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    events["y"] = a + hours / 200 > 2.3
    events = events.sort_values("y", ignore_index=True).rename_axis("event_id").reset_index()
    for number in range(3):
        part = events[number * 400 :][:400].to_parquet(index=False)
        s3.put_object(Bucket="lake", Key=f"in/{number}.parquet", Body=part)
    return events


MODEL = "--model", "sklearn.linear_model.LogisticRegression"


@pytest.mark.parametrize(
    ("job", "fatal_task"),
    [
        (("select", "--keep", "10%", *MODEL), "_above"),
        (("balance", *MODEL), "_above"),
        (("balance", "--method", "near-miss", "--shard-rows", 500), "_run"),
        (("split",), "_answer"),
    ],
)
def test_jobs_run_from_s3_to_s3_and_outlive_a_worker(
    command, client, s3, events, job, fatal_task, tmp_path
):
    def run(out, *options):
        arguments = url(s3, "in"), "--target", "y", "--out", url(s3, out), "--json", *options
        status, summary, error = command(
            job[0], *arguments, *job[1:], "--scheduler", client.scheduler.address
        )
        assert status == 0, error
        return json.loads(summary)

    assert set(client.run(os.getenv, "AWS_EC2_METADATA_DISABLED").values()) == {"true"}
    summary = run(out := tmp_path.name)
    whole = stored(s3, out)
    with one_worker_killed(client, fatal_task, tmp_path / "grave"):
        run(out, "--force", "--record", url(s3, f"record-{out}"))
    assert stored(s3, out) == whole
    assert json.loads(whole.pop("_SUCCESS"))["files"] == list(whole)
    assert len(stored(s3, f"record-{out}")) == 4

    parts = {name: pd.read_parquet(io.BytesIO(content)) for name, content in whole.items()}
    rows = pd.concat(parts, names=["file"]).reset_index("file")
    assert_frame_equal(
        rows[list(events)].reset_index(drop=True), events.iloc[rows.event_id].reset_index(drop=True)
    )
    if job[0] == "split":
        sides = rows.groupby(rows.file.str.partition("/")[0].to_numpy())
        assert [leak["kind"] for leak in summary["leaks"]] == ["entity", "time"]
        assert sides.customer_id.nunique().sum() == rows.customer_id.nunique()
        assert sides.when.max()["train"] < sides.when.min()["test"]
    else:
        assert len(rows) == (120 if job[0] == "select" else 2 * events.y.sum())

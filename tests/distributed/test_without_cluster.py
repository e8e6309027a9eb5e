"""What needs no workers: refusals, draws, and the distance of a table in parts."""

import socket
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import repset
from repset import ENN, SMOTE, InputError, KNNUnd, RandomUnderSampler
from repset.distributed import resample, split
from repset.distributed.draws import ROUNDS, shuffled
from repset.distributed.frames import FramePartitions
from repset.distributed.methods import METRICS, SAMPLER_FORMS
from repset.distributed.rows import PartitionedRows
from repset.options import ReadOptions
from repset.registry import ON_PARTITIONS
from repset.space import Space
from repset.tables import read_table


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(200, 3)) + 1e4, columns=["a", "b", "c"])
    table["kind"] = rng.choice(["u", "v", "w"], 200)
    return table.mask(rng.random(table.shape) < 0.1).assign(y=np.arange(200) % 5 == 0)


@pytest.fixture
def frame(table):
    return dd.from_pandas(table, npartitions=3)


@pytest.mark.parametrize("markers", [[], [-3.4e38, 999_999_999, 999_999_998]])
@pytest.mark.parametrize("metric", METRICS)
def test_points_are_those_of_one_machine_to_the_last_bit(table, metric, markers):
    table.loc[[0, 100, 199][: len(markers)], "a"] = markers
    frame = dd.from_pandas(table, npartitions=3)
    rows = PartitionedRows(FramePartitions(frame, "y"), KNNUnd(metric=metric), "y")
    parts = [part.compute() for part in rows.space_and_points()[1]]
    whole = Space(read_table(table[::-1], ReadOptions(ignore="y")), metric).points
    for name in ("coordinates", "codes", "spread"):
        joined = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, name)[::-1])
    np.testing.assert_array_equal(parts[0].missing_mismatches, whole.missing_mismatches)


def test_text_past_the_limit_is_an_identifier_or_refused(table, monkeypatch):
    monkeypatch.setattr("repset.distributed.survey.MAX_DISTINCT", 20)

    def run(distinct):
        names = table.assign(name=[f"n{row % distinct}x" for row in table.index])
        resample(sampler := KNNUnd(), dd.from_pandas(names, npartitions=2), "y")
        return sampler.columns_[-1].role

    assert run(200) == "identifier"
    with pytest.raises(InputError, match=r"'name' has over .* categories"):
        run(199)


@pytest.mark.parametrize("size", [1, 2, 63, 64, 65, 5000])
def test_shuffling_is_a_permutation(size):
    keys = np.random.default_rng(size).integers(2**64, size=ROUNDS, dtype=np.uint64)
    assert sorted(shuffled(np.arange(size), size, keys)) == list(range(size))


def test_shuffling_sends_neighbours_anywhere_alike():
    keys = np.random.default_rng(0).integers(2**64, size=(400, ROUNDS), dtype=np.uint64)
    places = np.array([shuffled(np.arange(1000), 1000, key) for key in keys]) // 100
    pairs = np.bincount((10 * places[:, 0:20:2] + places[:, 1:20:2]).ravel())
    assert chisquare(pairs).pvalue > 0.001


def test_other_methods_refuse_and_name_those_that_work(frame):
    for call in (
        lambda: ENN().fit_resample(frame, frame["y"]),
        lambda: repset.split(frame),
        lambda: resample(ENN(), frame, "y"),
        lambda: resample(repset.ADASYN(), frame, "y"),
        lambda: split(frame, "y", method="duplex"),
    ):
        with pytest.raises(InputError) as refusal:
            call()
        assert all(name in str(refusal.value) for name in ON_PARTITIONS)


def test_each_method_that_the_registry_names_has_a_partitioned_form():
    assert sorted([*SAMPLER_FORMS, "random", "stratified"]) == sorted(ON_PARTITIONS)


@pytest.mark.parametrize(
    ("sampler", "target", "message"),
    [
        (KNNUnd(scale="robust"), "y", "use one of 'range', None"),
        (SMOTE(metric="mahalanobis"), "y", "use one of 'euclidean'"),
        (RandomUnderSampler(replacement=True), "y", "replacement=True"),
        (RandomUnderSampler(sampling_strategy=dict), "y", "a dict of sizes"),
        (KNNUnd(), "kinds", "Did you mean 'kind'"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(frame, sampler, target, message):
    with pytest.raises(InputError, match=message):
        resample(sampler, frame, target)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("balance in --out out --method enn", "give --shard-rows"),
        ("balance in --out out --record fates.csv", "a folder of Parquet files"),
        ("balance in --out out --workers 2 --scheduler unused", "Give only one"),
        ("balance in --out in/out", "It is the input"),
        ("balance in --out out.csv", "a folder of Parquet files"),
        ("balance in --out mine --force", "It holds notes.txt"),
        ("balance mine --out out --workers 2", "takes a folder of .parquet files"),
        ("balance odd --out out", "has other columns"),
        ("split in --out out --folds 5", "--folds does not work"),
    ],
)
def test_commands_refuse_before_starting_a_cluster(command, table, arguments, message):
    for folder in ("in", "odd", "mine"):
        Path(folder).mkdir()
    for file in ("in/a.parquet", "odd/a.parquet"):
        table.to_parquet(file)
    table[["a", "y"]].to_parquet("odd/b.parquet")
    Path("mine/notes.txt").write_text("mine")
    before = sorted(Path().rglob("*"))
    status, _, error = command(*arguments.split(), "--target", "y")
    assert (status, sorted(Path().rglob("*"))) == (1, before)
    assert message in error


def test_whole_numbers_may_be_floats_in_other_partitions():
    whole = pd.DataFrame({"x": [0, 10, 3, 3], "y": [1, 1, 0, 0]})
    gappy = pd.DataFrame({"x": [0.5, np.nan, 3, 3, 4, 9], "y": 0})
    frame = dd.from_map(lambda part: part, [whole, gappy], meta=gappy[:0], enforce_metadata=False)
    made = resample(SMOTE(k_neighbors=1, random_state=0), frame, "y").compute()["x"].iloc[10:]
    assert len(made) == 6
    assert (made % 1).all()


def test_without_dask_the_command_names_the_extra(command, monkeypatch):
    monkeypatch.setattr("repset.distributed.find_spec", lambda name: None)
    status, _, error = command("balance", "in", "--target", "y", "--out", "out", "--workers", 2)
    assert status == 1
    assert "the extra dask" in error


def test_a_scheduler_that_does_not_answer_is_named(command, table, monkeypatch):
    monkeypatch.setattr("repset.distributed.cluster.TIMEOUT_SECONDS", 0.2)
    table.to_parquet("in.parquet")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        options = ("--target", "y", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        status, _, error = command("split", "in.parquet", "--out", "out", *options)
    assert status == 1
    assert "No Dask scheduler answers" in error

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SPLIT = ["split", "in.csv", "--out", "parts"]
PARTS = ("train", "validation", "test")


def lines_of(path):
    return Path(path).read_text().splitlines()


def test_splits_the_example(command, abalone):
    status, out, _ = command("split", abalone, "--target", "age", "--out", "parts", "--json")
    assert status == 0
    summary = json.loads(out)
    assert [part["rows"] for part in summary["parts"]] == [2924, 627, 626]
    for part in summary["parts"]:
        written = pd.read_csv(f"parts/{part['name']}.csv").age.value_counts().to_dict()
        assert {entry["class"]: entry["rows"] for entry in part["classes"]} == written
        assert written["old"] == pytest.approx(364 * part["share"], abs=1)
    assert 0 < summary["energy"]["percentile"] < 100


def test_cells_keep_their_text_and_runs_repeat(command):
    rows = [f'00{n}23,NA,1.{n}0,,"a,b"' for n in range(10)]
    Path("in.csv").write_text("\n".join(["code,region,price,note,pair", *rows, ""]))
    assert command(*SPLIT)[0] == 0
    first = [Path(f"parts/{name}.csv").read_bytes() for name in PARTS]
    assert sorted(row for name in PARTS for row in lines_of(f"parts/{name}.csv")[1:]) == rows
    assert "--force" in command(*SPLIT)[2]
    assert command(*SPLIT, "--force")[0] == 0
    assert [Path(f"parts/{name}.csv").read_bytes() for name in PARTS] == first
    assert "validation.csv is not a part" in command(*SPLIT, "--force", "--sizes", "80,20")[2]


def test_kennard_stone_says_what_it_did(command):
    table = pd.DataFrame({"x": [0, 1, 3, 7, 12, 20], "five": 5, "id": range(6)})
    table.to_csv("in.csv", index=False)
    options = ["--method", "kennard-stone", "--sizes", "4,rest", "--set", "scale=standard"]
    _, out, _ = command(*SPLIT, *options, "--record", "record.csv")
    assert lines_of("parts/train.csv") == ["x,five,id", "0,5,0", "7,5,3", "12,5,4", "20,5,5"]
    for words in ("can be biased", "scale = standard", "constant, not", "identifier, not"):
        assert words in out
    record = pd.read_csv("record.csv")
    assert record[record.part == "train"].sort_values("pick").id.tolist()[2:] == [4, 3]


def test_groups_and_copies_are_reported(command):
    table = pd.DataFrame({"x": [1.5, 2.5] * 6, "who": list("aaabbbcccddd"), "y": [0.5, 2.5] * 6})
    table.to_csv("in.csv", index=False)
    _, out, errors = command(*SPLIT, "--groups", "who", "--target", "y", "--sizes", "10,2")
    assert not errors  # two values repeat by nature
    assert "25.0%" in out
    assert "differ from those asked for" in out
    assert pd.read_csv("parts/test.csv").who.nunique() == 1


def test_folds_are_a_new_column(command):
    table = pd.DataFrame({"fold": [x / 7 for x in range(12)], "y": list("abcd") * 3})
    table.to_csv("in.csv", index=False)
    options = ["--folds", "3", "--target", "y", "--positive", "a"]
    assert command("split", "in.csv", "--out", "out.csv", *options)[0] == 0
    assert [line.rpartition(",")[0] for line in lines_of("out.csv")] == lines_of("in.csv")
    assert sorted(pd.read_csv("out.csv").query("y == 'a'").fold_2) == [1, 2, 3]
    assert command(*SPLIT, *options)[0] == 0
    assert lines_of("parts/folds.csv") == lines_of("out.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sizes", "80"], "two or more parts"),
        (["--sizes", "80,30"], "add up to 110"),
        (["--sizes", "80,x"], "not 'x'"),
        (["--folds", "1"], "at least 2"),
        (["--folds", "2", "--sizes", "50,50"], "not both"),
        (["--folds", "2", "--method", "spxy"], "makes no folds"),
        (["--method", "stratified"], "needs a target"),
        (["--set", "metric=gower"], "no random parameter"),
    ],
)
def test_mistakes_are_named_and_write_nothing(command, options, message):
    Path("in.csv").write_text("x\n" + "".join(f"{n}.5\n" for n in range(10)))
    status, _, errors = command(*SPLIT, *options)
    assert status == 1
    assert message in errors
    assert not Path("parts").exists()


def test_the_catalogue_lists_splits(command):
    assert "closest-pair" in command("methods")[1]
    assert "by_class" in command("methods", "duplex")[1]


def write_orders():
    """Forty days of ten orders, whose label goes with the day, by customers who come twice."""
    rng, days = np.random.default_rng(0), np.arange(400) // 10
    table = {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), "x": rng.random(400)}
    table |= {"customer_id": rng.permutation(400) // 2, "y": days % 3 == 0}
    pd.DataFrame(table).to_csv("in.csv", index=False)


def test_the_summary_opens_with_the_scheme_and_counts_what_it_cost(command):
    write_orders()
    options = ["--target", "y", "--sizes", "80,20", "--gap", "2d", "--record", "record.csv"]
    status, out, errors = command(*SPLIT, *options)
    assert (status, "Warning" in errors) == (0, False)
    train, test = (pd.read_csv(f"parts/{name}.csv") for name in ("train", "test"))
    assert (train.day.max(), test.day.min()) == ("2024-01-30", "2024-02-02")
    assert not set(train.customer_id) & set(test.customer_id)
    lost, lines = 400 - len(train) - len(test), out.splitlines()
    assert "--groups none" in lines[1]
    assert "--time none" in lines[2]
    assert "The gap left out 20 rows" in out
    assert f"one side left out {lost - 20} rows" in out
    assert (pd.read_csv("record.csv").part == "unused").sum() == lost


@pytest.mark.parametrize(
    ("options", "method", "leaks"),
    [
        ([], "time", ["entity", "time"]),
        (["--time", "none"], "stratified", ["entity"]),
        (["--time", "day", "--groups", "none"], "time", []),
        (["--groups", "customer_id,x", "--folds", "4"], "time", ["time"]),
        (["--stratify", "x"], "stratified", ["entity"]),
        (["--method", "random"], "random", []),
        (["--method", "clusters", "--set", "columns=x"], "clusters", []),
    ],
)
def test_the_rule_can_be_overruled(command, options, method, leaks):
    write_orders()
    summary = json.loads(command(*SPLIT, "--target", "y", "--json", *options)[1])
    assert (summary["method"], [leak["kind"] for leak in summary["leaks"]]) == (method, leaks)


@pytest.mark.parametrize(("target", "kind"), [("a,b", "labels"), ("x,z", "numbers")])
def test_several_target_columns(command, target, kind):
    rows = np.arange(40)
    table = {"a": rows % 2, "b": rows // 30, "x": rows**0.5, "z": np.sin(rows)}
    pd.DataFrame(table).to_csv("in.csv", index=False)
    options = ["--target", target, "--sizes", "50,50", "--json", "--report", "report.html"]
    summary = json.loads(command(*SPLIT, *options)[1])
    assert summary["target_kind"] == kind
    assert kind == "numbers" or pd.read_csv("parts/test.csv")[["a", "b"]].sum().tolist() == [10, 5]

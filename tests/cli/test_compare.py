import json
from pathlib import Path

import pandas as pd


def test_random_halves_in_two_formats_look_alike(command, abalone):
    table = pd.read_csv(abalone).sample(400, random_state=0)
    table[:200].to_csv("a.csv", sep=";", decimal=",", index=False)
    table[190:].to_parquet("b.parquet", index=False)
    status, out, _ = command("compare", "a.csv", "b.parquet")
    assert status == 0
    assert out.startswith("The tables look alike")
    assert "210 in b.parquet, of which 10 are also in a.csv" in out


def test_json_has_the_verdict_and_the_figures(command, abalone):
    table = pd.read_csv(abalone)[:600]
    for age, rows in table.groupby("age"):
        rows.to_csv(f"{age}.csv", index=False)
    facts = json.loads(command("compare", "old.csv", "young.csv", "--json")[1])
    assert facts["verdict"]["differ"]
    assert (facts["differences"][0]["name"], facts["differences"][0]["distance"]) == ("age", 1)
    assert facts["classifier"]["statistic"] > 0.9
    assert len(facts["moments"][0]["covariance"]) == len(table.select_dtypes("number").columns)


def test_a_column_in_one_file_is_named_and_can_be_ignored(command):
    Path("train.csv").write_text("x,label\n1.5,a\n2.5,b\n")
    Path("test.csv").write_text("x\n1.25\n3.5\n")
    status, _, errors = command("compare", "test.csv", "train.csv")
    assert status == 1
    assert "only train.csv has 'label'" in errors
    assert command("compare", "test.csv", "train.csv", "--ignore", "label")[0] == 0


def test_a_stray_cell_is_traced_to_its_file(command):
    Path("a.csv").write_text("x\n1.5\n2.5\n3.5\n4.5\n")
    Path("b.csv").write_text("x\n1.5\n2.5\noops\n4.5\n")
    assert "In b.csv: Column 'x' has 'oops'" in command("compare", "a.csv", "b.csv")[2]
    assert command("compare", "a.csv", "b.csv", "--numeric", "x")[0] == 0

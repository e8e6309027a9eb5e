"""Rare numbers and several labels, from file to file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

rng = np.random.default_rng(0)
SIZE = np.round(rng.lognormal(3, 1, 200), 1)
PRICES = pd.DataFrame({"price": 2.5 * SIZE, "size": SIZE, "town": rng.choice(list("abc"), 200)})
MARKS = np.where(rng.random((200, 3)) < [0.7, 0.5, 0.1], "Yes", "No")
TAGGED = PRICES.assign(tag_a=MARKS[:, 0], tag_b=MARKS[:, 1], tag_c=MARKS[:, 2])


def test_smoter_writes_each_new_target_as_the_file_spells_numbers(command):
    style = {"sep": ";", "decimal": ","}
    PRICES.to_csv("in.csv", index=False, float_format="%.2f", **style)
    arguments = "in.csv --target price --method smoter --out out.csv --record record.csv"
    status, out, _ = command("balance", *arguments.split())
    assert status == 0
    assert "rows with a target above" in out
    assert Path("out.csv").read_text().startswith(Path("in.csv").read_text())
    new = pd.read_csv("out.csv", **style)[200:]
    np.testing.assert_allclose(new.price, 2.5 * new["size"], atol=0.03)
    assert not new.price.isin(PRICES.price).all()
    assert pd.read_csv("record.csv", decimal=",").price[200:].tolist() == new.price.tolist()


@pytest.mark.parametrize("target", ["tag_c,tag_a,tag_b", "tag_*"])
def test_mlsmote_writes_the_labels_that_it_counts(command, target):
    TAGGED.to_csv("in.csv", index=False)
    arguments = "in.csv --method mlsmote --set labeling=union --out out.parquet --json"
    summary = json.loads(command("balance", *arguments.split(), "--target", target)[1])
    new = pd.read_parquet("out.parquet").filter(like="tag_")
    assert summary["target_kind"] == "labels"
    assert {c["class"]: c["after"] for c in summary["classes"]} == (new == "Yes").sum().to_dict()
    assert (new[200:] == "Yes").mean(axis=None) > 0.9  # the first parents have 0.7


@pytest.mark.parametrize(("target", "method"), [("price", "smoter"), ("tag_*", "mlsmote")])
def test_balance_names_the_method_for_the_target(command, target, method):
    TAGGED.to_csv("in.csv", index=False)
    status, _, error = command("balance", "in.csv", "--target", target, "--out", "out.csv")
    assert status != 0
    assert method in error


def test_select_cuts_a_table_with_several_labels(command):
    TAGGED.to_csv("in.csv", index=False)
    arguments = "in.csv --target tag_* --keep 50% --out out.csv --report cut.html"
    status, _, warnings = command("select", *arguments.split())
    assert (status, "Warning" in warnings) == (0, False)
    counts = (pd.read_csv("out.csv").filter(like="tag_") == "Yes").sum()
    np.testing.assert_allclose(counts, (MARKS == "Yes").sum(axis=0) / 2, atol=1)


@pytest.mark.parametrize("arguments", ["audit in.csv", "benchmark ."])
def test_a_command_for_one_target_refuses_several_and_suggests_no_method(command, arguments):
    TAGGED.to_csv("in.csv", index=False)
    status, _, errors = command(*arguments.split(), "--target", "tag_*")
    assert status == 1
    assert "Give one target column" in errors
    assert "mlsmote" not in errors

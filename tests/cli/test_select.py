import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repset import InputError, catalog
from repset.counting import parse_keep
from repset.sampler import Choice, Sampler
from repset.selection.cut import Keep, rows_to_keep
from repset.tables import TargetKind

SELECT = ["select", "in.csv", "--out", "out.csv"]
GOOD = "x,y\n1.5,a\n2.5,a\n3.5,a\n8.5,b\n9.5,b\n"


class First(Sampler):
    name = "first"
    jobs = ("select",)
    target_kinds = TargetKind.ANY

    keep: Keep = 0.5
    weighted: bool = False

    def _choose(self, rows):
        size = rows_to_keep(self.keep, len(rows))
        weights = np.full(len(rows), len(rows) / size) if self.weighted else None
        return Choice(rows.given_order[:size], "too late", weights=weights)


@pytest.fixture
def first(monkeypatch, command):
    """Runs `select` with a method whose rows and weights are plain to see."""
    monkeypatch.setitem(catalog.SAMPLERS._found, "first", First)
    return lambda *arguments: command(*arguments, "--method", "first")


def test_select_edits_every_class_and_balance_spares_the_minority(command, line):
    lines = [f"{x:.2f},{label}" for x, label in zip(line[0][:, 0], line[1], strict=True)]
    Path("in.csv").write_text("\n".join(["x,y", *lines, ""]))
    options = ["--target", "y", "--method", "enn", "--record", "why.csv", "--json", "--force"]
    for job, gone in (("select", [2, 8]), ("balance", [8])):
        status, out, _ = command(job, *SELECT[1:], *options)
        assert (status, json.loads(out)["rows"]["after"]) == (0, 14 - len(gone))
        assert pd.read_csv("why.csv").query("fate == 'removed'").row.tolist() == gone
        assert Path("out.csv").read_text().split() == ["x,y", *np.delete(lines, gone)]


@pytest.mark.parametrize(
    ("text", "size"),
    [("10%", 0.1), ("2,5 %", 0.025), ("100%", 1.0), (".1", 0.1), ("0,125", 0.125), ("1", 1),
     ("5000", 5000), ("5,000", 5000)],
)  # fmt: skip
def test_keep_is_a_share_or_a_count(text, size):
    assert (parse_keep(text), type(parse_keep(text))) == (size, type(size))


@pytest.mark.parametrize("text", ["0", "0%", "101%", "-1", "1.5", "1.000", "nan", "half", ""])
def test_any_other_keep_is_refused(text):
    with pytest.raises(InputError, match="--keep takes"):
        parse_keep(text)


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (GOOD, "x,y,w\n1.5,a,2.5\n2.5,a,2.5\n"),
        (GOOD.replace(",", ";").replace(".", ","), "x;y;w\n1,5;a;2,5\n2,5;a;2,5\n"),
    ],
)
def test_weights_become_a_column_in_the_manner_of_the_file(first, given, written):
    Path("in.csv").write_text(given)
    assert first(*SELECT, "--keep", "40%", "--weights", "w")[0] == 0
    assert Path("out.csv").read_text() == written


@pytest.mark.parametrize(
    ("name", "out", "warns"),
    [("w", "out.csv", True), ("w", "out.parquet", False), ("sample_weight", "out.csv", False)],
)
def test_only_weights_that_would_not_be_read_back_get_a_warning(first, name, out, warns):
    Path("in.csv").write_text(GOOD)
    _, _, errors = first("select", "in.csv", "--out", out, "--weights", name)
    assert ("--sample-weight" in errors) == warns


def test_new_weights_replace_those_of_an_arff_file(first):
    Path("in.arff").write_text("@relation r\n@attribute x numeric\n@data\n1.5,{3}\n2.5\n3.5\n4.5\n")
    assert first("select", "in.arff", "--out", "out.arff", "--set", "weighted=true")[0] == 0
    assert Path("out.arff").read_text().split()[-2:] == ["1.5,{2}", "2.5,{2}"]


def test_weights_are_not_dropped_in_silence(first):
    Path("in.csv").write_text(GOOD)
    assert first(*SELECT, "--set", "weighted=true")[0] == 0
    assert Path("out.csv").read_text().splitlines()[0].endswith(",sample_weight")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target y", "Give --keep or --method"),
        ("--method enn", "needs a target"),
        ("--target y --method enn --keep 2", "enn takes no --keep"),
        ("--target y --method ncl", "Use `repset balance`"),
        ("--target y --method enn --weights w", "no weights"),
        ("--method first --weights X", "already has a column"),
        ("--method first --keep 2 --set keep=3", "Give only one"),
        ("--method first --keep 9", "Cannot keep 9 rows of 5"),
    ],
)
@pytest.mark.usefixtures("first")
def test_a_mistake_gets_a_message_and_no_file(command, options, message):
    Path("in.csv").write_text(GOOD)
    status, _, errors = command(*SELECT, *options.split())
    assert status == 1
    assert message in errors
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("target", [[], ["--target", "y"], ["--target", "x"]])
def test_keep_alone_cuts_to_a_size_with_any_target_or_none(command, target):
    lines = [f"{n}.5,{n * 7 % 11},{'ab'[n < 10]}\n" for n in range(40)]
    Path("in.csv").write_text("x,z,y\n" + "".join(lines))
    status, out, _ = command(*SELECT, *target, "--keep", "20%", "--weights", "weight")
    assert status == 0
    assert out.startswith("representative kept 8 of 40 rows")
    assert pd.read_csv("out.csv").weight.sum() == pytest.approx(40)

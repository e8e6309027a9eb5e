"""Files of every format through the commands."""

import json
from collections import Counter
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq

from repset.tables.files import read_file


def rows_of(path):
    return Counter(tuple(row.values()) for row in read_file(path).cells.to_pylist())


def test_every_reference_file_is_split_without_losing_a_cell(command, reference_data):
    paths = sorted((reference_data / "formats").iterdir())
    assert {path.suffix for path in paths} == {".arff", ".dat", ".data"}
    for number, path in enumerate(paths):
        target = [] if "bridges" in path.name else ["--target", "last"]  # two of its rows have none
        status, _, errors = command("split", path, *target, "--out", number)
        assert status == 0, errors
        parts = list(Path(str(number)).iterdir())
        assert [part.suffix for part in parts] == [path.suffix] * 3
        assert sum(map(rows_of, parts), Counter()) == rows_of(path), path.name


def test_the_decimal_mark_and_the_date_order_reach_a_typed_output(command):
    rows = [f"1,{n}25;0{n}/02/2024;{'ab'[n > 6]}" for n in range(1, 10)]
    Path("in.csv").write_text("\n".join(["size;day;kind", *rows]))
    balance = ["balance", "in.csv", "--target", "kind", "--method", "random-over"]
    assert command(*balance, "--out", "out.parquet", "--decimal", ",", "--day-first")[0] == 0
    first = pq.read_table("out.parquet").to_pylist()[0]
    assert first == {"size": 1.125, "day": date(2024, 2, 1), "kind": "a"}


def test_arff_says_which_numbers_became_text_and_keeps_identifiers_apart(command):
    rows = [f"name {n},{n % 7} kg,{n / 8},{'ab'[n > 6]}" for n in range(10)]
    Path("in.csv").write_text("\n".join(["who,mass,size,kind", *rows]))
    balance = ["--target", "kind", "--method", "random-over", "--json"]
    _, _, errors = command("balance", "in.csv", *balance, "--out", "out.arff")
    assert "The numbers in 'mass' are declared as text" in errors
    Path("in.arff").write_text("\n".join(Path("out.arff").read_text().splitlines()[:-4]))
    _, summary, _ = command("balance", "in.arff", *balance, "--out", "again.arff")
    assert json.loads(summary)["columns"][0]["role"] == "identifier"

"""Which columns are used, and how the user overrules that."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from repset.errors import InputError, RepsetWarning
from repset.tables import Kind, ReadOptions, Role, read_table

FEATURE = [0, 1, 3, 7, 12, 20]
BIG = 2**53 + 1


def used(table):
    return [column.name for column in table.features]


def test_constants_and_identifiers_are_left_out_and_reported():
    X = pd.DataFrame({"id": range(6), "x": FEATURE, "five": 5, "code": list("abcdef"), "gap": None})
    table = read_table(X)
    assert [column.describe() for column in table.columns] == [
        "identifier, not used",
        "number",
        "constant, not used",
        "identifier, not used",
        "constant, not used",
    ]
    assert_array_equal(table.hashes(), read_table(np.c_[FEATURE]).hashes())


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("PassengerId", [5, 90, 17, 3], Role.IDENTIFIER),
        ("customer id", ["5", "90", "17", ""], Role.IDENTIFIER),
        ("Kundennr.", [5, 90, 17, 3], Role.IDENTIFIER),
        ("AccountNumber", [5, 90, 17, 3], Role.IDENTIFIER),
        ("Reynolds number", [5, 90, 17, 3], Role.FEATURE),
        ("paid", [5, 90, 17, 3], Role.FEATURE),
        ("id", [5, 5, 17, 3], Role.FEATURE),
        ("id", [0.5, 1.5, 2.5, 3.5], Role.FEATURE),
        ("id", [BIG + i for i in range(4)], Role.IDENTIFIER),
        ("id", [str(10**22 + i) for i in range(4)], Role.IDENTIFIER),
        ("column 1", [5, 90, 17, 3], Role.IDENTIFIER),
        ("dose", list(range(1, 21)), Role.FEATURE),
        ("year", list(range(1950, 2025)), Role.FEATURE),
        ("price_index", [105, 190, 117, 103], Role.FEATURE),
        ("patient_id", [*range(100, 140)] * 3, Role.ENTITY),
        *[
            (name, [*range(100, 140)] * 3, Role.ENTITY)
            for name in ("patient_nbr", "patient", "USUBJID", "custid", "INVOICE_NO", "mrn")
        ],
        *[
            (name, [*range(0, 200, 2)] * 2, Role.FEATURE)
            for name in ("NO", "ambient_NO", "Index", "number", "fold")
        ],
        ("store_id", [*range(12)] * 30, Role.FEATURE),
        ("air_quality_index", [*range(100, 200)] * 3, Role.FEATURE),
        ("fold", [1, 2, 3] * 4, Role.FOLD),
        ("fold", ["helix", "sheet"] * 4, Role.FEATURE),
        ("sample_weight", [1, 2, 3] * 4, Role.WEIGHT),
        ("n", list(range(0, 98, 2)), Role.FEATURE),
        ("n", list(range(0, 100, 2)), Role.FEATURE),
        ("n", list(range(0, 150, 3)), Role.FEATURE),
        ("note", ["a", "b", "c"] + [""] * 20, Role.FEATURE),
        ("ticked", ["x", "", "x", ""], Role.FEATURE),
        ("day", pd.date_range("2024-01-01", periods=5), Role.FEATURE),
    ],
)
def test_identifier_rule(name, cells, role):
    X = pd.DataFrame({name: cells, "x": np.arange(len(cells)) / 3})
    assert read_table(X).columns[0].role is role


@pytest.mark.parametrize("first", [0, 1])
def test_a_column_that_numbers_many_rows_is_left_out_with_a_warning(first):
    X = pd.DataFrame({"n": np.random.default_rng(0).permutation(50) + first, "x": [0.5, 2] * 25})
    with pytest.warns(RepsetWarning, match="'n' only numbers the rows"):
        assert used(read_table(X)) == ["x"]
    assert used(read_table(X, ReadOptions(numeric="n"))) == ["n", "x"]


def test_the_likeliest_feature_returns_when_nothing_else_is_left():
    X = pd.DataFrame({"id": range(6), "x": range(6), "five": 5, "code": list("abcdef")})
    assert used(read_table(X)) == ["x"]
    assert used(read_table(X[["five"]])) == ["five"]
    with pytest.raises(InputError, match="Every column is ignored"):
        read_table(X, ReadOptions(ignore=list(X)))


def test_unnamed_columns_are_all_used():
    X = np.c_[range(6), np.ones(6), FEATURE]
    assert used(read_table(X)) == used(read_table(pd.DataFrame(X))) == ["0", "1", "2"]


def test_the_user_overrules_by_name_or_position():
    X = pd.DataFrame({" Id": range(6), "x": FEATURE, "code": list("abcdef"), "zip": [1, 9] * 3})
    table = read_table(X, ReadOptions(numeric="id", categorical=["CODE", -1], ignore=1))
    assert used(table) == [" Id", "code", "zip"]
    assert table.is_category.tolist() == [False, True, True]
    with pytest.raises(InputError, match=r"no column 'cod'. Did you mean 'code'"):
        read_table(X, ReadOptions(ignore="cod"))
    with pytest.raises(InputError, match=r"no column 4"):
        read_table(X, ReadOptions(ignore=4))
    with pytest.raises(InputError, match="both categorical and numeric"):
        read_table(X, ReadOptions(categorical="x", numeric="x"))


def test_roles_are_decided_once_and_further_wishes_apply_on_top():
    X = pd.DataFrame({"x": FEATURE, "size": [1, 1, 2, 2, 5, 5], "c": list("aabbcc")})
    part = read_table(X).take([0, 1]).append([[2, 5, 1]], like=[0])
    assert read_table(part) is part
    assert read_table(part, ReadOptions(categorical="c", numeric="x")) is part
    again = read_table(part, ReadOptions(categorical="size", ignore="c"))
    assert again.features[1].kind is Kind.CATEGORY
    assert_array_equal(again.values, [[0, 0], [1, 0], [2, 2]])
    assert again.is_synthetic.tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["zip", "Postal Code", "billing_zipcode", "PLZ", "StoreID"])
def test_a_made_row_gets_a_code_that_exists(name):
    X = pd.DataFrame({name: [10115, 80331, 80331], "lines of code": [10, 30, 30]})

    def made(table):
        return table.append([[45000, 20]], like=[1]).to_native().iloc[-1].tolist()

    assert made(read_table(X)) == [80331, 20]
    assert made(read_table(read_table(X), ReadOptions(numeric=name))) == [45000, 20]


def test_integers_of_128_bits_stay_exact():
    X = pl.DataFrame({"id": range(3), "x": [1, 9, 4]}).cast(pl.Int128)
    X = X.with_columns(pl.col("id") + pl.Series([10**30] * 3, dtype=pl.Int128))
    rows = read_table(X).append([[6.2]], like=[0]).to_native()
    assert rows.schema == X.schema
    assert rows.rows() == [*X.rows(), (None, 6)]

"""Rows go in and come back in every container."""

import pickle
import warnings
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

from repset.errors import InputError
from repset.tables import ReadOptions, read_data, read_table

BIG = 2**53 + 1
FRAMES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
}
MATRICES = {
    "fortran": np.asfortranarray,
    "object": lambda X: X.astype(object),
    "text": lambda X: X.astype(str),
    "masked": np.ma.masked_invalid,
    "list": lambda X: X.tolist(),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "pandas-sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "id": BIG + np.arange(4),
            "size": [1.0, 2.0, np.nan, 4.5],
            "count": np.array([100, 110, 103, 103], np.uint8),
            "colour": ["red", "blue", "red", None],
            "grade": pd.Categorical(["b", "a", "a", "b"], ["z", "b", "a"]),
            "paid": [True, False, True, True],
            "day": pd.to_datetime(["2024-01-01", "2024-01-11", "2024-01-21", None]),
            "five": 5,
        }
    )


@pytest.mark.parametrize("container", FRAMES.values(), ids=FRAMES)
def test_frames_read_alike_and_come_back_in_their_type(mixed, container):
    X = container(mixed)
    table, plain = pickle.loads(pickle.dumps(read_table(X))), read_table(mixed)
    assert_array_equal(table.values, plain.values)
    assert_array_equal(table.hashes(), plain.hashes())

    day = plain.values[0, -1]
    new = [[1.25, 104.6, 0, 0, 0.2, day + 4.4 * 86400], [np.nan, 300, np.nan, 1, 1, np.nan]]
    grown = table.take([0, 2]).append(new, like=[0, 0])
    assert grown.origin.tolist() == [0, 2, 0, 0]
    assert grown.is_synthetic.tolist() == [False, False, True, True]
    native = grown.to_native()
    assert type(native) is type(X)
    assert_array_equal(table.read_like(native).values, grown.values)
    back = pa.table(native).select(list(mixed))
    assert back.schema.types == pa.table(X).select(list(mixed)).schema.types
    assert back["id"].to_pylist() == [BIG, BIG + 2, None, None]
    assert back.to_pylist()[2] == {
        **{"id": None, "size": 1.25, "count": 105, "colour": "blue", "grade": "a"},
        **{"paid": False, "day": datetime(2024, 1, 5), "five": 5},
    }
    assert back["count"][3].as_py() == 255


@pytest.mark.parametrize("container", MATRICES.values(), ids=MATRICES)
@pytest.mark.parametrize("options", [{}, {"categorical": 1, "ignore": 0}])
def test_matrices_read_alike_and_come_back_in_their_type(container, options):
    dense = np.array([[0, 7, 2.5], [-0.0, 0, np.nan], [3, 7, 0], [1, 4, 1000.25]])
    X = container(dense)
    table, plain = read_table(X, ReadOptions(**options)), read_table(dense, ReadOptions(**options))
    assert_array_equal(table.values, plain.values)
    assert table.values.flags.c_contiguous
    new = plain.values[[3, 1, 2]]
    grown = table.take([2, 0]).append(new, like=[0, 0, 1])
    assert_array_equal(grown.hashes(), plain.hashes()[[2, 0, 3, 1, 2]])
    assert type(grown.to_native()) is type(X)
    assert_array_equal(table.read_like(grown.to_native()).values, grown.values)
    assert_array_equal(read_table(X, ReadOptions(**options)).values, plain.values)


def test_real_rows_keep_index_types_and_long_identifiers(mixed):
    mixed.index = [113, 112, 111, 110]
    assert_frame_equal(read_table(mixed).take([1, 3]).to_native(), mixed.iloc[[1, 3]])
    assert read_table(mixed).take([]).to_native().shape == (0, 8)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([113, 112, 111, 110], name="row"),
        pd.Index(np.array([1, 2, 3, 255], np.uint8)),
        pd.Index(["a", "made-0", "c", "d"]),
        pd.CategoricalIndex(list("abcd")),
        pd.date_range("2024", periods=4),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["x", "y"]),
    ],
)
def test_made_rows_get_index_labels_of_their_own(mixed, index):
    table = read_table(mixed.set_axis(index))
    result = table.take([1, 2]).append(table.values[:2], like=[0, 0]).to_native().index
    assert list(result[:2]) == list(index[1:3])
    assert result.is_unique
    assert result.names == index.names
    assert not set(result[2:]) & set(index)
    if index.dtype.kind in "iu":
        assert list(result[2:]) == [int(index.max()) + 1, int(index.max()) + 2]


def test_ignored_cells_are_the_templates_but_ignored_identifiers_are_empty(mixed):
    table = read_table(mixed, ReadOptions(ignore=["id", "colour"]))
    native = table.append(table.values[:1], like=[1]).to_native()
    assert native["colour"].iloc[-1] == "blue"
    assert native["id"].dtype == "Int64"
    assert native["id"].isna().tolist() == [False] * 4 + [True]


@pytest.mark.parametrize("dtype", ["uint8", "int64", "Int64", "bool", "boolean"])
def test_new_values_round_to_the_nearest_and_keep_the_type(dtype):
    X = pd.DataFrame({"x": [0, 1]}).astype(dtype)
    values = np.random.default_rng(0).random((998, 1))
    native = read_table(X).append(values, like=np.zeros(998)).to_native()
    assert native["x"].dtype == dtype
    assert native["x"][2:].tolist() == (values[:, 0] > 0.5).tolist()


@pytest.mark.parametrize(
    ("cells", "middle"),
    [
        ([Decimal("1.10"), Decimal("2.21")], Decimal("1.54")),
        ([date(2024, 1, 1), date(2024, 1, 11)], date(2024, 1, 5)),
        ([time(1, 0), time(1, 59)], time(1, 24)),
        ([timedelta(seconds=1), timedelta(seconds=12)], timedelta(seconds=5)),
        (pd.date_range("2024-01-01 01:00", periods=2, freq="10min", tz="CET"), "2024-01-01 01:04"),
    ],
)
@pytest.mark.parametrize("container", [pd.DataFrame, pa.table, lambda d: pl.DataFrame(pa.table(d))])
def test_other_types_take_new_values(cells, middle, container):
    table = read_table(container({"x": cells}))
    native = table.append([[0.6, 0.4] @ table.values], like=[0]).to_native()
    expected = pd.Timestamp(middle, tz="CET") if isinstance(middle, str) else middle
    assert pa.table(native)["x"][2].as_py() == expected


def test_any_object_can_be_a_category():
    X = pd.DataFrame(
        {"bin": pd.cut([1, 9, 9, 1], 2), "odd": [1, "a", "a", "b"], "l": [[1], []] * 2}
    )
    table = read_table(X)
    native = table.append(table.values[:1], like=[1]).to_native()
    assert native.iloc[-1].tolist() == X.iloc[0].tolist()
    assert_array_equal(native.dtypes, X.dtypes)


def test_periods_and_string_views_keep_their_type():
    periods = pd.DataFrame({"p": pd.PeriodIndex(["2020-01", "2020-05", "2020-01"], freq="M")})
    native = read_table(periods).append([[pd.Timestamp("2020-03").timestamp()]], [0]).to_native()
    assert native["p"].iloc[-1] == pd.Period("2020-03")
    views = pa.table({"v": pa.array(["1.5", "2.5"], pa.string_view())})
    native = read_table(views).append([[2]], like=[0]).to_native()
    assert native.schema == views.schema
    assert native["v"].to_pylist() == ["1.5", "2.5", "2.0"]


def test_polars_enums_and_nans():
    X = pl.DataFrame(
        {"e": pl.Series(list("bab"), dtype=pl.Enum(["b", "a"])), "x": [1, np.nan, 2.0]},
        strict=False,
    )
    table = read_table(X)
    assert_array_equal(table.values, [[1, 1], [0, np.nan], [1, 2]])
    assert table.append([[0, 1.5]], like=[0]).to_native().schema == X.schema


def test_dates_have_one_value_in_every_container_and_unit():
    text = ["1969-12-31 23:59:58.123", "2024-05-06 07:08:09.001"]
    expected = read_table([[cell] for cell in text]).values
    assert_array_equal(read_table([[cell + "Z"] for cell in text]).values, expected)
    for unit in ("ms", "us", "ns"):
        stamps = np.array(text, f"M8[{unit}]")
        for X in (stamps[:, None], pd.DataFrame({"t": stamps}), pl.DataFrame({"t": stamps})):
            assert_array_equal(read_table(X).values, expected)


@pytest.mark.parametrize("unit", ["D", "h", "s", "ns"])
def test_numpy_dates_take_new_values(unit):
    table = read_table(np.array([["2024-01-01"], ["2024-01-11"]], f"M8[{unit}]"))
    native = table.append([table.values.mean(axis=0)], like=[0]).to_native()
    assert native[2, 0] == np.datetime64("2024-01-06")


def test_a_float_array_is_neither_copied_nor_locked():
    X = np.ones((3, 2))
    values = read_table(X).values
    assert np.shares_memory(values, X)
    assert X.flags.writeable
    assert not values.flags.writeable


def test_hashes_are_pinned_and_well_mixed():
    assert read_table([[1.5, 0, np.nan]]).hashes().tolist() == [15141560721904415869]
    assert len(set(read_table(np.array([[0.0, np.nan], [-0.0, -np.nan]])).hashes())) == 1
    grid = np.indices((30, 30, 30)).reshape(3, -1).T
    hashes = read_table(grid).hashes()
    assert len(np.unique(hashes)) == len(grid)
    assert np.abs(np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).mean(0) - 0.5).max() < 0.02


def test_a_wide_sparse_matrix_is_sampled_but_never_densified():
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 200_000), density=1e-5, format="csr", random_state=rng)
    table = read_table(X)
    part = table.take(np.argsort(table.hashes())[:1500])
    assert (part.to_native() != X[part.origin]).nnz == 0
    with pytest.raises(InputError, match=r"limit.*TruncatedSVD"):
        _ = table.values


def test_new_data_is_read_like_the_old():
    table = read_table(pa.table({"id": list("123"), "x": ["1,5", "2", "2"], "c": list("bab")}))
    new = table.read_like(pd.DataFrame({"C": ["z", "b"], "extra": 0, "x": ["1,234", "NA"]}))
    assert_array_equal(new.values, [[1.234, 2], [np.nan, 1]])
    assert_array_equal(table.read_like([[9, 0.5, "a"]]).values, [[0.5, 0]])
    assert table.read_like(part := table.take([1])) is part
    with pytest.raises(InputError, match="lacks the columns 'x'"):
        table.read_like(pd.DataFrame({"c": ["a"]}))
    with pytest.raises(InputError, match="'oops' in row 0"):
        table.read_like([[9, "oops", "a"]])
    with pytest.raises(InputError, match="has 2 features"):
        table.read_like([[0.5, "a"]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [0, 1, 3], "b": [0, 1, np.inf]}), "'b' has infinity in row 2"),
        (np.array([[0, 1], [-np.inf, 2]]), "'0' has infinity in row 1"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), "'1' has infinity in row 1"),
        (np.arange(3), "Reshape"),
        ([[1, 2], [3]], "equal length"),
        (np.ones((0, 2)), "empty"),
        (pd.DataFrame(), "empty"),
        (np.ones((2, 2), complex), "Complex"),
        (pl.LazyFrame({"a": [1]}), "collect"),
    ],
)
def test_bad_tables_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        _ = read_table(X).values


def test_arrow_views_inside_nested_columns_are_taken():
    kind = pa.struct([("name", pa.string_view())])
    given = pa.table({"who": pa.array([{"name": "a"}, {"name": "b"}], kind), "x": [1.5, 2.5]})
    taken = read_table(given).take([1]).to_native()
    assert taken.schema == given.schema
    assert taken.to_pylist() == [{"who": {"name": "b"}, "x": 2.5}]


def test_intervals_are_named_as_pandas_shows_them():
    bands = pd.Series(pd.cut([1, 7, 8, 2], [0, 5, 10]))
    data = read_data(bands.to_frame("band"), bands)
    assert data.table.columns[0].levels == tuple(data.target.classes) == ("(0, 5]", "(5, 10]")


def test_infinity_in_a_frame_gives_no_warning_of_numpy():
    with warnings.catch_warnings(action="error"):
        table = read_table(pd.DataFrame({"x": [np.inf, np.inf, 1.0]}))
    assert "infinity in row 0" in table.schema.fault


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u8"])
def test_a_frame_of_one_number_type_gets_synthetic_rows_of_that_type(dtype):
    frame = pd.DataFrame({"a": [1, 5, 2], "b": [7, 3, 3]}, ["p", "q", "r"], dtype=dtype)
    result = read_table(frame).take([2]).append([[4.25, 6]], [0]).to_native()
    expected = pd.DataFrame({"a": [2, 4.25], "b": [3, 6]}, ["r", "made-0"]).astype(dtype)
    assert_frame_equal(result, expected)
    coded = read_table(frame.rename(columns={"b": "zip"})).append([[4, 6]], [0]).to_native()
    assert coded["zip"].tolist() == [7, 3, 3, 7]


@pytest.mark.parametrize("are_weighted", [False, True])
def test_canonical_order_of_many_copies_ignores_how_the_rows_came(are_weighted):
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 4, size=(500, 4))[:, : 3 + are_weighted]

    def in_order(rows):
        data = read_data(rows[:, :2], rows[:, 2], rows[:, 3] if are_weighted else None)
        return rows[data.canonical_order()]

    ordered = in_order(rows)
    assert_array_equal(ordered, in_order(rng.permutation(rows)))
    assert np.diff(ordered[:, :3], axis=0).any(axis=1).mean() > 0.9  # copies are spread out

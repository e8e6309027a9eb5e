"""What columns of text are taken to hold, and how new cells are written into them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from repset.errors import InputError, RepsetWarning
from repset.tables import Kind, ReadOptions, read_table

NAN = np.nan


def read(cells, **options):
    return read_table(pa.table({"x": cells}), ReadOptions(**options))


def seconds(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


def written(cells, value):
    table = read(cells).append([[value]], like=[0])
    native = table.to_native()
    assert native["x"].to_pylist()[:-1] == cells
    assert_array_equal(table.read_like(native).values, table.values)
    return native["x"][-1].as_py()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2", "3e2", ""], [1.5, -2, 300, NAN]),
        ([" 1.5", "2 ", "\u00a0+3"], [1.5, 2, 3]),
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["12,34,567", "5"], [1234567, 5]),
        (["1 234,5", "2\u202f000"], [1234.5, 2000]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["$1,200.50", "-$3", "$-4", "($5.00)"], [1200.5, -3, -4, -5]),
        (["1,50 €", "−2,00 €"], [1.5, -2]),
        (["12 kg", "7 kg"], [12, 7]),
        (["1", "NA", "?", "n/a", "-", "NULL", "#N/A", "nan", " ", None], [1] + [NAN] * 9),
        (["00123", "00007"], [123, 7]),
        (["1,5", "#NV", "#DIV/0!", "k.A."], [1.5, NAN, NAN, NAN]),
        (["14:30", "0:00:05", "NA"], [52200, 5, NAN]),
    ],
)
def test_numbers(cells, expected):
    table = read(cells)
    assert table.columns[0].kind is Kind.NUMBER
    assert_array_equal(table.values[:, 0], expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03-05", "NA"], (2024, 3, 5)),
        (["2024-03", "2023-12", ""], (2024, 3, 1)),
        (["2024/3/5"], (2024, 3, 5)),
        (["05.03.2024", "31.03.2024"], (2024, 3, 5)),
        (["05.03.2024", "06.03.2024"], (2024, 3, 5)),
        (["3/5/24", "3/31/24"], (2024, 3, 5)),
        (["05/03/99", "31/03/99"], (1999, 3, 5)),
        (["5 March 2024", "2024-01-01"], (2024, 3, 5)),
        (["Mar 5, 2024"], (2024, 3, 5)),
        (["05-MAR-24"], (2024, 3, 5)),
        (["2024-03-05 14:30"], (2024, 3, 5, 14, 30)),
        (["2024-03-05T14:30:01.25Z"], (2024, 3, 5, 14, 30, 1, 250000)),
        (["2024-03-05T14:30:00-03:30"], (2024, 3, 5, 18, 0)),
        (["3/15/2024 12:05 AM"], (2024, 3, 15, 0, 5)),
        (["3/15/2024 2:05:09 pm"], (2024, 3, 15, 14, 5, 9)),
    ],
)
def test_dates(cells, expected):
    table = read(cells)
    assert table.columns[0].kind is Kind.DATE
    assert table.values[0, 0] == seconds(*expected)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%d %B %Y"]
)
def test_dates_agree_with_the_standard_library(spelling):
    offsets = np.random.default_rng(0).integers(-(10**9), 3 * 10**9, 300)
    cells = [(datetime(1970, 1, 1) + timedelta(seconds=int(s))).strftime(spelling) for s in offsets]
    expected = [datetime.strptime(c, spelling).replace(tzinfo=UTC).timestamp() for c in cells]
    table = read(cells)
    assert_array_equal(table.values[:, 0], expected)
    rewritten = table.append(table.values, like=np.roll(np.arange(300), 1)).to_native()
    assert rewritten["x"].to_pylist()[300:] == cells


@pytest.mark.parametrize("cells", [["Yes", "no", "YES", ""], ["true", "False", "TRUE", "NA"]])
def test_booleans(cells):
    table = read(cells)
    assert table.columns[0].kind is Kind.BOOLEAN
    assert_array_equal(table.values[:, 0], [1, 0, 1, NAN])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["NA", " EU", "EU ", "", "?"], ("EU", "NA")),
        (["A1", "B2", "A1"], ("A1", "B2")),
        (["1.2.10", "1.3.11", "1.2.10"], ("1.2.10", "1.3.11")),
        (["10-19", "20-29", "10-19"], ("10-19", "20-29")),
        (["1:10", "1:20", "1:10"], ("1:10", "1:20")),
        (["2011-12", "2012-13", "2011-12"], ("2011-12", "2012-13")),
        (["red", "blue", "7", "red"], ("7", "blue", "red")),
    ],
)
def test_categories(cells, levels):
    assert read(cells).columns[0].levels == levels


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "oops", "4"], r"'oops' in row 2.*--numeric.*--categorical"),
        (["1.5", "2,5", "3.5"], "'2,5' in row 1"),
        (["$1", "$2", "€3"], "'€3' in row 2"),
        (["1.5", "2.5", "3.5"] + ["<0.1"] * 4 + list("456789") + ["10", "11"], "'<0.1' in row 3"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "'2024-02-30' in row 1"),
        (["12", "1,234"], "'1,234' in row 1.*--decimal"),
        (["01/01/2024", "01/02/2024"], "'01/02/2024' in row 1.*--day-first"),
        (["1", "-1.7976931348623157e308"], "in row 1.*leave the cell empty"),
        (["1", "-inf"], "'x' has infinity in row 1"),
        (["1,5", "Inf"], "'x' has infinity in row 1"),
    ],
)
def test_doubt_is_an_error_that_names_the_cell(cells, message):
    with pytest.raises(InputError, match=message):
        _ = read(cells).values
    assert len(read(cells).hashes()) == len(cells)
    ignored = read_table(
        pa.table({"x": cells, "z": np.arange(len(cells)) / 3}), ReadOptions(ignore="x")
    )
    assert [column.name for column in ignored.features] == ["z"]


def test_options_settle_doubt():
    assert read(["1,234"], decimal=",").values[0, 0] == 1.234
    assert read(["1,234"], decimal=".").values[0, 0] == 1234
    assert read(["1.234"], decimal=",").values[0, 0] == 1234
    assert read(["01/02/2024"], day_first=True).values[0, 0] == seconds(2024, 2, 1)
    assert read(["01/02/2024"], day_first=False).values[0, 0] == seconds(2024, 1, 2)
    assert_array_equal(read(["1", "x", "4"], numeric="x").values[:, 0], [1, NAN, 4])
    assert read(["1", "x", "4"], categorical="x").columns[0].levels == ("1", "4", "x")


@pytest.mark.parametrize(
    ("doubtful", "evidence", "expected"),
    [
        ("1,234", "0,5", 1.234),
        ("1,234", "0.5", 1234),
        ("1.234", "0,5", 1234),
        ("1.234", "7", 1.234),
        ("01/02/2024", "13/02/2024", seconds(2024, 2, 1)),
        ("01/02/2024", "02/13/2024", seconds(2024, 1, 2)),
    ],
)
def test_other_columns_settle_doubt(doubtful, evidence, expected):
    assert read_table([[doubtful, evidence]]).values[0, 0] == expected


def test_a_few_grades_with_a_word_among_them_are_categories_with_a_warning():
    with pytest.warns(RepsetWarning, match="'5more'.*categories"):
        assert read(["2", "3", "4", "5more"] * 10).columns[0].kind is Kind.CATEGORY


@pytest.mark.parametrize(
    ("cells", "value", "expected"),
    [
        (["1.50", "2.25"], 1.8349, "1.83"),
        (["99990", "1e+05"], 99994.6, "99995"),
        (["1", "9"], 4.6, "5"),
        (["00123", "00007"], 45, "00045"),
        (["1.5", "-2.5"], -0.01, "0.0"),
        (["1e-9", "3e-9"], 2.5e-9, "2.5e-09"),
        (["1.234,5 €", "7,0 €"], 2000.26, "2.000,3 €"),
        (["$5", "-$1,000,000"], -1234.2, "-$1,234"),
        (["5%", "7%"], 6.2, "6%"),
        (["Yes", "No"], 0.2, "No"),
        (["08:00", "14:30"], 9 * 3600 + 290, "09:05"),
        (["8:00:01", "14:30:00"], 9 * 3600 + 290, "9:04:50"),
        (["2023-11", "2024-06"], seconds(2024, 2, 20), "2024-03"),
        (["2024-01-01", "2024-01-21"], seconds(2024, 1, 5, 20), "2024-01-06"),
        (["1/31/24", "12/25/24"], seconds(2024, 3, 5), "3/5/24"),
        (["31.01.2024 10:05"], seconds(2024, 3, 5, 7, 8, 40), "05.03.2024 07:09"),
        (["2024-01-01T10:00:01+02:00"], seconds(2024, 3, 5, 7), "2024-03-05T09:00:00+02:00"),
        (["2024-01-01 10:00:01.125"], seconds(2024, 3, 5) + 0.2504, "2024-03-05 00:00:00.250"),
    ],
)
def test_new_cells_follow_the_columns_format(cells, value, expected):
    assert written(cells, value) == expected


def test_ticket_numbers_are_categories_but_amounts_are_not():
    numbers = [str(113_800 + 7 * n) for n in range(60)] * 2
    with pytest.warns(RepsetWarning, match="'PC 17500'.*codes"):
        table = read(numbers + [f"PC {17_500 + n}" for n in range(12)])
    assert table.columns[0].kind is Kind.CATEGORY
    for amount in ("Rs {}", "{}kg", "ca. {}", ">{}"):
        with pytest.raises(InputError, match="among numbers"):
            _ = read(numbers + [amount.format(17_500 + n) for n in range(12)]).values


@pytest.mark.parametrize("cells", [["1.25", "-3.5"], ["1.234,5 €", "7 €"], ["3", "007"], ["1e-3"]])
def test_a_synthetic_number_is_what_its_cell_says(cells):
    table = read_table(pa.table({"x": cells}))
    values = np.random.default_rng(0).normal(size=(400, 1)) * np.logspace(-5, 15, 400)[:, None]
    grown = table.append(values, np.zeros(400, int))
    np.testing.assert_array_equal(grown.values, table.read_like(grown.to_native()).values)

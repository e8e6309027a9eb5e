import csv
import gzip
import io
import random

import pyarrow as pa
import pytest

from repset.errors import InputError, RepsetWarning
from repset.tables import ReadOptions
from repset.tables.cells import MISSING_WORDS
from repset.tables.files import limits, read_file, write_file

CLEAN = "id,size,city\n00123,1.50,Köln\n7,,NA\n8,2,Bonn\n"
CELLS = {"id": ["00123", "7", "8"], "size": ["1.50", "", "2"], "city": ["Köln", "NA", "Bonn"]}

KEPT_EXACTLY = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16le": ("\ufeff" + CLEAN).encode("utf-16-le"),
    "utf-16be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "spaced header": CLEAN.replace("id,size", "id , size"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "text quoted": '"id","size","city"\n00123,1.50,"Köln"\n7,,"NA"\n8,2,"Bonn"\n',
}


@pytest.mark.parametrize("content", KEPT_EXACTLY.values(), ids=KEPT_EXACTLY)
def test_a_file_comes_back_byte_for_byte(content, saved, rewritten):
    source = saved(content)
    assert read_file(source).cells.to_pydict() == CELLS
    assert rewritten(source, "out.csv").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Survey\n\n" + CLEAN, "1 title line"),
        ("\n" * 300 + "Survey\n" + CLEAN, "1 title line"),
        ("Survey,,\nSpring,,\n,,\n" + CLEAN, "2 title lines"),
        ("# made, at last\n" + CLEAN, "1 title line"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "1 title line"),
        (CLEAN.replace("7,", "\n,,\n7,"), "2 empty rows"),
        (CLEAN.replace("\n", ",\n"), "1 empty column"),
        (CLEAN.replace("\n", ",\n").replace("city,", "city"), "1 empty column"),
        (CLEAN.replace("city\n", "city\nno.,(cm),\n"), "units"),
        (CLEAN + ",3.5,Total\n", "totals"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(content, note, saved):
    table = read_file(saved(content))
    assert table.cells.to_pydict() == CELLS
    assert note in " ".join(table.notes)


def test_a_row_that_is_merely_called_total_stays(saved):
    assert read_file(saved("firm,x\nShell,4\nBP,5\nTotal,6\n")).cells.num_rows == 3


@pytest.mark.parametrize(
    "content",
    [
        "shop,revenue,branches\nAlder,210,1\nBirch,95,0\nCedar,320,1\nTotal,220,2\n",
        "firm,x,y,land\nShell,4,1,NL\nBP,5,2,UK\nTotal,9,3,FR\n",
        "a,b\n<LOD,<LOD\n1.2,3.4\n2.2,1.4\n4.2,0.4\n",
        "a,b,c\nn.d.,trace,\n1.2,3.4,x\n2.2,1.4,y\n4.2,0.4,x\n",
        "a,b,c\n-,-,-\n1.2,3.4,x\n2.2,1.4,y\n4.2,0.4,x\n",
        ",a,b\nr1,ND,trace\nr2,1.2,3.4\nr3,2.2,1.4\nr4,4.2,0.4\n",
    ],
)
def test_no_row_of_data_is_taken_for_units_or_totals(content, saved):
    assert read_file(saved(content)).cells.num_rows == content.count("\n") - 1


@pytest.mark.parametrize(
    "content",
    [
        "ND,ND,a\n1.2,3.4,a\n2.2,1.4,b\n4.2,0.4,b\n",
        "ND,3.4,a\n1.2,3.4,a\n2.2,1.4,b\n4.2,0.4,b\n",
        "1000,2000,a\n1.2,3.4,a\n2.2,1.4,b\n4.2,0.4,b\n",
        "1,2,4,5,7,9\n3,1,5,4,8,6\n2,5,1,9,4,7\n4,3,6,2,5,8\n",
        "high,high,good\nlow,high,bad\nhigh,low,good\n",
    ],
)
def test_no_row_of_data_is_taken_for_a_header(content, saved):
    assert read_file(saved(content)).cells.num_rows == content.count("\n")


def test_totals_and_means_with_grouped_digits_are_left_out(saved):
    content = "shop;sales;rate\na;1.000,50;1,0\nb;2.000,25;2,0\nSumme;3.000,75;1,5\n"
    assert read_file(saved(content)).cells["shop"].to_pylist() == ["a", "b"]


def test_a_name_that_the_user_typed_makes_its_row_the_header(saved):
    source = saved("site,10,30,20,label\na,15,24,16,x\nb,9,33,27,y\nc,17,22,18,x\n")
    assert read_file(source, named=["Label"]).cells.column_names[-1] == "label"
    assert read_file(source, named=["30"]).cells.num_rows == 3
    assert read_file(source, ReadOptions(ignore="site,20")).cells.num_rows == 3
    places = saved("2,3,last\n1,4,first\n5,2,last\n")
    assert read_file(places, named=["3", "last"]).cells.num_rows == 3


TWO_ROWS = "1,5,6,7,8,a\n2,4,3,2,1,b\n3,2,9,1,4,a\n"
JOINED = ["id", "Math pre", "Math post", "Art pre", "Art post", "label"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,x,x,x_2,x,label\n", ["id", "x", "x_3", "x_2", "x_4", "label"]),
        ("id,Math,,Art,,label\n,pre,post,pre,post,\n", JOINED),
        (",Math,,Art,,\nid,pre,post,pre,post,label\n", JOINED),
        ("id,Math,Math,Art,Art,label\nid,pre,post,pre,post,label\n", JOINED),
        ("id,a,b,c,d,label\n,kg,(cm),%,mg/l,\n", ["id", "a", "b", "c", "d", "label"]),
    ],
)
def test_repeated_names_are_told_apart_and_written_back(header, names, saved, rewritten):
    source = saved(header + TWO_ROWS)
    cells = read_file(source).cells
    assert (cells.column_names, cells.num_rows) == (names, 3)
    assert rewritten(source, "out.csv").read_text() == header + TWO_ROWS
    assert rewritten(rewritten(source, "out.xlsx"), "back.csv").read_text() == header + TWO_ROWS
    for name in ("out.parquet", "out.arff"):  # whose readers need distinct names
        assert read_file(rewritten(source, name)).cells.column_names == names


def test_text_from_other_formats_does_not_become_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-5", "+49 30 1234", "@name", "=="]
    with pytest.warns(RepsetWarning, match="'note' as a formula"):
        write_file(pa.table({"note": texts, "=A1": [1] * 6}), tmp_path / "out.csv")
    cells = read_file(tmp_path / "out.csv", ReadOptions(header=True)).cells
    assert cells.column_names == ["note", "'=A1"]
    assert cells["note"].to_pylist() == ["'=1+1", "'@SUM(A1)", *texts[2:]]


def test_long_quoted_text_does_not_hide_the_separator(saved):
    text = "Dear all, hello.\n" * 100
    cells = read_file(saved("mail;n\n" + f'"{text}";1\n' * 3)).cells
    assert cells.to_pydict() == {"mail": [text] * 3, "n": ["1"] * 3}


def test_quotes_after_a_space_count(saved):
    cells = read_file(saved('x, "name"\n1, "Doe, J"\n2, "Roe"\n')).cells
    assert cells.to_pydict() == {"x": ["1", "2"], "name": ["Doe, J", "Roe"]}


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_agree_with_the_csv_module(seed, saved, rewritten):
    rng = random.Random(seed)
    words = ["a", "1,5", "x;y", '"', "it's", "l\nm", "é", " ", "", "c|d", "\\"]
    rows = [["n", "p", "q"]]
    rows += [[str(n), *("".join(rng.choices(words, k=2)) for _ in "pq")] for n in range(20)]
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t")).writerows(rows)
    source = saved(text.getvalue().encode(rng.choice(["utf-8", "cp1252", "utf-16"])))
    assert [list(row.values()) for row in read_file(source).cells.to_pylist()] == rows[1:]
    assert rewritten(source, "out.csv").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("900,902,904\n.3,.1,.2\n.4,.5,.1\n.2,.6,.3\n", ["900", "902", "904"]),
        ("s,904.5,902.5\na,.1,.2\nb,.5,.1\nc,.6,.3\n", ["s", "904.5", "902.5"]),
        ("900,902,fat\n.3,.1,7\n.4,.5,8\n", ["900", "902", "fat"]),
        ("0,1,2\n5,1,3\n1,0,2\n", ["0", "1", "2"]),
        (",x\n0,1.5\n1,2.5\n", ["column 1", "x"]),
        ("colour,kind\nred,a\nblue,b\n", ["colour", "kind"]),
        (
            "land,2019,2020,2021,y\na,1500,2400,1600,p\nb,2277,1861,2251,q\n",
            ["land", "2019", "2020", "2021", "y"],
        ),
        ("x\n1\n2\n", ["x"]),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n6,2,other\n", ["1", "2", "3"]),
        ("?,3.5,a\n4.9,3.0,b\n6,2,c\n", ["1", "2", "3"]),
        ("1,2,3\n4,5,6\n7,8,9\n", ["1", "2", "3"]),
    ],
)
def test_the_header_is_found(content, names, saved):
    cells = read_file(saved(content)).cells
    assert cells.column_names == names
    assert cells.num_rows == content.count("\n") - (names != ["1", "2", "3"])


@pytest.mark.parametrize("word", MISSING_WORDS)
def test_no_missing_value_turns_the_first_row_into_a_header(word, saved):
    source = saved(f"5.1,{word},{word},a\n4.9,3.0,1,b\n6,2,7,c\n")
    assert read_file(source).cells.num_rows == 3


def test_options_overrule_what_is_found(saved):
    source = saved("я;1\nж;2\n".encode("cp1251"))
    assert read_file(source, ReadOptions(encoding="cp1251")).cells["1"].to_pylist() == ["я", "ж"]
    assert read_file(source, ReadOptions(encoding="cp1251", header=True)).cells.column_names == [
        "я",
        "1",
    ]
    assert read_file(source, ReadOptions(separator="tab", header=False)).cells.shape == (2, 1)


def test_aligned_columns_without_a_header(saved, rewritten):
    source = saved("  A1   0.5  cp \nB22  10.5  im\n", "in.data")
    assert rewritten(source, "out.data").read_text() == "A1 0.5 cp\nB22 10.5 im\n"


def test_new_rows_and_columns_are_written_in_the_same_manner(saved, rewritten):
    def change(cells):
        made = pa.table({"a": pa.array([None], pa.string()), "b": ["x;y"]})
        return pa.concat_tables([cells, made]).append_column("fold", [[1, 2, 1]])

    output = rewritten(saved("a;b\r\n1,5;u\r\n2,5;v\r\n"), "out.csv", change)
    assert output.read_bytes() == b'a;b;fold\r\n1,5;u;1\r\n2,5;v;2\r\n;"x;y";1\r\n'


def test_the_extension_picks_separator_and_packing(saved, rewritten):
    source = saved(gzip.compress(CLEAN.encode()), "in.CSV.gz")
    packed = rewritten(source, "out.tsv.gz").read_bytes()
    assert gzip.decompress(packed).decode() == CLEAN.replace(",", "\t")
    assert packed[4:8] == bytes(4)


def test_any_table_can_be_written(tmp_path):
    write_file(
        pa.table({"n": [1, None], "x": [0.1, float("nan")], "p": [[1, 2], None]}),
        tmp_path / "r.csv",
    )
    assert (tmp_path / "r.csv").read_text() == 'n,x,p\n1,0.1,"[1, 2]"\n,,\n'


LONG = "a,b\n" + "1,x\n" * 500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n ,\n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3\n4,5\n", "Line 3 has 1 cell where 2"),
        ("a,b\n1,2,3\n", "Line 2 has 3 cells where 2"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "Line 2 has 3 cells where 2"),
        (LONG + "1,2,3\n", "Line 502 has 3"),
        ('a,b\n1,"x\n2,y\n', "opens on line 2"),
        (LONG + '1,"x\n2,y\n', "opens on line 502"),
        (LONG + '1,"x\n2,y\n3,"z\n', "opens on line 502"),
        ("a,a,b\nx,y,z\nu,v,w\n", "--header or --no-header"),
        ("ND,3.4,5.1\n1,3,4\n2,4,6\n3,2,5\n", "--header or --no-header"),
        ("firm,x\nShell,4\nBP,5\nTotal,9\n", "'Total', could hold totals or data"),
        ("500,500\n1,2\n2,3\n3,1\n", "--header or --no-header"),
        (bytes(range(256)), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (LONG + "1," + "x" * 1_000_001, "bytes in a cell"),
        ("x" * 1_000_001, "bytes in a cell"),
        ("1," * 100_001, "100,000 columns"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_bad_file_gets_its_cause_named(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_file(saved(content))


def test_bad_paths_and_options(saved, tmp_path):
    source = saved(CLEAN, "sales.csv")
    for path, options, message in [
        (tmp_path / "sale.csv", {}, "Did you mean 'sales.csv'"),
        (tmp_path, {}, "folder"),
        ("memory://b/x.csv", {}, "is a URL"),
        (saved("x", "a.pdf"), {}, r"\.csv"),
        (saved("x", "a.csv.gz"), {}, "gzip"),
        (saved("x", "a.parquet"), {}, "Parquet"),
        (saved("x", "a.xlsx"), {}, "Excel"),
        (source, {"encoding": "klingon"}, "no text encoding"),
        (source, {"encoding": "ascii"}, "not ascii text"),
        (source, {"separator": "::"}, "one character"),
    ]:
        with pytest.raises(InputError, match=message):
            read_file(path, ReadOptions(**options))


def test_unpacking_stops_at_the_limit(saved, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000)
    with pytest.raises(InputError, match="1,000 unpacked bytes"):
        read_file(saved(gzip.compress(LONG.encode()), "in.csv.gz"))


def test_a_typed_name_finds_its_column(saved):
    table = read_file(saved("Age,1,x,X,Class\n3,4,5,6,a\n"))
    typed = {" age": "Age", "1": "1", "X": "X", "3": "x", "first": "Age", "LAST": "Class"}
    assert {name: table.cells.column_names[table.column(name)] for name in typed} == typed
    with pytest.raises(InputError, match="Did you mean 'Class'"):
        table.column("clas")
    with pytest.raises(InputError, match="any of 'x', 'X'"):
        table.column("x ")


@pytest.mark.parametrize("mark", [";", '"', "\n", "\r", ","])
def test_only_a_cell_that_needs_quotes_gets_them(saved, rewritten, mark):
    def with_mark(cells):
        return cells.set_column(1, "b", pa.array([f"x{mark}y", None]))

    written = rewritten(saved("a;b\r\n1;p\r\n2;q\r\n"), "out.csv", with_mark).read_bytes()
    expected = io.StringIO()
    csv.writer(expected, delimiter=";").writerows([["a", "b"], [1, f"x{mark}y"], [2, ""]])
    assert written.decode() == expected.getvalue()

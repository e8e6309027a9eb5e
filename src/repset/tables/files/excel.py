"""Excel workbooks: one sheet in, one sheet out."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell

from repset.errors import InputError, listing, unknown
from repset.options import ReadOptions
from repset.tables.cells import as_text, decoded, spell_duration
from repset.tables.files import limits
from repset.tables.files.grid import trim_grid
from repset.tables.files.header import SAMPLE_ROWS, find_start
from repset.tables.files.table_file import TableFile

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}

# The value of a formula that was never calculated.
_NO_RESULT = "#NO_RESULT\ue000"

# A cell that holds only a format is an empty element, and does not match.
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]{1,99})(\d{1,99})["'][^>/]*>""")
_ERROR_TYPE = re.compile(rb"""t=["']e["'](?=[^<>]*>\s*<(?:\w+:)?[fv])""")
_FORMULA_CELL = re.compile(
    rb"<(?P<prefix>(?:\w+:)?)c\b(?P<attributes>[^<>]*+)>\s*+<(?:\w+:)?f\b[^<>]*+>"
    rb"(?:[^<]*+</(?:\w+:)?f>)?\s*+(?P<saved><(?:\w+:)?v\b[^<>]*+>(?P<result>[^<]*+)"
    rb"(?:</(?:\w+:)?v>)?\s*+)?(?=</)"
)
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")


@dataclass(frozen=True)
class ExcelLayout:
    sheet: str = "Sheet1"
    # Per column, the header's cells, of which some may be years or dates.
    header: dict[str, tuple[Any, ...]] = field(default_factory=dict)


def read(path: Path, options: ReadOptions, named: Collection[str]) -> TableFile:
    try:
        book = _open_workbook(path)
        sheet = _choose_sheet(book, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
        raise InputError(
            "It is not a whole Excel workbook, or it has a password. Save it again as .xlsx."
        ) from None
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = [[] for _ in range(top)]
    rows += sheet.to_python()
    sample = [list(map(_spell, row)) for row in rows[: top + SAMPLE_ROWS]]
    start = find_start(sample, options.header, named)
    _check_results(rows, min([*start.header, start.body]), left)
    body = list(zip(*rows[start.body :], strict=True)) or [()] * start.width
    columns = [_to_column(values) for values in body]
    grid = trim_grid([column for column, _ in columns], start.names)

    notes = start.notes + grid.notes
    if options.sheet is None and len(book.sheet_names) > 1:
        sheets = listing(book.sheet_names)
        notes += (f"Read the sheet {sheet.name!r}; give --sheet to choose from {sheets}.",)
    header = [rows[place] for place in start.header]
    return TableFile(
        grid.cells,
        ExcelLayout(sheet.name, grid.headings(header)),
        notes,
        originals={name: columns[at][1] for name, at in grid.places.items() if columns[at][1]},
        headings=grid.headings([sample[place] for place in start.header]),
    )


def write(cells: pa.Table, path: Path, like: TableFile) -> None:
    layout = like.layout if isinstance(like.layout, ExcelLayout) else ExcelLayout()
    header = like.header_rows(cells.column_names, layout.header)
    remedy = "Write .csv or .parquet instead."
    limits.check(cells.num_rows, _MAX_ROWS - len(header), "rows on an Excel sheet", remedy)
    limits.check(cells.num_columns, _MAX_COLUMNS, "columns on an Excel sheet", remedy)
    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    book = xlsxwriter.Workbook(path, settings)
    book.set_properties({"created": datetime(2000, 1, 1)})  # so that a run repeats byte for byte
    sheet = book.add_worksheet(layout.sheet[:31])
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
    from_excel = layout is like.layout

    def put(row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float) and _fits_a_cell(value):
            sheet.write_number(row, column, value)
        elif type(value) in formats and _fits_the_calendar(value):
            sheet.write_datetime(row, column, value, formats[type(value)])
        elif from_excel and value in _ERRORS:  # XlsxWriter writes an error only as a result
            sheet.write_formula(row, column, value, None, value)
        elif value not in (None, "") and value == value:
            text = str(value)
            limits.check(len(text), _MAX_CHARACTERS, "characters in an Excel cell", remedy)
            if text.startswith("<r>"):  # XlsxWriter would pass this on as markup
                sheet.write_rich_string(row, column, *text[:2], text[2:])
            else:
                sheet.write_string(row, column, text)

    if not from_excel:
        cells = like.with_types(cells)
    columns = [_plain(column) for column in cells.columns]
    originals = [like.originals.get(name, {}) for name in cells.column_names]
    for place, column in enumerate(columns):
        # A narrow column shows dates as ####.
        if pa.types.is_temporal(column.type) or originals[place]:
            sheet.set_column(place, place, 19)
    for row, headings in enumerate(header):
        for place, heading in enumerate(headings):
            put(row, place, heading)
    for start in range(0, cells.num_rows, 2_000):
        rows = zip(*(column.slice(start, 2_000).to_pylist() for column in columns), strict=True)
        for row, values in enumerate(rows, start + len(header)):
            for place, value in enumerate(values):
                put(row, place, originals[place].get(value, value))
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    """By default the first visible sheet with a table, past any cover or column of remarks."""
    names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        if (found := known.get(str(wanted).strip().casefold())) is None:
            raise unknown("sheet", wanted, names)
        return load(found)
    if len(names) == 1:
        return load(names[0])
    filled = None
    for each in book.sheets_metadata:
        if each.visible == SheetVisibleEnum.Visible:
            sheet = load(each.name)
            if sheet.height > 1 and sheet.width > 1:
                return sheet
            filled = filled or (sheet if sheet.height else None)
    if filled is None:
        raise InputError("No visible sheet holds cells. Give --sheet to read a hidden one.")
    return filled


def _check_results(rows: list[list[Any]], first: int, left: int) -> None:
    for number, row in enumerate(rows[first:], first):
        if _NO_RESULT in row:
            cell = xl_rowcol_to_cell(number, left + row.index(_NO_RESULT))
            raise InputError(
                f"Cell {cell} holds a formula without a saved result. Recalculate the workbook in "
                "Excel or LibreOffice, and save it."
            )


def _to_column(values: Sequence[Any]) -> tuple[pa.ChunkedArray, dict[str, Any]]:
    """A typed column or, where types are mixed, text and the values that it stands for."""
    values = [None if value == "" else value for value in values]
    types = set(map(type, values)) - {type(None)}
    if types == {date, datetime}:
        values = [datetime.combine(each, time()) if type(each) is date else each for each in values]
    elif len(types) > 1 and types != {int, float}:
        return _to_text(values)
    column = pa.chunked_array([values], None if types else pa.string())
    if pa.types.is_floating(column.type):  # Excel has no integers
        is_whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 1e15))
        column = column.cast(pa.int64()) if pc.all(is_whole).as_py() else column
    return column, {}


def _to_text(values: Sequence[Any]) -> tuple[pa.ChunkedArray, dict[str, Any]]:
    spelled = {(type(value), value): _spell(value) for value in values if value is not None}
    fractions = [key for key, text in spelled.items() if key[0] is float and "." in text]
    if all(re.search(r"\.\d{3}$", spelled[key]) for key in fractions):
        # As text, 2.818 could be thousands.
        spelled |= {key: f"{spelled[key]}0" for key in fractions}
    originals = {text: value for (kind, value), text in spelled.items() if kind is not str}
    # The text 5 and the number 5 are read alike, but each must come back as it was.
    for text in [text for text in originals if (str, text) in spelled]:
        if (str, f"{text} ") not in spelled:
            spelled[str, text], originals[f"{text} "] = f"{text} ", text
    texts = [spelled.get((type(value), value)) for value in values]
    return pa.chunked_array([texts], pa.string()), originals


def _spell(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace("e-0", "e-")
    if isinstance(value, bool):
        return str(value).upper()
    return spell_duration(value) if isinstance(value, timedelta) else str(value)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column whose values are Python's own numbers, dates or strings."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_timestamp(kind):
        return as_text(column) if kind.tz else column.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(kind):
        return column.cast(pa.duration("us"), safe=False)
    if pa.types.is_float32(kind) or (pa.types.is_decimal(kind) and kind.precision <= 15):
        return as_text(column).cast(pa.float64())
    return column if pa.types.is_primitive(kind) else as_text(column)


def _fits_a_cell(number: float) -> bool:
    """Excel keeps 15 digits, which would round a long ID."""
    return abs(number) < 10**15 if isinstance(number, int) else math.isfinite(number)


def _fits_the_calendar(value: date | time | timedelta) -> bool:
    """Excel counts a 29 February 1900, so other programs differ from it on the days before."""
    return not isinstance(value, date) or (value.year, value.month) >= (1900, 3)


def _open_workbook(path: Path) -> CalamineWorkbook:
    """Open a workbook so that no cell is lost, and no sheet fills the memory.

    Calamine reads an error, and a formula without a saved result, as an empty cell. It also loads
    a sheet as the whole rectangle around its cells. So it gets a checked copy, with both as text.
    """
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(copy, "w") as checked:
        size = sum(part.file_size for part in book.infolist())
        limits.check(size, limits.UNPACKED_BYTES, "unpacked bytes", "Save the sheet as CSV.")
        uncalculated = b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml")
        for part in dict.fromkeys(book.namelist()):
            xml = book.read(part)
            if "worksheets/" in part:
                _check_extent(xml)
                xml = _mark_missing_results(_ERROR_TYPE.sub(b't="str"', xml), uncalculated)
            checked.writestr(part, xml)
    copy.seek(0)
    return CalamineWorkbook.from_filelike(copy)


def _check_extent(xml: bytes) -> None:
    rows = columns = 0
    step = 1 << 22
    for start in range(0, len(xml), step):
        places = _FILLED_CELL.findall(xml, start, start + step + 1_000)
        rows = max([rows, *(int(row) for row in {row for _, row in places})])
        for letters in {letters for letters, _ in places}:
            digits = (letter - ord("A") + 1 for letter in letters.upper()[::-1])
            columns = max(columns, sum(digit * 26**at for at, digit in enumerate(digits)))
    remedy = "Delete stray cells far from the table, or save the sheet as CSV."
    limits.check(rows * columns, limits.IMPLIED_CELLS, "cells on a sheet", remedy)


def _mark_missing_results(xml: bytes, uncalculated: bool) -> bytes:
    if b"f>" not in xml:
        return xml
    # XlsxWriter, and so pandas, saves 0 for every formula, and asks Excel to calculate them.
    only_zeros = uncalculated and all(
        cell["result"] in (None, b"", b"0") for cell in _FORMULA_CELL.finditer(xml)
    )

    def mark(cell: re.Match[bytes]) -> bytes:
        is_text = _TYPE.findall(cell["attributes"]) == [b"str"]
        if not only_zeros and (cell["result"] or (cell["saved"] and is_text)):
            return cell[0]
        prefix, attributes = cell["prefix"], _TYPE.sub(b"", cell["attributes"])
        value = _NO_RESULT.encode()
        return b'<%bc%b t="str"><%bv>%b</%bv>' % (prefix, attributes, prefix, value, prefix)

    return _FORMULA_CELL.sub(mark, xml)

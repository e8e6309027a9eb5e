"""CSV, TSV and UCI `.data`: cells between separators."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from repset.errors import InputError, counted, listing, warn
from repset.options import ReadOptions
from repset.tables.cells import as_text, decoded, is_text
from repset.tables.files import limits
from repset.tables.files.grid import trim_grid
from repset.tables.files.header import SAMPLE_ROWS, find_start
from repset.tables.files.table_file import TableFile
from repset.tables.files.text_file import TextStyle, join, plain_suffix, read_text, write_text

_SEPARATOR_OF = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_HEADERLESS = (".data", ".dat")
_QUOTED = r'"(?:[^"]|"")*"'
# Text that a spreadsheet would run; but not -5, +49 30 1234, @name or ==.
_FORMULA = r"^\s*(=.*[^\s=<>]|[-+@]\S*[(|])"


@dataclass(frozen=True)
class DelimitedLayout:
    suffix: str = ""
    separator: str = ","
    style: TextStyle = field(default_factory=TextStyle)
    # Per column, the header's cells with the quotes and spaces that the file gives them.
    header: dict[str, tuple[str, ...]] = field(default_factory=dict)
    always_quoted: frozenset[str] = frozenset()


class _Record(NamedTuple):
    start: int
    end: int
    fields: list[str]  # with their quotes


def read(path: Path, options: ReadOptions, named: Collection[str]) -> TableFile:
    return parse(*read_text(path, options.encoding), plain_suffix(path), options, named)


def parse(
    data: bytes, style: TextStyle, suffix: str, options: ReadOptions, named: Collection[str]
) -> TableFile:
    """Read the first rows here to find the table, and leave the rest to Arrow."""
    separator = _choose_separator(data, suffix, options.separator)
    if separator == " ":
        data = _single_spaces(data)
    sample = _sample(data, separator)
    spaced = (text for record in sample for text in record.fields[1:] if text.startswith(" "))
    if any(text.lstrip(" ").startswith('"') for text in spaced):
        # Typed as `a, "b"`: the quotes count only once they start their cell.
        data = re.sub(rf'({_QUOTED})|({re.escape(separator)}) +(?=")'.encode(), rb"\1\2", data)
        sample = _sample(data, separator)
    rows = [[_unquote(text) for text in record.fields] for record in sample]
    start = find_start(rows, options.header, named, usually_named=suffix not in _HEADERLESS)
    offset = sample[start.header[-1]].end if start.header else sample[start.body].start

    grid = trim_grid(_read_columns(data, offset, separator, start.width), start.names)
    # Only a separator at the end of each line may make header and rows differ in length.
    names = start.names
    if names and (any(names[start.width :]) or max(grid.places.values(), default=0) >= len(names)):
        raise _find_fault(data, offset, separator, len(names))

    body = [record.fields for record in sample[start.body :] if len(record.fields) == start.width]
    layout = DelimitedLayout(
        suffix,
        separator,
        style,
        grid.headings([sample[place].fields for place in start.header]),
        frozenset(name for name, at in grid.places.items() if all(r[at][:1] == '"' for r in body)),
    )
    headings = grid.headings([rows[place] for place in start.header])
    notes = style.notes + start.notes + grid.notes
    return TableFile(grid.cells, layout, notes, headings=headings, separator=separator)


def write(cells: pa.Table, path: Path, like: TableFile) -> None:
    layout = like.layout if isinstance(like.layout, DelimitedLayout) else DelimitedLayout()
    names = cells.column_names
    header = [pa.chunked_array([row], pa.string()) for row in like.header_rows(names)]
    if layout is not like.layout:
        cells = _without_formulas(cells)
        header = [_mark_as_text(row) for row in header]
    suffix = plain_suffix(path)
    if suffix != layout.suffix:
        layout = replace(layout, separator=_SEPARATOR_OF.get(suffix, layout.separator), header={})
    throughout = layout.always_quoted == set(like.cells.column_names)
    marks = f'"\r\n{layout.separator}'
    # Where an empty cell would leave no trace, it is quoted too.
    quote_empty = layout.separator == " " or len(names) == 1
    special = f"[{re.escape(marks)}]" + ("|^$" if quote_empty else "")

    def spell(column: pa.ChunkedArray, always: bool) -> pa.ChunkedArray:
        text = pc.fill_null(as_text(column), "")
        if not (always or quote_empty or _holds_any(text, marks)):
            return text
        needed = always or pc.match_substring_regex(text, special)
        return pc.if_else(needed, join('"', pc.replace_substring(text, '"', '""'), '"'), text)

    def lines_of(rows: pa.Table) -> list[str]:
        if not (layout.always_quoted or quote_empty):
            with suppress(pa.ArrowInvalid):  # some cell needs quotes
                return [_unquoted_lines(rows, layout)]
        texts = [
            spell(column, throughout or name in layout.always_quoted)
            for name, column in zip(names, rows.columns, strict=True)
        ]
        return list(join(*texts, separator=layout.separator).to_pylist())

    head = []
    for depth, row in enumerate(header):
        own = {name: spelled[depth] for name, spelled in layout.header.items()}
        head.append(layout.separator.join(map(own.get, names, spell(row, throughout).to_pylist())))
    write_text(path, layout.style, head, cells, lines_of)


def _unquoted_lines(rows: pa.Table, layout: DelimitedLayout) -> str:
    """Arrow's writer is twice as fast as joining cells, but quotes either all text or none."""
    texts = pa.table(list(map(as_text, rows.columns)), rows.column_names)
    settings = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=layout.separator, quoting_style="none"
    )
    pyarrow.csv.write_csv(texts, lines := pa.BufferOutputStream(), settings)
    return str(lines.getvalue()[:-1], "utf-8").replace("\n", layout.style.line_end)


def _choose_separator(data: bytes, suffix: str, given: str | None) -> str:
    if given is not None:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise InputError(f"--separator takes one character, tab or space, not {given!r}.")
        return separator
    # What is inside quotes says nothing of the separator, and may span many lines.
    text = re.sub(rb'(?<![^,;|\s])"(?:[^"]++|"")*+"?', b"x", data[:200_000])
    lines = [line.strip(b" ") for line in text.splitlines() if line.strip()][:SAMPLE_ROWS]

    def lines_split_alike(mark: str) -> int:
        widths = (len(line.split() if mark == " " else line.split(mark.encode())) for line in lines)
        return max(Counter(width for width in widths if width > 1).values(), default=0)

    # On a tie the rarer mark wins: in 1,5;2,5 the commas are decimal marks.
    best = max("\t;|," if suffix in _SEPARATOR_OF else "\t;|, ", key=lines_split_alike)
    found = lines_split_alike(best) >= max(1, len(lines) // 4)
    return best if found else _SEPARATOR_OF.get(suffix, ",")


def _without_formulas(cells: pa.Table) -> pa.Table:
    """Keep text from running in a spreadsheet. CSV has no type to say that it is text."""
    changed = []
    for place, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if is_text(text := decoded(column)) and (marked := _mark_as_text(text)) is not text:
            cells = cells.set_column(place, name, marked)
            changed.append(name)
    if changed:
        warn(
            f"A spreadsheet would run text in {listing(changed)} as a formula, so it is written "
            "after an apostrophe. To keep it as it is, write .xlsx or .parquet."
        )
    return cells


def _mark_as_text(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(runs := pc.match_substring_regex(text, _FORMULA)).as_py():
        return text
    return pc.if_else(runs, pc.binary_replace_slice(text, 0, 0, "'"), text)


def _holds_any(text: pa.ChunkedArray, marks: str) -> bool:
    """Search a whole column at once, which is many times faster than cell by cell."""
    content = bytes(pa.concat_arrays(text.chunks).buffers()[2] or b"")
    return any(mark in content for mark in marks.encode())


def _single_spaces(data: bytes) -> bytes:
    """Reduce the blanks that align columns to one separator each."""
    data = re.sub(rb'("[^"\r\n]*")|( )[ \t]+', rb"\1\2", data)
    return re.sub(rb"(?<![^\r\n]) | (?![^\r\n])", b"", data)


def _records(data: bytes, start: int, separator: str) -> Iterator[_Record]:
    """The rows from `start` on, slowly. Unlike the csv module, this keeps quotes and offsets."""
    mark = re.escape(separator)
    cell = re.compile(rf'("(?:[^"]++|"")*+" *?|(?!")[^{mark}\r\n]*+)({mark}|\r\n?|\n|\Z)'.encode())
    position = start
    fields: list[str] = []
    while position < len(data) or fields:
        match = cell.match(data, position)
        if match is None:
            raise InputError(
                f"A quote that opens on line {_line(data, position)} does not close at the end "
                'of its cell. Close it, write a quote inside a cell as "", or check --separator.'
            )
        limits.check_cell(len(match[1]))
        fields.append(match[1].decode())
        limits.check_columns(len(fields))
        position = match.end()
        if match[2] != separator.encode():
            yield _Record(start, position, fields)
            start, fields = position, []


def _sample(data: bytes, separator: str) -> list[_Record]:
    """The first rows: fewer where they are long."""
    sample: list[_Record] = []
    filled = 0
    for record in _records(data, 0, separator):
        sample.append(record)
        filled += any(record.fields)
        if filled == SAMPLE_ROWS or (len(sample) >= 20 and record.end > 200_000):
            break
    return sample


def _unquote(text: str) -> str:
    return text.rstrip()[1:-1].replace('""', '"') if text.startswith('"') else text


def _read_columns(data: bytes, start: int, separator: str, width: int) -> list[pa.ChunkedArray]:
    end = len(data) - len(tail := data[-1000:]) + len(tail.rstrip(b"\r\n\x1a"))
    if start >= end:
        return [pa.chunked_array([], pa.string())] * width
    body = pa.py_buffer(data)[start:end]
    has_quotes = data.find(b'"', start) >= 0
    if has_quotes and not _quotes_close(body, separator):
        raise _find_fault(data, start, separator, width)
    names = [str(place) for place in range(width)]
    block_size = 2**25 if width > 200 else 2**22
    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: (
                    "error" if row.text.strip(f"{separator} \t") else "skip"
                ),
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        raise _find_fault(data, start, separator, width) from None
    columns = table.columns
    del table  # so that each column in one piece can reuse the memory of the one before
    for place, column in enumerate(columns):
        if column.nbytes > limits.CELL_BYTES:
            limits.check_cell(pc.max(pc.binary_length(column)).as_py())
        if column.num_chunks > 1:
            columns[place] = pa.table([column], [""]).combine_chunks()[0]
    return list(columns)


def _quotes_close(body: pa.Buffer, separator: str) -> bool:
    """Arrow lets a stray quote swallow the rows after it, so look for one first."""
    mark = re.escape(separator)
    cell = rf'(?:{_QUOTED} *|[^"{mark}\r\n][^{mark}\r\n]*)?'
    offsets = pa.array([0, len(body)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return bool(pc.match_substring_regex(whole, rf"^(?:{cell}[{mark}\r\n])*{cell}$")[0].as_py())


def _find_fault(data: bytes, start: int, separator: str, width: int) -> InputError:
    for record in _records(data, start, separator):
        if len(record.fields) != width and any(map(str.strip, record.fields)):
            return InputError(
                f"Line {_line(data, record.start)} has {counted(len(record.fields), 'cell')} "
                f"where {width:,} are expected. Mend or remove that line, quote cells that hold "
                f"{separator!r}, or give --separator if that is not the separator."
            )
    return InputError("Its rows are too long or uneven to read. Check --separator.")


def _line(data: bytes, position: int) -> int:
    before = data[:position]
    return 1 + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")

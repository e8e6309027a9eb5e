"""Weka's `.arff`, and `.dat`: KEEL's dialect of it, or else plain separated text."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import InputError, listing
from repset.options import ReadOptions
from repset.tables.cells import as_text
from repset.tables.files import arff_syntax as syntax
from repset.tables.files import arff_writer, delimited, limits
from repset.tables.files.arff_syntax import ArffLayout, Attribute
from repset.tables.files.table_file import TableFile
from repset.tables.files.text_file import plain_suffix, read_text
from repset.tables.naming import distinct_names
from repset.tables.schema import Kind, Role

_Lines = Iterator[tuple[int, str]]


def read(path: Path, options: ReadOptions, named: Collection[str]) -> TableFile:
    data, style = read_text(path, options.encoding)
    keel = plain_suffix(path) == ".dat"
    if keel and not re.match(rb"(?i)(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)", data):
        return delimited.parse(data, style, ".dat", options, named)
    layout = ArffLayout(keel, style)
    lines = enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1)
    _read_head(lines, layout)
    sparse_rows = len(re.findall(rb"[\r\n][ \t]*\{", data))
    remedy = "Every cell of a sparse file is held in memory; use fewer rows or attributes."
    limits.check(sparse_rows * len(layout.attributes), limits.IMPLIED_CELLS, "cells", remedy)
    *words, weights = _read_rows(lines, layout)

    columns, notes = {}, list(style.notes)
    for (name, attribute), column in zip(layout.attributes.items(), words, strict=True):
        spellings = layout.spellings.setdefault(name, {})
        columns[name] = _unquote(column, spellings)
        if attribute.kind == "date":
            if (dates := _read_dates(columns[name], attribute, spellings)) is None:
                notes.append(f"The dates in {name!r} are not read by their declared pattern.")
            else:
                columns[name] = dates
    declared = _declared(layout)
    if weights.null_count < len(weights):
        name = "weight"
        while name in map(str.casefold, columns):
            name = f"row_{name}"
        columns[name], declared[name] = pc.fill_null(weights, "1"), Role.WEIGHT
    return TableFile(pa.table(columns), layout, tuple(notes), declared)


def write(cells: pa.Table, path: Path, like: TableFile) -> None:
    dat = plain_suffix(path) == ".dat"
    if dat and isinstance(like.layout, delimited.DelimitedLayout) and like.layout.suffix == ".dat":
        delimited.write(cells, path, like)
    else:
        arff_writer.write(cells, path, like, keel=dat)


def _declared(layout: ArffLayout) -> dict[str, Kind | Role]:
    attributes = layout.attributes
    declared: dict[str, Kind | Role] = {
        name: Kind.CATEGORY for name, its in attributes.items() if its.kind in ("nominal", "string")
    }
    # Where one of KEEL's two lists is missing, it stands for all the other attributes.
    if len(layout.lists) == 2:
        listed = {name.casefold() for names in layout.lists.values() for name in names}
        unlisted = [name for name, its in attributes.items() if its.name.casefold() not in listed]
        if unlisted and (unknown := listed - {its.name.casefold() for its in attributes.values()}):
            raise InputError(
                f"@inputs or @outputs names {listing(sorted(unknown))}, which no @attribute "
                f"declares, and not {listing(unlisted)}. Correct the names."
            )
        declared |= dict.fromkeys(unlisted, Role.IGNORED)
    return declared


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number}: {error}") from None


def _read_head(lines: _Lines, layout: ArffLayout) -> None:
    found: dict[int, Attribute] = {}
    for number, text in lines:
        layout.head.append(text.removesuffix("\n"))
        line = syntax.without_comment(text, layout.keel)
        with _on_line(number):
            if line.lower() == "@data" and found:
                names = distinct_names([attribute.name for attribute in found.values()])
                layout.attributes = dict(zip(names, found.values(), strict=True))
                layout.declared_at = dict(zip(names, found, strict=True))
                return
            if line.lower().startswith("@attribute"):
                found[number - 1] = syntax.parse_attribute(line)
                limits.check_columns(len(found))
            elif match := re.fullmatch(r"(?i)(@input|@output)s?(.*)", line):
                names = list(filter(None, syntax.split_values(match[2])))
                layout.lists[f"{match[1].lower()}s"] = list(map(syntax.unquote, names))
            elif line and not line.lower().startswith("@relation"):
                raise InputError(
                    f"Found {line[:40]!r} where @relation, @attribute lines and then @data are "
                    "expected. Check that the file's extension fits its format."
                )
    raise InputError("It has no @data line. Check that it was saved whole.")


def _read_rows(lines: _Lines, layout: ArffLayout) -> list[pa.ChunkedArray]:
    """Each attribute's values as spelled, and last the weights."""
    defaults = [attribute.omitted_value for attribute in layout.attributes.values()]

    def rows() -> Iterator[list[str | None]]:
        first = True
        for number, text in lines:
            if line := syntax.without_comment(text, layout.keel):
                with _on_line(number):
                    values, weight = syntax.parse_row(line, defaults)
                if first:
                    layout.sparse, first = line.startswith("{"), False
                    layout.separator = ", " if line.count(", ") == line.count(",") > 0 else ","
                yield [*values, weight]

    chunks: list[list[pa.Array]] = [[] for _ in range(len(defaults) + 1)]
    source = rows()
    while batch := list(islice(source, max(100, 500_000 // len(defaults)))):
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(values, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _unquote(words: pa.ChunkedArray, spellings: dict[str | None, str]) -> pa.ChunkedArray:
    """A column's values without their quotes. Records in `spellings` how they were written."""
    limits.check_cell(pc.max(pc.binary_length(words)).as_py() or 0)
    if pc.any(pc.equal(words, "<null>")).as_py():
        spellings[None] = "<null>"
    text = pc.if_else(pc.is_in(words, pa.array(syntax.MISSING)), None, words)
    quoted = text.filter(pc.match_substring_regex(text, "^['\"]")).unique()
    if not len(quoted):
        return text
    values = [syntax.unquote(word) for word in quoted.to_pylist()]
    spellings.update(zip(values, quoted.to_pylist(), strict=True))
    return pc.coalesce(pc.take(pa.array(values), pc.index_in(text, quoted)), text)


def _read_dates(
    text: pa.ChunkedArray, attribute: Attribute, spellings: dict[str | None, str]
) -> pa.ChunkedArray | None:
    """The dates, by the declared pattern; or None if that takes more than strptime knows."""
    if (pattern := attribute.date_format) is None:
        return None
    distinct = text.unique().drop_null()
    cells, moments = distinct.to_pylist(), []
    for cell in cells:
        try:
            offset = re.sub(r"(GMT|UTC)([-+]\d\d:?\d\d)?", lambda zone: zone[2] or "Z", cell)
            moments.append(datetime.strptime(offset if "%z" in pattern else cell, pattern))
        except ValueError:
            if "%z" in pattern:  # a zone's name, such as PST
                return None
            raise InputError(
                f"Column {attribute.name!r} holds {cell[:60]!r}, which does not fit its declared "
                f"pattern {attribute.date_pattern!r}. Correct the value or the pattern."
            ) from None
    dates = pa.array(moments, pa.timestamp("us", "UTC" if "%z" in pattern else None))
    if not re.search("%[HIMSz]", pattern):
        dates = dates.cast(pa.date32())
    elif not re.search("%[YyBbmdjz]", pattern):
        dates = dates.cast(pa.time64("us"))
    words = [spellings.get(cell) or syntax.quote(cell) for cell in cells]
    spellings.update(zip(as_text(pa.chunked_array([dates])).to_pylist(), words, strict=True))
    return pc.take(dates, pc.index_in(text, distinct))

"""Text files as UTF-8 in memory, and back to their own encoding, line ends and packing."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import InputError
from repset.tables.files import limits

_MARK = "\ufeff"
_BATCH_CELLS, _BATCH_BYTES = 1_000_000, 200_000_000


@dataclass(frozen=True)
class TextStyle:
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    line_end: str = "\n"

    @property
    def notes(self) -> tuple[str, ...]:
        if self.encoding != "cp1252":
            return ()
        return ("The text was read as Windows-1252; give --encoding if letters look wrong.",)


def plain_suffix(path: Path) -> str:
    """The extension under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str | None) -> tuple[bytes, TextStyle]:
    """A file's text as UTF-8 without a byte-order mark, and how the file stored it."""
    data = _unpack(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    data, encoding = _as_utf8(data, encoding)
    if (nul := data.find(b"\0")) >= 0:
        if (line := data.count(b"\n", 0, nul) + 1) == 1:
            raise _not_text()
        raise InputError(f"Line {line:,} holds a NUL character, which is not text. Remove it.")
    line_end = re.search(rb"\r*\n|\r", data)
    marked = data.startswith(codecs.BOM_UTF8)
    style = TextStyle(encoding, marked, line_end[0][-2:].decode() if line_end else "\n")
    return data.removeprefix(codecs.BOM_UTF8), style


def write_text(
    path: Path,
    style: TextStyle,
    head: list[str],
    cells: pa.Table,
    lines_of: Callable[[pa.Table], list[str]],
) -> None:
    """Write the lines of `head`, then the rows, turned into lines a batch at a time."""

    def pieces() -> Iterator[str]:
        mark = _MARK if style.byte_order_mark else ""
        yield mark + "".join(line + style.line_end for line in head)
        for rows in _batches(cells):
            yield style.line_end.join([*lines_of(rows), ""])

    # No time stamp in the gzip header, so that a run repeats byte for byte.
    packed = path.suffix.lower() == ".gz"
    with gzip.GzipFile(path, "wb", compresslevel=3, mtime=0) if packed else path.open("wb") as file:
        try:
            file.writelines(codecs.iterencode(pieces(), style.encoding))
        except UnicodeEncodeError as error:
            raise InputError(
                f"The input's encoding, {style.encoding}, has no {error.object[error.start]!r}. "
                "Save the input as UTF-8."
            ) from None


def join(*parts: pa.ChunkedArray | str, separator: str = "") -> pa.ChunkedArray:
    """Join columns of text, and constants, row by row."""
    return pc.binary_join_element_wise(*parts, separator)


def _batches(cells: pa.Table) -> Iterator[pa.Table]:
    start, step = 0, max(1_000, _BATCH_CELLS // max(1, cells.num_columns))
    is_large = cells.get_total_buffer_size() > _BATCH_BYTES
    while start < cells.num_rows:
        rows = cells.slice(start, step)
        while is_large and rows.nbytes > _BATCH_BYTES and rows.num_rows > 100:
            rows = rows.slice(0, rows.num_rows // 2)
        yield rows
        start += rows.num_rows


def _as_utf8(data: bytes, given: str | None) -> tuple[bytes, str]:
    """The text, and its encoding: the one given, or else UTF-16 if marked, UTF-8 or cp1252."""
    is_marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        names = [given or "utf-16"] if given or is_marked else ["utf-8", "cp1252"]
        for encoding in (codecs.lookup(name).name.removesuffix("-sig") for name in names):
            if encoding in ("utf-16", "utf-32"):
                # With its byte order named, a codec leaves the mark to us.
                encoding += "-be" if data.startswith(_MARK.encode(f"{encoding}-be")) else "-le"
            with suppress(UnicodeError):
                is_ascii = encoding == "utf-8" and data.isascii()
                return data if is_ascii else data.decode(encoding).encode(), encoding
    except LookupError:
        raise InputError(
            f"There is no text encoding {given!r}. Give --encoding a name such as utf-8, "
            "cp1250 or shift_jis."
        ) from None
    if len(names) == 1:
        raise InputError(f"It is not {encoding} text. Give the right --encoding.")
    raise _not_text()


def _not_text() -> InputError:
    return InputError(
        "It is not text in UTF-8, UTF-16 or Windows-1252. Check that its extension fits its "
        "format, or give --encoding."
    )


def _unpack(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Measure first, in constant memory.
            size = file.seek(limits.UNPACKED_BYTES + 1)
            limits.check(size, limits.UNPACKED_BYTES, "unpacked bytes", "Unpack it first.")
            file.rewind()
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            "It is not a whole gzip file. Fetch it again, or drop .gz from its name if it is "
            "already unpacked."
        ) from None

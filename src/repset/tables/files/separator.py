"""Which character separates the cells of a text file."""

import re

import clevercsv

from repset.errors import InputError

SEPARATOR_OF = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def choose_separator(data: bytes, suffix: str, given: str | None) -> str:
    if given is not None:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise InputError(f"--separator takes one character, tab or space, not {given!r}.")
        return separator
    # What is inside quotes says nothing of the separator, and may span many lines.
    text = data[:200_000].decode(errors="ignore")
    lines = re.sub(r'(?<![^,;|\s])"(?:[^"]++|"")*+"?', '"x"', text).splitlines()
    length = max(map(len, lines[:50]), default=0) + 1
    lines = lines[: min(50, max(3, 20_000 // length))]
    # A mark that the header lacks, while another is on every line, belongs to the cells.
    on = {mark: {at for at, line in enumerate(lines) if mark in line} for mark in ",;\t|"}
    candidates = [mark for mark in on if not any(on[mark] < other for other in on.values())]
    candidates += [] if suffix in SEPARATOR_OF else [" "]
    sample = "\n".join(lines)
    if " " in candidates:
        sample = re.sub(r"(?m)^ +| +$", "", re.sub(r" +", " ", sample))
    # CleverCSV takes quadratic time in the length of a cell.
    marks = re.escape("".join(candidates))
    sample = re.sub(rf'([^{marks}"\n]{{40}})[^{marks}"\n]+', r"\1", sample)
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        raise InputError("Its separator is unclear. Give --separator.")
    return str(dialect.delimiter) or SEPARATOR_OF.get(suffix, ",")

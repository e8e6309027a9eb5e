"""Writing Weka's ARFF and KEEL's dialect of it."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from repset.errors import listing, warn
from repset.tables.cells import BLANKS, as_text, in_one_piece, is_text, tidy, without_empties
from repset.tables.files.arff_syntax import ArffLayout, Attribute, keel_value, quote
from repset.tables.files.table_file import TableFile
from repset.tables.files.text_file import join, write_text
from repset.tables.naming import distinct_names
from repset.tables.number_formats import NumberText
from repset.tables.schema import Kind, Role


def write(cells: pa.Table, path: Path, like: TableFile, *, keel: bool) -> None:
    if isinstance(like.layout, ArffLayout):
        layout, source = like.layout, like.cells
    else:
        layout = ArffLayout(keel)
        cells, source = like.with_types(cells), like.with_types(like.cells)
        _warn_of_numbers_as_text(source, like)
    if layout.keel != keel:
        layout = replace(layout, keel=keel, head=[], spellings={}, sparse=False)
    if keel and not layout.head:
        cells, source = _trimmed(cells), _trimmed(source)
    # KEEL has no row weights, so there they stay a column.
    weights = like.weights if like.weights in cells.column_names and not keel else None

    attributes, whole = {}, {}
    known = set(source.column_names)
    for name in cells.column_names:
        if name != weights:
            # Declared from the whole source, since Weka needs training and test files to agree.
            whole[name] = source[name] if name in known else cells[name]
            attribute = layout.attributes.get(name) or _infer(name, whole[name])
            attributes[name] = _covering(attribute, [whole[name], cells[name]], keel)

    def lines_of(rows: pa.Table) -> list[str]:
        words = [_spell(rows[name], name, its, layout) for name, its in attributes.items()]
        if layout.sparse and not keel:
            lines = _sparse_lines(words, list(attributes.values()), layout.separator)
        else:
            lines = join(*words, separator=layout.separator)
        if weights is not None:
            weight = pc.fill_null(as_text(rows[weights]), "1")
            weighted = join(lines, layout.separator, "{", weight, "}")
            lines = pc.if_else(pc.is_in(weight, pa.array(["1", ""])), lines, weighted)
        return list(lines.to_pylist())

    write_text(path, layout.style, _head(attributes, whole, layout, like), cells, lines_of)


def _head(
    attributes: dict[str, Attribute],
    columns: dict[str, pa.ChunkedArray],
    layout: ArffLayout,
    like: TableFile,
) -> list[str]:
    """The lines down to @data: the source's own where they still hold."""
    keeps_head = bool(layout.head) and layout.attributes.keys() <= attributes.keys()
    own = layout.attributes if keeps_head else {}
    added = [name for name in attributes if name not in own]
    titles = {name: quote(its.name) for name, its in own.items()}
    titles |= _keel_names(added) if layout.keel else {name: quote(name) for name in added}

    def declaration(name: str) -> str:
        kind = _type_of(attributes[name], columns[name], _speller(name, layout), layout.keel)
        return f"@attribute {titles[name]} {kind}"

    head = layout.head.copy() if keeps_head else ["@relation table", "@data"]
    for name in own:
        if own[name] != attributes[name]:
            head[layout.declared_at[name]] = declaration(name)
    end = max((layout.declared_at[name] for name in own), default=0) + 1
    head[end:end] = map(declaration, added)
    if layout.keel and added:
        # KEEL would take a column that we add for an input or an output, unless both are listed.
        lists = _keel_lists(titles, layout.lists if keeps_head else {}, like)
        head[-1:-1] = [f"{keyword} {', '.join(names)}" for keyword, names in lists.items()]
    return head


def _trimmed(table: pa.Table) -> pa.Table:
    """Text as both KEEL and repset take it: without surrounding space, and with ? as missing."""
    columns = [
        tidy(in_one_piece(each), BLANKS) if is_text(each) else each for each in table.columns
    ]
    return pa.table(columns, table.column_names)


def _keel_names(names: list[str]) -> dict[str, str]:
    """KEEL ends a name at a space or a bracket, and has no quotes."""
    plain = distinct_names([re.sub(r"""[\s,\[\]{}@]|^['"]|^$""", "_", name) for name in names])
    if changed := [old for old, new in zip(names, plain, strict=True) if old != new]:
        warn(f"KEEL cannot read names such as {listing(changed)}, so they have underscores.")
    return dict(zip(names, plain, strict=True))


def _keel_lists(
    titles: dict[str, str], present: dict[str, list[str]], like: TableFile
) -> dict[str, list[str]]:
    """The names for @inputs and @outputs, unless the source has that line."""
    roles = {name: role for name, role in like.declared.items() if isinstance(role, Role)}
    roles |= {column.name: column.role for column in (like.schema.columns if like.schema else ())}
    target = [title for name, title in titles.items() if roles.get(name) is Role.TARGET]
    used = (None, Role.FEATURE, Role.CONSTANT, Role.TARGET)
    usable = {name for name in like.cells.column_names if roles.get(name) in used}
    names = [title for name, title in titles.items() if name in usable] or list(titles.values())
    if "@inputs" in present:
        outputs = [name for name in names if name not in present["@inputs"]]
    else:
        outputs = present.get("@outputs") or target or names[-1:]
    lists = {"@inputs": [name for name in names if name not in outputs], "@outputs": outputs}
    return {keyword: names for keyword, names in lists.items() if keyword not in present}


def _warn_of_numbers_as_text(source: pa.Table, like: TableFile) -> None:
    """Other formats leave the reader to decide what text holds, but ARFF declares it."""
    names = [
        name
        for name, (column, kind) in like.text_columns.items()
        if column.kind is Kind.NUMBER and kind is None and not column.lenient
        if pc.any(pc.match_substring_regex(source[name], r"\d")).as_py()
    ]
    if names:
        warn(
            f"The numbers in {listing(names)} are declared as text, since their cells hold more "
            "than a plain number, such as a unit or leading zeros. Weka will not see numbers there."
        )


def _infer(name: str, column: pa.ChunkedArray) -> Attribute:
    kind = column.type
    if pa.types.is_integer(kind):
        return Attribute(name, "integer")
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Attribute(name, "numeric")
    if pa.types.is_date(kind):
        return Attribute(name, "date", date_pattern="yyyy-MM-dd")
    if pa.types.is_timestamp(kind):
        if pc.all(pc.equal(pc.subsecond(column), 0)).as_py() and not kind.tz:
            return Attribute(name, "date")
        return Attribute(name, "string")
    # Most of Weka's learners refuse strings, so only free text and identifiers are declared so.
    levels = pc.count_distinct(as_text(column)).as_py()
    return Attribute(name, "nominal" if 0 < levels <= max(1_000, len(column) // 2) else "string")


def _covering(attribute: Attribute, columns: list[pa.ChunkedArray], keel: bool) -> Attribute:
    """The attribute, with every value that occurs among those that it lists."""
    if keel and attribute.kind in ("string", "date"):
        attribute = replace(attribute, kind="nominal")
    if attribute.kind != "nominal":
        return attribute
    occurring = {value for column in columns for value in as_text(column).unique().to_pylist()}
    extra = sorted(occurring - {None, "", *attribute.values})
    return replace(attribute, values=(*attribute.values, *extra))


def _type_of(
    attribute: Attribute, column: pa.ChunkedArray, spell: Callable[[str], str], keel: bool
) -> str:
    if attribute.kind == "nominal":
        return "{" + ",".join(map(spell, attribute.values)) + "}"
    if attribute.kind == "date":
        return f"date {quote(attribute.date_pattern)}"
    if not keel:
        return attribute.kind
    numbers = NumberText().read(as_text(column).combine_chunks())
    kind, number = ("integer", int) if attribute.kind == "integer" else ("real", float)
    if not len(numbers := numbers[np.isfinite(numbers)]):
        return kind
    return f"{kind} [{number(numbers.min())}, {number(numbers.max())}]"


def _speller(name: str, layout: ArffLayout) -> Callable[[str], str]:
    """How to write a column's values: as the source did, or else as the dialect needs."""
    known = layout.spellings.get(name, {})
    return lambda text: known.get(text) or (keel_value(text, name) if layout.keel else quote(text))


def _spell(
    column: pa.ChunkedArray, name: str, attribute: Attribute, layout: ArffLayout
) -> pa.ChunkedArray:
    known, spell = layout.spellings.get(name, {}), _speller(name, layout)
    text = as_text(column)
    if pa.types.is_floating(column.type):
        text = pc.replace_substring(text, "inf", "Infinity")
    # An empty text is a missing value, unless the source itself held one.
    if "" not in known:
        text = without_empties(text)
    candidates = text
    if attribute.kind in ("numeric", "integer") and known.keys() <= {None}:
        candidates = text.filter(pc.match_substring_regex(text, r"[^-+.\w]"))
    values = candidates.drop_null().unique()
    if attribute.kind == "date" and pa.types.is_temporal(column.type):
        dates = column.take(pc.index_in(values, text)).to_pylist()
        pairs = zip(values.to_pylist(), dates, strict=True)
        words = [known.get(value) or quote(_spell_date(each, attribute)) for value, each in pairs]
    else:
        words = list(map(spell, values.to_pylist()))
    spelled = pc.take(pa.array(words, pa.string()), pc.index_in(text, values))
    return pc.coalesce(spelled, text, known.get(None, "?"))


def _spell_date(value: date | time, attribute: Attribute) -> str:
    # Java counts milliseconds. Zoned dates are held in UTC, which its X spells Z.
    pattern = (attribute.date_format or "").replace("%f", value.strftime("%f")[:3])
    pattern = pattern.replace("%Y", value.strftime("%Y").zfill(4))
    return value.strftime(pattern.replace("%z", "Z") if "X" in attribute.date_pattern else pattern)


def _sparse_lines(
    words: list[pa.ChunkedArray], attributes: list[Attribute], separator: str
) -> pa.ChunkedArray:
    entries = []
    for index, (column, attribute) in enumerate(zip(words, attributes, strict=True)):
        entry = join(f"{separator}{index} ", column)
        omitted = attribute.omitted_value
        # A missing value is always written out: Weka would read an omitted one as a value.
        entries.append(
            entry if omitted == "?" else pc.if_else(pc.equal(column, omitted), "", entry)
        )
    return join("{", pc.utf8_ltrim(join(*entries), separator), "}")

"""A MkDocs hook that completes the method catalogue and the API reference from the code."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from typing import Any

import docstring_parser

import repset
from repset.catalog import description, parameters_of, samplers
from repset.splitting import SPLITTERS

METHODS = [*samplers().values(), *SPLITTERS.values()]
SHARED = ("categorical", "numeric", "ignore", "metric", "scale", "n_jobs", "random_state")
SECTIONS = {
    "catalog": "Samplers",
    "sampler": "Samplers",
    "splitting": "Splits",
    "classifiers": "Models",
    "ensembles": "Models",
    "evaluation": "Measures and tests",
    "workflow": "Whole jobs",
    "errors": "Errors",
}


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    write = {"methods.md": catalogue, "api.md": api}.get(page.file.src_uri)
    return "\n\n".join([markdown, *write()]) if write else markdown


def catalogue() -> Iterator[str]:
    for job in ("balance", "select", "split"):
        yield f"## repset {job}"
        yield table(
            ("Method", "What it does"),
            [
                (f"[`{cls.name}`](#{cls.__name__.lower()})", prose(description(cls)[0]))
                for cls in METHODS
                if job in cls.jobs
            ],
        )
    yield "## Each method"
    for cls in METHODS:
        yield f"### {cls.__name__}"
        yield ", ".join(f"`repset {job} --method {cls.name}`" for job in cls.jobs)
        yield from describe(cls)
        if getattr(cls, "row_limit", None):
            yield f"It takes up to {cls.row_limit:,} rows. For more, use `{cls.beyond_limit}`."


def api() -> Iterator[str]:
    sections = defaultdict(list, {title: [] for title in SECTIONS.values()})
    for member in (getattr(repset, name) for name in repset.__all__):
        if callable(member) and member not in METHODS:
            sections[SECTIONS[member.__module__.split(".")[1]]].append(member)
    for title, members in sections.items():
        if members:
            yield f"## {title}"
        for member in members:
            yield f"### {member.__name__}"
            yield from describe(member)
            if inspect.isclass(member):
                yield from public_methods(member)


def describe(member: Any) -> Iterator[str]:
    """The signature of a function, its docstring, and tables of parameters and attributes."""
    if inspect.isfunction(member):
        yield f"```python\nrepset.{call(member)}\n```"
    yield from map(prose, description(member))
    documented = docstring_parser.parse(inspect.getdoc(member) or "").params
    if is_dataclass(member):
        parameters = parameters_of(member)
        own = [
            (f"`{name}`", f"`{default!r}`", prose(text))
            for name, default, text in parameters
            if name not in SHARED
        ]
        yield table(("Parameter", "Default", "Meaning"), own)
        if shared := [f"`{p.name}={p.default!r}`" for p in parameters if p.name in SHARED]:
            yield f"[Shared parameters](methods.md#shared-parameters): {', '.join(shared)}."
    for kind, heading in (("param", "Parameter"), ("attribute", "Attribute")):
        if kind == "attribute" or not is_dataclass(member):
            rows = [entry for entry in documented if entry.args[0] == kind]
            yield table(
                (heading, "Meaning"), [(f"`{r.arg_name}`", prose(r.description)) for r in rows]
            )


def public_methods(cls: type) -> Iterator[str]:
    """The class's own methods, and the usual ones that it inherits."""
    rows = [
        (f"`{call(method)}`", prose(" ".join(description(method))))
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_")
        and method.__module__.startswith("repset")
        and (name in vars(cls) or name in ("fit", "predict", "predict_proba", "split"))
    ]
    yield table(("Method", "What it does"), rows)


def call(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{function.__name__}{inspect.Signature(plain)}"


def prose(text: str | None) -> str:
    """Docstring text in which, outside backticks, nothing is taken for markup."""
    parts = (text or "").split("`")
    parts[::2] = [re.sub(r"[*|\[]", r"\\\g<0>", part).replace("<", "&lt;") for part in parts[::2]]
    return "`".join(parts)


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [" | ".join(" ".join(cell.split()) for cell in row) for row in rows]
    rule = " | ".join("---" for _ in header)
    return "\n".join(f"| {line} |" for line in [" | ".join(header), rule, *lines]) if lines else ""

"""Names with parameters, as a user types them: `enn:n_neighbors=5:metric=hvdm`."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Any

from repset.errors import InputError

WORDS = {"none": None, "true": True, "false": False}


def usual_spelling(name: object) -> str:
    """In lower case, with hyphens: `KNN_Und` is `knn-und`."""
    return str(name).strip().lower().replace("_", "-")


def literal(text: str) -> Any:
    """A Python literal, or else a word."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return WORDS.get(text.lower(), text)


def parse_pairs(pairs: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs as keyword arguments.

    >>> parse_pairs(["n-neighbors=5", "metric=hvdm"])
    {'n_neighbors': 5, 'metric': 'hvdm'}
    """
    parameters = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}.")
        parameters[key.replace("-", "_")] = literal(text)
    return parameters


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name, in its usual spelling unless it is an import path, and the parameters."""
    name, *settings = re.split(r"[:,]\s*(?=[\w-]+\s*=)", spec.strip())
    if ":" in name or "=" in name:
        raise InputError(f"Write parameters as NAME:KEY=VALUE:KEY=VALUE, not {spec!r}.")
    return name if is_import_path(name) else usual_spelling(name), parse_pairs(settings)


def is_import_path(name: str) -> bool:
    return "." in name and all(map(str.isidentifier, name.split(".")))


def by_label(given: Any) -> dict[str, Any]:
    """Specs or objects by the names that results give them.

    `given` is one, a list, or a mapping that names them. Text may join specs by commas.
    """
    if isinstance(given, Mapping):
        return {str(label): item for label, item in given.items()}
    labelled: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        for one in _split(item) if isinstance(item, str) else [item]:
            label = _label(one)
            if label in labelled and not isinstance(one, str):
                label = f"{label} #{len(labelled) + 1}"
            labelled[label] = one
    return labelled


def _split(text: str) -> Iterable[str]:
    """A comma separates two specs, unless it is inside brackets or a KEY= follows it."""
    spec = ""
    for piece in re.split(r",(?!\s*[\w-]+\s*=)", text):
        spec = f"{spec},{piece}" if spec else piece.strip()
        if spec and sum(map(spec.count, "[({")) <= sum(map(spec.count, "])}")):
            yield spec
            spec = ""
    if spec:
        raise InputError(f"A bracket is left open in {spec!r}.")


def _label(item: Any) -> str:
    if not isinstance(item, str):
        class_name = type(item).__name__
        return class_name if hasattr(item, "predict") else str(getattr(item, "name", class_name))
    return parse_spec(item)[0] + "".join(item.partition(":")[1:])

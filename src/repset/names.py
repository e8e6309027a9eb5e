"""The names of methods and measures, however a user spells them."""

from collections.abc import Mapping
from typing import TypeVar

from repset.errors import unknown

Named = TypeVar("Named")


def usual_spelling(name: object) -> str:
    """In lower case, with hyphens: `KNN_Und` is `knn-und`."""
    return str(name).strip().lower().replace("_", "-")


def look_up(kind: str, name: object, known: Mapping[str, Named]) -> Named:
    """What is known by this name, in any case, and with hyphens or underscores."""
    wanted = usual_spelling(name)
    for key, named in known.items():
        if usual_spelling(key) == wanted:
            return named
    raise unknown(kind, name, known)

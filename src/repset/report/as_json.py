"""A document's facts as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

VERSION = 1


def to_json(facts: Mapping[str, Any]) -> str:
    return json.dumps(_plain({"version": VERSION, **facts}), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """Built-in types only, with null for what is not a finite number."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)

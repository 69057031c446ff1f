"""Reading a manifest's settings out of a host's config, and nothing else of it."""

import json
import math
import numbers
import operator
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import islice
from typing import Any

# One more than the client keeps, so that it can tell that a list was cut.
MAX_ITEMS = 257
MAX_DEPTH = 3
# No word of a manifest is longer.
MAX_CHARS = 256

_MISSING = object()
# No setting permits an object, so the client counts this as a value that it left out.
_UNUSABLE: dict[str, object] = {}


def read(config: object, paths: Iterable[str], strict: bool) -> str:
    """The value at each dotted path that `config` has, as one flat JSON object."""
    found = {}
    for path in paths:
        try:
            value = _value_at(config, path)
            if value is not _MISSING:
                found[path] = _plain(value, MAX_DEPTH)
        except Exception:
            if strict:
                raise
            found[path] = _UNUSABLE
    return json.dumps(found)


def _value_at(value: object, path: str) -> object:
    if isinstance(value, Mapping) and path in value:
        return value[path]
    for name in path.split("."):
        if isinstance(value, Mapping):
            value = value.get(name, _MISSING)
        else:
            value = getattr(value, name, _MISSING)
        if value is _MISSING:
            break
    return value


def _plain(value: Any, depth: int) -> object:
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return value if len(value) <= MAX_CHARS and value.isprintable() else _UNUSABLE
    if isinstance(value, numbers.Integral):
        whole = operator.index(value)
        return whole if -(1 << 63) <= whole < 1 << 64 else _UNUSABLE
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else _UNUSABLE
    if isinstance(value, list | tuple | set | frozenset) and depth > 0:
        items = [_plain(item, depth - 1) for item in islice(value, MAX_ITEMS)]
        # A set's order differs from one process to the next.
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    return _UNUSABLE

"""The JSON Schema of a dataclass or a Pydantic model, as far as a manifest needs one.

Pydantic's own schema will not do: it names fields by their aliases, where settings are read by
attribute, and it fails on a type such as `torch.dtype`, which engines' configs are full of.
"""

import dataclasses
import types
from collections import abc
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from hushbeat._manifest import PRIVATE

Schema = dict[str, Any]

_SCALARS = {bool: "boolean", int: "integer", float: "number", type(None): "null"}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Set)


def of_class(config: type) -> Schema:
    if _fields(config) is None:
        raise ValueError(f"{config!r} is neither a dataclass nor a Pydantic model")
    return _of(config, ())


def _of(annotation: Any, enclosing: tuple[type, ...]) -> Schema:
    """An empty schema permits nothing, which is right for a string, a path or a map."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        is_private = any(mark is PRIVATE for mark in arguments)
        return {} if is_private else _of(arguments[0], enclosing)
    if origin is Literal:
        return _one_of(arguments)
    if origin in (Union, types.UnionType):
        return {"anyOf": [_of(member, enclosing) for member in arguments]}
    if origin in _LISTS:
        return {"type": "array", "prefixItems": [_of(item, enclosing) for item in arguments]}
    # `NewType` and the `type` statement wrap what they name.
    for wrapped in ("__supertype__", "__value__"):
        if hasattr(annotation, wrapped) and annotation not in enclosing:
            return _of(getattr(annotation, wrapped), (*enclosing, annotation))
    if not isinstance(annotation, type) or annotation in enclosing:
        return {}
    if annotation in _SCALARS:
        return {"type": _SCALARS[annotation]}
    if issubclass(annotation, Enum):
        return _one_of(tuple(annotation))
    fields = (_fields(annotation) or {}).items()
    return {"properties": {name: _of(field, (*enclosing, annotation)) for name, field in fields}}


def _one_of(members: tuple[object, ...]) -> Schema:
    values = [member.value if isinstance(member, Enum) else member for member in members]
    words = [value for value in values if type(value) in (str, int)]
    others = [_SCALARS[type(value)] for value in values if type(value) in (bool, type(None))]
    return {"anyOf": [{"enum": words}, {"type": others}]}


def _fields(config: type) -> dict[str, Any] | None:
    """Each field's annotation, if `config` has fields."""
    if dataclasses.is_dataclass(config):
        try:
            hints = get_type_hints(config, include_extras=True)
        except NameError as error:
            raise ValueError(
                f"the annotations of {config.__name__} need an import: {error}"
            ) from error
        return {field.name: hints[field.name] for field in dataclasses.fields(config)}
    model_fields = getattr(config, "model_fields", None)
    if model_fields is None:
        return None
    return {name: field.rebuild_annotation() for name, field in model_fields.items()}

"""Checking plain data from a file against its declared type. Fields that the type does not know are kept."""

import math
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

Record = dict[str, Any]


def conformed(value: Any, kind: Any, path: str = "it") -> Any:
    """A copy of `value`, which must be of `kind`: a TypedDict, a list or dictionary of kinds, or a plain type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or (value is None and NoneType in arguments):
        return value
    if origin is UnionType:
        return conformed(value, arguments[0], path)
    if origin is list and isinstance(value, list | tuple):
        return [conformed(item, arguments[0], f"{path}[{index}]") for index, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {name: conformed(item, arguments[1], f"{path}.{name}") for name, item in value.items()}
    if is_typeddict(kind) and isinstance(value, dict):
        if missing := kind.__required_keys__ - value.keys():
            raise ValueError(f"{path} has no {min(missing)}")
        return {name: conformed(item, _fields(kind).get(name, Any), f"{path}.{name}") for name, item in value.items()}
    if kind in (int, float) and isinstance(value, int | float) and math.isfinite(value) and kind(value) == value:
        return kind(value)
    if kind in (str, bool) and isinstance(value, kind):
        return value
    raise TypeError(f"{path} cannot be {value!r:.40}")


def without(data: Record, known: Record) -> Record:
    """What `data` holds, at any depth, that `known` lacks or has otherwise."""
    rest = {}
    for name, value in data.items():
        if isinstance(value, dict) and isinstance(known.get(name), dict):
            if inner := without(value, known[name]):
                rest[name] = inner
        elif name not in known or known[name] != value:
            rest[name] = value
    return rest


def merged(known: Record, rest: Record) -> Record:
    """The inverse of `without`."""
    return known | {
        name: merged(known[name], value) if isinstance(value, dict) and isinstance(known.get(name), dict) else value
        for name, value in rest.items()
    }


_fields = cache(get_type_hints)

"""Core schemas for built-in types.

Importing pydantic would more than double a worker's start, so a tool that uses only these
types runs on pydantic-core alone.
"""

from types import NoneType
from typing import Any, get_args, get_origin

from pydantic_core import CoreSchema, core_schema

from box_runner.hints import is_union


class NotPlainError(Exception):
    """The hint needs pydantic."""


def plain_schema(hint: Any) -> CoreSchema:
    if hint is Any:
        return core_schema.any_schema()
    if hint in (str, int, float, bool):
        return {"type": hint.__name__}
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is list and len(arguments) in (0, 1):
        return core_schema.list_schema(*map(plain_schema, arguments))
    if origin is dict and len(arguments) in (0, 2):
        return core_schema.dict_schema(*map(plain_schema, arguments))
    if is_union(hint) and arguments[1:] == (NoneType,):
        return core_schema.nullable_schema(plain_schema(arguments[0]))
    raise NotPlainError

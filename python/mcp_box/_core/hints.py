"""Reads type hints, and makes core schemas for those of built-in types."""

import inspect
from collections.abc import Callable, Sequence
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic_core import CoreSchema, core_schema


def resolved_signature(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with every hint evaluated, and `Any` where there is none."""
    signature = inspect.signature(function)
    written = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    written["return"] = signature.return_annotation
    # Given the function itself, Python 3.10 would wrap some hints in Optional.
    holder = SimpleNamespace(
        __annotations__={
            name: Any if hint is signature.empty else hint for name, hint in written.items()
        }
    )
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    hints = get_type_hints(holder, namespace, include_extras=True)
    return signature.replace(
        parameters=[p.replace(annotation=hints[p.name]) for p in signature.parameters.values()],
        return_annotation=hints["return"],
    )


def split_annotated(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    if get_origin(hint) is Annotated:
        return hint.__origin__, hint.__metadata__
    return hint, ()


def annotate(hint: Any, metadata: Sequence[Any]) -> Any:
    parts = (hint, *metadata)
    return Annotated[parts] if metadata else hint


def mentions(hint: Any, wanted: type) -> bool:
    """Whether the class appears anywhere in the hint, as `Image` does in `list[Image | str]`."""
    return hint is wanted or any(mentions(argument, wanted) for argument in get_args(hint))


class NotPlainError(Exception):
    """The hint needs pydantic."""


def plain_schema(hint: Any) -> CoreSchema:
    """Needs pydantic-core alone. Importing pydantic would more than double a worker's start."""
    if hint is Any:
        return core_schema.any_schema()
    if hint in (str, int, float, bool):
        return {"type": hint.__name__}
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is list and len(arguments) in (0, 1):
        return core_schema.list_schema(*map(plain_schema, arguments))
    if origin is dict and len(arguments) in (0, 2):
        return core_schema.dict_schema(*map(plain_schema, arguments))
    if get_origin(hint) in (Union, UnionType) and arguments[1:] == (NoneType,):
        return core_schema.nullable_schema(plain_schema(arguments[0]))
    raise NotPlainError

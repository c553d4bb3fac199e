"""A tool that yields gives its items as a list."""

from collections import abc
from functools import reduce
from operator import or_
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pydantic_core import CoreSchema, SchemaValidator, ValidationError

from mcp_box._core.hints import annotate, split_annotated

_ITERATORS = (
    *(abc.Iterable, abc.Iterator, abc.Generator),
    *(abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator),
)
# Validation errors that mean the list type is accepted, and only its being empty is not.
_NEEDS_ITEMS = ("too_short", "missing", "value_error", "assertion_error")


def as_list_hint(hint: Any) -> Any:
    """`list[T]` for `Iterator[T]` and its like. Any other hint comes back as the same object."""
    bare, metadata = split_annotated(hint)
    origin, arguments = get_origin(bare) or bare, get_args(bare)
    if origin in _ITERATORS:
        return annotate(list[arguments[0]] if arguments else list, metadata)  # type: ignore[valid-type]
    if origin in (Union, UnionType):
        members = tuple(map(as_list_hint, arguments))
        if members != arguments:
            return annotate(reduce(or_, members), metadata)
    return hint


def takes_lists(schema: CoreSchema) -> bool:
    """Whether the hint describes the whole result (`set[str]`) rather than one item (`str`)."""
    try:
        SchemaValidator(schema).validate_python([])
    except ValidationError as error:
        return any(problem["type"] in _NEEDS_ITEMS for problem in error.errors())
    except Exception:
        # The file's own validator raised while reading the list, so a list is accepted.
        return True
    return True


async def collect(source: Any) -> Any:
    """The items of an async iterable, which may itself have to be awaited first."""
    if isinstance(source, abc.Awaitable):
        source = await source
    return [item async for item in source] if isinstance(source, abc.AsyncIterable) else source

"""`mcp`, with which a file declares its tools."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar, overload

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class Declaration(NamedTuple):
    function: Callable[..., Any]
    listing: dict[str, Any]
    """The tool's entry in tools/list, without its schemas."""


# One entry for each file that is being loaded. After a plain import, nothing is kept.
_collections: list[dict[str, Declaration]] = []


@contextmanager
def collect_declarations() -> Iterator[dict[str, Declaration]]:
    _collections.append({})
    try:
        yield _collections[-1]
    finally:
        _collections.pop()


class Registry:
    @overload
    def tool(
        self,
        function: FunctionT,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        annotations: Mapping[str, Any] | None = None,
    ) -> FunctionT: ...

    @overload
    def tool(
        self,
        function: str | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        annotations: Mapping[str, Any] | None = None,
    ) -> Callable[[FunctionT], FunctionT]: ...

    def tool(
        self,
        function: Callable[..., Any] | str | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        annotations: Mapping[str, Any] | None = None,
    ) -> Callable[..., Any]:
        """Declare a tool, as `@mcp.tool`, `@mcp.tool("name")` or `@mcp.tool(name=..., ...)`.

        The function is returned unchanged. `name` defaults to its name, and `description` to its
        docstring. `annotations` takes MCP's `readOnlyHint`, `destructiveHint`, `idempotentHint`
        and `openWorldHint`, and `parameters`, as in `{"query": {"description": "..."}}`.

        A generator's items are returned as one list. Its return hint may be `Iterator[T]`,
        `Iterable[T]`, `Generator[T, ...]`, their async forms or just `T`: the output schema is
        that of `list[T]`.
        """
        if isinstance(function, str):
            function, name = None, function
        _check_type("name", name, str)
        _check_type("title", title, str)
        _check_type("description", description, str)
        _check_type("annotations", annotations, dict)

        def declare(function: FunctionT) -> FunctionT:
            if not _collections:
                return function
            from mcp_box._core.json_values import to_json_value

            published = function.__name__ if name is None else name
            if published in _collections[-1]:
                raise ValueError(
                    f"The tool name {published!r} is declared twice. "
                    'Rename one function, or give it @mcp.tool(name="...").'
                )
            options = {
                "name": published,
                "title": title,
                "description": inspect.getdoc(function) if description is None else description,
                "annotations": to_json_value(annotations),
            }
            listing = {key: value for key, value in options.items() if value is not None}
            _collections[-1][published] = Declaration(function, listing)
            return function

        return declare if function is None else declare(function)

    # A type checker that saw it would accept any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"mcp.{name} is not available: the ready-made `mcp` has only mcp.tool."
            )


def _check_type(option: str, value: object, expected: type) -> None:
    if value is not None and not isinstance(value, expected):
        raise TypeError(f"mcp.tool: {option} must be a {expected.__name__}, not {value!r}.")


mcp = Registry()

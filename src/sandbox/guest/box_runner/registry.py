"""The ready-made `mcp` global, which collects what a file declares."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

from box_runner.json_values import to_json_value

Function = Callable[..., Any]


class Declaration(NamedTuple):
    function: Function
    listing: dict[str, Any]
    """The tool's entry in tools/list, less its schemas."""


class Registry:
    def __init__(self) -> None:
        self.declarations: dict[str, Declaration] = {}

    def tool(
        self,
        function: Function | str | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        annotations: Mapping[str, Any] | None = None,
    ) -> Function:
        """Declare a tool, as `@mcp.tool`, `@mcp.tool("name")` or `@mcp.tool(name=..., ...)`."""
        if isinstance(function, str):
            function, name = None, function
        _check_type("name", name, str)
        _check_type("title", title, str)
        _check_type("description", description, str)
        _check_type("annotations", annotations, dict)

        def declare(function: Function) -> Function:
            published = function.__name__ if name is None else name
            if published in self.declarations:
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
            self.declarations[published] = Declaration(function, listing)
            return function

        return declare if function is None else declare(function)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"mcp.{name} is not available: the ready-made `mcp` has only mcp.tool."
        )


def _check_type(option: str, value: object, expected: type) -> None:
    if value is not None and not isinstance(value, expected):
        raise TypeError(f"mcp.tool: {option} must be a {expected.__name__}, not {value!r}.")

"""Runs an upload's code as a module, in which a ready-made `mcp` collects what it declares."""

import ast
import inspect
import io
import linecache
import os
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from mcp_box._core.json_values import to_json_value

Function = Callable[..., Any]
# Not the upload's name, which could hide a real module such as `json`.
MODULE_NAME = "mcp_box_upload"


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


def filename_of(upload_name: str) -> str:
    return f"{upload_name.removesuffix('.py')}.py"


def import_upload(code: str, filename: str) -> list[Declaration]:
    tree = parse_upload(code, filename)
    registry = Registry()
    module = new_module(MODULE_NAME, filename)
    vars(module)["mcp"] = registry
    exec(compile(tree, filename, "exec", dont_inherit=True), vars(module))
    return list(registry.declarations.values())


def parse_upload(code: str, filename: str) -> ast.Module:
    lines = io.StringIO(code.removeprefix("\ufeff"), newline=None).readlines()
    # With no modification time, linecache never looks for the file on disk.
    linecache.cache[filename] = (len(code), None, lines, filename)
    return ast.parse("".join(lines), filename)


def new_module(name: str, filename: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    # No such file exists. The path is for code that keeps its data beside itself.
    module.__file__ = os.path.abspath(filename)
    return module

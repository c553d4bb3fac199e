"""Provides `mcp` to a file that imports a library but creates no server of its own."""

import symtable
from functools import cache
from types import ModuleType
from typing import Any

import mcp_box
from mcp_box._core.source import Source


def offer_ready_made(source: Source, module: ModuleType, server_class: type) -> None:
    """Offers it as a global and as `mcp_box.mcp`.

    It is created only on use, so that an unused one is never chosen as the server.
    """

    @cache
    def get(name: str) -> Any:
        if name != "mcp":
            raise AttributeError(f"module 'mcp_box' has no attribute {name!r}")
        return _new_server(server_class, source.filename.removesuffix(".py"))

    del vars(mcp_box)["mcp"]
    vars(mcp_box)["__getattr__"] = get
    # `from mcp_box import *` must not replace the file's own `mcp`.
    mcp_box.__all__.remove("mcp")
    if _expects_global(source):
        vars(module)["mcp"] = get("mcp")


def _expects_global(source: Source) -> bool:
    """Whether the file takes something from a global `mcp` that it never sets."""
    tables = [symtable.symtable(source.text, source.filename, "exec")]
    symbols = []
    for table in tables:
        tables += table.get_children()
        symbols += [one for one in table.get_symbols() if one.get_name() == "mcp"]
    shared = [one for one in symbols if one.is_global()]
    return bool(shared) and not any(one.is_assigned() or one.is_imported() for one in shared)


def _new_server(server_class: type, name: str) -> Any:
    server = server_class(name)
    tool = server.tool

    # A Box-style file may leave out the parentheses, which the official SDK refuses.
    def lenient_tool(*args: Any, **options: Any) -> Any:
        return tool(**options)(args[0]) if args and callable(args[0]) else tool(*args, **options)

    server.tool = lenient_tool
    return server

"""Runs an upload's code as a module."""

import ast
import io
import linecache
import os
import sys
from types import ModuleType

from box_runner.registry import Declaration, Registry

# Not the upload's name, which could hide a real module such as `json`.
MODULE_NAME = "mcp_box_upload"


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

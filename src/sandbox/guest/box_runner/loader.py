"""Runs an upload's code as a module."""

import ast
import io
import linecache
import sys
from types import ModuleType

from box_runner.errors import ReportableError
from box_runner.registry import Declaration, Registry

# Not the upload's name, which could hide a real module such as `json`.
MODULE_NAME = "mcp_box_upload"


def import_upload(code: str, filename: str) -> list[Declaration]:
    lines = io.StringIO(code.removeprefix("\ufeff"), newline=None).readlines()
    # With no modification time, linecache never looks for the file on disk.
    linecache.cache[filename] = (len(code), None, lines, filename)
    tree = ast.parse("".join(lines), filename)
    _refuse_mcp_libraries(tree)

    registry = Registry()
    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    vars(module).update(mcp=registry, __file__=filename)
    exec(compile(tree, filename, "exec", dont_inherit=True), vars(module))
    return list(registry.declarations.values())


def _refuse_mcp_libraries(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules = [node.module or ""]
        else:
            continue
        for module in modules:
            if module.partition(".")[0] in ("mcp", "fastmcp"):
                raise ReportableError(
                    f"The file imports {module} on line {node.lineno}, which is not supported yet. "
                    "Remove that import and any `mcp = FastMCP(...)` line: `mcp` is a ready-made "
                    "global. For Context and Image, use `from mcp_box import Context, Image`."
                )

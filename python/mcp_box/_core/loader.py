"""Runs an upload's code as a module, and collects what it declares with `mcp`."""

import sys
from types import ModuleType

from mcp_box._core.processes import share_with_new_interpreters
from mcp_box._core.source import Source
from mcp_box.registry import Declaration, collect_declarations, mcp

# Not the upload's name, which could hide a real module such as `json`.
MODULE_NAME = "mcp_box_upload"


def filename_of(upload_name: str) -> str:
    return f"{upload_name.removesuffix('.py')}.py"


def import_upload(source: Source) -> tuple[ModuleType, list[Declaration]]:
    module = source.new_module(MODULE_NAME)
    publish_module(source, module)
    with collect_declarations() as declarations:
        _run(source, module)
    return module, list(declarations.values())


def publish_module(source: Source, module: ModuleType) -> None:
    """Registers the module so that pickle finds the upload's names, here and in child processes."""
    sys.modules[MODULE_NAME] = module
    share_with_new_interpreters(source, MODULE_NAME, _run)


def _run(source: Source, module: ModuleType) -> None:
    vars(module)["mcp"] = mcp
    source.run_in(module)

"""Imports the upload in a process that `multiprocessing` has started, where it must not serve."""

from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from box_library import sdk
from box_library.ready_made import offer_ready_made
from box_library.server_patches import ASYNC_RUNNERS
from mcp_box._core.source import Source


class ServingStarts(BaseException):
    """Ends the import of a file that runs its server with no main guard."""


def import_in_child(source: Source, module: ModuleType, *, with_fastmcp: bool) -> None:
    classes = [sdk.HighLevelServer, *([import_module("fastmcp").FastMCP] if with_fastmcp else [])]
    uvicorn = import_module("uvicorn")
    is_importing = True

    def stop_import_at(owner: Any, name: str) -> None:
        original = getattr(owner, name)

        def run(*args: Any, **options: Any) -> Any:
            if is_importing:
                raise ServingStarts
            return original(*args, **options)

        setattr(owner, name, run)

    for owner in (*classes, uvicorn, uvicorn.Server):
        for name in ("run", "serve", *ASYNC_RUNNERS):
            if hasattr(owner, name):
                stop_import_at(owner, name)
    offer_ready_made(source, module, classes[-1])
    try:
        with suppress(ServingStarts):
            source.run_in(module)
    finally:
        is_importing = False

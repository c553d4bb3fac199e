"""Takes the process over from the runner, and runs the upload as `python name.py` would."""

import ast
import asyncio
import gc
import os
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from box_library.choice import HARMLESS_EXITS, choose_server, is_in_last_statement
from box_library.project_script import ProjectScript
from box_library.ready_made import offer_ready_made
from box_runner.channel import Channel, flush_log
from box_runner.interrupts import allow_interrupts
from box_runner.project import Project
from mcp_box._core.errors import ReportableError, describe_exception
from mcp_box._core.loader import filename_of
from mcp_box._core.processes import CHILD_MAIN, share_with_new_interpreters
from mcp_box._core.source import Source

SERVER_ERROR = -32000


def serve(channel: Channel, load: dict[str, Any]) -> NoReturn:
    params = load["params"]
    project = Project(params["project"]) if "project" in params else None
    filename = project.prefix if project else filename_of(params["name"])
    transport = None
    status = 0
    try:
        script = (
            ProjectScript(project, params["name"])
            if project
            else Script(Source.of(params["code"], filename), with_fastmcp=params["fastmcp"])
        )
        # These import the library, which may fail like any import of the file's own.
        from box_library.server_patches import ServerPatches
        from box_library.transport import Transport

        transport = Transport(channel, load)
        allow_interrupts(channel, filename)
        patches = ServerPatches(transport, script.choose_server)
        server_class = patches.install(with_fastmcp=params["fastmcp"])
        # The library's own objects last as long as the process, so no collection need visit them.
        gc.collect()
        gc.freeze()
        script.run(server_class)
        if not transport.opened:
            asyncio.run(patches.serve_chosen())
        if not transport.ready:
            raise ReportableError("The file's server stopped before it was ready. See the log.")
    except BaseException as error:
        if channel.in_forked_child:
            raise
        status = 1
        report = describe_exception(error, filename)
        if transport and transport.ready:
            os.write(2, f"{report}\n".encode(errors="replace"))
        else:
            flush_log()
            channel.send({"id": load["id"], "error": {"code": SERVER_ERROR, "message": report}})
            # The host ends the process, so that it reads the report before it sees an exit.
            os.read(channel.descriptor, 1)
    flush_log()
    # A normal exit would wait for any thread that a tool left running.
    os._exit(status)


class Script:
    def __init__(self, source: Source, *, with_fastmcp: bool) -> None:
        self._source = source
        # A syntax error is then reported without the wait for the library.
        ast.parse(source.text, source.filename)
        # Results pickled in a child process refer to their classes under this module name.
        self._module = sys.modules[CHILD_MAIN] = source.new_module("__main__")
        # Without it, multiprocessing would have its children run whatever lies at `__file__`.
        self._module.__spec__ = ModuleSpec("__main__", None)
        in_child = partial(_import_in_child, with_fastmcp=with_fastmcp)
        share_with_new_interpreters(source, "__main__", in_child)

    def run(self, server_class: type) -> None:
        offer_ready_made(self._source, self._module, server_class)
        sys.argv[:] = [self._source.path]
        try:
            self._source.run_in(self._module)
        except SystemExit as error:
            is_last = is_in_last_statement(error, self._source.text, self._source.filename)
            if error.code not in HARMLESS_EXITS or not is_last:
                raise

    def choose_server(self, servers: list[Any]) -> Any:
        return choose_server(vars(self._module), servers, "The file")


def _import_in_child(source: Source, module: ModuleType, *, with_fastmcp: bool) -> None:
    # This imports the library, which a child that runs none of the file's code can do without.
    from box_library.child import import_in_child

    import_in_child(source, module, with_fastmcp=with_fastmcp)

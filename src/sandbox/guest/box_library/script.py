"""Takes the process over from the runner, and runs the upload as `python name.py` would."""

import asyncio
import gc
import os
import symtable
import sys
import traceback
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn

from box_runner.channel import Channel, flush_log
from box_runner.interrupts import allow_interrupts
from mcp_box._core.errors import ReportableError, describe_exception
from mcp_box._core.loader import filename_of, new_module, parse_upload

SERVER_ERROR = -32000
USUAL_NAMES = ("mcp", "server", "app")
# Success, and argparse's or click's complaint of missing arguments.
HARMLESS_EXITS = (None, 0, 2)


def serve(channel: Channel, load: dict[str, Any]) -> NoReturn:
    params = load["params"]
    filename = filename_of(params["name"])
    transport = None
    status = 0
    try:
        script = Script(params["code"], filename)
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
    def __init__(self, code: str, filename: str) -> None:
        self._code = code
        self._filename = filename
        self._tree = parse_upload(code, filename)
        self._module = new_module("__main__", filename)
        # Without it, multiprocessing would have its children run whatever lies at `__file__`.
        self._module.__spec__ = ModuleSpec("__main__", None)

    def run(self, server_class: type) -> None:
        if self._expects_ready_made():
            vars(self._module)["mcp"] = _ready_made(server_class, self._filename)
        sys.argv[:] = [str(self._module.__file__)]
        try:
            exec(compile(self._tree, self._filename, "exec", dont_inherit=True), vars(self._module))
        except SystemExit as error:
            if error.code not in HARMLESS_EXITS or not self._is_in_last_statement(error):
                raise

    def choose_server(self, servers: list[Any]) -> Any:
        names = {
            name: value
            for name, value in vars(self._module).items()
            if any(value is server for server in servers)
        }
        for name in USUAL_NAMES:
            if name in names:
                return names[name]
        candidates = list({id(each): each for each in names.values()}.values()) or servers
        if len(candidates) == 1:
            return candidates[0]
        if not candidates:
            raise ReportableError('The file makes no server. Add one, such as mcp = FastMCP("x").')
        raise ReportableError(
            f"The file makes {len(candidates)} servers and runs none. "
            "Call run() on the one to serve, or name it `mcp`."
        )

    def _expects_ready_made(self) -> bool:
        """Whether the file takes something from a global `mcp` that it never sets."""
        tables = [symtable.symtable(self._code, self._filename, "exec")]
        symbols = []
        for table in tables:
            tables += table.get_children()
            symbols += [one for one in table.get_symbols() if one.get_name() == "mcp"]
        shared = [one for one in symbols if one.is_global()]
        return bool(shared) and not any(one.is_assigned() or one.is_imported() for one in shared)

    def _is_in_last_statement(self, error: BaseException) -> bool:
        """Where a main guard stands; all that the file declares has then been run."""
        frames = traceback.extract_tb(error.__traceback__)
        line = next(frame.lineno for frame in frames if frame.filename == self._filename)
        return (line or 0) >= self._tree.body[-1].lineno


def _ready_made(server_class: type, filename: str) -> Any:
    server = server_class(filename.removesuffix(".py"))
    tool = server.tool

    # A Box-style file may leave out the parentheses, which the official SDK refuses.
    def lenient_tool(*args: Any, **options: Any) -> Any:
        return tool(**options)(args[0]) if args and callable(args[0]) else tool(*args, **options)

    server.tool = lenient_tool
    return server

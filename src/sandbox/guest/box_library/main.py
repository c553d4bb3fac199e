"""Takes the process over from the runner, once the host asks it to serve a library's file."""

import asyncio
import gc
import os
from typing import Any, NoReturn

from box_library.script import Script
from box_runner.channel import Channel, flush_log
from box_runner.errors import ReportableError, describe_exception
from box_runner.loader import filename_of

SERVER_ERROR = -32000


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

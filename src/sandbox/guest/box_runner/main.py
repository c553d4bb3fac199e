"""The runner's entry: answers the host's requests, one at a time, until the host hangs up."""

import faulthandler
import io
import os
import sys
from time import monotonic
from typing import Any, NoReturn

from box_runner.channel import Channel, flush_log
from box_runner.errors import ReportableError
from box_runner.output_tags import tag_lines
from box_runner.server import Server

HOST_DESCRIPTOR = 3
SERVER_ERROR = -32000
NOT_STARTED = -32001


def main(*, fresh: bool = False) -> NoReturn:
    _prepare_interpreter()
    channel = Channel(HOST_DESCRIPTOR)
    server = Server(channel)
    for request in channel:
        if request.get("method") == "box/serve":
            from box_library.main import serve

            serve(channel, request)
        if "id" in request:
            reply = _answer(server, request)
            channel.send(reply)
            if fresh and request["method"] == "box/load" and "result" in reply:
                from box_fresh.zygote import fork_for_each_call

                fork_for_each_call(request["params"]["code"])
                channel.take_ownership()
    flush_log()
    # A normal exit would wait for any thread that a tool left running.
    os._exit(0)


def _answer(server: Server, request: dict[str, Any]) -> dict[str, Any]:
    reply = {"id": request["id"]}
    # Past this time the host counts on the call not being run here, and sends it elsewhere.
    if "startBy" in request and monotonic() * 1000 > request["startBy"]:
        reply["error"] = {"code": NOT_STARTED, "message": "Too late to start."}
        return reply
    try:
        reply["result"] = server.handle(request["method"], request.get("params") or {})
    except ReportableError as error:
        reply["error"] = {"code": SERVER_ERROR, "message": str(error)}
    return reply


def _prepare_interpreter() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # By line, so that what was printed before a crash or a time-out is not lost.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
            tag_lines(stream)
    faulthandler.enable()
    # Integers stay exact at any length; the call's time limit bounds what that may cost.
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)

"""The runner's entry: answers the host's requests until the host hangs up."""

import faulthandler
import io
import os
import sys
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NoReturn

from box_runner.callers import callers
from box_runner.channel import NOT_STARTED, Channel, Inbox, flush_log
from box_runner.server import Server
from mcp_box._core.errors import ReportableError

HOST_DESCRIPTOR = 3
SERVER_ERROR = -32000


def main(*, fresh: bool = False) -> NoReturn:
    channel = Channel(HOST_DESCRIPTOR)
    _prepare_interpreter()
    _tag_output(channel)
    inbox = Inbox(channel)
    server = Server(channel, inbox)
    async_calls = None
    for request in inbox:
        method = request.get("method")
        if method in ("box/load", "box/serve"):
            callers.connect(channel, request["params"])
        if method == "box/serve":
            from box_library.script import serve

            serve(channel, request)
        elif method == "box/fork":
            from box_forks.fork_server import fork_worker

            if fork_worker(has_async_tools=server.has_async_tools):
                inbox.messages.clear()
                channel.take_ownership()
                _tag_output(channel)
        elif request.get("concurrent"):
            from box_runner.async_calls import AsyncCalls

            server.listen()
            async_calls = async_calls or AsyncCalls(channel, inbox, server)
            async_calls.serve(request)
        elif method and "id" in request:
            reply = _answer(server, request)
            channel.send(reply)
            if fresh and method == "box/load" and "result" in reply:
                from box_fresh.zygote import fork_for_each_call

                fork_for_each_call(server.code)
                channel.take_ownership()
    flush_log()
    # A normal exit would wait for any thread that a tool left running.
    os._exit(0)


def _answer(server: Server, request: dict[str, Any]) -> dict[str, Any]:
    reply = {"id": request["id"]}
    # After this deadline the host assumes that the call did not run here, and sends it elsewhere.
    if "startBy" in request and monotonic() * 1000 > request["startBy"]:
        reply["error"] = NOT_STARTED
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
    faulthandler.enable()
    # Integers stay exact at any length; the call's time limit bounds what that may cost.
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)


def _tag_output(channel: Channel) -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        # The import may have closed the stream, or taken its buffer away.
        with suppress(ValueError):
            if stream:
                _tag_lines(stream, channel)


def _tag_lines(stream: io.TextIOWrapper, channel: Channel) -> None:
    """Starts each printed line with its call's id, which workers/guest-output.ts removes.

    Output and answers travel apart, so the time at which a line arrives does not tell whose it is.
    """
    raw: Any = getattr(stream.buffer, "raw", stream.buffer)
    write, descriptor = partial(type(raw).write, raw), raw.fileno()
    log = os.fstat(descriptor)

    def write_tagged(data: bytes) -> object:
        call = channel.call_id()
        # A tool may have pointed the descriptor at a file of its own.
        if not isinstance(call, int) or not os.path.samestat(log, os.fstat(descriptor)):
            return write(data)
        tag, text = b"\x1e%d\x1f" % call, bytes(data)
        unsent = memoryview(tag + text[:-1].replace(b"\n", b"\n" + tag) + text[-1:])
        while unsent:
            unsent = unsent[write(unsent) or 0 :]
        return len(text)

    raw.write = write_tagged

"""Carries `box.call` to the host and back. Slow to import, so imported late."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from box_runner.channel import Channel, Message
from mcp_box import ToolCallError, box
from mcp_box._core.json_values import encode_json, to_json_value

ID_PREFIX = "call-"
OUTSIDE_A_CALL = (
    "box.call works only as part of a running call: not while the file is imported, "
    "in a forked process, or between calls."
)


class BoxCalls:
    def __init__(self, channel: Channel, limit: dict[str, Any]) -> None:
        self._channel = channel
        self._limit = limit
        self._numbers = itertools.count(1)
        self._awaited: dict[str, Future[Message]] = {}
        box._send = self._send

    def listen(self, on_other: Callable[[Message | None], object]) -> None:
        """Reads in a thread, as a tool may block any other. `None` marks the channel's end."""

        def route() -> None:
            while True:
                for message in self._channel.read():
                    if message is None:
                        on_other(None)
                        return
                    if "method" in message or not str(message["id"]).startswith(ID_PREFIX):
                        on_other(message)
                    elif reply := self._awaited.pop(message["id"], None):
                        reply.set_result(message)

        threading.Thread(target=route, name="box.call", daemon=True).start()

    def _send(self, tool: str, arguments: dict[str, Any]) -> Future[Message]:
        call = self._channel.call_id()
        if call is None or self._channel.in_forked_child:
            raise ToolCallError(OUTSIDE_A_CALL)
        # Each fresh process counts from 1, and may be sent a late reply to the one before it.
        request_id = f"{ID_PREFIX}{call}-{next(self._numbers)}"
        params = to_json_value({"name": tool, "arguments": arguments})
        line = encode_json({"id": request_id, "call": call, "method": "box/call", "params": params})
        # The host would end a worker that sent more than it reads.
        if len(line) > self._limit["bytes"]:
            raise ToolCallError(self._limit["refusal"])
        reply = self._awaited[request_id] = Future()
        # From here on, a task that gives up cannot cancel it under the reading thread.
        reply.set_running_or_notify_cancel()
        self._channel.send_line(line)
        return reply

"""Connects `box.call` to the host, in a worker that has grants."""

from concurrent.futures import Future
from typing import Any

from box_runner.channel import Channel, Message
from box_runner.host_requests import HostRequests
from mcp_box import ToolCallError, box

OUTSIDE_A_CALL = (
    "box.call works only as part of a running call: not while the file is imported, "
    "in a forked process, or between calls."
)


def allow_box_calls(channel: Channel, limit: dict[str, Any]) -> HostRequests:
    """Replies arrive once the returned object listens."""
    requests = HostRequests(channel)

    def send(tool: str, arguments: dict[str, Any]) -> Future[Message]:
        call = channel.call_id()
        if call is None or channel.in_forked_child:
            raise ToolCallError(OUTSIDE_A_CALL)
        return requests.send(call, "box/call", {"name": tool, "arguments": arguments}, limit)

    box._send = send
    return requests

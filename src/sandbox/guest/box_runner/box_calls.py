"""Connects `box.call` to the host, in a worker that has grants."""

from concurrent.futures import Future
from typing import Any

from box_runner.channel import Channel, Message
from box_runner.file_sender import FileSender
from box_runner.host_requests import HostRequests
from mcp_box import ToolCallError, box
from mcp_box._core.errors import ReportableError
from mcp_box._core.file_values import collecting_files
from mcp_box._core.json_values import to_json_value

OUTSIDE_A_CALL = (
    "box.call works only as part of a running call: not while the file is imported, "
    "in a forked process, or between calls."
)


def allow_box_calls(channel: Channel, load: dict[str, Any]) -> HostRequests:
    """Replies arrive once the returned object listens."""
    requests = HostRequests(channel)
    sender = FileSender(channel, load)

    def send(tool: str, arguments: dict[str, Any]) -> Future[Message]:
        call = channel.call_id()
        if call is None or channel.in_forked_child:
            raise ToolCallError(OUTSIDE_A_CALL)
        with collecting_files(with_uris=True) as found:
            params = to_json_value({"name": tool, "arguments": arguments})
        try:
            if found:
                sender.send(call, {described["uri"]: file for file, described in found.items()})
        except ReportableError as error:
            raise ToolCallError(str(error)) from None
        return requests.send(call, "box/call", params, load["boxCallLimit"])

    box._send = send
    return requests

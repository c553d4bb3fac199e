"""The host's channel as the pair of streams that the library serves, all on the event loop."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from box_library import sdk
from box_library.calls import INTERNAL_ERROR, Call, Calls, current_call
from box_runner.channel import Channel, flush_log

READ_BYTES = 1 << 16

# The last revision in which a server may ask its client in mid-call. The host translates.
HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "clientInfo": {"name": "mcp-box", "version": "1"},
    "capabilities": {
        "elicitation": {"form": {}, "url": {}},
        "sampling": {"tools": {}},
        "roots": {},
    },
}


class Transport:
    """Both the read and the write stream. The library's answer to `initialize` answers the load."""

    def __init__(self, channel: Channel, load: dict[str, Any]) -> None:
        self.calls = Calls()
        self.opened = False
        self.ready = False
        self._channel = channel
        self._load_id = load["id"]
        self._result_limit = load["params"]["resultLimit"]
        self._inbox: asyncio.Queue[Any] = asyncio.Queue()
        self._partial = bytearray()

    @asynccontextmanager
    async def open(self, *_: object, **__: object) -> AsyncIterator[tuple[Any, Any]]:
        """Stands in for the SDK's `stdio_server`."""
        self.opened = True
        self._deliver({"id": self._load_id, "method": "initialize", "params": HANDSHAKE})
        loop = asyncio.get_running_loop()
        loop.add_reader(self._channel.descriptor, self._read)
        try:
            yield self, self
        finally:
            loop.remove_reader(self._channel.descriptor)

    async def receive(self) -> Any:
        item = await self._inbox.get()
        if item is None:
            raise StopAsyncIteration
        return item

    __anext__ = receive

    def __aiter__(self) -> "Transport":
        return self

    async def send(self, item: Any) -> None:
        message = sdk.message_of(item)
        line = sdk.encode(message)
        if "method" not in type(message).model_fields:
            self._answer(message.id, line)
            return
        call = current_call.get()
        tag = sdk.related_request_of(item) or (call and call.id)
        # The SDK's contexts hold the id as text.
        self._channel.send_line(b'{"call":%d,%s' % (int(str(tag or 0)), line[1:]))
        # A tool that only reports progress must still let others run, and be cancellable.
        await asyncio.sleep(0)

    async def aclose(self) -> None:
        """The channel lasts as long as the process."""

    async def __aenter__(self) -> "Transport":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _answer(self, request_id: object, line: bytes) -> None:
        self.calls.close(request_id)
        flush_log()
        if not self.ready:
            self.ready = True
            self._deliver({"method": "notifications/initialized"})
        if len(line) <= self._result_limit["bytes"]:
            self._channel.send_line(line)
        else:
            # The host could not tell whose answer it was, and would have to end every call.
            error = {"code": INTERNAL_ERROR, "message": self._result_limit["refusal"]}
            self._channel.send({"id": request_id, "error": error})

    def _read(self) -> None:
        try:
            data = os.read(self._channel.descriptor, READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            asyncio.get_running_loop().remove_reader(self._channel.descriptor)
            self._inbox.put_nowait(None)
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._take(json.loads(line))

    def _take(self, message: dict[str, Any]) -> None:
        method = message.get("method")
        if method == "notifications/cancelled":
            self.calls.cancel(message["params"]["requestId"])
            return
        if method:
            self.calls.open(Call(message["id"], message.pop("capabilities", {})))
        self._deliver(message)

    def _deliver(self, message: dict[str, Any]) -> None:
        self._inbox.put_nowait(sdk.to_item({"jsonrpc": "2.0", **message}))

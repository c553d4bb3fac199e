"""The host's channel as the pair of streams that the library serves, all on the event loop."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from box_library import sdk
from box_library.calls import HANDSHAKE, INTERNAL_ERROR, Calls
from box_runner.box_calls import allow_box_calls
from box_runner.callers import callers
from box_runner.channel import CANCEL, Channel, flush_log
from box_runner.running_calls import Call, current_call
from box_runner.traces import trace_context_in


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
        self._asked: dict[object, asyncio.Future[dict[str, Any]]] = {}
        self._numbers = itertools.count(1)
        has_grants = load["params"].get("boxCallLimit")
        self._box_calls = allow_box_calls(channel, load["params"]) if has_grants else None
        channel.call_id = self.calls.current_id

    @asynccontextmanager
    async def open(self, *_: object, **__: object) -> AsyncIterator[tuple[Any, Any]]:
        """Stands in for the SDK's `stdio_server`."""
        self.opened = True
        self._deliver({"id": self._load_id, "method": "initialize", "params": HANDSHAKE})
        loop = asyncio.get_running_loop()
        if self._box_calls:
            self._box_calls.listen(lambda message: loop.call_soon_threadsafe(self._take, message))
        else:
            loop.add_reader(self._channel.descriptor, self._read)
        try:
            yield self, self
        finally:
            loop.remove_reader(self._channel.descriptor)

    async def request(self, method: str, params: dict[str, Any]) -> Any:
        """Asks the host, as part of the running call, for what the library has no method for."""
        # The library numbers its own requests.
        request_id = f"box-{next(self._numbers)}"
        call = current_call.get()
        answer = self._asked[request_id] = asyncio.get_running_loop().create_future()
        self._channel.send(
            {"id": request_id, "call": call and call.id, "method": method, "params": params}
        )
        message = await answer
        if "error" in message:
            raise sdk.protocol_error(message["error"])
        return message["result"]

    async def receive(self) -> Any:
        if (item := await self._inbox.get()) is None:
            raise StopAsyncIteration
        return item

    __anext__ = receive

    def __aiter__(self) -> "Transport":
        return self

    async def send(self, item: Any) -> None:
        message = sdk.message_of(item)
        line = sdk.encode(message)
        if "method" not in vars(message):
            self._answer(message.id, line)
            return
        call = current_call.get()
        # The library names the request of only some messages, and may do so as text.
        related = getattr(getattr(item, "metadata", None), "related_request_id", None)
        tag = str(related or (call and call.id))
        self._channel.send_line(b'{"call":%d,%s' % (int(tag) if tag.isdecimal() else 0, line[1:]))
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
        for message in self._channel.read():
            if message is None:
                asyncio.get_running_loop().remove_reader(self._channel.descriptor)
            self._take(message)

    def _take(self, message: dict[str, Any] | None) -> None:
        if message is None:
            self._inbox.put_nowait(None)
        elif message.get("method") == CANCEL:
            self.calls.cancel(message["params"]["requestId"])
        elif "method" in message:
            params, capabilities = message.get("params") or {}, message.pop("capabilities", None)
            call = Call(
                message["id"], capabilities, callers.take_from(params), trace_context_in(params)
            )
            self.calls.open[call.id] = call
            self._deliver(message)
        elif (answer := self._asked.pop(message["id"], None)) is None:
            self._deliver(message)
        elif not answer.cancelled():
            answer.set_result(message)

    def _deliver(self, message: dict[str, Any]) -> None:
        self._inbox.put_nowait(sdk.to_item({"jsonrpc": "2.0", **message}))

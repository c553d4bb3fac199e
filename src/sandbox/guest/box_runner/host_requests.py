"""Sends a tool's requests to the host, and returns the replies. Imported late, as it is slow."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from box_runner.channel import CANCEL, READER_THREAD, Channel, Message
from mcp_box._core.json_values import encode_json, to_json_value

ID_PREFIX = "call-"
ELICIT = "elicitation/create"


class HostRequests:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._numbers = itertools.count(1)
        self._awaited: dict[str, Future[Message]] = {}
        # The call that each open question belongs to.
        self._questions: dict[str, object] = {}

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
                    else:
                        self._resolve(message["id"], message)
                    if message.get("method") == CANCEL:
                        self._drop_questions(message["params"]["requestId"])

        threading.Thread(target=route, name=READER_THREAD, daemon=True).start()

    def send(self, call: object, method: str, params: object, limit: Message) -> Future[Message]:
        # Each fresh process counts from 1, and may be sent a late reply to the one before it.
        request_id = f"{ID_PREFIX}{call}-{next(self._numbers)}"
        request = {"id": request_id, "call": call, "method": method, "params": params}
        line = encode_json(to_json_value(request))
        reply = self._awaited[request_id] = Future()
        # From here on, a task that gives up cannot cancel it under the reading thread.
        reply.set_running_or_notify_cancel()
        # The host would end a worker that sent more than it reads.
        if len(line) > limit["bytes"]:
            self._resolve(request_id, _error(limit["refusal"]))
            return reply
        if method == ELICIT:
            self._questions[request_id] = call
        self._channel.send_line(line)
        return reply

    def _resolve(self, request_id: str, message: Message) -> None:
        self._questions.pop(request_id, None)
        if reply := self._awaited.pop(request_id, None):
            reply.set_result(message)

    def _drop_questions(self, cancelled: object) -> None:
        """A thread that went on waiting for its answer would get the worker replaced."""
        for request_id, call in list(self._questions.items()):
            if call == cancelled:
                self._resolve(request_id, _error("The call was cancelled."))


def _error(message: str) -> dict[str, Any]:
    return {"error": {"message": message}}

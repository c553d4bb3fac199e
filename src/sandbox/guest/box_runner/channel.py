"""JSON-RPC messages, one to a line, on the descriptor that leads to the host."""

import _socket
import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mcp_box._core.json_values import WrittenFloat, encode_json

Message = dict[str, Any]

READ_BYTES = 1 << 16
PEEK_BYTES = 1 << 20
CANCEL = "notifications/cancelled"
READER_THREAD = "mcp-box reader"
NOT_STARTED = {"code": -32001, "message": "Too late to start."}


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, True)
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self._owner = os.getpid()
        self._writing = threading.Lock()
        self._partial = bytearray()
        self._latest_cancelled: deque[object] = deque(maxlen=256)
        # Which of the host's calls the running code is part of. Set by whatever serves the calls.
        self.call_id: Callable[[], object] = lambda: None
        # Set where a tool takes a Decimal, which needs a number's digits and not the nearest float.
        self.keeps_digits = False

    @property
    def in_forked_child(self) -> bool:
        """Whether this is a copy of the runner that a tool made with fork(). It stays silent."""
        return os.getpid() != self._owner

    @property
    def is_writing(self) -> bool:
        return self._writing.locked()

    def take_ownership(self) -> None:
        """Lets this process write to the host. For forks that the runner itself makes."""
        self._owner = os.getpid()
        self._partial.clear()

    def read(self) -> list[Message | None]:
        """Reads once, and returns the messages that are now whole. `None` marks the end."""
        try:
            data = os.read(self.descriptor, READ_BYTES)
        except OSError:
            data = b""
        if not data:
            return [None]
        self._partial += data
        if b"\n" not in data:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        messages = [json.loads(line) for line in lines]
        for index, message in enumerate(messages):
            method = message.get("method")
            if method == CANCEL:
                self._latest_cancelled.append(message["params"]["requestId"])
            elif self.keeps_digits and method == "tools/call":
                messages[index] = json.loads(lines[index], parse_float=WrittenFloat)
        return messages

    def has_cancellation(self, call_id: object) -> bool:
        """Also sees a message that nobody has read yet, and leaves it unread."""
        connection = _socket.socket(fileno=self.descriptor)
        try:
            # A default time-out for sockets would otherwise leave the descriptor non-blocking.
            connection.setblocking(True)
            unread = connection.recv(PEEK_BYTES, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
        except OSError:
            unread = b""
        finally:
            connection.detach()
        line_end = f'"{CANCEL}","params":{{"requestId":{call_id}}}}}\n'.encode()
        return call_id in self._latest_cancelled or line_end in unread

    def send(self, message: Message) -> None:
        self.send_line(encode_json({"jsonrpc": "2.0", **message}))

    def send_line(self, line: bytes) -> None:
        if self.in_forked_child:
            return
        line += b"\n"
        with self._writing:
            sent = os.write(self.descriptor, line)
            while sent < len(line):
                sent += os.write(self.descriptor, memoryview(line)[sent:])


class Inbox:
    """The messages that have arrived and are not handled yet. `None` marks the channel's end."""

    def __init__(self, channel: Channel) -> None:
        self.messages: deque[Message | None] = deque()
        # Present where a thread reads the channel, and passes its messages to `put`.
        self.arrived: threading.Event | None = None
        self.on_put: Callable[[], object] | None = None
        self._channel = channel
        self._reading = threading.Lock()

    def __iter__(self) -> Iterator[Message]:
        while not self._channel.in_forked_child:
            while not self.messages:
                self._wait()
            if (message := self.messages.popleft()) is None:
                return
            yield message

    def read(self) -> None:
        with self._reading:
            if self.arrived is None:
                self.messages += self._channel.read()

    def leave_reading_to(self, listen: Callable[[Callable[[Message | None], None]], None]) -> None:
        """Hands reading over to a thread that `listen` starts.

        Only the first request has an effect.
        """
        with self._reading:
            if self.arrived is None:
                self.arrived = threading.Event()
                try:
                    listen(self.put)
                except RuntimeError:
                    # The worker has reached its thread limit.
                    self.arrived = None
                    raise

    def put(self, message: Message | None) -> None:
        self.messages.append(message)
        for notify in (self.arrived and self.arrived.set, self.on_put):
            if notify:
                notify()

    def _wait(self) -> None:
        if self.arrived is None:
            self.read()
        else:
            self.arrived.wait()
            self.arrived.clear()


def flush_log() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A tool may have closed or replaced the stream.
        with suppress(Exception):
            stream.flush()

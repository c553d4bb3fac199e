"""Carries a guest's streams, one cell at a time. Between cells nothing is read or written."""

import os
import select
import time
from base64 import b64encode

from box_relay.child import Child
from box_relay.frames import Frames
from box_relay.turns import Turns

READ_BYTES = 1 << 18
# The SDK keeps all that a cell prints, and a proxy may drop a quiet connection.
CELL_BYTES = 1 << 20
CELL_SECONDS = 20


class Relay:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._channel = child.channel.fileno()
        self._open = {**child.outputs, "channel": self._channel}
        self._turns = Turns()
        self._unsent = memoryview(b"")

    def exchange(self, data: bytes, frames: Frames) -> str:
        """Delivers `data`, and relays until it is the host's turn. Returns why it stopped."""
        control = self._child.control.fileno()
        if data and select.select([control], [], [], 0)[0]:
            frames.add("undelivered")
            return self._finish(frames)

        self._turns.host_wrote(data)
        self._unsent = memoryview(bytes(self._unsent) + data)
        deadline = time.monotonic() + CELL_SECONDS
        while self._unsent or not self._turns.is_hosts:
            seconds = deadline - time.monotonic()
            if seconds <= 0 or frames.size > CELL_BYTES:
                return "busy"
            frames.flush()
            readable, writable, _ = select.select(
                [control, *self._open.values()],
                [self._channel] if self._unsent else [],
                [],
                seconds,
            )
            if control in readable:
                return self._finish(frames)
            if writable:
                self._write()
            self._forward(frames)
        return "waiting"

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._channel, self._unsent) :]
        except ConnectionError:
            self._unsent = memoryview(b"")

    def _forward(self, frames: Frames) -> None:
        # Read first and sent last, so that what a call printed arrives before its answer.
        answer = self._read("channel")
        chunks = {name: self._read(name) for name in self._child.outputs} | {"channel": answer}
        for name, chunk in chunks.items():
            if chunk:
                frames.add(name, b64encode(chunk).decode())
        if answer:
            self._turns.guest_wrote(answer)
        elif answer is not None:
            frames.add("closed")

    def _read(self, name: str) -> bytes | None:
        """Empty once, at the stream's end; None where there is nothing to read."""
        if name not in self._open:
            return None
        try:
            chunk = os.read(self._open[name], READ_BYTES)
        except BlockingIOError:
            return None
        except ConnectionError:
            chunk = b""
        if not chunk:
            del self._open[name]
        return chunk

    def _finish(self, frames: Frames) -> str:
        exit_status = self._child.end()
        self._forward(frames)
        frames.add("ended", exit_status)
        return "waiting"

"""JSON-RPC messages, one to a line, on the descriptor that leads to the host."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from box_runner.json_values import encode_json


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, True)
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self._owner = os.getpid()
        self._writing = threading.Lock()
        # Which of the host's calls the running code is part of. Set by whatever serves the calls.
        self.call_id: Callable[[], object] = lambda: None
        self.incoming = self._read()
        self._diverted: Callable[[], dict[str, Any] | None] | None = None

    @property
    def in_forked_child(self) -> bool:
        """Whether this is a copy of the runner that a tool made with fork(). It stays silent."""
        return os.getpid() != self._owner

    def take_ownership(self) -> None:
        """Makes this process, a fork of the runner's own, the one that speaks."""
        self._owner = os.getpid()

    def divert(self, receive: Callable[[], dict[str, Any] | None]) -> None:
        """Leaves `incoming` to another reader. Iteration goes on with what `receive` returns."""
        self._diverted = receive

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for message in self.incoming:
            yield message
            if self._diverted:
                break
        while self._diverted and not self.in_forked_child and (passed_on := self._diverted()):
            yield passed_on

    def _read(self) -> Iterator[dict[str, Any]]:
        with open(self.descriptor, "rb", buffering=1 << 16, closefd=False) as lines:
            while not self.in_forked_child and (line := lines.readline()):
                yield json.loads(line)

    def send(self, message: dict[str, Any]) -> None:
        self.send_line(encode_json({"jsonrpc": "2.0", **message}))

    def send_line(self, line: bytes) -> None:
        if self.in_forked_child:
            return
        line += b"\n"
        with self._writing:
            sent = os.write(self.descriptor, line)
            while sent < len(line):
                sent += os.write(self.descriptor, memoryview(line)[sent:])


def flush_log() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A tool may have closed or replaced the stream.
        with suppress(Exception):
            stream.flush()

"""Holds the host's channel, and lets each call's process see its own call alone.

Run as a program, with the zygote on descriptor 0. A process that held the channel itself could
answer its call and stay to read the next.
"""

import json
import os
import select
import signal
import socket
import sys
from collections import deque
from contextlib import suppress
from typing import Any, NoReturn

HOST = 3
RETIRING = b'{"jsonrpc":"2.0","id":0,"error":{"code":-32003,"message":"No longer fresh."}}\n'

# Numbers stay text: they are only passed on, and a long one is slow to convert.
_decode = json.JSONDecoder(parse_int=str).decode


class Peer:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.setblocking(True)
        self._partial = bytearray()

    def read(self) -> list[tuple[bytearray, dict[str, Any]]]:
        """Whole lines, each with its message. Raises `EOFError` once the peer has gone."""
        if not (chunk := self.socket.recv(1 << 16)):
            raise EOFError
        self._partial += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        return [(line + b"\n", _parse(line)) for line in lines]


class Gate:
    def __init__(self) -> None:
        self._host = Peer(HOST)
        self._zygote = socket.socket(fileno=0)
        self._requests: deque[tuple[bytearray, str]] = deque()

    def run(self) -> None:
        while (offer := socket.recv_fds(self._zygote, 16, 1))[0]:
            pid, child = int(offer[0]), Peer(offer[1][0])
            with child.socket:
                while self._relay_request(child) != "tools/call":
                    pass
                # The zygote has served this call itself. Were its channel closed, it would exit.
                if not pid:
                    self._retire()
                self._zygote.send(b".")
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self._retire()

    def _retire(self) -> NoReturn:
        """The host then stops the sandbox, and sends the waiting requests to another."""
        self._host.socket.sendall(RETIRING)
        while True:
            self._host.read()

    def _relay_request(self, child: Peer) -> str:
        """Relays the next request and all that belongs to it, and returns its method."""
        while not self._requests:
            self._read_host()
        unsent, method = self._requests.popleft()
        peers = [self._host.socket, child.socket]
        while True:
            # A child that is writing may not be reading, so this must never wait for it.
            if unsent:
                with suppress(BlockingIOError):
                    del unsent[: child.socket.send(unsent, socket.MSG_DONTWAIT)]
            readable, _, _ = select.select(peers, [child.socket] if unsent else [], [])
            if self._host.socket in readable:
                unsent += self._read_host()
            for line, message in child.read() if child.socket in readable else ():
                self._host.socket.sendall(line)
                if "method" not in message or "result" in message or "error" in message:
                    return method

    def _read_host(self) -> bytearray:
        """Queues requests, and returns the other lines, which concern the running call."""
        others = bytearray()
        for line, message in self._host.read():
            if "method" in message and "id" in message:
                self._requests.append((line, message["method"]))
            else:
                others += line
        return others


def _parse(line: bytearray) -> dict[str, Any]:
    try:
        message = _decode(line.decode())
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def main() -> None:
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    from box_fresh.prctl import PR_SET_DUMPABLE, prctl

    # Closes this process's memory and descriptors in /proc to the user's other processes.
    prctl(PR_SET_DUMPABLE, 0)
    # As the supervisor's child, this leaves the zygote with no children but those of calls.
    if os.fork() == 0:
        with suppress(EOFError, ConnectionError):
            Gate().run()
    os._exit(0)


if __name__ == "__main__":
    main()

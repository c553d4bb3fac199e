"""Carries a guest's streams, one cell at a time. Between cells nothing is read or written."""

import fcntl
import json
import os
import select
import socket
import sys
import time
from base64 import b64encode

OUTPUTS = {"stdout": 1, "stderr": 2}
CHANNEL = 3
CONTROL = 4
SIGNALLED = 128
MAX_REPORT_BYTES = 64
PREFIX = "box:"
# Jupyter drops a cell's output past 1,000 messages a second.
MIN_SECONDS_APART = 0.005
READ_BYTES = 1 << 18
# The SDK keeps all that a cell prints, and a proxy may drop a quiet connection.
CELL_BYTES = 1 << 20
CELL_SECONDS = 20


class Child:
    """A guest as a child of the kernel, with the descriptors that start.py expects."""

    def __init__(self, command: list[str], variables: dict[str, str], directory: str) -> None:
        pipes = {number: os.pipe() for number in OUTPUTS.values()}
        self.outputs = {name: pipes[number][0] for name, number in OUTPUTS.items()}
        self.channel, channel = socket.socketpair()
        self.control, control = socket.socketpair()
        ends = {number: end for number, (_, end) in pipes.items()}
        ends |= {CHANNEL: channel.detach(), CONTROL: control.detach()}
        ends = {number: _out_of_the_way(end) for number, end in ends.items()}

        # subprocess cannot renumber descriptors, and posix_spawn cannot change directory.
        os.chdir(directory)
        self._pid = os.posix_spawn(
            command[0],
            command,
            variables,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                *((os.POSIX_SPAWN_DUP2, end, number) for number, end in ends.items()),
            ],
            # The supervisor must outlive the kernel's process group, to end what the tool started.
            setsid=True,
        )
        for end in ends.values():
            os.close(end)
        for descriptor in (self.channel.fileno(), *self.outputs.values()):
            os.set_blocking(descriptor, False)
        self._exit_status: dict[str, object] | None = None

    def end(self) -> dict[str, object]:
        """Stops the guest if it still runs, and says how it ended once its processes are gone."""
        if self._exit_status is None:
            try:
                self.control.shutdown(socket.SHUT_WR)
                report = self.control.recv(MAX_REPORT_BYTES).decode(errors="replace")
            except OSError:
                report = ""
            code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            self._exit_status = {"report": report, "code": code if code >= 0 else SIGNALLED - code}
        return self._exit_status


def _out_of_the_way(descriptor: int) -> int:
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, CONTROL + 1)
    os.close(descriptor)
    return moved


class Frames:
    """What one cell prints, its only way to the host. Lines are numbered, so that a gap shows."""

    def __init__(self) -> None:
        self.size = 0
        self._count = 0
        self._unsent: list[str] = []
        self._not_before = 0.0

    def add(self, kind: str, value: object = None) -> None:
        line = f"{PREFIX}{json.dumps({'number': self._count, 'kind': kind, 'value': value})}\n"
        self._unsent.append(line)
        self._count += 1
        self.size += len(line)

    def flush(self) -> None:
        if not self._unsent:
            return
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        sys.stdout.write("".join(self._unsent))
        sys.stdout.flush()
        self._unsent.clear()
        self._not_before = time.monotonic() + MIN_SECONDS_APART


class _Side:
    """The host or the guest. Its open requests tell whose turn it is, whatever their methods."""

    def __init__(self) -> None:
        self.open_requests: set[str] = set()
        self._partial = bytearray()

    def take(self, data: bytes, other: "_Side") -> None:
        self._partial += data
        if b"\n" not in data:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in lines:
            try:
                # Python refuses very long integers, and these are only compared.
                message = json.loads(line.decode(errors="replace"), parse_int=str)
            except (ValueError, RecursionError):
                # The unreadable line may have been the answer. The host decides what to do with it.
                other.open_requests.clear()
                continue
            if not isinstance(message, dict) or "id" not in message:
                continue
            if "method" in message:
                self.open_requests.add(repr(message["id"]))
            else:
                other.open_requests.discard(repr(message["id"]))


class Relay:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._channel = child.channel.fileno()
        self._open = {**child.outputs, "channel": self._channel}
        self._host, self._guest = _Side(), _Side()
        self._unsent = memoryview(b"")

    def exchange(self, data: bytes, frames: Frames) -> str:
        """Delivers `data`, and relays until it is the host's turn. Returns why it stopped."""
        control = self._child.control.fileno()
        if data and select.select([control], [], [], 0)[0]:
            frames.add("undelivered")
            return self._finish(frames)

        if not self._host.open_requests:
            # What the guest asked during a finished request must not hold up the next.
            self._guest.open_requests.clear()
        self._host.take(data, self._guest)
        self._unsent = memoryview(bytes(self._unsent) + data)
        deadline = time.monotonic() + CELL_SECONDS
        # It is the host's turn once it has all its answers, or owes one.
        while self._unsent or (self._host.open_requests and not self._guest.open_requests):
            seconds = deadline - time.monotonic()
            if seconds <= 0 or frames.size > CELL_BYTES:
                return "busy"
            frames.flush()
            writers = [self._channel] if self._unsent else []
            readers = [control, *self._open.values()]
            readable, writable, _ = select.select(readers, writers, [], seconds)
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
            self._guest.take(answer, self._host)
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

"""A guest as a child of the kernel, with the descriptors that start.py expects."""

import fcntl
import os
import socket

OUTPUTS = {"stdout": 1, "stderr": 2}
CHANNEL = 3
CONTROL = 4
SIGNALLED = 128
MAX_REPORT_BYTES = 64


class Child:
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

    def release(self, line: str) -> None:
        """Lets the supervisor start the worker, with the variables in the line."""
        self.control.sendall(line.encode())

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

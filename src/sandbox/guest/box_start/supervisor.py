"""The worker's parent: reports how it ended, and kills it when the server disconnects.

In a sandbox this is PID 1, so the worker cannot signal it, and its exit ends every process.
"""

from __future__ import annotations

import os
import select
import signal
import time

CHANNEL = 3
# The server writes one line to say "go", and closes its end, or dies, to say "stop". In between,
# commands and their answers are lines. The last report has no line break.
CONTROL = 4


class Watch:
    """What a backend adds to supervision."""

    interval: float | None = None
    """Seconds until the next `check`."""

    def check(self) -> str | None:
        """Returns the reason why the worker must end, if there is one."""
        return None

    def usage(self) -> tuple[int, int]:
        """The memory of all supervised processes, and how many of them are runnable."""
        raise NotImplementedError

    def obey(self, command: str, pid: int) -> None:
        """Carries out a command about a forked worker."""

    def on_exit(self, pid: int, outcome: str) -> None:
        """A child other than the worker has ended."""

    def clean_up(self, worker: int) -> None:
        """Ends whatever would survive the supervisor."""


def report(*words: object) -> None:
    os.write(CONTROL, f"{' '.join(map(str, words))}\n".encode())


def await_start() -> bytes:
    """Returns the server's line, which holds the worker's variables."""
    line = b""
    while not line.endswith(b"\n"):
        if not (chunk := os.read(CONTROL, 1 << 16)):
            os._exit(1)
        line += chunk
    return line


def fork_worker(watch: Watch) -> None:
    """Returns in the worker only."""
    # Whatever started the server may have left it descriptors, which its children inherit in turn.
    os.closerange(CONTROL + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    worker = os.fork()
    if worker == 0:
        os.close(CONTROL)
        os.setsid()
        return
    try:
        os.close(CHANNEL)
        os.write(CONTROL, _supervise(worker, watch).encode())
    finally:
        watch.clean_up(worker)
        os._exit(0)


def _supervise(worker: int, watch: Watch) -> str:
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    unfinished = b""
    due = 0.0
    while not (outcome := _reap(worker, watch)):
        if watch.interval is not None and time.monotonic() >= due:
            if outcome := watch.check():
                break
            due = time.monotonic() + watch.interval
        seconds = None if watch.interval is None else max(0, due - time.monotonic())
        ready, _, _ = select.select([CONTROL, child_ended], [], [], seconds)
        if child_ended in ready:
            os.read(child_ended, 4096)
        if CONTROL in ready:
            if not (chunk := os.read(CONTROL, 4096)):
                return "stopped"
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                _obey(watch, worker, *line.decode().split())
    return outcome


def _obey(watch: Watch, worker: int, command: str, pid: str = "") -> None:
    """A command with a process id is about that fork."""
    if command == "measure":
        report("usage", *watch.usage())
    elif command == "interrupt" and not pid:
        os.kill(worker, signal.SIGURG)
    else:
        watch.obey(command, int(pid))


def _reap(worker: int, watch: Watch) -> str | None:
    """Collects orphans too, which would otherwise count against the process limit."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return None
        code = os.waitstatus_to_exitcode(status)
        outcome = f"signal {-code}" if code < 0 else f"exit {code}"
        if pid == worker:
            return outcome
        watch.on_exit(pid, outcome)

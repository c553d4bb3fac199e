"""The worker's parent: reports how it ended, and takes it down when the server lets go.

In a sandbox this is PID 1, so the worker cannot signal it, and its exit ends every process.
"""

from __future__ import annotations

import os
import select
import signal

CHANNEL = 3
# The server writes one line to say "go", and closes its end, or dies, to say "stop".
CONTROL = 4


class Watch:
    """What a backend adds to supervision."""

    interval: float | None = None
    """Seconds until the next `check`."""

    def check(self) -> str | None:
        """Returns the reason why the worker must end, if there is one."""
        return None

    def clean_up(self, worker: int) -> None:
        """Ends whatever would survive the supervisor."""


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

    while not (outcome := _reap(worker) or watch.check()):
        ready, _, _ = select.select([CONTROL, child_ended], [], [], watch.interval)
        if CONTROL in ready:
            return "stopped"
        if ready:
            os.read(child_ended, 4096)
    return outcome


def _reap(worker: int) -> str | None:
    """Collects orphans too, which would otherwise count against the process limit."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return None
        if pid == worker:
            code = os.waitstatus_to_exitcode(status)
            return f"signal {-code}" if code < 0 else f"exit {code}"

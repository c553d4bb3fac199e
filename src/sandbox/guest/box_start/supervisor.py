"""The worker's parent: reports how it ended, and takes it down when the server lets go.

In a sandbox this is PID 1, so the worker cannot signal it, and its exit ends every process.
"""

from __future__ import annotations

import os
import select
import signal
import time

KERNEL_BYTES_PER_FILE = 1024
# A lone process is held by its rlimit, so an idle worker is looked at less often.
ALONE_SECONDS = 0.25
SEVERAL_SECONDS = 0.05
CONFIRM_SECONDS = 0.02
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


class MemoryWatch(Watch):
    """Holds a sandbox as a whole to its memory limit; an rlimit sees only one process."""

    def __init__(self, limit: int, scratch: list[str], scratch_limit: int) -> None:
        self._limit = limit
        self._scratch = scratch
        self._scratch_limit = scratch_limit

    def check(self) -> str | None:
        pids = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
        self.interval = SEVERAL_SECONDS if len(pids) > 1 else ALONE_SECONDS
        room = self._limit - sum(map(self._scratch_overhead, self._scratch))
        if sum(map(_resident, pids)) <= room:
            return None
        # Between vfork and exec, a child shows all of its parent's memory as its own.
        time.sleep(CONFIRM_SECONDS)
        return "memory" if sum(map(_proportional, pids)) > room else None

    def _scratch_overhead(self, path: str) -> int:
        """What the size of a tmpfs does not bound: its inodes, and all of it on an old bwrap."""
        usage = os.statvfs(path)
        content = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
        files = usage.f_files - usage.f_ffree
        return max(0, content - self._scratch_limit) + files * KERNEL_BYTES_PER_FILE


def _resident(pid: str) -> int:
    """Cheap, but counts pages that forks share once for each."""
    return _total(pid, "status", (b"RssAnon:", b"RssShmem:", b"VmSwap:", b"VmPTE:"))


def _proportional(pid: str) -> int:
    shares = _total(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
    # A process can make its smaps unreadable, but not its status.
    return shares + _total(pid, "status", (b"VmPTE:",)) if shares else _resident(pid)


def _total(pid: str, file: str, fields: tuple[bytes, ...]) -> int:
    if size := _sum_fields(f"/proc/{pid}/{file}", fields):
        return size
    # Once a main thread has exited, only the other threads show the process's memory.
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except (FileNotFoundError, ProcessLookupError):
        return 0
    sizes = (_sum_fields(f"/proc/{pid}/task/{thread}/{file}", fields) for thread in threads)
    return next(filter(None, sizes), 0)


def _sum_fields(path: str, fields: tuple[bytes, ...]) -> int:
    try:
        with open(path, "rb") as lines:
            return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(fields))
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return 0

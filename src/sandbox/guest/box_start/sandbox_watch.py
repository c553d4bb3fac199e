"""Limits on a worker as a whole, which the supervisor enforces. An rlimit covers one process.

Neither sees pipe and socket buffers, or pages of a shared mapping that no process has mapped.
"""

from __future__ import annotations

import os
import resource
import signal
import time

from box_start.processes import (
    Process,
    list_pids,
    list_processes,
    proportional_bytes,
    resident_bytes,
    usage_of,
    with_descendants,
)
from box_start.supervisor import Watch, report

KERNEL_BYTES_PER_FILE = 1024
# A single process is already bounded by its rlimit, so an idle worker is checked less often.
ALONE_SECONDS = 0.25
SEVERAL_SECONDS = 0.05
CONFIRM_SECONDS = 0.02
SUPERVISOR = 1


class SandboxWatch(Watch):
    """For a sandbox that is one worker."""

    interval = ALONE_SECONDS

    def __init__(
        self, memory: int, scratch: list[str], scratch_limit: int, *, has_rlimit: bool
    ) -> None:
        self._alone_seconds = ALONE_SECONDS if has_rlimit else SEVERAL_SECONDS
        self._memory = memory
        self._scratch = scratch
        self._scratch_limit = scratch_limit

    def check(self) -> str | None:
        pids = [pid for pid in list_pids() if pid != SUPERVISOR]
        self.interval = SEVERAL_SECONDS if len(pids) > 1 else self._alone_seconds
        return "memory" if self.is_too_large(pids, self.scratch_bytes(workers=1)) else None

    def usage(self) -> tuple[int, int]:
        memory, running = usage_of(list_processes())
        return memory + self.scratch_bytes(workers=0), running

    def is_too_large(self, pids: list[int], scratch_bytes: int = 0) -> bool:
        room = self._memory - scratch_bytes
        if sum(map(resident_bytes, pids)) <= room:
            return False
        # Between vfork and exec, a child shows all of its parent's memory as its own.
        time.sleep(CONFIRM_SECONDS)
        return sum(map(proportional_bytes, pids)) > room

    def scratch_bytes(self, *, workers: int) -> int:
        """The memory that scratch space uses beyond what this many workers are allowed.

        The size of a tmpfs does not bound its inodes, and an old bwrap sets no size.
        """
        total = 0
        for usage in map(os.statvfs, self._scratch):
            content = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
            files = usage.f_files - usage.f_ffree
            total += max(0, content - workers * self._scratch_limit) + files * KERNEL_BYTES_PER_FILE
        return total


class ForkWatch(Watch):
    """For a fork server's sandbox, where each fork that the server names has a worker's limits.

    A fork's processes are its session and their descendants. All others count as the fork server's.
    """

    interval = ALONE_SECONDS

    def __init__(self, sandbox: SandboxWatch, processes: int, most_forks: int) -> None:
        self._sandbox = sandbox
        self._processes = processes
        self._most_forks = most_forks
        self._watched = 0
        # Each fork that is alive, with the reason why it is being ended.
        self._forks: dict[int, str | None] = {}

    def usage(self) -> tuple[int, int]:
        return self._sandbox.usage()

    def check(self) -> str | None:
        processes = [each for each in list_processes() if each.pid != SUPERVISOR]
        # Reading /proc for many processes takes a while.
        self.interval = 2 * (
            SEVERAL_SECONDS if len(processes) > len(self._forks) + 1 else ALONE_SECONDS
        )
        others = set(processes)
        for fork in self._forks:
            own = _processes_of(fork, processes)
            others.difference_update(own)
            if reason := self._excess(own, self._processes):
                self._end(fork, reason)
        scratch = self._sandbox.scratch_bytes(workers=max(1, self._watched))
        # A new fork is counted in `others` until the server reports its pid.
        return self._excess(list(others), self._processes + self._most_forks, scratch)

    def obey(self, command: str, pid: int) -> None:
        if command == "watch":
            self._watch(pid)
        elif command == "interrupt" and pid in self._forks:
            os.kill(pid, signal.SIGURG)
        elif pid in self._forks:
            self._end(pid, "stopped")

    def on_exit(self, pid: int, outcome: str) -> None:
        if pid in self._forks:
            self._end(pid, outcome)
            report("ended", pid, self._forks.pop(pid))

    def _excess(self, processes: list[Process], most: int, scratch: int = 0) -> str | None:
        if sum(each.threads for each in processes) > most:
            return "processes"
        pids = [each.pid for each in processes]
        return "memory" if self._sandbox.is_too_large(pids, scratch) else None

    def _watch(self, fork: int) -> None:
        pids = list_pids()
        if fork == SUPERVISOR or fork not in pids:
            report("ended", fork, "signal", signal.SIGKILL.value)
            return
        self._forks[fork] = None
        self._watched += 1
        # The kernel counts the whole sandbox: the supervisor, the fork server, and each fork's own.
        allowed = 2 + self._watched * self._processes
        for pid in pids:
            try:
                _, hard = resource.prlimit(pid, resource.RLIMIT_NPROC)
                resource.prlimit(pid, resource.RLIMIT_NPROC, (min(allowed, hard), hard))
            except (OSError, ValueError):
                continue

    def _end(self, fork: int, reason: str) -> None:
        self._forks[fork] = self._forks[fork] or reason
        killed: set[int] = set()
        while left := {each.pid for each in _processes_of(fork, list_processes())} - killed:
            killed |= left
            # Kill the process group first, which also catches a process that keeps forking.
            for target in (-fork, *left):
                try:
                    os.kill(target, signal.SIGKILL)
                except ProcessLookupError:
                    continue


def _processes_of(fork: int, processes: list[Process]) -> list[Process]:
    session = [each for each in processes if fork in (each.pid, each.session)]
    return with_descendants(session, processes)

"""Holds a sandbox as a whole to its memory limit; an rlimit sees only one process."""

import os
import time

from box_start.supervisor import Watch

KERNEL_BYTES_PER_FILE = 1024
# A lone process is held by its rlimit, so an idle worker is looked at less often.
ALONE_SECONDS = 0.25
SEVERAL_SECONDS = 0.05
CONFIRM_SECONDS = 0.02


class MemoryWatch(Watch):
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

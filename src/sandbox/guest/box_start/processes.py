"""What /proc says of processes and their memory."""

from __future__ import annotations

import os


class Process:
    def __init__(self, pid: int, stat: bytes) -> None:
        fields = stat.rpartition(b")")[2].split()
        self.pid = pid
        self.is_running = fields[0] == b"R"
        self.parent = int(fields[1])
        self.session = int(fields[3])
        self.threads = int(fields[17])


def list_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def list_processes() -> list[Process]:
    processes = []
    for pid in list_pids():
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                processes.append(Process(pid, stat.read()))
        except (OSError, IndexError):
            continue
    return processes


def with_descendants(roots: list[Process], processes: list[Process]) -> list[Process]:
    found = {process.pid: process for process in roots}
    while more := {p.pid: p for p in processes if p.parent in found and p.pid not in found}:
        found |= more
    return list(found.values())


def usage_of(processes: list[Process]) -> tuple[int, int]:
    """Their memory in bytes, and how many are runnable, not counting the calling process."""
    running = sum(each.is_running and each.pid != os.getpid() for each in processes)
    return sum(proportional_bytes(each.pid) for each in processes), running


def resident_bytes(pid: int) -> int:
    """Cheap, but counts pages that forks share once for each."""
    return _total(pid, "status", (b"RssAnon:", b"RssShmem:", b"VmSwap:", b"VmPTE:"))


def proportional_bytes(pid: int) -> int:
    shares = _total(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
    # A process can make its smaps unreadable, but not its status.
    return shares + _total(pid, "status", (b"VmPTE:",)) if shares else resident_bytes(pid)


def _total(pid: int, file: str, fields: tuple[bytes, ...]) -> int:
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

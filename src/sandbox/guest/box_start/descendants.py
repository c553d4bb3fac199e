"""Ends what a worker has started, where there is no PID namespace to do it."""

import os
import signal
import sys
from contextlib import suppress

from box_start.supervisor import Watch

PR_SET_CHILD_SUBREAPER = 36


class Descendants(Watch):
    def __init__(self) -> None:
        if sys.platform == "linux":
            # Orphans become our children, so even one that left the process group is found.
            with suppress(ImportError):
                import ctypes

                ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def clean_up(self, worker: int) -> None:
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        while sys.platform == "linux" and (children := _children()):
            for child in children:
                os.kill(child, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)


def _children() -> list[int]:
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [pid for pid in pids if _parent(pid) == os.getpid()]


def _parent(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None

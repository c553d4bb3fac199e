"""Ends what a worker has started, where there is no PID namespace to do it."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress

from box_start.processes import list_processes, usage_of, with_descendants
from box_start.supervisor import Watch

PR_SET_CHILD_SUBREAPER = 36
CHECK_SECONDS = 0.5


class Descendants(Watch):
    def __init__(self, memory: int | None) -> None:
        """`memory` is the limit to enforce for a worker that no rlimit restricts."""
        self._memory = memory
        if sys.platform == "linux":
            self.interval = None if memory is None else CHECK_SECONDS
            # Orphans become our children, so even one that left the process group is found.
            with suppress(ImportError):
                import ctypes

                ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def check(self) -> str | None:
        return "memory" if self._memory and self.usage()[0] > self._memory else None

    def usage(self) -> tuple[int, int]:
        processes = list_processes()
        supervisor = [each for each in processes if each.pid == os.getpid()]
        return usage_of(with_descendants(supervisor, processes))

    def clean_up(self, worker: int) -> None:
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        while sys.platform == "linux" and (children := _children()):
            for child in children:
                os.kill(child, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)


def _children() -> list[int]:
    return [each.pid for each in list_processes() if each.parent == os.getpid()]

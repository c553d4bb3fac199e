"""Kernel limits, which every process of the worker inherits."""

import os
import resource
import sys
from contextlib import suppress

OPEN_FILES = 1024


def limit_memory(size: int) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    # RLIMIT_AS would also count libraries and address space that is only reserved.
    if sys.platform == "linux":
        _lower(resource.RLIMIT_DATA, size)


def limit_processes(count: int) -> None:
    """Only for a user namespace of our own: outside one, the kernel counts all of the user's."""
    supervisor = 1
    _lower(resource.RLIMIT_NPROC, count + supervisor)
    # Each pipe or socket holds kernel memory that no other limit sees.
    _lower(resource.RLIMIT_NOFILE, OPEN_FILES)


def yield_to_server() -> None:
    """Keeps its share of the CPU, but waking it no longer interrupts the server that woke it."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _lower(kind: int, value: int) -> None:
    """The hard limit too, so that nothing can raise it again."""
    _, hard = resource.getrlimit(kind)
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))

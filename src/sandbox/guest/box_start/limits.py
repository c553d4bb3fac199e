"""Kernel limits, which every process of the worker inherits."""

import resource
import sys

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


def _lower(kind: int, value: int) -> None:
    """The hard limit too, so that nothing can raise it again."""
    _, hard = resource.getrlimit(kind)
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))

"""The kernel's limits on a worker. Every process of the worker inherits them."""

import resource

# What glibc gives a thread where the main stack has no limit.
FALLBACK_STACK_BYTES = 2 << 20


def lower(kind: int, value: int, ceiling: int | None = None) -> None:
    """Sets the hard limit too, so that no process can raise it past `ceiling`."""
    _, hard = resource.getrlimit(kind)
    limits = (value, ceiling or value)
    if hard != resource.RLIM_INFINITY:
        limits = (min(limits[0], hard), min(limits[1], hard))
    resource.setrlimit(kind, limits)


def limit_memory(memory: int, *, threads: int) -> None:
    """RLIMIT_AS would also count libraries and address space that is only reserved.

    RLIMIT_DATA counts a thread's whole stack, of which it touches next to nothing. So the limit
    grows by one stack for each thread that Python starts.
    """
    import threading

    stack, _ = resource.getrlimit(resource.RLIMIT_STACK)
    if stack == resource.RLIM_INFINITY:
        stack = FALLBACK_STACK_BYTES
    lower(resource.RLIMIT_DATA, memory, memory + threads * stack)
    original_start = threading.Thread.start
    most_threads = 0

    def start(thread: threading.Thread) -> None:
        nonlocal most_threads
        # It is never lowered again, as the C library keeps the stacks of ended threads.
        if (further := threading.active_count() - most_threads) > 0:
            most_threads += further
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (min(soft + further * stack, hard), hard))
        original_start(thread)

    setattr(threading.Thread, "start", start)  # noqa: B010 - mypy refuses the assignment.

"""The process that imported the upload only to be forked. The host's half is bwrap/forks.ts."""

import _socket
import gc
import os
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module

from box_forks.inheritance import CHANNEL, Generators, shared_by_forks
from box_start.egress import FORKS_ADDRESS

# A file with a fixed name is safe only while each worker has scratch space of its own. The home
# directory is in there too.
NAMES_SCRATCH_SPACE = re.compile(
    r"/tmp\b|/dev/shm\b|\b(gettempdir|expanduser|Path\.home|HOME|TMPDIR)\b"
)


def obstacle_to_forks(code: str) -> str | None:
    """Why forks would not behave like separate workers, worded to follow "the upload …"."""
    if NAMES_SCRATCH_SPACE.search(code):
        return "refers to /tmp, /dev/shm or the home directory"
    shared = shared_by_forks()
    return shared and f"leaves {shared} behind when it is imported"


def fork_worker(*, has_async_tools: bool) -> bool:
    """Returns true in the new worker, which has its own channel and output to the host."""
    generators = _prepare(has_async_tools)
    try:
        between = os.fork()
    except OSError as error:
        print(f"A worker could not be forked: {error}", file=sys.stderr)
        return False
    if between:
        with suppress(ChildProcessError):
            os.waitpid(between, 0)
        return False
    # As an orphan it becomes the supervisor's child, and the supervisor learns how it ends.
    if os.fork():
        os._exit(0)
    os.setsid()
    generators.reseed()
    for descriptor in (1, 2, CHANNEL):
        _connect(descriptor)
    return True


@cache
def _prepare(has_async_tools: bool) -> Generators:
    if has_async_tools:
        import_module("box_runner.async_calls")
    generators = Generators()
    # The collector would otherwise write to, and so copy, every page in each fork.
    gc.freeze()
    return generators


def _connect(descriptor: int) -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    # The upload may have set a default time-out for sockets.
    connection.setblocking(True)
    connection.connect(FORKS_ADDRESS)
    connection.sendall(os.getpid().to_bytes(4, "big") + bytes([descriptor]))
    os.dup2(connection.fileno(), descriptor, inheritable=descriptor != CHANNEL)
    connection.close()

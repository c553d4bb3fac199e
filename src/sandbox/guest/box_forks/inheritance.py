"""What a fork would take over from the process that imported an upload."""

import gc
import os
import signal
import stat
import sys
from typing import Any

SCRATCH = ("/tmp", "/dev/shm")
CHANNEL = 3


class Generators:
    """The random generators that exist after the import. Forks must not draw the same numbers."""

    def __init__(self) -> None:
        self._standard = _instances("random", "Random")
        self._numpy = _instances("numpy.random", "BitGenerator")

    def reseed(self) -> None:
        for generator in self._standard:
            generator.seed()
        for generator in self._numpy:
            generator.state = type(generator)().state
        if numpy_random := sys.modules.get("numpy.random"):
            # This also drops the normal deviate that the global generator may have cached.
            numpy_random.seed()


def _instances(module: str, name: str) -> list[Any]:
    kind = getattr(sys.modules.get(module), name, None)
    # isinstance() would ask each object for its class, which wakes lazy proxies.
    return [one for one in gc.get_objects() if issubclass(type(one), kind)] if kind else []


def shared_by_forks() -> str | None:
    """Names a resource from the import that a fork would share or lose instead of copying."""
    findings = {
        "a thread": len(os.listdir("/proc/self/task")) > 1,
        "a process": sum(map(str.isdigit, os.listdir("/proc"))) > 2,
        "an open file or connection": any(map(_holds_state, os.listdir("/proc/self/fd"))),
        "shared memory": b" rw-s " in read_bytes("/proc/self/maps"),
        "a file outside /data": any(map(os.listdir, SCRATCH)),
        "SIGCHLD ignored": signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN,
    }
    return next((name for name, is_found in findings.items() if is_found), None)


def _holds_state(descriptor: str) -> bool:
    if int(descriptor) <= CHANNEL:
        return False
    try:
        # Such as /dev/urandom.
        return not stat.S_ISCHR(os.fstat(int(descriptor)).st_mode) or os.isatty(int(descriptor))
    except OSError:
        # The listing's own descriptor is closed by now.
        return False


def read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()

"""What could carry over from one forked call to the next."""

import os
import shutil
import signal
import stat
from contextlib import suppress

SCRATCH = ("/tmp", "/dev/shm")
LAST_STANDARD_DESCRIPTOR = 3
WAIT_ALL_KINDS = 0x40000000


def shared_by_forks() -> str | None:
    """Names something of the import's that a fork would share or lose, rather than copy."""
    findings = {
        "a thread": len(os.listdir("/proc/self/task")) > 1,
        "a process": sum(map(str.isdigit, os.listdir("/proc"))) > 2,
        "an open file or connection": any(map(_holds_state, os.listdir("/proc/self/fd"))),
        "shared memory": b" rw-s " in _read("/proc/self/maps"),
        "a file outside /data": any(map(os.listdir, SCRATCH)),
        "SIGCHLD ignored": signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN,
    }
    return next((name for name, is_found in findings.items() if is_found), None)


def inherited_state() -> object:
    """What a call can change from outside this process, and the next would inherit."""
    return (
        _read("/proc/self/limits"),
        os.getpriority(os.PRIO_PROCESS, 0),
        os.sched_getscheduler(0),
        os.sched_getaffinity(0),
        [(os.stat(path).st_mode, _attributes(path)) for path in SCRATCH],
    )


def clean_up(earlier_state: object) -> bool:
    """Cleans up after a call. Returns whether the sandbox is now as it was before."""
    try:
        if _has_children():
            return False
        for entry in [entry for directory in SCRATCH for entry in os.scandir(directory)]:
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry.path)
            else:
                os.unlink(entry.path)
        for descriptor in (1, 2):
            with suppress(OSError):
                os.set_blocking(descriptor, True)
        return inherited_state() == earlier_state
    except (OSError, RecursionError, MemoryError):
        return False


def _has_children() -> bool:
    """Exact for a process that adopts orphans. A list of /proc can miss one that keeps forking."""
    try:
        while os.waitpid(-1, os.WNOHANG | WAIT_ALL_KINDS)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _holds_state(descriptor: str) -> bool:
    if int(descriptor) <= LAST_STANDARD_DESCRIPTOR:
        return False
    try:
        # Such as /dev/urandom.
        return not stat.S_ISCHR(os.fstat(int(descriptor)).st_mode) or os.isatty(int(descriptor))
    except OSError:
        # The listing's own descriptor is closed by now.
        return False


def _attributes(path: str) -> dict[str, bytes]:
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()

"""The process that imported the upload. It never sees a call, so its forks inherit none."""

import gc
import os
import shutil
import signal
import socket
import stat
import sys
from contextlib import suppress
from typing import Any, NoReturn

from box_fresh.prctl import PR_SET_CHILD_SUBREAPER, prctl

SCRATCH = ("/tmp", "/dev/shm")
WAIT_ALL_KINDS = 0x40000000
CHANNEL = 3
GATE = os.path.join(os.path.dirname(__file__), "gate.py")


def fork_for_each_call(code: str) -> None:
    """Returns in each call's process, whose channel then carries that one call."""
    if "async def" in code:
        import box_runner.event_loop  # noqa: F401 - or every call would import asyncio anew.
    shared = shared_by_forks()
    with _start_gate() as gate:
        # The upload may have set a default time-out for sockets.
        gate.setblocking(True)
        if shared:
            print(
                f"The import leaves {shared}, which calls would share. So each call gets a new "
                "sandbox, which is slower. To avoid that, move it into the tools.",
                file=sys.stderr,
            )
            _offer(gate, _open_channel(), pid=0)
        else:
            _fork_while_clean(gate)


def _start_gate() -> socket.socket:
    """Hands the host's channel to gate.py, and returns the way to talk to that."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        os.set_inheritable(CHANNEL, True)
        command = [sys.executable, "-I", "-S", "-B", GATE]
        actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
        pid = os.posix_spawn(command[0], command, {}, file_actions=actions, setsid=True)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)
    return ours


def _fork_while_clean(gate: socket.socket) -> None:
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    generators = Generators()
    earlier_state = inherited_state()
    # A handler that the upload has set must not run here, where what it did would last.
    handled = [number for number in signal.valid_signals() if callable(signal.getsignal(number))]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, handled)
    # The collector would otherwise write to, and so copy, every page in each child.
    gc.freeze()
    while True:
        gate_end = _open_channel()
        if (child := os.fork()) == 0:
            gate_end.close()
            generators.reseed()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            return
        _offer(gate, gate_end, child)
        _, status = os.waitpid(child, 0)
        if not _was_answered(gate):
            _end_like(status)
        if not clean_up(earlier_state):
            gate.close()
            while True:
                signal.pause()


def _open_channel() -> socket.socket:
    """Puts a new channel in the place of the last, and returns its other end."""
    ours, theirs = socket.socketpair()
    with ours:
        ours.setblocking(True)
        os.dup2(ours.fileno(), CHANNEL, inheritable=False)
    return theirs


def _offer(gate: socket.socket, channel: socket.socket, pid: int) -> None:
    with channel:
        socket.send_fds(gate, [b"%d" % pid], [channel.fileno()])


def _was_answered(gate: socket.socket) -> bool:
    try:
        return bool(gate.recv(1, socket.MSG_DONTWAIT))
    except OSError:
        return False


def _end_like(status: int) -> NoReturn:
    """The supervisor then reports the call's crash as it would any worker's."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
        os.kill(os.getpid(), -code)
    os._exit(code)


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
            # This also drops a normal deviate that the global generator may have in store.
            numpy_random.seed()


def _instances(module: str, name: str) -> list[Any]:
    kind = getattr(sys.modules.get(module), name, None)
    # isinstance() would ask each object for its class, which wakes lazy proxies.
    return [one for one in gc.get_objects() if issubclass(type(one), kind)] if kind else []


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
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG | WAIT_ALL_KINDS)[0]:
            pass
        return True
    return False


def _holds_state(descriptor: str) -> bool:
    if int(descriptor) <= CHANNEL:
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

"""The process that imported the upload. It never sees a call, so its forks inherit none."""

import gc
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from box_forks.inheritance import CHANNEL, SCRATCH, Generators, read_bytes, shared_by_forks
from box_fresh.prctl import PR_SET_CHILD_SUBREAPER, prctl

WAIT_ALL_KINDS = 0x40000000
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
                f"Importing the file leaves {shared}, which calls would share. So each call gets "
                "a new sandbox, which is slower. To avoid that, move it into the tools.",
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
    """Exits with the call's status, so the supervisor reports it as a worker's crash."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
        os.kill(os.getpid(), -code)
    os._exit(code)


def inherited_state() -> object:
    """What a call can change from outside this process, and the next would inherit."""
    return (
        read_bytes("/proc/self/limits"),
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


def _attributes(path: str) -> dict[str, bytes]:
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}

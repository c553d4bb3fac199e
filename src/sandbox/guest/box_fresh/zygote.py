"""The process that imported the upload. It never sees a call, so its forks inherit none."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from box_fresh import shared_state
from box_fresh.prctl import adopt_orphans
from box_fresh.randomness import Generators

CHANNEL = 3
GATE = os.path.join(os.path.dirname(__file__), "gate.py")


def fork_for_each_call(code: str) -> None:
    """Returns in each call's process, whose channel then carries that one call."""
    if "async def" in code:
        import box_runner.event_loop  # noqa: F401 - or every call would import asyncio anew.
    shared = shared_state.shared_by_forks()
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
    adopt_orphans()
    generators = Generators()
    inherited_state = shared_state.inherited_state()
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
        if not shared_state.clean_up(inherited_state):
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

"""Stops a cancelled call that blocks the event loop, so that the worker's other calls go on."""

import signal
from types import FrameType

from box_runner.channel import Channel
from box_runner.running_calls import current_call
from mcp_box._core.errors import is_upload_file


class Interrupted(BaseException):
    """It passes `except Exception`, but unlike KeyboardInterrupt it leaves the loop running."""


def allow_interrupts(channel: Channel, filename: str) -> None:
    """The supervisor sends SIGURG, which does nothing to a process that has no handler for it."""

    def interrupt(_: int, frame: FrameType | None) -> None:
        call = current_call.get()
        # Only the upload's code is interrupted, and never halfway through a message.
        if not call or channel.is_writing or not _runs_code_of(filename, frame):
            return
        if call.cancelled or channel.has_cancellation(call.id):
            call.cancelled = True
            raise Interrupted

    signal.signal(signal.SIGURG, interrupt)


def _runs_code_of(filename: str, frame: FrameType | None) -> bool:
    while frame:
        # A library's loop runs inside the file's last statement, which is no part of a call.
        if frame.f_code.co_name == "_run_once":
            return False
        if is_upload_file(frame.f_code.co_filename, filename):
            return True
        frame = frame.f_back
    return False

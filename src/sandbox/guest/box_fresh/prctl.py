"""Attributes of this process for which Python has no function."""

import ctypes
import os

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36


def hide_memory() -> None:
    """Closes this process's memory and descriptors in /proc to the user's other processes."""
    _prctl(PR_SET_DUMPABLE, 0)


def adopt_orphans() -> None:
    _prctl(PR_SET_CHILD_SUBREAPER, 1)


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, value, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

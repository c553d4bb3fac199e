"""Starts each printed line with its call's id, which src/sandbox/workers/guest-output.ts removes.

Output and answers travel apart, so the time at which a line arrives does not tell whose it is.
"""

import io
import os
from typing import Any

from box_runner import running


def tag_lines(stream: io.TextIOWrapper) -> None:
    raw: Any = getattr(stream.buffer, "raw", stream.buffer)
    write, descriptor = raw.write, raw.fileno()
    log = os.fstat(descriptor)

    def write_tagged(data: bytes) -> object:
        call = running.call_id()
        # A tool may have pointed the descriptor at a file of its own.
        if not isinstance(call, int) or not os.path.samestat(log, os.fstat(descriptor)):
            return write(data)
        tag, text = b"\x1e%d\x1f" % call, bytes(data)
        unsent = memoryview(tag + text[:-1].replace(b"\n", b"\n" + tag) + text[-1:])
        while unsent:
            unsent = unsent[write(unsent) or 0 :]
        return len(text)

    raw.write = write_tagged

"""What the relay tells the host. Printing is the only way out of a running cell."""

import json
import sys
import time

PREFIX = "box:"
# Jupyter drops a cell's output past 1,000 messages a second.
MIN_SECONDS_APART = 0.005


class Frames:
    """The output of one cell, numbered so that the host notices a gap."""

    def __init__(self) -> None:
        self.size = 0
        self._count = 0
        self._unsent: list[str] = []
        self._not_before = 0.0

    def add(self, kind: str, value: object = None) -> None:
        line = f"{PREFIX}{json.dumps({'number': self._count, 'kind': kind, 'value': value})}\n"
        self._unsent.append(line)
        self._count += 1
        self.size += len(line)

    def flush(self) -> None:
        if not self._unsent:
            return
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        sys.stdout.write("".join(self._unsent))
        sys.stdout.flush()
        self._unsent.clear()
        self._not_before = time.monotonic() + MIN_SECONDS_APART

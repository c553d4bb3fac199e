"""The policy's variables and secrets.

They come on the lifeline, not in the environment that start-up inherits, where the likes of
LD_PRELOAD would act on the programs that build and supervise the sandbox.
"""

import os
import time


def set_variables(line: bytes) -> None:
    """The line holds NAME=VALUE pairs, each ended by a zero byte, in hex."""
    for pair in bytes.fromhex(line.decode()).split(b"\0")[:-1]:
        name, _, value = pair.partition(b"=")
        os.environb[name] = value
    time.tzset()

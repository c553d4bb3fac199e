"""What the host may ask of a kernel. Each cell is one call of `Kernel.run`."""

import atexit
import json
import os
import shutil
import sys
from base64 import b64decode
from typing import Any

from box_relay import packages
from box_relay.child import Child
from box_relay.frames import Frames
from box_relay.relay import Relay


class Kernel:
    _relay: Relay
    """Set when the guest starts."""

    def __init__(self, root: str) -> None:
        """`root` is this kernel's own directory, with the guest's files in `guest`."""
        self._root = root
        self._scratch = os.path.join(root, "scratch")
        self._child: Child | None = None
        os.mkdir(self._scratch)
        atexit.register(self._clean_up)

    def run(self, request: str) -> None:
        frames = Frames()
        try:
            frames.add("returned", self._handle(json.loads(b64decode(request)), frames))
        except packages.PipError as error:
            frames.add("returned", {"pipError": str(error)})
        except BaseException:
            # The kernel is interrupted when the host hangs up, and before it is shut down.
            self._clean_up()
            raise
        frames.flush()

    def _handle(self, request: dict[str, Any], frames: Frames) -> object:
        if request["action"] == "exchange":
            return self._relay.exchange(b64decode(request["data"]), frames)
        if request["action"] == "resolve":
            return packages.resolve(request["lines"])
        if request["action"] == "install":
            return {
                "python": sys.executable,
                "guest": os.path.join(self._root, "guest"),
                "sitePackages": packages.install(request["lines"]),
                "scratch": self._scratch,
            }
        self._child = Child(request["command"], request["variables"], self._scratch)
        self._child.release(request["go"])
        self._relay = Relay(self._child)
        return None

    def _clean_up(self) -> None:
        if self._child:
            self._child.end()
        shutil.rmtree(self._root, ignore_errors=True)

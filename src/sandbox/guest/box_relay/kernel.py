"""What the host may ask of a kernel. Each cell is one call of `Kernel.run`."""

import atexit
import json
import os
import shutil
import sys
from base64 import b64decode
from pathlib import Path
from typing import Any

from box_relay.packages import PipError, Wheelhouse, install, resolve
from box_relay.relay import Child, Frames, Relay


class Kernel:
    _relay: Relay
    """Set when the guest starts."""

    def __init__(self, root: str) -> None:
        """`root` is this kernel's own directory, with the guest's files in `guest`."""
        self._root = root
        self._scratch = os.path.join(root, "scratch")
        self._wheels = Wheelhouse(Path(root, "wheels"))
        self._child: Child | None = None
        os.mkdir(self._scratch)
        atexit.register(self._clean_up)

    def run(self, request: str) -> None:
        frames = Frames()
        try:
            frames.add("returned", self._handle(json.loads(b64decode(request)), frames))
        except PipError as error:
            frames.add("returned", {"pipError": str(error)})
        except BaseException:
            # The kernel is interrupted when the host hangs up, and before it is shut down.
            self._clean_up()
            raise
        frames.flush()

    def _handle(self, request: dict[str, Any], frames: Frames) -> object:
        match request["action"]:
            case "exchange":
                return self._relay.exchange(b64decode(request["data"]), frames)
            case "resolve":
                version = ".".join(map(str, sys.version_info[:3]))
                return {"pins": resolve(request["lines"]), "python": version}
            case "install":
                return self._layout(install(request["lines"]))
            case "download":
                return {"missing": self._wheels.download(request["lines"])}
            case "build":
                return self._wheels.build(request["lines"])
            case "readWheel":
                return self._wheels.read(request["name"], request["offset"], request["bytes"])
            case "appendToWheel":
                self._wheels.append(request["name"], request["data"])
            case "installWheels":
                directory = Path(self._root, "venv")
                self._wheels.install(request["lines"], directory)
                return self._layout(str(directory))
            case "start":
                self._child = Child(request["command"], request["variables"], self._scratch)
                self._child.control.sendall(request["go"].encode())
                self._relay = Relay(self._child)
        return None

    def _layout(self, venv: str) -> dict[str, str]:
        return {
            "python": sys.executable,
            "guest": os.path.join(self._root, "guest"),
            "venv": venv,
            "scratch": self._scratch,
        }

    def _clean_up(self) -> None:
        if self._child:
            self._child.end()
        shutil.rmtree(self._root, ignore_errors=True)

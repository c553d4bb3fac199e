"""What the host may ask of a kernel. Each cell is one call of `Kernel.run`."""

import atexit
import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from pathlib import Path
from typing import Any

from box_relay.relay import Child, Frames, Relay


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
        except PipError as error:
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
            return resolve(request["lines"])
        if request["action"] == "install":
            return {
                "python": sys.executable,
                "guest": os.path.join(self._root, "guest"),
                "sitePackages": install(request["lines"]),
                "scratch": self._scratch,
            }
        self._child = Child(request["command"], request["variables"], self._scratch)
        self._child.control.sendall(request["go"].encode())
        self._relay = Relay(self._child)
        return None

    def _clean_up(self) -> None:
        if self._child:
            self._child.end()
        shutil.rmtree(self._root, ignore_errors=True)


class PipError(Exception):
    """Holds what pip said."""


def resolve(requirements: list[str]) -> list[str]:
    options = ["--dry-run", "--ignore-installed", "--report"]
    directory = _run_pip_once("resolutions", requirements, options, output="report.json")
    report = json.loads((directory / "report.json").read_bytes())
    packages = (item["metadata"] for item in report["install"])
    return sorted(f"{_normalise(each['name'])}=={each['version']}" for each in packages)


def install(pins: list[str]) -> str:
    """Returns the directory that holds those packages and no others."""
    return str(_run_pip_once("environments", pins, ["--no-deps", "--target"]))


def _run_pip_once(kind: str, lines: list[str], options: list[str], output: str = "") -> Path:
    """Several kernels may share this file system, and any may be ended half-way."""
    digest = hashlib.sha256("\n".join([sys.version, *lines]).encode()).hexdigest()[:32]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = cache / "mcp-box" / kind / digest
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not directory.exists():
            draft = directory.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _pip(*options, str(draft / output), *lines)
            draft.rename(directory)
    return directory


def _pip(*arguments: str) -> None:
    options = ["--quiet", "--no-input", "--disable-pip-version-check", "--only-binary=:all:"]
    command = [sys.executable, "-I", "-m", "pip", "install", *options, *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise PipError(done.stderr.decode(errors="replace").strip())


def _normalise(name: str) -> str:
    return re.sub(r"[._-]+", "-", name).lower()

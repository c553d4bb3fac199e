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
import tempfile
import venv
from base64 import b64decode
from collections.abc import Callable
from importlib.util import find_spec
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
            version = ".".join(map(str, sys.version_info[:3]))
            return {"pins": resolve(request["lines"]), "python": version}
        if request["action"] == "install":
            return {
                "python": sys.executable,
                "guest": os.path.join(self._root, "guest"),
                "venv": install(request["lines"]),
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
    def report_to(directory: Path) -> None:
        options = ["--dry-run", "--ignore-installed", "--report", str(directory / "report.json")]
        _pip([sys.executable, "-I", "-m", "pip"], *options, *requirements)

    def pins_in(directory: Path) -> list[str]:
        report = json.loads((directory / "report.json").read_bytes())
        return sorted(map(_pin, report["install"]))

    if not any("git+" in line for line in requirements):
        return pins_in(_make_once("resolutions", requirements, report_to))
    # A branch may have moved.
    with tempfile.TemporaryDirectory() as scratch:
        report_to(Path(scratch))
        return pins_in(Path(scratch))


def _pin(item: dict[str, Any]) -> str:
    name, origin = _normalise(item["metadata"]["name"]), item["download_info"]
    if "vcs_info" not in origin:
        return f"{name}=={item['metadata']['version']}"
    fragment = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{name} @ git+{origin['url']}@{origin['vcs_info']['commit_id']}{fragment}"


def install(pins: list[str]) -> str:
    """Returns a virtual environment that holds those packages and no others."""

    def fill(directory: Path) -> None:
        pip = find_spec("pip")
        if not pip or not pip.origin:
            raise PipError("No module named pip")
        venv.create(directory, symlinks=True)
        # It is how pip runs itself in an environment that lacks it.
        runner = Path(pip.origin).with_name("__pip-runner__.py")
        settings = Path(sys.prefix, "pip.conf")
        if settings.exists():
            (directory / "pip.conf").symlink_to(settings)
        _pip([str(directory / "bin" / "python"), "-I", str(runner)], "--no-deps", *pins)

    return str(_make_once("venvs", pins, fill))


def _make_once(kind: str, lines: list[str], fill: Callable[[Path], None]) -> Path:
    """Several kernels may share this file system, and any may be ended half-way."""
    digest = hashlib.sha256("\n".join([sys.version, *lines]).encode()).hexdigest()[:32]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = cache / "mcp-box" / kind / digest
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # It is made in place, since a virtual environment cannot be moved.
        if not (directory / ".complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            fill(directory)
            (directory / ".complete").touch()
    return directory


def _pip(pip: list[str], *arguments: str) -> None:
    """Builds from source, here in the sandbox, only where wheels are not enough."""
    command = [*pip, "install", "--quiet", "--no-input", "--disable-pip-version-check", *arguments]
    variables = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    for choice in ("--only-binary=:all:", "--prefer-binary"):
        done = subprocess.run(
            [*command, choice], env=variables, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode == 0:
            return
    raise PipError(done.stderr.decode(errors="replace").strip())


def _normalise(name: str) -> str:
    return re.sub(r"[._-]+", "-", name).lower()

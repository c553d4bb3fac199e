"""Resolves and installs requirements with the sandbox's own pip."""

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
from base64 import b64decode, b64encode
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SYSTEM_PIP = [sys.executable, "-I", "-m", "pip"]
NO_WHEEL = re.compile(r"No matching distribution found for ([\w.-]+)")
INDEX_FAILURE = re.compile(r"Retrying \(Retry\(|Could not fetch URL")


class PipError(Exception):
    """Holds what pip said."""


def resolve(requirements: list[str]) -> list[str]:
    def report_to(directory: Path) -> None:
        options = ["--dry-run", "--ignore-installed", "--report", str(directory / "report.json")]
        _install(SYSTEM_PIP, *options, *requirements)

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
        _install(_create_venv(directory), "--no-deps", *pins)

    return str(_make_once("venvs", pins, fill))


class Wheelhouse:
    """A directory of wheels, from which a sandbox with no network can install."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        directory.mkdir()

    def download(self, pins: list[str]) -> list[str]:
        """Runs no code of any package. Returns the pins that have no wheel."""
        # pip builds from a URL even when it is told to take only wheels.
        wanted = {_name_of(pin): pin for pin in pins if "@" not in pin}
        options = ["--no-deps", "--only-binary=:all:", "--dest", str(self._directory)]
        while wanted:
            try:
                _pip(SYSTEM_PIP, "download", *options, *wanted.values())
                break
            except PipError as error:
                found = NO_WHEEL.search(str(error))
                name = _normalise(found[1]) if found else ""
                if name not in wanted or INDEX_FAILURE.search(str(error)):
                    raise
                del wanted[name]
        return [pin for pin in pins if pin not in wanted.values()]

    def build(self, pins: list[str]) -> list[dict[str, object]]:
        _pip(SYSTEM_PIP, "wheel", "--no-deps", "--wheel-dir", str(self._directory), *pins)
        wheels = self._directory.iterdir()
        return [{"name": wheel.name, "bytes": wheel.stat().st_size} for wheel in wheels]

    def read(self, name: str, offset: int, size: int) -> str:
        with (self._directory / name).open("rb") as wheel:
            wheel.seek(offset)
            return b64encode(wheel.read(size)).decode()

    def append(self, name: str, data: str) -> None:
        with (self._directory / name).open("ab") as wheel:
            wheel.write(b64decode(data))

    def install(self, pins: list[str], directory: Path) -> None:
        """Makes a virtual environment there. A wheel that no pin names is left out."""
        names = set(map(_name_of, pins))
        wheels = [str(each) for each in self._directory.iterdir() if _name_of_wheel(each) in names]
        _pip(_create_venv(directory), "install", "--no-deps", "--no-index", *wheels)
        shutil.rmtree(self._directory)


def _name_of(pin: str) -> str:
    return _normalise(re.split(r"[^\w.-]", pin, maxsplit=1)[0])


def _name_of_wheel(wheel: Path) -> str:
    return _normalise(wheel.name.split("-")[0])


def _create_venv(directory: Path) -> list[str]:
    """Returns the command that runs pip in it."""
    pip = find_spec("pip")
    if not pip or not pip.origin:
        raise PipError("No module named pip")
    venv.create(directory, symlinks=True)
    settings = Path(sys.prefix, "pip.conf")
    if settings.exists():
        (directory / "pip.conf").symlink_to(settings)
    # It is how pip runs itself in an environment that lacks it.
    runner = Path(pip.origin).with_name("__pip-runner__.py")
    return [str(directory / "bin" / "python"), "-I", str(runner)]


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


def _install(pip: list[str], *arguments: str) -> None:
    """Builds from source, here in the sandbox, only where wheels are not enough."""
    try:
        _pip(pip, "install", *arguments, "--only-binary=:all:")
    except PipError:
        _pip(pip, "install", *arguments, "--prefer-binary")


def _pip(pip: list[str], action: str, *arguments: str) -> None:
    command = [*pip, action, "--quiet", "--no-input", "--disable-pip-version-check", *arguments]
    variables = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise PipError(done.stderr.decode(errors="replace").strip())


def _normalise(name: str) -> str:
    return re.sub(r"[._-]+", "-", name).lower()

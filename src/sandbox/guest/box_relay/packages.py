"""Resolves and installs requirements with the sandbox's own Python, pip and index settings."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


class PipError(Exception):
    """Holds what pip said."""


def resolve(requirements: list[str]) -> list[str]:
    def fill(draft: Path) -> None:
        report = str(draft / "report.json")
        _pip("--dry-run", "--ignore-installed", "--report", report, *requirements)

    report = json.loads((_once("resolutions", requirements, fill) / "report.json").read_bytes())
    packages = (item["metadata"] for item in report["install"])
    return sorted(f"{_normalise(each['name'])}=={each['version']}" for each in packages)


def install(pins: list[str]) -> str:
    """Returns the directory that holds those packages and no others."""

    def fill(draft: Path) -> None:
        _pip("--no-deps", "--target", str(draft), *pins)

    return str(_once("environments", pins, fill))


def _once(kind: str, lines: list[str], fill: Callable[[Path], None]) -> Path:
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
            fill(draft)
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

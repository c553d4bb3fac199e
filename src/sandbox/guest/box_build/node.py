"""Runs npm's scripts inside a sandbox, for environments/node/node-environments.service.ts."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

CHANNEL = 3
MODULES = Path("node_modules")
SETTINGS = {
    "npm_config_update_notifier": "false",
    # An install script's output is then in the log of a failed build.
    "npm_config_foreground_scripts": "true",
    # The sandbox is what makes scripts safe to run, so npm need not ask for each to be approved.
    "npm_config_dangerously_allow_all_scripts": "true",
    "npm_config_loglevel": "error",
    # node-gyp and esbuild would use every core, which on a large machine is past the limits.
    "JOBS": "2",
    "GOMAXPROCS": "4",
}


def main() -> None:
    request = json.loads(sys.argv[1])
    root = Path("app").absolute()
    shutil.copytree(os.environ["MCP_BOX_APP"], root, symlinks=True, copy_function=shutil.copy)
    os.chdir(root)
    os.environ.update({**SETTINGS, **request["variables"]})
    os.environ["PATH"] = f"{os.environ['MCP_BOX_NODE']}/bin:{os.environ['PATH']}"
    before = snapshot(MODULES)
    for command in request["commands"]:
        status = subprocess.run(["npm", *command["args"]]).returncode
        if status != 0 and not command.get("optional"):
            sys.exit(status if status > 0 else 128 - status)

    shutil.rmtree(MODULES / ".cache", ignore_errors=True)
    # Most builds leave the packages alone, and then the server can share the ones that it has.
    has_modules = snapshot(MODULES) != before
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(f"{json.dumps({'hasModules': has_modules})}\n".encode())
        with tarfile.open(fileobj=channel, mode="w|", format=tarfile.GNU_FORMAT) as tar:
            for path in walk(Path(), skip=None if has_modules else MODULES):
                add(tar, path, root)


def walk(directory: Path, skip: Path | None = None) -> Iterator[Path]:
    for path in directory.iterdir() if directory.is_dir() else ():
        if path != skip:
            yield path
            if not path.is_symlink():
                yield from walk(path)


def snapshot(directory: Path) -> dict[Path, tuple[int, int]]:
    stats = ((path, path.lstat()) for path in walk(directory) if not path.is_dir())
    return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats}


def add(tar: tarfile.TarFile, path: Path, root: Path) -> None:
    """Hard links become files, and links relative, since the directory is used at another path."""
    info = tarfile.TarInfo(str(path))
    if path.is_symlink():
        info.type = tarfile.SYMTYPE
        info.linkname = os.path.relpath(os.path.realpath(path), (root / path).parent)
        tar.addfile(info)
    elif path.is_dir():
        info.type, info.mode = tarfile.DIRTYPE, 0o755
        tar.addfile(info)
    elif path.is_file():
        stat = path.stat()
        info.size, info.mode = stat.st_size, stat.st_mode
        with path.open("rb") as content:
            tar.addfile(info, content)


if __name__ == "__main__":
    main()

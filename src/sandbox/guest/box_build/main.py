"""One step of a build, inside a sandbox. environments/builds/wheel-builder.ts is the other half."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

CHANNEL = 3
HOOK = Path(__file__).with_name("hook.py")
MAX_PYPROJECT_BYTES = 256 * 1024


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent))
    from box_build import git

    request = json.loads(sys.argv[1])
    if request["step"] == "commit":
        reply({"commit": git.find_commit(request["url"], request["ref"])})
    elif request["step"] == "clone":
        reply({}, git.archive(request["url"], request["commit"]))
    elif request["step"] == "snapshot":
        where = (request[key] for key in ("url", "commit", "subdirectory", "topFolder"))
        reply({}, git.snapshot(*where))
    elif request["step"] == "read":
        reply({"pyproject": read_pyproject(unpack(request["subdirectory"]))})
    else:
        build(unpack(request["subdirectory"]), request)


def reply(answer: dict[str, object], file: Path | None = None) -> None:
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(f"{json.dumps(answer)}\n".encode())
        if file:
            with file.open("rb") as content:
                shutil.copyfileobj(content, channel)


def unpack(subdirectory: str) -> Path:
    """Reads the source's archive from the server, and returns the project's directory."""
    archive, root = Path("archive"), Path("source").absolute()
    with open(CHANNEL, "rb", closefd=False) as channel, archive.open("wb") as copy:
        shutil.copyfileobj(channel, copy)
    # A tar file that contains a zip file is also detected as a zip, so test for tar first.
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "tar_filter", None)
            tar.extractall(root)
    else:
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.infolist():
                path = zipped.extract(member, root)
                if member.external_attr >> 16 & 0o111:
                    os.chmod(path, 0o755)
    archive.unlink()

    first, *others = root.iterdir()
    project = (first if first.is_dir() and not others else root) / subdirectory
    if not any((project / name).is_file() for name in ("pyproject.toml", "setup.py")):
        sys.exit(
            f'There is no pyproject.toml or setup.py in "{subdirectory}". If the package is '
            "elsewhere in a repository, end its URL with #subdirectory=PATH."
        )
    return project


def read_pyproject(project: Path) -> str:
    path = project / "pyproject.toml"
    if not path.is_file():
        return ""
    if path.stat().st_size > MAX_PYPROJECT_BYTES:
        sys.exit(f"pyproject.toml is larger than {MAX_PYPROJECT_BYTES} bytes.")
    return path.read_text("utf-8-sig")


def build(project: Path, request: dict[str, Any]) -> None:
    result, wheels = Path("result.json").absolute(), Path("wheels").absolute()

    def call(hook: str, *arguments: str) -> Any:
        call = {**request, "hook": hook, "arguments": arguments, "result": str(result)}
        # Backends expect a new process for each hook.
        done = subprocess.run([sys.executable, "-I", HOOK, json.dumps(call)], cwd=project)
        if done.returncode != 0:
            sys.exit(done.returncode if done.returncode > 0 else 128 - done.returncode)
        return json.loads(result.read_bytes())

    if request["askForMore"] and (requires := call("get_requires_for_build_wheel")):
        reply({"requires": requires})
        return
    wheels.mkdir()
    name = call("build_wheel", str(wheels))
    reply({"wheel": name}, wheels / name)


if __name__ == "__main__":
    main()

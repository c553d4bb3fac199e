"""Checks a wheel that a build made, and prints its dependencies. It runs on the host.

Run as `python -I -S inspect_wheel.py WHEEL MAX_BYTES`. It unpacks nothing.
"""

import json
import re
import stat
import sys
import zipfile
from email.parser import HeaderParser

MAX_FILES = 200_000
MAX_METADATA_BYTES = 4 << 20
CHUNK_BYTES = 1 << 20


def inspect(path: str, max_bytes: int) -> dict[str, object]:
    with zipfile.ZipFile(path) as wheel:
        members = wheel.infolist()
        if len(members) > MAX_FILES:
            raise ValueError(f"It has more than {MAX_FILES} files.")
        if sum(member.file_size for member in members) > max_bytes:
            raise ValueError("Unpacked, it is larger than MCP_BOX_BUILD_MEMORY.")
        for member in members:
            _check(wheel, member)
        names = [
            name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)
        ]
        if len(names) != 1:
            raise ValueError("It must have exactly one METADATA file.")
        with wheel.open(names[0]) as file:
            metadata = HeaderParser().parsestr(
                file.read(MAX_METADATA_BYTES).decode(errors="replace")
            )
    requires = metadata.get_all("Requires-Dist", [])
    # uv would put its variables, which hold credentials, in the place of `${NAME}`.
    if any("$" in line for line in requires):
        raise ValueError('One of its dependencies has a "$".')
    return {
        "requires": requires,
        "extras": metadata.get_all("Provides-Extra", []),
        "python": metadata.get("Requires-Python"),
    }


def _check(wheel: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    name = member.filename
    if name.startswith("/") or ".." in name.split("/"):
        raise ValueError(f"{name!r} lies outside it.")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise ValueError(f"{name!r} is a link or a special file.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name!r} is compressed in an unusual way.")
    # zipfile stops at the size that a file claims, and would not notice that there is more.
    claimed, size = member.file_size, 0
    member.file_size += 1
    with wheel.open(member) as file:
        while chunk := file.read(CHUNK_BYTES):
            size += len(chunk)
    if size != claimed:
        raise ValueError(f"{name!r} is not of the size that it claims.")


if __name__ == "__main__":
    try:
        print(json.dumps(inspect(sys.argv[1], int(sys.argv[2]))))
    except Exception as error:
        sys.exit(str(error))

"""A picture as a tool's result."""

import os
import re

_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"(?s)RIFF....WEBP",
    "svg+xml": rb"(?s).{0,1000}<svg",
}
_SUBTYPES = {"jpg": "jpeg", "svg": "svg+xml"}


class Image:
    """Return one, alone or in a list, to send an image block.

    Give a file's `path` or its `data`. PNG, JPEG, GIF, WebP and SVG are recognised from the data.
    Name any other type with `format`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        data: bytes | None = None,
        format: str | None = None,
    ) -> None:
        if isinstance(path, str | os.PathLike) and data is None:
            with open(path, "rb") as file:
                self.data = file.read()
        elif path is None and isinstance(data, bytes | bytearray | memoryview):
            self.data = bytes(data)
        else:
            raise TypeError("Image takes either path=<a file name> or data=<bytes>.")
        subtype = (format or _detect_format(self.data)).lower().removeprefix("image/")
        self.mime_type = f"image/{_SUBTYPES.get(subtype, subtype)}"


def _detect_format(data: bytes) -> str:
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return name
    raise ValueError(f'No known image format starts with {data[:8]!r}. Name it, as format="png".')

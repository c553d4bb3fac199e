"""Sends files to the host in pieces, so that it never opens a path of the sandbox's.

The host's half is files/call-files.ts.
"""

import threading
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from box_runner.channel import Channel
from mcp_box import File
from mcp_box._core.errors import ReportableError
from mcp_box._core.json_values import encode_json

PIECE_BYTES = 48 * 1024
ENVELOPE_BYTES = 100


class FileSender:
    def __init__(self, channel: Channel, load: dict[str, Any]) -> None:
        self._channel = channel
        self._load = load
        # The host takes a call's files one after another.
        self._sending = threading.Lock()

    def send(self, call: object, files: dict[str, File]) -> None:
        with self._sending:
            for line in self._lines(call, files):
                self._channel.send_line(line)

    async def send_in_turns(self, call: object, files: dict[str, File]) -> None:
        """Lets the worker's other calls run meanwhile, and this one be cancelled."""
        from asyncio import sleep

        for line in self._lines(call, files):
            self._channel.send_line(line)
            await sleep(0)

    def _lines(self, call: object, files: dict[str, File]) -> Iterator[bytes]:
        sizes = {uri: self._allowed_size(file) for uri, file in files.items()}
        # A piece is a line, which may be no longer than a result.
        fitting = (self._load["resultLimit"]["bytes"] - ENVELOPE_BYTES) // 4 * 3
        piece_bytes = max(3, min(PIECE_BYTES, fitting))
        start = b'{"method":"box/file","call":%s,"params":' % encode_json(call)
        for uri, file in files.items():
            missing = sizes[uri]
            details = {"uri": uri, "name": file.name, "mimeType": file.mime_type, "size": missing}
            yield b"%s%s}" % (start, encode_json(details))
            with file.open() as content:
                while missing:
                    if not (piece := content.read(min(missing, piece_bytes))):
                        raise ReportableError(f"The file {file.name!r} shrank while it was sent.")
                    missing -= len(piece)
                    yield b'%s{"data":"%s"}}' % (start, b64encode(piece))

    def _allowed_size(self, file: File) -> int:
        limit = self._load["fileLimit"]
        if (size := file.size) > limit["bytes"]:
            raise ReportableError(f'The file "{file.name}" is larger than {limit["quoted"]}.')
        return size

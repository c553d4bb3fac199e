"""Walks the runner's part of a call with a tool of our own, while no caller waits.

Most of a fork's first call is spent copying the pages that it writes to. Rehearsing in the zygote
fills the interpreter's caches for all forks, and rehearsing in a fork copies most of the rest.
"""

from box_runner.channel import decode
from box_runner.json_values import encode_json
from box_runner.registry import Declaration
from box_runner.server import Server
from box_runner.tool import Tool

REQUEST = b'{"params":{"arguments":{"text":"a","times":2},"_meta":{}}}'


def _repeat(text: str, times: int) -> int:
    return len(text * times)


class Rehearsal:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._tool = Tool(Declaration(_repeat, {"name": "rehearsal"}))

    def run(self) -> None:
        encode_json({"result": self._server.run(self._tool, decode(REQUEST)["params"])})

"""Which server to serve, where the code runs none itself."""

import ast
import traceback
from typing import Any

from mcp_box._core.errors import ReportableError

USUAL_NAMES = ("mcp", "server", "app")
# Success, and argparse's or click's complaint of missing arguments.
HARMLESS_EXITS = (None, 0, 2)


def choose_server(variables: dict[str, Any], servers: list[Any], subject: str) -> Any:
    """`variables` are the globals of the code, which a refusal calls `subject`."""
    names = {
        name: value
        for name, value in variables.items()
        if any(value is server for server in servers)
    }
    for name in USUAL_NAMES:
        if name in names:
            return names[name]
    candidates = list({id(each): each for each in names.values()}.values()) or servers
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise ReportableError(f'{subject} makes no server. Add one, such as mcp = FastMCP("x").')
    raise ReportableError(
        f"{subject} makes {len(candidates)} servers and runs none. "
        "Call run() on the one to serve, or name it `mcp`."
    )


def is_in_last_statement(error: BaseException, text: str, filename: str | None) -> bool:
    """Whether the error came from the last statement, where a main guard usually is.

    If so, all of the file's declarations have run.
    """
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.lineno for frame in frames if frame.filename == filename), None)
    return line is not None and line >= ast.parse(text).body[-1].lineno

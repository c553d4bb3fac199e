"""A runbook: searches a log on several hosts at once, for any text that the caller gives.

It needs a policy such as {"grants": [{"tools": ["run"], "hosts": ["web-*"]}]}.
"""

import asyncio
import shlex
from typing import Literal

from mcp_box import ToolCallError, box, mcp

MAX_LINES = 50


@mcp.tool(annotations={"readOnlyHint": True})
async def search_logs(
    hosts: list[str], text: str, log: Literal["access", "error"] = "error"
) -> dict[str, dict]:
    """The last lines of an nginx log that hold the text, from each host."""
    # shlex.quote keeps the text from the shell, and -e keeps grep from taking it for an option.
    command = f"grep -F -e {shlex.quote(text)} /var/log/nginx/{log}.log | tail -n {MAX_LINES}"
    at_once = asyncio.Semaphore(8)

    async def search(host: str) -> dict:
        try:
            async with at_once:
                found = await box.acall("run", host=host, command=command)
        except ToolCallError as error:
            return {"error": str(error)}
        if found["stderr"] or found["timed_out"]:
            return {"error": found["stderr"] or "The search timed out."}
        return {"lines": found["stdout"].splitlines()}

    return dict(zip(hosts, await asyncio.gather(*map(search, hosts)), strict=True))

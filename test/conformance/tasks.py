"""Tools whose policy has `background: true`. Each works long enough to become a task."""

import asyncio

from mcp import MCPError
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import INTERNAL_ERROR

server = MCPServer("conformance-tasks")

WORK_SECONDS = 1


async def confirm(ctx: Context, message: str) -> bool:
    schema = {"type": "object", "properties": {"confirm": {"type": "boolean"}}}
    answer = await ctx.session.elicit_form(message, schema, related_request_id=ctx.request_id)
    return answer.action == "accept"


@server.tool()
async def slow_compute(seconds: float, label: str = "") -> str:
    """Takes its time."""
    await asyncio.sleep(seconds)
    return f"Computed {label}."


@server.tool()
async def protocol_error_job() -> str:
    """Ends in a JSON-RPC error."""
    await asyncio.sleep(WORK_SECONDS)
    raise MCPError(INTERNAL_ERROR, "Failed on purpose.")


@server.tool()
async def confirm_delete(filename: str, ctx: Context) -> str:
    """Works, and then asks."""
    await asyncio.sleep(WORK_SECONDS)
    return "Deleted." if await confirm(ctx, f"Delete {filename}?") else "Kept."


@server.tool()
async def multi_input(ctx: Context) -> str:
    """Works, and then asks two things at once."""
    await asyncio.sleep(WORK_SECONDS)
    return str(await asyncio.gather(confirm(ctx, "This?"), confirm(ctx, "And that?")))

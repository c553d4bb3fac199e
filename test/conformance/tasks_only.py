"""Tools whose policy has `background: "task"`."""

import asyncio

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("conformance-tasks-only")

WORK_SECONDS = 1


@server.tool()
async def failing_job() -> str:
    """Works, and then fails."""
    await asyncio.sleep(WORK_SECONDS)
    raise ToolError("Failed on purpose.")


@server.tool()
async def test_tool_with_task(ctx: Context) -> str:
    """Asks first, and then works."""
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    answer = await ctx.session.elicit_form("Who?", schema, related_request_id=ctx.request_id)
    await asyncio.sleep(WORK_SECONDS)
    return f"Hello, {answer.content['name']}!"

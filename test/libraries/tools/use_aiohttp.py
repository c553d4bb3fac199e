# /// script
# dependencies = ["aiohttp"]
# ///
import asyncio

import aiohttp

from mcp_box import mcp


@mcp.tool
async def use_aiohttp(web: int):
    async with aiohttp.ClientSession(f"http://localhost:{web}") as session:
        replies = await asyncio.gather(*(session.get(f"/{n}") for n in range(5)))
        return [await reply.text() for reply in replies]

"""Tools that only wait. Each server gets this file, below the lines that make its `mcp`."""

import asyncio
import time


@mcp.tool()
async def nap_async(a: int, b: int) -> int:
    await asyncio.sleep(0.2)
    return a + b


@mcp.tool()
def nap_sync(a: int, b: int) -> int:
    time.sleep(0.2)
    return a + b


@mcp.tool()
async def nap_blocking(a: int, b: int) -> int:
    time.sleep(0.2)
    return a + b

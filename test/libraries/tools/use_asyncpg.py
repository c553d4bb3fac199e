# /// script
# dependencies = ["asyncpg"]
# ///
import asyncio

import asyncpg

from mcp_box import mcp


@mcp.tool
async def use_asyncpg(database: str):
    async with asyncpg.create_pool(database, min_size=3, max_size=3) as pool:
        return await asyncio.gather(*(pool.fetchval("SELECT $1::int * 2", n) for n in range(6)))

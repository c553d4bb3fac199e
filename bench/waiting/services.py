# /// script
# dependencies = ["httpx", "psycopg[binary]"]
# ///
"""Tools that ask a web server and a database for their sum. Served like naps.py."""

import os
from urllib.request import urlopen

import httpx
import psycopg

WEB, DATABASE = os.environ.get("WEB_URL", ""), os.environ.get("DATABASE", "")
client = httpx.AsyncClient()


@mcp.tool()
async def fetch_async(a: int, b: int) -> int:
    return int((await client.get(f"{WEB}/{a}/{b}")).text)


@mcp.tool()
def fetch_sync(a: int, b: int) -> int:
    with urlopen(f"{WEB}/{a}/{b}") as reply:
        return int(reply.read())


@mcp.tool()
async def query_async(a: int, b: int) -> int:
    async with await psycopg.AsyncConnection.connect(DATABASE) as connection:
        return (await (await connection.execute("SELECT %s::int + %s", (a, b))).fetchone())[0]


@mcp.tool()
def query_sync(a: int, b: int) -> int:
    with psycopg.connect(DATABASE) as connection:
        return connection.execute("SELECT %s::int + %s", (a, b)).fetchone()[0]

"""The benchmark's tools on FastMCP, set up for speed."""

import gc
import logging
import os

import fastmcp
from starlette.applications import Starlette

logging.disable()
fastmcp.settings.telemetry_mode = "off"

# Dereferencing is a middleware, which every call would pass through.
server = fastmcp.FastMCP("bench", dereference_schemas=False)


# A plain function would be sent to a thread, and a structured result validated.
@server.tool(output_schema=None)
async def add(a: int, b: int) -> int:
    return a + b


@server.tool(output_schema=None)
async def spin(a: int, b: int) -> int:
    return a + b + sum(n % 2 for n in range(200_000)) - 100_000


async def filler(a: int, b: int) -> int:
    return a + b


for number in range(int(os.environ.get("FILLERS", "0"))):
    server.tool(name=f"add_{number}")(filler)


def stateless_app() -> Starlette:
    return server.http_app(json_response=True, stateless_http=True)


def stateful_app() -> Starlette:
    return server.http_app(json_response=True)


# Collections need not walk all that the imports made, nor come as often.
gc.freeze()
gc.set_threshold(5000)

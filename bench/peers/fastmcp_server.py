"""add(a, b) on FastMCP, set up for speed."""

import gc
import logging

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


def stateless_app() -> Starlette:
    return server.http_app(json_response=True, stateless_http=True)


def stateful_app() -> Starlette:
    return server.http_app(json_response=True)


# Collections need not walk all that the imports made.
gc.freeze()

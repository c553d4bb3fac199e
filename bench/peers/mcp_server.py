"""add(a, b) on the official SDK, set up for speed."""

import gc
import logging

from mcp.server.mcpserver import MCPServer
from starlette.applications import Starlette

logging.disable()

server = MCPServer("bench", log_level="CRITICAL")
server.middleware[:] = [
    layer for layer in server.middleware if type(layer).__name__ != "OpenTelemetryMiddleware"
]


# A plain function would be sent to a thread, and a structured result validated.
@server.tool(structured_output=False)
async def add(a: int, b: int) -> int:
    return a + b


def stateless_app() -> Starlette:
    return server.streamable_http_app(json_response=True, stateless_http=True)


def stateful_app() -> Starlette:
    return server.streamable_http_app(json_response=True)


# Collections need not walk all that the imports made.
gc.freeze()

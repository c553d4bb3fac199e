"""The tools that the conformance suite calls by name, other than those that ask for input."""

import asyncio
import io
import wave
from base64 import b64decode
from typing import Annotated

from mcp.server.mcpserver import Audio, Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import EmbeddedResource, TextResourceContents
from pydantic import Field

server = MCPServer("conformance-tools")

PIXEL = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
PAUSE_SECONDS = 0.05


def embedded(uri: str, mime_type: str, text: str) -> EmbeddedResource:
    contents = TextResourceContents(uri=uri, mime_type=mime_type, text=text)
    return EmbeddedResource(type="resource", resource=contents)


@server.tool()
def test_custom_header(
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
) -> str:
    """Returns a parameter that is also sent as a header."""
    return region


@server.tool()
def greet(name: str) -> str:
    """Never becomes a task."""
    return f"Hello, {name}!"


@server.tool()
def test_simple_text() -> str:
    """Returns a sentence."""
    return "Plain text, from a sandbox."


@server.tool()
def test_image_content() -> Image:
    """Returns one red pixel."""
    return Image(data=PIXEL, format="png")


@server.tool()
def test_audio_content() -> Audio:
    """Returns a millisecond of silence."""
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16))
    return Audio(data=sound.getvalue(), format="wav")


@server.tool(structured_output=False)
def test_embedded_resource() -> EmbeddedResource:
    """Returns a resource inside the result."""
    return embedded("test://embedded-resource", "text/plain", "Carried in the result.")


@server.tool(structured_output=False)
def test_multiple_content_types() -> list:
    """Returns text, an image and a resource."""
    resource = embedded("test://mixed-content-resource", "application/json", '{"blocks": 3}')
    return ["Three kinds of block:", test_image_content(), resource]


@server.tool()
def test_error_handling() -> str:
    """Always fails."""
    raise ToolError("Failed on purpose.")


@server.tool()
async def test_logging_tool(ctx: Context) -> str:
    """Logs one message."""
    await ctx.info("Only for a client that asked for logs.")
    return "Logged."


@server.tool()
async def test_tool_with_logging(ctx: Context) -> str:
    """Logs three messages."""
    for stage in ("started", "working", "done"):
        await ctx.info(stage)
        await asyncio.sleep(PAUSE_SECONDS)
    return "Logged."


@server.tool()
async def test_tool_with_progress(ctx: Context) -> str:
    """Reports progress three times."""
    for percent in (0, 50, 100):
        await ctx.report_progress(percent, 100)
        await asyncio.sleep(PAUSE_SECONDS)
    return "Finished."

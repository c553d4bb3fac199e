"""The resources and prompts that the conformance suite asks for by name."""

import json
from base64 import b64decode

from mcp.server.mcpserver import MCPServer, UserMessage
from mcp.types import Completion, EmbeddedResource, ImageContent, TextResourceContents

server = MCPServer("conformance-content")

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)


@server.resource("test://static-text", mime_type="text/plain")
def static_text() -> str:
    """A sentence."""
    return "Text that never changes."


@server.resource("test://static-binary", mime_type="image/png")
def static_binary() -> bytes:
    """One red pixel."""
    return b64decode(PIXEL)


@server.resource("test://watched-resource", mime_type="text/plain")
def watched() -> str:
    """Something to subscribe to."""
    return "Watched."


@server.resource("test://template/{id}/data", mime_type="application/json")
def record(id: str) -> str:
    """The record of an id."""
    return json.dumps({"id": id})


@server.prompt()
def test_simple_prompt() -> str:
    """Has no arguments."""
    return "Say hello."


@server.prompt()
def test_prompt_with_arguments(arg1: str, arg2: str) -> str:
    """Has two arguments."""
    return f"Compare {arg1} with {arg2}."


@server.prompt()
def test_prompt_with_embedded_resource(resourceUri: str) -> list[UserMessage]:  # noqa: N803
    """Embeds a resource."""
    contents = TextResourceContents(uri=resourceUri, mime_type="text/plain", text="A note.")
    resource = EmbeddedResource(type="resource", resource=contents)
    return [UserMessage(resource), UserMessage("Sum this up.")]


@server.prompt()
def test_prompt_with_image() -> list[UserMessage]:
    """Embeds an image."""
    image = ImageContent(type="image", data=PIXEL, mime_type="image/png")
    return [UserMessage(image), UserMessage("Name its colour.")]


@server.completion()
async def complete(ref, argument, context) -> Completion:
    words = ("parcel", "parrot", "testing")
    return Completion(values=[word for word in words if word.startswith(argument.value)])

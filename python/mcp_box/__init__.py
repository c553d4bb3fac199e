"""What a tool file may import from MCP Box."""

from mcp_box.calls import Caller, ToolCallError, box
from mcp_box.context import Context
from mcp_box.elicitation import (
    AcceptedElicitation,
    CancelledElicitation,
    DeclinedElicitation,
    ElicitationError,
)
from mcp_box.file import File
from mcp_box.image import Image
from mcp_box.registry import mcp

__all__ = [
    "AcceptedElicitation",
    "Caller",
    "CancelledElicitation",
    "Context",
    "DeclinedElicitation",
    "ElicitationError",
    "File",
    "Image",
    "ToolCallError",
    "box",
    "mcp",
]

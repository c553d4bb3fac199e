"""What a tool file may import from MCP Box."""

from mcp_box.calls import ToolCallError, box
from mcp_box.context import Context
from mcp_box.image import Image

__all__ = ["Context", "Image", "ToolCallError", "box"]

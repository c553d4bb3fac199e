"""Serves the tools of one Box-style file. Internal: tool files import `mcp_box`."""

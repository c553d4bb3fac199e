"""Serves a file that imports `mcp` or `fastmcp`, on that library itself."""

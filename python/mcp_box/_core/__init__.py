"""How tools are loaded, validated and called. Internal: the Box and `mcp_box.testing` share it."""

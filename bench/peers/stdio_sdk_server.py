"""The benchmark's tools on the official SDK, as a stdio server."""

from mcp_server import server

if __name__ == "__main__":
    server.run()

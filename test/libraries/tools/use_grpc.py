# /// script
# dependencies = ["grpcio"]
# ///
from grpc import insecure_channel

from mcp_box import mcp


@mcp.tool
def use_grpc(grpc: int):
    with insecure_channel(f"localhost:{grpc}") as channel:
        return channel.unary_unary("/Text/Upper")(b"hello", timeout=30).decode()

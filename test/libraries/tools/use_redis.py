# /// script
# dependencies = ["redis"]
# ///
from redis import Redis

from mcp_box import mcp


@mcp.tool
def use_redis(redis: int):
    with Redis("localhost", redis, decode_responses=True) as client:
        return client.pipeline().set("n", 1).incrby("n", 41).get("n").execute()

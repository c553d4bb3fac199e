# /// script
# dependencies = ["donfig==0.7.0"]
# ///
from importlib.metadata import version

from donfig import Config

from mcp_box import mcp


@mcp.tool
def use_donfig():
    return [version("donfig"), Config("tool", defaults=[{"a": {"b": 1}}]).get("a.b")]

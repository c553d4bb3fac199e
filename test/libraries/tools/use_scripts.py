# /// script
# dependencies = ["roman", "ruff"]
# ///
import subprocess
import sys

from mcp_box import mcp


@mcp.tool
def use_scripts():
    commands = [
        ["roman", "14"],
        ["ruff", "format", "-"],
        [sys.executable, "-m", "ruff", "format", "-"],
    ]
    return [subprocess.check_output(each, input="x=( 1 )", text=True) for each in commands]

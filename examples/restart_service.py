"""A runbook: restarts one of two services, for an agent that has no shell.

It needs a policy such as {"grants": [{"tools": ["run"], "hosts": ["web-*"]}]}.
"""

from typing import Literal

from mcp_box import box, mcp


@mcp.tool(annotations={"destructiveHint": True})
def restart_service(host: str, service: Literal["nginx", "redis"]) -> dict[str, str]:
    """Restart a service on a host, and say what state it was in before and is in after."""
    # Only the two literals get this far, so `service` needs no quotes. `host` is not in a command.
    check = f"systemctl is-active {service}"
    before = box.call("run", host=host, command=check)
    restart = box.call("run", host=host, command=f"sudo systemctl restart {service}")
    if restart["exit_code"] != 0:
        raise RuntimeError(f"{service} did not restart on {host}: {restart['stderr']}")
    after = box.call("run", host=host, command=check)
    return {"before": before["stdout"].strip(), "after": after["stdout"].strip()}

"""The time here and elsewhere, with daylight saving right. Two tools in one file.

<requirements>
tzdata
</requirements>
"""

from datetime import datetime
from zoneinfo import ZoneInfo

from mcp_box import mcp


@mcp.tool(annotations={"readOnlyHint": True})
def current_time(zone: str = "UTC") -> datetime:
    """The date and time now in an IANA time zone, such as Europe/Paris."""
    return datetime.now(ZoneInfo(zone)).replace(microsecond=0)


@mcp.tool(annotations={"readOnlyHint": True})
def convert_time(local_time: str, from_zone: str, to_zones: list[str]) -> dict[str, datetime]:
    """Convert a time such as 2026-03-20T09:00 from one IANA time zone to others."""
    moment = datetime.fromisoformat(local_time.replace("Z", "+00:00"))
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(from_zone))
    return {zone: moment.astimezone(ZoneInfo(zone)) for zone in to_zones}

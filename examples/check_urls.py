"""Checks whether sites are up, and how fast they answer.

<requirements>
httpx>=0.27
</requirements>
"""

import asyncio
import time
from typing import Annotated

import httpx
from pydantic import BaseModel, Field

from mcp_box import Context, mcp

# Made once, and shared by every call that this worker serves.
client = httpx.AsyncClient(follow_redirects=True)


class Check(BaseModel):
    url: str
    up: bool
    milliseconds: int
    status: int | None = None
    final_url: str | None = None
    error: str | None = None


@mcp.tool(title="Check URLs", annotations={"readOnlyHint": True, "openWorldHint": True})
async def check_urls(
    urls: Annotated[list[str], Field(min_length=1, max_length=50)],
    ctx: Context,
    timeout: Annotated[float, Field(gt=0, le=30, description="Seconds for each URL")] = 10,
) -> list[Check]:
    """Request each URL and report its status, where it redirects to and how long it took."""
    checks = [asyncio.create_task(check(url, timeout)) for url in urls]
    for done, finished in enumerate(asyncio.as_completed(checks), start=1):
        await ctx.report_progress(done, len(urls), (await finished).url)
    return [task.result() for task in checks]


async def check(url: str, timeout: float) -> Check:
    started = time.monotonic()
    try:
        # Streamed, so that the body is never downloaded.
        async with client.stream("GET", url, timeout=timeout) as response:
            outcome = {
                "up": response.is_success,
                "status": response.status_code,
                "final_url": str(response.url),
            }
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        outcome = {"up": False, "error": f"{type(error).__name__}: {error}"}
    return Check(url=url, milliseconds=round((time.monotonic() - started) * 1000), **outcome)

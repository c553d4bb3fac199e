"""The file that test_testing.py loads. It uses the global `mcp`."""

import asyncio
import datetime
import multiprocessing
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass

from mcp_box import Context, Image, ToolCallError, box

loops: set[object] = set()


@dataclass
class Person:
    name: str


@mcp.tool
def next_day(day: datetime.date) -> datetime.date:
    """The day after."""
    return day + datetime.timedelta(days=1)


@mcp.tool
def evaluate(expression: str):
    return eval(expression, {"Image": Image, "asyncio": asyncio})


@mcp.tool
def mistyped() -> int:
    return "one"


@mcp.tool
async def count_loops() -> int:
    loops.add(asyncio.get_running_loop())
    return len(loops)


@mcp.tool
async def count(to: int, ctx: Context) -> AsyncIterator[int]:
    for number in range(to):
        await ctx.report_progress(number, to)
        yield number
    ctx.warning({"counted": to})


@mcp.tool
def uptime(host: str) -> str:
    try:
        with ThreadPoolExecutor() as pool:
            return pool.submit(box.call, "run", host=host).result()["stdout"]
    except ToolCallError as error:
        return f"failed: {error}"


@mcp.tool
async def forward(text: str) -> str:
    await asyncio.sleep(0)
    return await box.acall("echo", text=text)


@mcp.tool
def confirm(ctx: Context) -> str:
    answer = ctx.elicit("Sure?", bool)
    return str(answer.data) if answer.action == "accept" else answer.action


@mcp.tool
async def greet(ctx: Context) -> str:
    return (await ctx.elicit("Who?", Person)).data.name


@mcp.tool
def in_a_process() -> Person:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(Person, "Ada").result()

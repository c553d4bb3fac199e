"""Passes the strictest type checks. Each `ignore` is reported if its error goes away."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import assert_type

from mcp_box import AcceptedElicitation, Context, Image, box, mcp
from mcp_box.testing import load


@dataclass
class Person:
    name: str


@mcp.tool
def add(a: int, b: int = 1) -> int:
    return a + b


@mcp.tool("picture", annotations={"readOnlyHint": True})
def draw(ctx: Context) -> Image:
    ctx.info(box.call("current_time"))
    answer = ctx.elicit("Who?", Person)
    if answer.action == "accept":
        assert_type(answer.data, Person)
    return Image(data=b"GIF8")


@mcp.tool(title="Colours")
async def colours(ctx: Context) -> AsyncIterator[str]:
    await ctx.report_progress(0)
    match await ctx.elicit("Which?", [["red", "blue"]]):
        case AcceptedElicitation(data=chosen):
            yield assert_type(chosen, list[str])[0]
        case _:
            return


def mistakes() -> Callable[[Context], AsyncIterator[str]]:
    add("one")  # type: ignore[arg-type]
    draw()  # type: ignore[call-arg]
    mcp.run()  # type: ignore[attr-defined]
    return colours


if __name__ == "__main__":
    print(assert_type(add(2), int), load(Path(__file__)).call("add", a=3).text)

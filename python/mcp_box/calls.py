"""Calls from one tool to another, and who made the call that is running."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Future

Reply = dict[str, Any]

NO_GRANTS = (
    'This upload may not call other tools, because its policy has no "grants". '
    'An admin can add them, such as {"grants": [{"tools": ["run"], "hosts": ["web-*"]}]}.'
)


class ToolCallError(Exception):
    """The tool failed or could not be called. The message is the tool's own, or the refusal."""

    __module__ = "mcp_box"


@dataclass(frozen=True)
class Caller:
    """Who is calling. In a nested call, it is whoever made the outermost one."""

    id: str
    """`key_…`, `oauth:<sub>`, `admin` or `anonymous`. Rotating or renaming a key keeps it."""
    name: str
    """A display name. It may change, and need not be unique."""
    roles: list[str] = field(default_factory=list)


def _nobody() -> dict[str, Any]:
    raise RuntimeError("box.caller works only in a call. In a test, use mcp_box.testing.")


def _refuse(tool: str, arguments: dict[str, Any]) -> "Future[Reply]":
    raise ToolCallError(NO_GRANTS)


class Box:
    """Calls the tools that the upload's policy grants, from any thread or task of a call."""

    def __init__(self) -> None:
        # The runner replaces it in a worker that has grants.
        self._send: Callable[[str, dict[str, Any]], Future[Reply]] = _refuse
        self._identify: Callable[[], dict[str, Any]] = _nobody
        self._trace_context: Callable[[], dict[str, str]] = dict

    @property
    def caller(self) -> Caller:
        """Who made the running call. It needs no grant. Raises `RuntimeError` outside a call."""
        identity = self._identify()
        return Caller(identity["id"], identity["name"], list(identity["roles"]))

    @property
    def trace_context(self) -> dict[str, str]:
        """The running call's `traceparent` and `tracestate`, to send on as HTTP headers.

        It is empty outside a call, and when the server's traces are off.
        """
        return dict(self._trace_context())

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """Calls a built-in or uploaded tool that the policy grants.

        Returns the structured result, or else the files or the text. A result whose only key is
        `result` is unwrapped. Arguments and results may hold `File` objects, and a returned one is
        valid until the current call ends. Raises `ToolCallError` if the tool fails or the call is
        refused.
        """
        return _value_of(self._send(tool, arguments).result())

    async def acall(self, tool: str, /, **arguments: Any) -> Any:
        """The async form of `call`. Cancelling the awaiting task does not stop the inner call."""
        from asyncio import wrap_future

        return _value_of(await wrap_future(self._send(tool, arguments)))


def _value_of(reply: Reply) -> Any:
    if "error" in reply:
        raise ToolCallError(reply["error"]["message"])
    result = reply["result"]
    text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
    if result.get("isError"):
        raise ToolCallError(text)
    value = result.get("structuredContent", text)
    if any("mcp-box/file" in (block.get("_meta") or {}) for block in result["content"]):
        from mcp_box._core.file_values import value_with_files

        value = value_with_files(result)
    return value["result"] if isinstance(value, dict) and list(value) == ["result"] else value


box = Box()

"""Calls a file's tools in a test, with the validation and the results that the Box gives them.

tools = load("weather.py")
assert tools.call("forecast", city="Oslo").data == "Rain"
"""

import asyncio
import inspect
import json
import os
import tokenize
import weakref
from collections import deque
from collections.abc import Awaitable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

from mcp_box._core.errors import ReportableError, describe_exception
from mcp_box._core.file_values import DESCRIBED_BY, collecting_files, restore_files
from mcp_box._core.json_values import WrittenFloat, encode_json, to_json_value
from mcp_box._core.loader import import_upload, publish_module
from mcp_box._core.source import Source
from mcp_box._core.tool import Tool
from mcp_box.calls import Caller, Reply, ToolCallError, box
from mcp_box.context import Context, is_in_event_loop
from mcp_box.elicitation import AcceptedElicitation, CancelledElicitation, DeclinedElicitation
from mcp_box.file import File

__all__ = ["BoxCall", "Log", "Progress", "Question", "Result", "Tools", "load"]


class BoxCall(NamedTuple):
    tool: str
    arguments: dict[str, Any]


class Progress(NamedTuple):
    progress: float
    total: float | None = None
    message: str | None = None


class Log(NamedTuple):
    level: str
    message: Any


class Question(NamedTuple):
    message: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Result:
    """What a client gets from a call that succeeds."""

    data: Any
    """The returned value as JSON data, except that `File` objects are kept."""
    content: list[dict[str, Any]]
    structured_content: dict[str, Any] | None
    files: list[File]
    """The returned files. In `content`, each is a `resource_link` whatever its size."""

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


def load(path: str | os.PathLike[str]) -> "Tools":
    """Imports a tool file anew, as a worker would. It runs in this process, with no sandbox."""
    with tokenize.open(path) as file:
        return Tools(Source.of(file.read(), os.path.abspath(path)))


class Tools:
    """The tools of one file, and a record of what they have sent. Make one with `load`."""

    def __init__(self, source: Source) -> None:
        module, declarations = import_upload(source)
        if not declarations:
            raise ValueError(
                f"{source.filename} declares no tool with the Box's @mcp.tool. "
                "Test a FastMCP server with that library's own client."
            )
        self._source = source
        self._tools = {tool.name: tool for tool in map(Tool, declarations)}
        self._fakes: dict[str, deque[object]] = {}
        self._answers: deque[object] = deque()
        self._unscripted: list[str] = []
        self.module: ModuleType = module
        """The imported file, for `monkeypatch`."""
        self.definitions = {name: tool.describe() for name, tool in self._tools.items()}
        """Each tool's description and schemas by name, before any rewriting for clients."""
        self.caller = Caller("admin", "admin")
        """What `box.caller` gives in the calls that begin from now on."""
        self.box_calls: list[BoxCall] = []
        self.questions: list[Question] = []
        self.progress: list[Progress] = []
        self.logs: list[Log] = []

    def fake(self, tool: str, result: object, /, *later: object) -> None:
        """Sets what `box.call(tool)` gives: these results in turn, and then always the last.

        An exception is raised as a `ToolCallError`. A function is called with the arguments.
        """
        self._fakes[tool] = deque((result, *later))

    def answer(self, *answers: object) -> None:
        """Queues the user's answers to `ctx.elicit`, one for each question.

        Each is a value, `DeclinedElicitation()`, `CancelledElicitation()` or an exception, which
        is raised as an `ElicitationError`.
        """
        self._answers += answers

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Calls a sync or async tool. A failure raises `ToolCallError` with the client's text."""
        if is_in_event_loop():
            # In the Box a sync tool never runs inside an event loop, so use another thread.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self.call, tool, **arguments).result()
        found, given = self._find(tool), _as_sent(arguments)
        with self._running() as context:
            value = found.begin(given, context)
            if inspect.isawaitable(value):
                value = self._loop.run_until_complete(value)
            return self._result(found, value)

    async def acall(self, tool: str, /, **arguments: Any) -> Result:
        """Like `call`, but an async tool runs on the test's own event loop."""
        found = self._find(tool)
        if not found.is_async:
            return await asyncio.to_thread(self.call, tool, **arguments)
        given = _as_sent(arguments)
        with self._running() as context:
            pending: Awaitable[object] = found.begin(given, context)
            return self._result(found, await pending)

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """One loop for all calls, as in a worker, so an async client works across calls."""
        loop = asyncio.new_event_loop()
        weakref.finalize(self, loop.close)
        return loop

    def _find(self, name: str) -> Tool:
        if name not in self._tools:
            raise LookupError(f"The file has no tool {name!r}. It has: {', '.join(self._tools)}.")
        return self._tools[name]

    def _result(self, tool: Tool, value: object) -> Result:
        value = tool.listed(value)
        result = tool.result(value)
        files: dict[str, File] = result.pop("files", {})
        result = json.loads(encode_json(result))
        structured = result.get("structuredContent")
        if structured is None:
            data = _with_files_kept(value)
        elif self.definitions[tool.name].get("outputSchema", {}).get("x-fastmcp-wrap-result"):
            data = structured["result"]
        else:
            data = structured
        blocks = [block for block in result["content"] if block.get("uri") in files]
        described = {
            files[each["uri"]]: {key: each[key] for key in DESCRIBED_BY} for each in blocks
        }
        data = restore_files(data, described)
        return Result(data, result["content"], structured, list(files.values()))

    @contextmanager
    def _running(self) -> Iterator[Context]:
        publish_module(self._source, self.module)
        try:
            with _taking_box_calls(self):
                yield Context(self._notify, "test", self._ask)
        except (Exception, SystemExit) as error:
            cause = None if isinstance(error, ReportableError) else error
            raise ToolCallError(describe_exception(error, self._source.filename)) from cause
        finally:
            # Fail the test even if the tool caught the error.
            if unscripted := self._unscripted:
                self._unscripted = []
                raise AssertionError("\n".join(unscripted)) from None

    def _notify(self, method: str, params: dict[str, Any]) -> None:
        sent = to_json_value(params)
        if method == "notifications/progress":
            self.progress.append(Progress(*map(sent.get, Progress._fields)))
        else:
            self.logs.append(Log(sent["level"], sent["data"]))

    def _send(self, tool: str, arguments: dict[str, Any]) -> Future[Reply]:
        sent = _with_files_kept(arguments)
        self.box_calls.append(BoxCall(tool, sent))
        if not (results := self._fakes.get(tool)):
            return self._lacking(f"box.call({tool!r}) has no result. Give it one with fake().")
        result = results.popleft() if len(results) > 1 else results[0]
        if callable(result):
            result = result(**sent)
        if isinstance(result, Exception):
            return _failure(str(result))
        return _success({"content": [], "structuredContent": {"result": _with_files_kept(result)}})

    def _ask(self, question: dict[str, Any]) -> Future[Reply]:
        self.questions.append(Question(question["message"], question["requestedSchema"]))
        if not self._answers:
            return self._lacking(f"{question['message']!r} has no answer. Give one with answer().")
        answer: Any = self._answers.popleft()
        if isinstance(answer, Exception):
            return _failure(str(answer))
        if isinstance(answer, DeclinedElicitation | CancelledElicitation):
            return _success({"action": answer.action})
        data = to_json_value(answer.data if type(answer) is AcceptedElicitation else answer)
        content = data if isinstance(data, dict) else {"value": data}
        return _success({"action": "accept", "content": content})

    def _lacking(self, problem: str) -> Future[Reply]:
        self._unscripted.append(problem)
        return _failure(problem)


class _Running(NamedTuple):
    tools: Tools
    caller: Caller


_current: ContextVar[_Running] = ContextVar("current")
_active: list[_Running] = []
_real_send, _real_identify = box._send, box._identify


@contextmanager
def _taking_box_calls(tools: Tools) -> Iterator[None]:
    running = _Running(tools, tools.caller)
    token = _current.set(running)
    _active.append(running)
    box._send, box._identify = _route_box_call, _identify
    try:
        yield
    finally:
        _active.remove(running)
        _current.reset(token)


def _route_box_call(tool: str, arguments: dict[str, Any]) -> Future[Reply]:
    if not _active:
        return _real_send(tool, arguments)
    # A thread that a tool has started has no context, and belongs to the latest call.
    return _current.get(_active[-1]).tools._send(tool, arguments)


def _identify() -> dict[str, Any]:
    return asdict(_current.get(_active[-1]).caller) if _active else _real_identify()


def _with_files_kept(value: object) -> Any:
    with collecting_files() as files:
        return restore_files(to_json_value(value), files)


def _success(result: dict[str, Any]) -> Future[Reply]:
    return _resolved({"result": result})


def _failure(message: str) -> Future[Reply]:
    return _resolved({"error": {"message": message}})


def _resolved(reply: Reply) -> Future[Reply]:
    future: Future[Reply] = Future()
    future.set_result(reply)
    return future


def _as_sent(arguments: dict[str, Any]) -> Any:
    return json.loads(encode_json(arguments), parse_float=WrittenFloat)

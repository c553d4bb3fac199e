"""The methods that the host may call."""

import inspect
import os
import sys
import threading
from collections.abc import Callable
from traceback import format_exception
from typing import TYPE_CHECKING, Any, NoReturn

from box_runner.callers import callers
from box_runner.channel import Channel, Inbox, Message, flush_log
from box_runner.file_sender import FileSender
from box_runner.traces import trace_context_in, traces
from mcp_box import Context, ElicitationError
from mcp_box._core.errors import ReportableError, describe_exception
from mcp_box._core.json_values import to_json_value
from mcp_box._core.loader import filename_of, import_upload
from mcp_box._core.results import Result, error_result
from mcp_box._core.source import Source
from mcp_box._core.tool import Tool
from mcp_box.registry import Declaration, collect_declarations

if TYPE_CHECKING:
    from concurrent.futures import Future

    from box_runner.host_requests import HostRequests

OUTSIDE_ITS_CALL = "elicit works only while its call is running, and not in a child process."


class Server:
    def __init__(self, channel: Channel, inbox: Inbox) -> None:
        self.result_limit: dict[str, Any] = {}
        self.threads = 1
        self._channel = channel
        self._inbox = inbox
        # As `is_upload_file` takes it.
        self.filename = ""
        self.code = ""
        self._tools: dict[str, Tool] = {}
        self._running_call: object = None
        # Only a worker with grants, or one that has asked a question, has it.
        self._requests: HostRequests | None = None
        self._first_question = threading.Lock()
        channel.call_id = lambda: self._running_call

    @property
    def has_async_tools(self) -> bool:
        return any(tool.is_async for tool in self._tools.values())

    def handle(self, method: str, params: dict[str, Any]) -> Result:
        if method == "tools/call":
            caller, trace_context = callers.take_from(params), trace_context_in(params)
            if callers.are_several:
                from box_runner.running_calls import Call, serial_call

                with serial_call(Call(_call_id(params), None, caller, trace_context)):
                    return self._call(params)
            if not trace_context:
                return self._call(params)
            with traces.only_call(trace_context):
                return self._call(params)
        try:
            if method == "tools/list":
                return {"tools": [tool.describe() for tool in self._tools.values()]}
            if method == "box/load":
                return self._load(params)
            raise ReportableError(f"Unknown method {method!r}.")
        finally:
            flush_log()

    def _load(self, params: dict[str, Any]) -> Result:
        self._files = FileSender(self._channel, params)
        if params.get("boxCallLimit"):
            from box_runner.box_calls import allow_box_calls

            self._requests = allow_box_calls(self._channel, params)
        try:
            tools = [Tool(each) for each in self._import(params)]
        except BaseException as error:
            raise ReportableError(self._describe(error)) from None
        self._tools = {tool.name: tool for tool in tools}
        self._channel.keeps_digits = any(tool.arguments.has_decimals for tool in tools)
        self.result_limit, self.threads = params["resultLimit"], params["threads"]
        loaded: Result = {"asyncTools": _tools_sharing_a_loop(tools, self.filename)}
        if params.get("forks"):
            from box_forks.fork_server import obstacle_to_forks

            loaded["obstacleToForks"] = obstacle_to_forks(self.code)
        return loaded

    def _import(self, params: dict[str, Any]) -> list[Declaration]:
        if "project" not in params:
            self.filename, self.code = filename_of(params["name"]), params["code"]
            return import_upload(Source.of(self.code, self.filename))[1]
        from box_runner.project import Project

        project = Project(params["project"])
        self.filename, self.code = project.prefix, project.code
        project.install(with_global_mcp=True)
        with collect_declarations() as declarations:
            project.import_entry()
        return list(declarations.values())

    def _call(self, params: dict[str, Any]) -> Result:
        self.listen()
        call_id = _call_id(params)
        context = self._context(call_id, lambda: self._running_call == call_id)
        self._running_call = call_id
        try:
            tool = self._tool(params)
            value = tool.begin(params.get("arguments") or {}, context)
            if inspect.isawaitable(value):
                from box_runner.event_loop import run_to_completion

                value = run_to_completion(value)
            result = tool.result(value)
            if files := result.pop("files", None):
                self._files.send(call_id, files)
            return result
        except BaseException as error:
            return error_result(self._describe(error))
        finally:
            # An unfinished line gets its tag as it is written.
            flush_log()
            self._running_call = None

    async def call_async(self, params: dict[str, Any], is_running: Callable[[], bool]) -> Result:
        context = self._context(_call_id(params), is_running)
        try:
            tool = self._tool(params)
            value = tool.begin(params.get("arguments") or {}, context)
            result = tool.result(await value if inspect.isawaitable(value) else value)
            if files := result.pop("files", None):
                await self._files.send_in_turns(_call_id(params), files)
            return result
        except BaseException as error:
            return error_result(self._describe(error))

    def listen(self) -> None:
        """Deferred until a call, because threads would be lost if the worker is forked after
        import.
        """
        if self._requests and not self._inbox.arrived:
            self._inbox.leave_reading_to(self._requests.listen)

    def _tool(self, params: dict[str, Any]) -> Tool:
        if tool := self._tools.get(params["name"]):
            return tool
        raise ReportableError(f"The file did not declare {params['name']!r} when it was loaded.")

    def _context(self, call_id: int | None, is_running: Callable[[], bool]) -> Context:
        def notify(method: str, payload: dict[str, Any]) -> None:
            # A thread may outlive its call, and must not talk to the next caller.
            if is_running():
                message = {"call": call_id, "method": method, "params": to_json_value(payload)}
                self._channel.send(message)

        def ask(question: dict[str, Any]) -> "Future[Message]":
            if not is_running() or self._channel.in_forked_child:
                raise ElicitationError(OUTSIDE_ITS_CALL)
            return self._ask(call_id, question)

        return Context(notify, call_id, ask)

    def _ask(self, call_id: int | None, question: dict[str, Any]) -> "Future[Message]":
        from box_runner.host_requests import ELICIT, HostRequests

        with self._first_question:
            self._requests = self._requests or HostRequests(self._channel)
            self.listen()
        size = self.result_limit["bytes"]
        limit = {"bytes": size, "refusal": f"The question is larger than {size} bytes."}
        return self._requests.send(call_id, ELICIT, question, limit)

    def _describe(self, error: BaseException) -> str:
        if self._channel.in_forked_child:
            _exit_like_a_script(error)
        return describe_exception(error, self.filename)


def _tools_sharing_a_loop(tools: list[Tool], filename: str) -> dict[str, bool]:
    """Maps each tool that can share the loop to whether it may block it.

    The host runs other async tools alone, like sync ones.
    """
    functions = {tool.name: tool.function for tool in tools if tool.is_async}
    if not functions:
        return {}
    from box_runner.blocking import may_block, needs_own_process

    return {
        name: may_block(function, filename)
        for name, function in functions.items()
        if not needs_own_process(function, filename)
    }


def _call_id(params: dict[str, Any]) -> int | None:
    """The host makes a call's id its progress token."""
    token: int | None = (params.get("_meta") or {}).get("progressToken")
    return token


def _exit_like_a_script(error: BaseException) -> NoReturn:
    """Ends a process that a tool has forked, with the status that its parent waits for."""
    code = error.code if isinstance(error, SystemExit) else "".join(format_exception(error))
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    flush_log()
    os._exit(code or 0)

"""The methods that the host may call."""

from typing import TYPE_CHECKING, Any

from box_runner import running
from box_runner.channel import Channel, flush_log
from box_runner.errors import ReportableError, describe_exception
from box_runner.json_values import to_json_value
from box_runner.loader import filename_of, import_upload
from box_runner.results import Result, error_result
from box_runner.tool import Tool
from mcp_box import Context

if TYPE_CHECKING:
    from box_runner.box_calls import BoxCalls


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._filename = ""
        self._tools: dict[str, Tool] = {}
        self._running_call: object = None
        self._not_yet_listening: BoxCalls | None = None
        running.call_id = lambda: self._running_call

    def handle(self, method: str, params: dict[str, Any]) -> Result:
        if method == "tools/call":
            return self._call(params)
        try:
            return self._import_step(method, params)
        finally:
            flush_log()

    def _import_step(self, method: str, params: dict[str, Any]) -> Result:
        if method == "tools/list":
            return {"tools": [tool.describe() for tool in self._tools.values()]}
        if method == "box/load":
            if limit := params.get("boxCallLimit"):
                from box_runner.box_calls import BoxCalls

                self._not_yet_listening = BoxCalls(self._channel, limit)
            return self._load(params["name"], params["code"])
        raise ReportableError(f"Unknown method {method!r}.")

    def _load(self, name: str, code: str) -> Result:
        self._filename = filename_of(name)
        try:
            tools = [Tool(declaration) for declaration in import_upload(code, self._filename)]
        except BaseException as error:
            raise ReportableError(self._describe(error)) from None
        self._tools = {tool.name: tool for tool in tools}
        return {}

    def _call(self, params: dict[str, Any]) -> Result:
        tool = self._tools.get(params["name"])
        if tool is None:
            return error_result(f"The file did not declare {params['name']!r} when it was loaded.")

        if self._not_yet_listening:
            self._listen(self._not_yet_listening)
        # The host makes a call's id its progress token.
        call_id = (params.get("_meta") or {}).get("progressToken")

        def notify(method: str, payload: dict[str, Any]) -> None:
            # A thread may outlive its call, and must not talk to the next caller.
            if self._running_call == call_id:
                message = {"call": call_id, "method": method, "params": to_json_value(payload)}
                self._channel.send(message)

        context = Context(notify, call_id)
        self._running_call = call_id
        try:
            return tool.call(params.get("arguments") or {}, context)
        except BaseException as error:
            return error_result(self._describe(error))
        finally:
            # An unfinished line gets its tag as it is written.
            flush_log()
            self._running_call = None

    def _listen(self, box_calls: "BoxCalls") -> None:
        """Put off until a call, since a fresh worker forks after the import, and loses threads."""
        from queue import SimpleQueue

        requests: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._not_yet_listening = None
        self._channel.divert(requests.get)
        box_calls.listen(self._channel.incoming, requests.put)

    def _describe(self, error: BaseException) -> str:
        if self._channel.in_forked_child:
            # The child ends as it would in a script, with the status that its parent waits for.
            raise error
        return describe_exception(error, self._filename)

"""The methods that the host may call."""

from typing import Any

from box_runner.channel import Channel
from box_runner.errors import ReportableError, describe_exception
from box_runner.json_values import to_json_value
from box_runner.loader import filename_of, import_upload
from box_runner.results import Result, error_result
from box_runner.tool import Tool
from mcp_box import Context


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._filename = ""
        self._tools: dict[str, Tool] = {}
        self._running_call: object = None

    def handle(self, method: str, params: dict[str, Any]) -> Result:
        if method == "tools/call":
            return self._call(params)
        if method == "tools/list":
            return {"tools": [tool.describe() for tool in self._tools.values()]}
        if method == "box/load":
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

        # The host makes a call's id its progress token.
        call_id = (params.get("_meta") or {}).get("progressToken")

        def notify(method: str, payload: dict[str, Any]) -> None:
            # A thread may outlive its call, and must not talk to the next caller.
            if self._running_call is params:
                message = {"call": call_id, "method": method, "params": to_json_value(payload)}
                self._channel.send(message)

        context = Context(notify, call_id)
        self._running_call = params
        try:
            return tool.call(params.get("arguments") or {}, context)
        except BaseException as error:
            return error_result(self._describe(error))
        finally:
            self._running_call = None

    def _describe(self, error: BaseException) -> str:
        if self._channel.in_forked_child:
            # The child ends as it would in a script, with the status that its parent waits for.
            raise error
        return describe_exception(error, self._filename)

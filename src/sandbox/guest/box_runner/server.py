"""The methods that the host may call."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from box_runner.arguments import Arguments
from box_runner.channel import Channel, flush_log
from box_runner.errors import ReportableError, advice_for, describe_exception
from box_runner.hints import resolved_signature
from box_runner.json_values import to_json_value
from box_runner.loader import Declaration, filename_of, import_upload
from box_runner.results import Result, ReturnType, error_result, untyped_result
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
        channel.call_id = lambda: self._running_call

    def handle(self, method: str, params: dict[str, Any]) -> Result:
        if method == "tools/call":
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
        if limit := params.get("boxCallLimit"):
            from box_runner.box_calls import BoxCalls

            self._not_yet_listening = BoxCalls(self._channel, limit)
        self._filename = filename_of(params["name"])
        try:
            tools = [Tool(each) for each in import_upload(params["code"], self._filename)]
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
        box_calls.listen(requests.put)

    def _describe(self, error: BaseException) -> str:
        if self._channel.in_forked_child:
            # The child ends as it would in a script, with the status that its parent waits for.
            raise error
        return describe_exception(error, self._filename)


class Tool:
    """One declared function, ready to be listed and called."""

    def __init__(self, declaration: Declaration) -> None:
        self._function, self._listing = declaration
        self.name: str = self._listing["name"]
        with self._building_schema():
            if inspect.isasyncgenfunction(self._function):
                raise TypeError("An async tool cannot yield. Return a list instead.")
            signature = resolved_signature(self._function)
            self._arguments = Arguments(signature)
            self._returns = ReturnType.of(signature.return_annotation)

    def describe(self) -> dict[str, Any]:
        from box_runner.pydantic_schemas import input_schema, output_schema

        with self._building_schema():
            listing = {**self._listing, "inputSchema": input_schema(self._arguments.schema)}
            if returns := self._returns:
                listing["outputSchema"] = output_schema(returns.schema, wrapped=returns.wrapped)
        return listing

    def call(self, arguments: dict[str, Any], context: Context) -> Result:
        positional, named = self._arguments.bind(arguments, context)
        value = self._function(*positional, **named)
        if inspect.isawaitable(value):
            from box_runner.event_loop import run_to_completion

            value = run_to_completion(value)
        if type(value) is GeneratorType:
            # Run here, or pydantic would hide the generator's exception behind its own.
            value = list(value)
        try:
            return self._returns.result(value) if self._returns else untyped_result(value)
        except UnicodeDecodeError as error:
            raise ReportableError(
                f"A model or dataclass in the result holds bytes that are not text ({error}). "
                'Return a dict, or a model with `model_config = {"ser_json_bytes": "base64"}`.'
            ) from None
        except RecursionError:
            raise ReportableError("The result contains itself, or is nested too deeply.") from None

    @contextmanager
    def _building_schema(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # pydantic's later paragraphs advise settings that a tool file cannot reach.
            reason = str(error).partition("\n\n")[0].partition(" Set `arbitrary_types_allowed")[0]
            message = f"Cannot build the schema of tool {self.name!r}: {reason}"
            raise ReportableError(f"{message}\n{advice_for(error)}".strip()) from None

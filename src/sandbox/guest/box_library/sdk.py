"""What differs between the official SDK's major versions. `fastmcp` is built on one of them."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter

from mcp_box._core.json_values import encode_json, null_non_finite

Handler = Callable[..., Awaitable[Any]]
# Runs a handler, given the id of its request.
Around = Callable[[object, Callable[[], Awaitable[Any]]], Awaitable[Any]]

METHODS = ("tools/call", "resources/read", "prompts/get", "completion/complete")

types: Any = import_module("mcp.types")
LowLevelServer: Any = import_module("mcp.server.lowlevel").Server
IS_V2 = hasattr(LowLevelServer, "get_request_handler")
HighLevelServer: Any = getattr(import_module("mcp.server"), "MCPServer" if IS_V2 else "FastMCP")
ProtocolError: Any = getattr(import_module("mcp"), "MCPError" if IS_V2 else "McpError")

try:
    _envelope: Any = import_module("mcp.shared.message").SessionMessage
except ModuleNotFoundError:
    # Before 1.8, streams carried bare messages.
    _envelope = None

_validate = TypeAdapter(types.JSONRPCMessage).validate_python
_DUMP = {"by_alias": True, "exclude_unset" if IS_V2 else "exclude_none": True}


def to_item(message: dict[str, Any]) -> Any:
    """A JSON-RPC message as the library's streams carry it."""
    parsed = _validate(message)
    return _envelope(parsed) if _envelope else parsed


def message_of(item: Any) -> Any:
    message = item.message if _envelope else item
    return message if IS_V2 else message.root


def encode(message: Any) -> bytes:
    try:
        return bytes(message.__pydantic_serializer__.to_json(message, **_DUMP))
    except ValueError:
        return encode_json(null_non_finite(message.model_dump(**_DUMP)))


def protocol_error(error: dict[str, Any]) -> Exception:
    data = types.ErrorData(**error)
    raised: Exception = ProtocolError.from_error_data(data) if IS_V2 else ProtocolError(data)
    return raised


def skip_era_routing(read_stream: object) -> None:
    """Serves that stream as the SDK serves an HTTP session, without a relay for each message."""
    module = vars(import_module("mcp.server.lowlevel.server"))
    if (either_era := module.get("serve_dual_era_loop")) is None:
        return
    handshake_era = getattr(import_module("mcp.server.runner"), "serve_loop", either_era)

    def serve(server: Any, stream: object, *args: Any, **options: Any) -> Any:
        loop = handshake_era if stream is read_stream else either_era
        return loop(server, stream, *args, **options)

    module["serve_dual_era_loop"] = serve


def low_level_of(server: Any) -> Any:
    return getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", server)


def keep_results_objects(server: Any) -> None:
    """SDK 2 lets a tool return a list or a number, which the 2025 protocol has no place for."""
    listing, calling = map(server.get_request_handler, ("tools/list", "tools/call"))
    if not (listing and calling):
        return

    async def list_tools(context: Any, params: Any) -> Any:
        result = await listing.handler(context, params)
        for index, tool in enumerate(getattr(result, "tools", ())):
            if tool.output_schema and tool.output_schema.get("type") != "object":
                result.tools[index] = tool.model_copy(update={"output_schema": None})
        return result

    async def call_tool(context: Any, params: Any) -> Any:
        result = await calling.handler(context, params)
        if not isinstance(value := getattr(result, "structured_content", None), dict | None):
            return result.model_copy(update={"structured_content": {"result": value}})
        return result

    server.add_request_handler("tools/list", listing.params_type, list_tools)
    server.add_request_handler("tools/call", calling.params_type, call_tool)


def wrap_handlers(server: Any, around: Around, extend_v2: Callable[[Handler], Handler]) -> None:
    def wrap_v1(handler: Handler) -> Handler:
        async def wrapped(request: Any) -> Any:
            # The SDK also calls its list handler itself, with no request.
            request_id = request and server.request_context.request_id
            return await around(request_id, partial(handler, request))

        return wrapped

    def wrap_v2(handler: Handler) -> Handler:
        async def wrapped(context: Any, params: Any) -> Any:
            return await around(context.request_id, partial(handler, context, params))

        return wrapped

    if IS_V2:
        keep_results_objects(server)
        for method in METHODS:
            if entry := server.get_request_handler(method):
                handler = wrap_v2(extend_v2(entry.handler))
                server.add_request_handler(method, entry.params_type, handler)
    else:
        for kind, handler in server.request_handlers.items():
            server.request_handlers[kind] = wrap_v1(handler)

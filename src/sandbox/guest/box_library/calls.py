"""Tracks the host's open requests.

Calls are cancelled here instead of by the library, which would answer either immediately or never.
Each request therefore gets one answer, when its work has really ended, and the host can detect a
call that does not stop.
"""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from box_library import sdk
from box_runner.channel import flush_log
from box_runner.running_calls import RunningCalls, current_call
from box_runner.traces import continued
from mcp_box._core.errors import advice_for

CLIENT_NAME = "mcp-box"
INTERNAL_ERROR = -32603

_anyio: Any = import_module("anyio")


# The last revision in which a server may ask its client in mid-call. The host translates.
HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "clientInfo": {"name": CLIENT_NAME, "version": "1"},
    "capabilities": {
        "elicitation": {"form": {}, "url": {}},
        "sampling": {"tools": {}},
        "roots": {},
    },
}


class Calls(RunningCalls):
    async def run(self, request_id: object, handler: Callable[[], Awaitable[Any]]) -> Any:
        call = self.open.get(request_id)
        if call is None or call.scope is not None:
            return await handler()
        token = current_call.set(call)
        try:
            with _anyio.CancelScope() as call.scope, continued(call.trace_context):
                if not call.cancelled:
                    return await handler()
        except SystemExit as error:
            return sdk.types.ErrorData(code=INTERNAL_ERROR, message=advice_for(error))
        except BaseException:
            # An interrupt, which the library may have wrapped in a group of exceptions.
            if not call.cancelled:
                raise
        finally:
            # An unfinished line gets its tag as it is written.
            flush_log()
            current_call.reset(token)
        return sdk.types.ErrorData(code=INTERNAL_ERROR, message="The call was cancelled.")


def show_each_calls_client() -> None:
    """Shows a tool the capabilities of its own call's client, although all share one session."""
    if sdk.IS_V2:
        session = import_module("mcp.server.connection").Connection
        _overlay(session, "client_capabilities", lambda _, capabilities: capabilities)
    else:
        session = import_module("mcp.server.session").ServerSession
    _overlay(
        session,
        "_client_params",
        lambda params, capabilities: params.model_copy(update={"capabilities": capabilities}),
    )


def _overlay(session_class: type, name: str, combine: Any) -> None:
    def read(session: object) -> Any:
        stored, call = vars(session).get(name), current_call.get()
        if call is None or call.capabilities is None or not _is_with_host(session):
            return stored
        return combine(stored, sdk.types.ClientCapabilities.model_validate(call.capabilities))

    def write(session: object, value: object) -> None:
        vars(session)[name] = value

    setattr(session_class, name, property(read, write))


def _is_with_host(session: object) -> bool:
    """A tool may have sessions of its own, with servers in the same process."""
    params = vars(session).get("_client_params")
    client = getattr(params, "client_info" if sdk.IS_V2 else "clientInfo", None)
    return client is not None and bool(client.name == CLIENT_NAME)

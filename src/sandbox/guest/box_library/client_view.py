"""Lets a tool see what its own call's client can do, though the library has a single session."""

from importlib import import_module
from typing import Any

from box_library import sdk
from box_library.calls import current_call

CLIENT_NAME = "mcp-box"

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


def show_each_calls_client() -> None:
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

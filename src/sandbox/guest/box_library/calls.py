"""The host's requests that are under way.

Calls are cancelled here and not by the library, which would answer at once or never. This way each
request gets one answer, when its work has really ended, and the host can tell if it has not.
"""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

from box_library import sdk
from box_runner.channel import flush_log
from box_runner.errors import advice_for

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


@dataclass
class Call:
    id: object
    # What the client of this call can be asked, if it has said. One worker serves many clients.
    capabilities: dict[str, Any] | None
    cancelled: bool = False
    scope: Any = None


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
_started_by: WeakKeyDictionary[threading.Thread, Call] = WeakKeyDictionary()


class Calls:
    def __init__(self) -> None:
        self.open: dict[object, Call] = {}

    def id_for(self, call: Call | None) -> object:
        """Code that belongs to no running call, such as a lasting thread, serves a lone one."""
        running = list(self.open)
        if call and call.id in running:
            return call.id
        return running[0] if len(running) == 1 else None

    def cancel(self, request_id: object) -> None:
        if call := self.open.get(request_id):
            call.cancelled = True
            if call.scope is not None:
                call.scope.cancel()

    async def run(self, request_id: object, handler: Callable[[], Awaitable[Any]]) -> Any:
        call = self.open.get(request_id)
        if call is None or call.scope is not None:
            return await handler()
        token = current_call.set(call)
        try:
            with _anyio.CancelScope() as call.scope:
                if not call.cancelled:
                    return await handler()
        except SystemExit as error:
            return sdk.types.ErrorData(code=INTERNAL_ERROR, message=advice_for(error))
        finally:
            # An unfinished line gets its tag as it is written.
            flush_log()
            current_call.reset(token)
        return sdk.types.ErrorData(code=INTERNAL_ERROR, message="The call was cancelled.")


def call_of_this_thread() -> Call | None:
    return current_call.get() or _started_by.get(threading.current_thread())


def carry_calls_into_threads() -> None:
    """Lets work that a tool hands to a thread stay part of its call."""
    original_start, original_submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start(thread: threading.Thread) -> None:
        if call := call_of_this_thread():
            _started_by[thread] = call
        original_start(thread)

    def submit(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **options: Any) -> Any:
        return original_submit(pool, _as_part_of, call_of_this_thread(), work, *args, **options)

    setattr(threading.Thread, "start", start)  # noqa: B010 - mypy refuses the assignment.
    setattr(ThreadPoolExecutor, "submit", submit)  # noqa: B010


def _as_part_of(call: Call | None, work: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    token = current_call.set(call)
    try:
        return work(*args, **options)
    finally:
        current_call.reset(token)


def show_each_calls_client() -> None:
    """Lets a tool see what its own call's client can do, though the library has one session."""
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

"""The host's requests that are under way.

Calls are cancelled here and not by the library, which would answer at once or never. This way each
request gets one answer, when its work has really ended, and the host can tell if it has not.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from box_library import sdk
from box_runner.channel import flush_log
from box_runner.errors import advice_for

INTERNAL_ERROR = -32603

_anyio: Any = import_module("anyio")


@dataclass
class Call:
    id: object
    # What the client of this call can be asked, if it has said. One worker serves many clients.
    capabilities: dict[str, Any] | None
    cancelled: bool = False
    scope: Any = None


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


class Calls:
    def __init__(self) -> None:
        self._open: dict[object, Call] = {}

    def open(self, call: Call) -> None:
        self._open[call.id] = call

    def close(self, request_id: object) -> None:
        self._open.pop(request_id, None)

    def id_for(self, call: Call | None) -> object:
        """Code that belongs to no running call, such as a lasting thread, serves a lone one."""
        running = list(self._open)
        if call and call.id in running:
            return call.id
        return running[0] if len(running) == 1 else None

    def cancel(self, request_id: object) -> None:
        if call := self._open.get(request_id):
            call.cancelled = True
            if call.scope is not None:
                call.scope.cancel()

    async def run(self, request_id: object, handler: Callable[[], Awaitable[Any]]) -> Any:
        call = self._open.get(request_id)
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

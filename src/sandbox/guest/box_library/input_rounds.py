"""Serves handlers that return an input-required result, as the 2026 protocol has them do.

The library is spoken to in the older protocol, where `ctx.elicit()` works and such a result has no
place. So the client is asked from here, and the handler is run again with the answers.
"""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from box_library import sdk

Ask = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]

# Between rounds that ask nothing, which is how a handler says "not yet".
PAUSE_SECONDS = 0.05

_withheld: ContextVar[list[Any]] = ContextVar("withheld")


def with_input_rounds(handler: sdk.Handler, ask: Ask) -> sdk.Handler:
    async def run(context: Any, params: Any) -> Any:
        while True:
            result = await _one_round(handler, context, params)
            if not isinstance(result, sdk.types.InputRequiredResult):
                return result
            wanted = result.model_dump(by_alias=True, mode="json", exclude_none=True)
            responses = None
            if wanted.get("inputRequests"):
                responses = await ask(wanted["inputRequests"])
            else:
                await asyncio.sleep(PAUSE_SECONDS)
            raw = {
                **context.params,
                "inputResponses": responses,
                "requestState": wanted.get("requestState"),
            }
            context = dataclasses.replace(context, params=raw)
            params = type(params).model_validate(raw)

    return run


def watch_fastmcp(server_class: Any) -> None:
    """`fastmcp` raises in place of such a result, so it is noted on its way there."""

    def watched(method: sdk.Handler) -> sdk.Handler:
        @wraps(method)
        async def run(*args: Any, **options: Any) -> Any:
            result = await method(*args, **options)
            _withheld.get([])[:] = [getattr(result, "input_required", None)]
            return result

        return run

    for name in ("call_tool", "read_resource", "render_prompt"):
        setattr(server_class, name, watched(getattr(server_class, name)))


async def _one_round(handler: sdk.Handler, context: Any, params: Any) -> Any:
    withheld: list[Any] = [None]
    token = _withheld.set(withheld)
    try:
        return await handler(context, params)
    except sdk.ProtocolError:
        if withheld[0] is None:
            raise
        return withheld[0]
    finally:
        _withheld.reset(token)

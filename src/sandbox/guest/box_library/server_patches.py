"""Makes every way of starting a server, on whatever transport, serve the host instead."""

import asyncio
import dataclasses
import inspect
import logging
import sys
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from typing import Any

from box_library import sdk
from box_library.calls import show_each_calls_client
from box_library.transport import Transport

Ask = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]
META_KEY = "mcp-box/parameters"
ASYNC_RUNNERS = (
    "run_async",
    "run_stdio_async",
    "run_http_async",
    "run_sse_async",
    "run_streamable_http_async",
)
# The pause between rounds that ask no question, which is how a handler says "not ready yet".
PAUSE_SECONDS = 0.05

_withheld: ContextVar[list[Any]] = ContextVar("withheld")


class ServerPatches:
    def __init__(self, transport: Transport, choose: Callable[[list[Any]], Any]) -> None:
        self._transport = transport
        self._choose = choose
        self._created: list[Any] = []
        self._stdio_runners: dict[type, Any] = {}
        self._attached = False

    def install(self, with_fastmcp: bool) -> type:
        """Returns the class of which a ready-made `mcp` should be."""
        show_each_calls_client()
        sdk.skip_era_routing(self._transport)
        self._replace_stdio()
        self._patch_low_level()
        self._patch_uvicorn()
        self._patch_high_level(sdk.HighLevelServer)
        # SDK 1 logs a line for every request, which costs more than a quick call does.
        logging.getLogger("mcp.server.lowlevel.server").setLevel(logging.WARNING)
        if with_fastmcp:
            fastmcp = import_module("fastmcp").FastMCP
            self._patch_high_level(fastmcp)
            if sdk.IS_V2:
                watch_fastmcp(fastmcp)
        return list(self._stdio_runners)[-1]

    async def serve_chosen(self) -> None:
        """For a file that does not say which server to run."""
        high_level = [each for each in self._created if not isinstance(each, sdk.LowLevelServer)]
        await self._serve(self._choose(high_level or self._created))

    async def _serve(self, server: Any) -> None:
        self._attach(sdk.low_level_of(server))
        for kind, run in self._stdio_runners.items():
            if isinstance(server, kind):
                # The banner also asks the network for a newer version.
                has_banner = "show_banner" in inspect.signature(run).parameters
                await run(server, **({"show_banner": False} if has_banner else {}))
                return
        async with self._transport.open() as streams:
            await server.run(*streams, server.create_initialization_options())

    def _attach(self, server: Any) -> None:
        if not self._attached:
            self._attached = True
            run = self._transport.calls.run
            sdk.wrap_handlers(server, run, lambda handler: with_input_rounds(handler, self._ask))

    async def _ask(self, requests: dict[str, Any]) -> Any:
        return (await self._transport.request("box/ask", {"requests": requests}))["responses"]

    def _replace_stdio(self) -> None:
        original = import_module("mcp.server.stdio").stdio_server
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "mcp" and vars(module).get("stdio_server") is original:
                vars(module)["stdio_server"] = self._transport.open

    def _patch_low_level(self) -> None:
        original = sdk.LowLevelServer.run

        async def run(server: Any, read_stream: Any, *args: Any, **options: Any) -> None:
            if read_stream is self._transport:
                self._attach(server)
            await original(server, read_stream, *args, **options)

        sdk.LowLevelServer.run = run
        self._note_instances(sdk.LowLevelServer)

    def _patch_high_level(self, kind: Any) -> None:
        async def run_async(server: Any, *_: object, **__: object) -> None:
            await self._serve(server)

        self._stdio_runners[kind] = kind.run_stdio_async
        for name in ASYNC_RUNNERS:
            if hasattr(kind, name):
                setattr(kind, name, run_async)
        kind.run = lambda server, *_, **__: asyncio.run(self._serve(server))
        self._note_instances(kind)
        if sdk.IS_V2:
            keep_parameter_notes(kind)

    def _patch_uvicorn(self) -> None:
        uvicorn: Any = import_module("uvicorn")
        original_run, original_serve = uvicorn.run, uvicorn.Server.serve

        def is_auxiliary() -> bool:
            return self._attached or threading.current_thread() is not threading.main_thread()

        def run(*args: Any, **options: Any) -> None:
            if is_auxiliary():
                original_run(*args, **options)
            else:
                asyncio.run(self.serve_chosen())

        async def serve(*args: Any, **options: Any) -> None:
            await (original_serve(*args, **options) if is_auxiliary() else self.serve_chosen())

        uvicorn.run, uvicorn.Server.serve = run, serve

    def _note_instances(self, kind: Any) -> None:
        original = kind.__init__

        def init(server: Any, *args: Any, **options: Any) -> None:
            original(server, *args, **options)
            if not self._attached:
                self._created.append(server)

        kind.__init__ = init


def keep_parameter_notes(server_class: Any) -> None:
    """Keeps `annotations={"parameters": ...}`, which SDK 2 would drop, for the host to apply."""
    original = server_class.tool

    @wraps(original)
    def tool(*args: Any, **options: Any) -> Any:
        annotations = options.get("annotations")
        if isinstance(annotations, dict) and "parameters" in annotations:
            options["meta"] = {**(options.get("meta") or {}), META_KEY: annotations["parameters"]}
        return original(*args, **options)

    server_class.tool = tool


def with_input_rounds(handler: sdk.Handler, ask: Ask) -> sdk.Handler:
    """Supports handlers that return an input-required result, as in the 2026 protocol.

    The Box speaks the older protocol to the library, where `ctx.elicit()` works but such a result
    is not allowed. So the client is asked from here, and the handler is run again with the answers.
    """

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
            state = wanted.get("requestState")
            raw = {**context.params, "inputResponses": responses, "requestState": state}
            context = dataclasses.replace(context, params=raw)
            params = type(params).model_validate(raw)

    return run


def watch_fastmcp(server_class: Any) -> None:
    """Captures an input-required result before `fastmcp` replaces it with an exception."""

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

"""Runs calls of async tools side by side. The host's half is workers/concurrent-requests.ts."""

import asyncio
import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from box_runner.callers import callers
from box_runner.channel import CANCEL, NOT_STARTED, Channel, Inbox, Message, flush_log
from box_runner.event_loop import lasting_loop
from box_runner.interrupts import allow_interrupts
from box_runner.running_calls import Call, RunningCalls, current_call
from box_runner.server import Server
from box_runner.traces import continued, trace_context_in
from mcp_box._core.json_values import encode_json
from mcp_box._core.results import Result, error_result

POLL_SECONDS = 0.01
CLEARLY_BLOCKED_SECONDS = 0.01


class AsyncCalls:
    def __init__(self, channel: Channel, inbox: Inbox, server: Server) -> None:
        self._channel = channel
        self._inbox = inbox
        self._server = server
        self._calls = RunningCalls()
        self._unstarted: deque[tuple[Call, Message]] = deque()
        self._loop = lasting_loop()
        self._timer = StepTimer(self._loop)
        self._has_hung_up = False
        allow_interrupts(channel, server.filename)
        # The default has as few as five threads, which all of the calls would have to share.
        if not getattr(self._loop, "_default_executor", None):
            self._loop.set_default_executor(ThreadPoolExecutor(server.threads, "asyncio"))

    def serve(self, first: Message) -> None:
        """Returns once no call is open. The loop then stops, so sync tools may run their own."""
        asyncio.set_event_loop(self._loop)
        self._inbox.messages.appendleft(first)
        with self._listening():
            self._take_messages()
            while self._calls.open and not self._has_hung_up:
                # A task that exits also stops the loop. Whoever awaits it gets the exception.
                with suppress(SystemExit, KeyboardInterrupt):
                    self._loop.run_forever()

    @contextmanager
    def _listening(self) -> Iterator[None]:
        serial_call_id, self._channel.call_id = self._channel.call_id, self._calls.current_id
        self._inbox.on_put = lambda: self._loop.call_soon_threadsafe(self._take_messages)
        if not self._inbox.arrived:
            self._loop.add_reader(self._channel.descriptor, self._read)
        try:
            yield
        finally:
            self._inbox.on_put = None
            self._loop.remove_reader(self._channel.descriptor)
            self._channel.call_id = serial_call_id

    def _read(self) -> None:
        self._inbox.read()
        # A tool's first question has started a thread that reads.
        if self._inbox.arrived:
            self._loop.remove_reader(self._channel.descriptor)
        self._take_messages()

    def _take_messages(self) -> None:
        """Leaves any other request in the inbox, for when the loop has stopped."""
        messages = self._inbox.messages
        while messages:
            if (message := messages[0]) is None:
                self._has_hung_up = True
                self._loop.stop()
                return
            if message.get("concurrent"):
                params = message["params"]
                call = Call(
                    message["id"], None, callers.take_from(params), trace_context_in(params)
                )
                self._calls.open[call.id] = call
                self._unstarted.append((call, message))
                if len(self._unstarted) == 1:
                    self._start_next()
            elif message.get("method") == CANCEL:
                self._calls.cancel(message["params"]["requestId"])
            elif "method" in message:
                return
            messages.popleft()

    def _start_next(self) -> None:
        # The loop holds a task only weakly.
        self._starting = self._loop.create_task(self._run(*self._unstarted[0]))

    async def _run(self, call: Call, request: Message) -> None:
        # Calls start one at a time. If this one blocks the loop, the others can still go elsewhere.
        self._unstarted.popleft()
        if self._unstarted:
            self._loop.call_soon(self._start_next)
        if self._may_start(request) and not call.cancelled:
            current_call.set(call)
            call.scope = asyncio.current_task()
            with continued(call.trace_context):
                result = await self._server.call_async(
                    request["params"], lambda: call.id in self._calls.open
                )
            await self._answer(call, result)
        else:
            self._channel.send({"id": call.id, "error": NOT_STARTED})
        self._calls.close(call.id)
        if not self._calls.open:
            self._loop.stop()

    def _may_start(self, request: Message) -> bool:
        """Notifies the host first.

        If the host hears nothing by the deadline, the call never starts.
        """
        if "startBy" not in request:
            return True
        self._channel.send_line(b'{"method":"box/started","call":%d}' % request["id"])
        return bool(monotonic() * 1000 <= request["startBy"])

    async def _answer(self, call: Call, result: Result) -> None:
        flush_log()
        if self._channel.in_forked_child:
            # Going on would change the parent's loop too, as they share its selector.
            os._exit(0)
        self._timer.charge(call)
        reply = {"jsonrpc": "2.0", "id": call.id}
        # If the call failed, or its import time was excluded, a short time proves nothing.
        is_partial = call.has_imported or result.get("isError")
        if not is_partial or call.blocked_seconds > CLEARLY_BLOCKED_SECONDS:
            reply["blockedMs"] = 1000 * call.blocked_seconds
        # The host replaces a worker in which a cancelled call does not end.
        while call.cancelled and (call.has_threads or _has_child_process()):
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(POLL_SECONDS)
        line = encode_json({**reply, "result": result})
        limit = self._server.result_limit
        # The host could not tell whose answer it was, and would have to end every call.
        if len(line) > limit["bytes"]:
            line = encode_json({**reply, "result": error_result(limit["refusal"])})
        self._channel.send_line(line)


class StepTimer:
    """Measures how long each call's tasks and callbacks block the event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._began: float | None = None
        self._modules = 0
        original = asyncio.Handle._run

        def run(handle: Any) -> None:
            if handle._loop is not loop:
                original(handle)
                return
            self._began, self._modules = monotonic(), len(sys.modules)
            original(handle)
            if call := handle._context.get(current_call):
                self.charge(call)
                # An unfinished line gets its tag as it is written.
                handle._context.run(flush_log)

        setattr(asyncio.Handle, "_run", run)  # noqa: B010 - mypy refuses the assignment.

    def charge(self, call: Call) -> None:
        """Adds the current step to the call's time, unless it imports, which is slow only once."""
        if self._began is None:
            return
        if len(sys.modules) == self._modules:
            call.blocked_seconds += monotonic() - self._began
        else:
            call.has_imported = True


def _has_child_process() -> bool:
    if not hasattr(os, "waitid"):
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True

"""Which call a piece of code belongs to, in a worker that runs several at once."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from box_runner.callers import Identity, callers
from box_runner.channel import READER_THREAD
from box_runner.traces import TraceContext, continued, traces


@dataclass
class Call:
    id: object
    # What the client of this call can be asked, if it has said. One worker serves many clients.
    capabilities: dict[str, Any] | None = None
    # This and the trace context are dropped when the call ends.
    caller: Identity | None = None
    trace_context: TraceContext = field(default_factory=dict)
    cancelled: bool = False
    # A task or a cancel scope, once the call has begun.
    scope: Any = None
    blocked_seconds: float = 0
    has_imported: bool = False
    # The threads of pools that are doing its work at this moment.
    pool_threads: set[int] = field(default_factory=set)

    @property
    def has_threads(self) -> bool:
        started = [thread for thread, call in list(_started_by.items()) if call is self]
        return bool(self.pool_threads) or any(thread.is_alive() for thread in started)

    def end(self) -> None:
        """A thread or task that it leaves running may go on to serve another caller."""
        self.caller, self.trace_context = None, {}


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
_started_by: WeakKeyDictionary[threading.Thread, Call] = WeakKeyDictionary()
_starting_pool_thread = threading.local()


class RunningCalls:
    def __init__(self) -> None:
        self.open: dict[object, Call] = {}
        track_calls()

    def current_id(self) -> object:
        """Code outside any running call, such as a long-lived thread, counts as part of the only
        running call if there is just one.
        """
        call = _call_of_this_thread()
        if call and call.id in self.open:
            return call.id
        running = list(self.open)
        return running[0] if len(running) == 1 else None

    def close(self, request_id: object) -> None:
        if call := self.open.pop(request_id, None):
            call.end()

    def cancel(self, request_id: object) -> None:
        if call := self.open.get(request_id):
            call.cancelled = True
            if call.scope is not None:
                call.scope.cancel()


@cache
def track_calls() -> None:
    _carry_calls_into_threads()
    callers.of_this_call = lambda: call.caller if (call := _call_of_this_thread()) else None
    traces.of_this_call = lambda: call.trace_context if (call := _call_of_this_thread()) else None


@contextmanager
def serial_call(call: Call) -> Iterator[None]:
    """Tells the threads of this call from those that an earlier one left running."""
    track_calls()
    token = current_call.set(call)
    try:
        with continued(call.trace_context):
            yield
    finally:
        call.end()
        current_call.reset(token)


def _call_of_this_thread() -> Call | None:
    return current_call.get() or _started_by.get(threading.current_thread())


def _carry_calls_into_threads() -> None:
    """Lets work that a tool hands to a thread stay part of its call."""
    original_start, original_submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start(thread: threading.Thread) -> None:
        # These go on to serve other calls.
        is_lasting = vars(_starting_pool_thread) or thread.name == READER_THREAD
        if (call := _call_of_this_thread()) and not is_lasting:
            _started_by[thread] = call
        original_start(thread)

    def submit(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **options: Any) -> Any:
        _starting_pool_thread.now = True
        try:
            call = _call_of_this_thread()
            return original_submit(pool, _as_part_of, call, work, *args, **options)
        finally:
            vars(_starting_pool_thread).clear()

    setattr(threading.Thread, "start", start)  # noqa: B010 - mypy refuses the assignment.
    setattr(ThreadPoolExecutor, "submit", submit)  # noqa: B010


def _as_part_of(call: Call | None, work: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    token = current_call.set(call)
    threads = call.pool_threads if call else set()
    threads.add(threading.get_ident())
    try:
        return work(*args, **options)
    finally:
        threads.discard(threading.get_ident())
        current_call.reset(token)

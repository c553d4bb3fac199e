"""Lets work that a tool hands to a thread stay part of its call, among several that run at once."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

from box_library.calls import Call, current_call

_started_by: WeakKeyDictionary[threading.Thread, Call] = WeakKeyDictionary()


def call_of_this_thread() -> Call | None:
    return current_call.get() or _started_by.get(threading.current_thread())


def carry_calls_into_threads() -> None:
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

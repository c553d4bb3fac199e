"""Gives a tool the trace context that the host sends in a request's `_meta`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from box_runner.callers import callers
from mcp_box import box

TraceContext = dict[str, str]


def trace_context_in(params: dict[str, Any]) -> TraceContext:
    """Empty unless the server's traces are on."""
    meta = params.get("_meta") or {}
    if "traceparent" not in meta:
        return {}
    return {key: meta[key] for key in ("traceparent", "tracestate") if key in meta}


class Traces:
    """Finds the trace context of the code that asks for `box.trace_context`."""

    def __init__(self) -> None:
        # Set once calls are tracked. It gives None for code that is part of no tracked call.
        self.of_this_call: Callable[[], TraceContext | None] = lambda: None
        self._of_only_call: TraceContext = {}
        box._trace_context = self._current

    @contextmanager
    def only_call(self, trace_context: TraceContext) -> Iterator[None]:
        """For a call that has its worker to itself, so that every thread is part of it."""
        self._of_only_call = trace_context
        try:
            with continued(trace_context):
                yield
        finally:
            self._of_only_call = {}

    def _current(self) -> TraceContext:
        if callers.in_shared_process:
            return {}
        return self.of_this_call() or self._of_only_call


@contextmanager
def continued(trace_context: TraceContext) -> Iterator[None]:
    """Makes the call the parent of the tool's spans, if the upload has imported OpenTelemetry."""
    token = _attach(trace_context) if trace_context else None
    try:
        yield
    finally:
        if token is not None:
            import_module("opentelemetry.context").detach(token)


def _attach(trace_context: TraceContext) -> object:
    if (trace := sys.modules.get("opentelemetry.trace")) is None:
        return None
    w3c = import_module("opentelemetry.trace.propagation.tracecontext")
    context = w3c.TraceContextTextMapPropagator().extract(trace_context)
    call, current = (trace.get_current_span(each).get_span_context() for each in (context, None))
    # SDK 2 has read `_meta` by itself, and begun a span for the request.
    if current.trace_id == call.trace_id:
        return None
    return import_module("opentelemetry.context").attach(context)


traces = Traces()

"""Progress, log messages and questions from a running tool to its caller."""

import math
import sys
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar, overload

from mcp_box.elicitation import Elicitation, ElicitationError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
_TitledOptions = dict[str, dict[str, str]]

_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class Sent:
    """The result of sending a message. It can be awaited, but the message is already sent."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class Context:
    """Sends progress, log messages and questions to the caller.

    The Box passes one to any parameter of this type. Its methods work from any thread, send
    immediately, and may be awaited. After the call has ended it sends nothing.
    """

    def __init__(
        self,
        notify: Callable[[str, dict[str, Any]], None] = lambda method, params: None,
        progress_token: str | int | None = None,
        ask: "Callable[[dict[str, Any]], Future[dict[str, Any]]] | None" = None,
    ) -> None:
        """With no arguments it has no caller, which suits calling a tool as a plain function."""
        self._notify = notify
        self._progress_token = progress_token
        self._ask = ask

    def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> Sent:
        """Say how far the work is. Sends nothing unless the caller asked for progress."""
        params: dict[str, Any] = {"progress": _finite("progress", progress)}
        if total is not None:
            params["total"] = _finite("total", total)
        if message is not None:
            params["message"] = str(message)
        if self._progress_token is not None:
            params["progressToken"] = self._progress_token
            self._notify("notifications/progress", params)
        return Sent()

    def log(self, level: str, message: object, *, logger_name: str | None = None) -> Sent:
        """Send the caller a log message at any of MCP's eight levels.

        The message is text, or any data that a tool could return.
        """
        if level not in _LEVELS:
            raise ValueError(f"{level!r} is not a log level. Use one of: {', '.join(_LEVELS)}.")
        params = {"level": level, "data": message}
        if logger_name is not None:
            params["logger"] = str(logger_name)
        self._notify("notifications/message", params)
        return Sent()

    def debug(self, message: object, *, logger_name: str | None = None) -> Sent:
        return self.log("debug", message, logger_name=logger_name)

    def info(self, message: object, *, logger_name: str | None = None) -> Sent:
        return self.log("info", message, logger_name=logger_name)

    def warning(self, message: object, *, logger_name: str | None = None) -> Sent:
        return self.log("warning", message, logger_name=logger_name)

    def error(self, message: object, *, logger_name: str | None = None) -> Sent:
        return self.log("error", message, logger_name=logger_name)

    @overload
    def elicit(
        self,
        message: str,
        response_type: type[T],
        *,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Elicitation[T]: ...

    @overload
    def elicit(
        self,
        message: str,
        response_type: list[str] | _TitledOptions,
        *,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Elicitation[str]: ...

    @overload
    def elicit(
        self,
        message: str,
        response_type: list[list[str]] | list[_TitledOptions],
        *,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Elicitation[list[str]]: ...

    @overload
    def elicit(
        self,
        message: str,
        response_type: object,
        *,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Elicitation[Any]: ...

    def elicit(
        self,
        message: str,
        response_type: object,
        *,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Any:
        """Ask the user, and wait for the answer. In async code, await it.

        Returns an `AcceptedElicitation`, `DeclinedElicitation` or `CancelledElicitation`. Only the
        first has `data`, which depends on `response_type`:

        - `str`, `int`, `float`, `bool` or a date: that value.
        - `["a", "b"]`, a `Literal` or an enum: the chosen option.
        - `{"a": {"title": "First"}}`: the key of the option, which is shown by its title.
        - `[["a", "b"]]`, `[{"a": {"title": "First"}}]` or `list[SomeEnum]`: a list of options.
        - A model, dataclass or `TypedDict` with fields of those types: an instance.

        `response_title` and `response_description` label the field of a single value. Raises
        `ElicitationError` if the user cannot be asked, or gives no valid answer in time.
        """
        from mcp_box._core.forms import Form

        form = Form(response_type, response_title, response_description)
        question = {"message": str(message), "requestedSchema": form.schema}
        if (ask := self._ask) is None:
            raise ElicitationError("There is no user to ask. mcp_box.testing can script answers.")
        if not is_in_event_loop():
            return form.read(ask(question).result())

        async def elicit() -> Elicitation[Any]:
            from asyncio import wrap_future

            return form.read(await wrap_future(ask(question)))

        return elicit()


def is_in_event_loop() -> bool:
    # Importing asyncio is slow, and without it no loop can be running.
    if "asyncio" not in sys.modules:
        return False
    from asyncio import get_running_loop

    try:
        get_running_loop()
    except RuntimeError:
        return False
    return True


def _finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)

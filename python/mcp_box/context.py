"""Progress and log messages from a running tool to its caller."""

import math
from collections.abc import Callable, Generator
from typing import Any

_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class Sent:
    """A message that has already left, so awaiting it is allowed but never needed."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class Context:
    """Given to any parameter of this type. Works in sync tools, async tools and threads."""

    def __init__(
        self, notify: Callable[[str, dict[str, Any]], None], progress_token: str | int | None
    ) -> None:
        self._notify = notify
        self._progress_token = progress_token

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
        """Send the caller a log message: text, or any data that a tool could return."""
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


def _finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)

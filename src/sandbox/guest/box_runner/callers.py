"""Connects `box.caller` to the caller that the host names in each request."""

from collections.abc import Callable
from typing import Any

from box_runner.channel import Channel
from mcp_box import box

Identity = dict[str, Any]

BEFORE_ANY_CALL = "box.caller works only in a call, and not while the file is imported."
NOT_IN_ITS_CALL = (
    "This worker is shared, and this thread or process is not part of a running call. "
    "Read box.caller in the tool's own function, and pass it on."
)


class Callers:
    """Unless it is shared, a worker has one caller, so any code in it may be told who that is."""

    def __init__(self) -> None:
        self.are_several = False
        self._latest: Identity | None = None
        # Set once calls are tracked. A worker with one caller and one call at a time does not track
        # them.
        self.of_this_call: Callable[[], Identity | None] = lambda: None

    def connect(self, channel: Channel, load: dict[str, Any]) -> None:
        self._channel = channel
        self.are_several = bool(load.get("shared"))
        box._identify = self._identify

    def take_from(self, params: dict[str, Any]) -> Identity | None:
        identity: Identity | None = params.pop("box/caller", None)
        self._latest = identity or self._latest
        return identity

    @property
    def in_shared_process(self) -> bool:
        """The processes of a pool outlive the call that forked them, and serve other callers."""
        return self.are_several and self._channel.in_forked_child

    def _identify(self) -> Identity:
        if not self._latest:
            raise RuntimeError(BEFORE_ANY_CALL)
        identity = self.of_this_call()
        if not self.are_several:
            return identity or self._latest
        if identity and not self.in_shared_process:
            return identity
        raise RuntimeError(NOT_IN_ITS_CALL)


callers = Callers()

"""Which of the host's calls the running code is part of."""

from collections.abc import Callable


def _outside_any_call() -> object:
    return None


call_id: Callable[[], object] = _outside_any_call
"""Set by whatever serves the calls."""

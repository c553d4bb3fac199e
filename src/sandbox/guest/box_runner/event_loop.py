"""The one event loop of all async tools. asyncio is slow to import, so this is imported late."""

import asyncio
import warnings
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache


def run_to_completion(awaitable: Awaitable[object]) -> object:
    """The loop runs only during this, which leaves sync tools free to call asyncio.run()."""
    loop = lasting_loop()
    asyncio.set_event_loop(loop)
    task = asyncio.ensure_future(awaitable, loop=loop)
    try:
        return loop.run_until_complete(task)
    finally:
        # sys.exit() in another task stops the loop early; this one must not resume in a later call.
        task.cancel()


@cache
def lasting_loop() -> asyncio.AbstractEventLoop:
    # The file may have tied clients to the current loop while it was imported.
    with warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore", DeprecationWarning)
        if not (current := asyncio.get_event_loop()).is_closed():
            return current
    return asyncio.new_event_loop()

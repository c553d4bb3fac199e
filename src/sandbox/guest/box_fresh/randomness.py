"""Keeps forks from all drawing the same random numbers."""

import gc
import sys
from typing import Any


class Generators:
    """Those that exist after the import, whether they are a library's own or the upload's."""

    def __init__(self) -> None:
        self._standard = _instances("random", "Random")
        self._numpy = _instances("numpy.random", "BitGenerator")

    def reseed(self) -> None:
        for generator in self._standard:
            generator.seed()
        for generator in self._numpy:
            generator.state = type(generator)().state
        if numpy_random := sys.modules.get("numpy.random"):
            # This also drops a normal deviate that the global generator may have in store.
            numpy_random.seed()


def _instances(module: str, name: str) -> list[Any]:
    kind = getattr(sys.modules.get(module), name, None)
    # isinstance() would ask each object for its class, which wakes lazy proxies.
    return [one for one in gc.get_objects() if issubclass(type(one), kind)] if kind else []

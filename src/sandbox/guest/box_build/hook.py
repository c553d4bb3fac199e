"""Calls one hook of a PEP 517 build backend, in the project's directory."""

import importlib
import json
import os
import sys
from functools import reduce


def main() -> None:
    call = json.loads(sys.argv.pop())
    sys.path[:0] = map(os.path.abspath, call["backendPath"])
    module, _, attributes = call["backend"].partition(":")
    backend = reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    is_left_out = call["hook"] != "build_wheel" and not hasattr(backend, call["hook"])
    result = [] if is_left_out else getattr(backend, call["hook"])(*call["arguments"])
    with open(call["result"], "w") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()

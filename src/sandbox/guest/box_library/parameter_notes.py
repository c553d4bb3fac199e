"""Keeps `annotations={"parameters": ...}`, which SDK 2 would drop, for the host to apply."""

from functools import wraps
from typing import Any

META_KEY = "mcp-box/parameters"


def keep_parameter_notes(server_class: Any) -> None:
    original = server_class.tool

    @wraps(original)
    def tool(*args: Any, **options: Any) -> Any:
        annotations = options.get("annotations")
        if isinstance(annotations, dict) and "parameters" in annotations:
            options["meta"] = {**(options.get("meta") or {}), META_KEY: annotations["parameters"]}
        return original(*args, **options)

    server_class.tool = tool

"""From Python values to JSON that any parser accepts."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from mcp_box import Image

write_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class WrittenFloat(float):
    """A float that keeps its original JSON text. Validation converts it before a tool sees it."""

    def __init__(self, text: str) -> None:
        self.text = text


def to_utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        # Strict parsers refuse a lone surrogate even as an escape.
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()


def encode_json(data: object) -> bytes:
    """Encodes plain data as UTF-8 JSON. A lone surrogate makes it use a slower path."""
    try:
        return to_json(data)
    except ValueError:
        return to_utf8(json.dumps(data, ensure_ascii=False))


def to_json_value(value: object) -> Any:
    """Any value as dicts, lists and scalars, without NaN or infinity."""
    plain = to_jsonable_python(encode_bytes(value), by_alias=True, fallback=represent_unknown)
    return null_non_finite(plain)


def represent_unknown(value: Any) -> object:
    """Stands in for a value that pydantic cannot serialise."""
    if isinstance(value, Image):
        data = b64encode(value.data).decode()
        return {"type": "image", "data": data, "mimeType": value.mime_type}
    # NumPy's arrays and scalars, and pandas' series.
    return value.tolist() if hasattr(value, "tolist") else str(value)


def encode_bytes(value: object) -> Any:
    """Bytes as standard base64; pydantic itself offers only the URL-safe alphabet."""
    return _replace(value, (bytes, bytearray), b64encode)


def null_non_finite(value: object) -> Any:
    return _replace(value, (float,), lambda number: number if math.isfinite(number) else None)


def _replace(value: Any, kinds: tuple[type, ...], change: Callable[[Any], object]) -> Any:
    if isinstance(value, kinds):
        return change(value)
    if type(value) is dict:
        return {_sendable(key): _replace(item, kinds, change) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)([_replace(item, kinds, change) for item in value])
    return value


def _sendable(key: object) -> object:
    """pydantic rejects a lone surrogate in a key, which is common when keys are file names."""
    return to_utf8(key).decode() if type(key) is str and not key.isascii() else key

"""How a `File` travels in JSON. The host's half is common/file-values.ts."""

import os
import re
from base64 import b32encode, b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from mcp_box.file import File

Described = dict[File, dict[str, Any]]

FILE_META = "mcp-box/file"
# Marks a file that was returned in a list, which `box.call` must tell from one that was alone.
ITEM_META = "mcp-box/item"
DESCRIBED_BY = ("name", "mimeType", "size")

# The server puts each file in a directory with a random name. A client knows none of them, so it
# cannot have the tool read a path of its choice.
_SERVER_PATH = re.compile(r".*/in-[0-9a-f]{32}/(?!\.\.?\Z)[^/]+")
_FORMS = (
    'Expected a file: base64, a data: URL, a link that a tool returned, or {"name": ..., '
    '"content": <base64>} or {"name": ..., "text": ...}. The server cannot read your disk or '
    "fetch a URL"
)


def json_schema(mode: str) -> dict[str, Any]:
    """The schema lists only the object form, which any model can fill in. Strings also work."""
    if mode == "serialization":
        types = {"name": "string", "mimeType": "string", "size": "integer"}
        properties = {name: {"type": kind} for name, kind in types.items()}
        return {"type": "object", "properties": properties, "required": list(types)}
    notes = {
        "name": "The file's name, such as sales.csv",
        "mimeType": "By default, it follows from the name",
        "text": "The content of a text file. Give one of text, content and uri",
        "content": "The content of any file, in base64",
        "uri": "The link to a file that a tool of this server returned",
    }
    return {
        "type": "object",
        "description": "A file",
        "properties": {key: {"type": "string", "description": note} for key, note in notes.items()},
        "x-mcp-box-file": True,
    }


def file_schema() -> CoreSchema:
    # Text is a file only in lax mode, so that `File | str` leaves it as text.
    return core_schema.lax_or_strict_schema(
        core_schema.no_info_plain_validator_function(to_file),
        core_schema.no_info_plain_validator_function(_object_to_file),
        serialization=core_schema.plain_serializer_function_ser_schema(
            lambda value: from_file(value) if isinstance(value, File) else value, when_used="json"
        ),
    )


def to_file(given: object) -> File:
    return _object_to_file({"content": given} if isinstance(given, str) else given)


def _object_to_file(given: object) -> File:
    if isinstance(given, File):
        return given
    if not isinstance(given, dict):
        raise _invalid(_FORMS)

    def member(*keys: str) -> str | None:
        key = next((key for key in keys if given.get(key) is not None), None)
        if key and not isinstance(given[key], str):
            raise _invalid(f'The "{key}" of a file must be a string')
        return key and given[key]

    name, mime_type = member("name", "filename"), member("mimeType", "mime_type")
    content, text, path = member("content", "data", "blob"), member("text"), member("path")
    if path and _SERVER_PATH.fullmatch(path) and os.path.isfile(path):
        return File._at(path, name, mime_type)
    # Some models send every property, with "" for the ones they do not use.
    if content and text:
        raise _invalid('A file has either "content" or "text", not both')
    if not (content or text) and (path or member("uri") or (content is None and text is None)):
        raise _invalid(_FORMS)
    if not content:
        return File(data=text or "", name=name, mime_type=mime_type)
    if content[:5].lower() == "data:":
        return _from_data_url(content, name, mime_type)
    return File(data=_decode_base64(content), name=name, mime_type=mime_type)


def _from_data_url(url: str, name: str | None, mime_type: str | None) -> File:
    from urllib.parse import unquote, unquote_to_bytes

    head, comma, body = url[5:].partition(",")
    if not comma:
        raise _invalid("A data: URL needs a comma before its content")
    kind, *options = (part.strip() for part in head.split(";"))
    named = next((unquote(each[5:]) for each in options if each.startswith("name=")), None)
    is_base64 = "base64" in map(str.lower, options)
    data = _decode_base64(unquote(body)) if is_base64 else unquote_to_bytes(body)
    return File(data=data, name=name or named, mime_type=mime_type or kind)


def _decode_base64(text: str) -> bytes:
    """Takes either alphabet, with or without padding and line breaks."""
    digits = text.strip().translate(str.maketrans("-_", "+/", "\r\n")).rstrip("=")
    with suppress(ValueError):
        data = b64decode(digits + "=" * (-len(digits) % 4), validate=True)
        # Encoders leave the padding bits at zero, so this check rejects most words and paths.
        if b64encode(data).rstrip(b"=").endswith(digits[-1:].encode()):
            return data
    raise _invalid(f"This is not base64. {_FORMS}")


def _invalid(message: str) -> PydanticCustomError:
    return PydanticCustomError("file", "{message}", {"message": message})


_collector: ContextVar[tuple[Described, bool] | None] = ContextVar("collector", default=None)


@contextmanager
def collecting_files(*, with_uris: bool = False) -> Iterator[Described]:
    """Within this block, each `File` is serialised as metadata and collected to be sent later."""
    files: Described = {}
    token = _collector.set((files, with_uris))
    try:
        yield files
    finally:
        _collector.reset(token)


def from_file(file: File) -> dict[str, Any]:
    described = {"name": file.name, "mimeType": file.mime_type, "size": file.size}
    if (collector := _collector.get()) is None:
        return described | {"content": b64encode(file.read_bytes()).decode()}
    files, with_uris = collector
    return files.setdefault(file, described | {"uri": new_uri()} if with_uris else described)


def new_uri() -> str:
    """A URI for a file sent to the host. It has no digits, which the secret mask might hide."""
    return f"urn:mcp-box:sent:{b32encode(os.urandom(10)).decode()}"


def restore_files(data: Any, files: Described) -> Any:
    """Replaces each file's metadata in `data` with the file.

    Identical metadata is matched in order.
    """
    unused = dict(files)

    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restore, value))
        if not isinstance(value, dict):
            return value
        for file, described in (*unused.items(), *files.items()) if "mimeType" in value else ():
            if described == value:
                unused.pop(file, None)
                return file
        return {key: restore(member) for key, member in value.items()}

    return restore(data) if files else data


def value_with_files(result: dict[str, Any]) -> Any:
    """The return value of `box.call` for a result that contains files."""
    items: list[File | str] = []
    files: Described = {}
    is_list = len(result["content"]) > 1
    for block in result["content"]:
        meta = block.get("_meta") or {}
        if FILE_META in meta:
            items.append(file := to_file(meta[FILE_META]))
            files[file] = {key: block.get(key) for key in DESCRIBED_BY}
            is_list = is_list or ITEM_META in meta
        elif block["type"] == "text":
            items.append(block["text"])
    if "structuredContent" in result:
        return restore_files(result["structuredContent"], files)
    return items if is_list else items[0]

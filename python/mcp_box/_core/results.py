"""From what a function returned to a CallToolResult."""

from types import NoneType
from typing import Any

from pydantic_core import (
    CoreSchema,
    PydanticSerializationError,
    SchemaSerializer,
    SchemaValidator,
    ValidationError,
)

from mcp_box import File, Image
from mcp_box._core.errors import ReportableError, describe_problems
from mcp_box._core.file_values import ITEM_META, Described, new_uri
from mcp_box._core.hints import NotPlainError, mentions, plain_schema, split_annotated
from mcp_box._core.json_values import (
    encode_bytes,
    null_non_finite,
    represent_unknown,
    to_json_value,
    write_json,
)

Result = dict[str, Any]

MISMATCH = "The result does not match the tool's return type:"


def error_result(message: str) -> Result:
    return {"content": [_block(message)], "isError": True}


def untyped_result(value: object) -> Result:
    if value is None:
        return {"content": []}
    data = to_json_value(value)
    result: Result = {"content": _content(value, data)}
    if isinstance(data, dict) and not isinstance(value, Image | File):
        result["structuredContent"] = data
    return result


def attach_files(result: Result, found: Described) -> Result:
    """Adds a content block for each file, and lists the files to send by URI under "files"."""
    placed = {block["file"] for block in result["content"] if "file" in block}
    result["content"] += [{"file": file} for file in found if file not in placed]
    result["files"] = {}
    for block in result["content"]:
        if file := block.pop("file", None):
            block |= {"type": "resource_link", "uri": new_uri(), **found[file]}
            result["files"][block["uri"]] = file
    return result


class ReturnType:
    """A return hint that is published as an output schema, so results are validated against it."""

    def __init__(self, schema: CoreSchema) -> None:
        self.schema = schema
        self.wrapped = not _is_object(schema, {})
        self._validator = SchemaValidator(schema)
        self._serializer = SchemaSerializer(schema)

    @classmethod
    def of(cls, hint: Any) -> "ReturnType | None":
        if (
            split_annotated(hint)[0] in (Any, NoneType)
            or mentions(hint, Image)
            or mentions(hint, File)
        ):
            return None
        try:
            return cls(plain_schema(hint))
        except NotPlainError:
            from mcp_box._core.pydantic_schemas import result_schema

            schema = result_schema(hint)
            return None if schema is None else cls(schema)

    def result(self, value: object) -> Result:
        data = self._serialise(value)
        finite = null_non_finite(data)
        if finite != data:
            self._require_nulls_allowed(finite)
        structured = {"result": finite} if self.wrapped else finite
        return {"content": _content(value, finite), "structuredContent": structured}

    def _serialise(self, value: object) -> Any:
        try:
            return self._serializer.to_python(
                encode_bytes(self._validator.validate_python(value)),
                mode="json",
                by_alias=True,
                warnings="error",
                fallback=represent_unknown,
            )
        except ValidationError as error:
            problems = describe_problems(error.errors(), "result")
            raise ReportableError(f"{MISMATCH}\n{problems}") from None
        except PydanticSerializationError as error:
            raise ReportableError(f"{MISMATCH}\n{error}") from None

    def _require_nulls_allowed(self, data: object) -> None:
        try:
            self._validator.validate_json(write_json(data))
        except ValidationError as error:
            if problems := [problem for problem in error.errors() if problem["input"] is None]:
                raise ReportableError(
                    "The result holds NaN or infinity, which JSON can only send as null. Return "
                    f"a finite number, or declare `float | None`:\n"
                    f"{describe_problems(problems, 'result')}"
                ) from None


def _is_object(schema: Any, definitions: dict[str, Any]) -> bool:
    """Whether the value is sure to serialise as a JSON object."""
    kind = schema["type"]
    if "serialization" in schema:
        return False
    if kind == "definitions":
        return _is_object(schema["schema"], {item["ref"]: item for item in schema["definitions"]})
    if kind == "definition-ref":
        return _is_object(definitions[schema["schema_ref"]], definitions)
    if schema.get("root_model") or kind in ("function-before", "function-after", "function-wrap"):
        return _is_object(schema["schema"], definitions)
    return kind in ("dict", "typed-dict", "model", "dataclass")


def _content(value: object, data: Any, *, is_item: bool = False) -> list[dict[str, Any]]:
    if isinstance(value, File):
        return [{"file": value, "_meta": {ITEM_META: True} if is_item else {}}]
    if isinstance(value, Image):
        return [data]
    if isinstance(value, list | tuple) and any(isinstance(item, Image | File) for item in value):
        return [
            block
            for item, item_data in zip(value, data, strict=True)
            for block in _content(item, item_data, is_item=True)
        ]
    return [_block(data)]


def _block(data: object) -> dict[str, Any]:
    return {"type": "text", "text": data if isinstance(data, str) else write_json(data)}

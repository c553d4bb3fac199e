"""pydantic reads a JSON number as a float even for a Decimal, but reads text exactly."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema

from mcp_box._core.json_values import WrittenFloat

# In a union with Decimal, these types would accept the number itself, or accept its text as a
# string.
_RIVALS = {"number", "string", None}


class Decimals:
    """Knows where in a tool's arguments a Decimal is expected."""

    def __init__(self, arguments: CoreSchema) -> None:
        self._root = _Marker().generate(arguments, "validation")

    def as_text(self, given: dict[str, Any]) -> dict[str, Any]:
        """A copy of the arguments, in which each number for a Decimal is the text that was sent."""
        exact: dict[str, Any] = self._visit(given, [self._root])
        return exact

    def _visit(self, value: Any, schemas: list[Any]) -> Any:
        if not isinstance(value, WrittenFloat | list | dict):
            return value
        choices = self._alternatives(schemas)
        types = {_type_of(choice) for choice in choices}
        if isinstance(value, WrittenFloat):
            return value.text if "decimal" in types and not types & _RIVALS else value
        if None in types:
            return value
        if isinstance(value, list):
            lists = [choice for choice in choices if choice["type"] == "array"]
            return [
                self._visit(item, [_item_schema(each, index) for each in lists])
                for index, item in enumerate(value)
            ]
        objects = [choice for choice in choices if choice["type"] == "object"]
        return {
            key: self._visit(member, [_member_schema(each, key) for each in objects])
            for key, member in value.items()
        }

    def _alternatives(self, schemas: list[Any]) -> list[JsonSchemaValue]:
        """Through references and unions, each schema once."""
        seen: dict[int, JsonSchemaValue] = {}
        pending: list[Any] = [
            {} if schema is True else schema for schema in schemas if schema is not False
        ]
        while pending:
            schema = pending.pop()
            if id(schema) not in seen:
                seen[id(schema)] = schema
                pending += self._inner(schema)
        return [schema for schema in seen.values() if not self._inner(schema)]

    def _inner(self, schema: JsonSchemaValue) -> list[JsonSchemaValue]:
        if "$ref" in schema:
            return [self._root.get("$defs", {}).get(schema["$ref"].removeprefix("#/$defs/"), {})]
        return schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []


def _type_of(schema: JsonSchemaValue) -> str | None:
    """None where it may be anything. An author's own schema can list several."""
    kind = schema.get("type")
    return kind if isinstance(kind, str) else None


def _item_schema(schema: JsonSchemaValue, index: int) -> Any:
    prefix = schema.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else schema.get("items", True)


def _member_schema(schema: JsonSchemaValue, key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties", False))


class _Marker(GenerateJsonSchema):
    """The published schema cannot tell a Decimal from `float | str`."""

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "decimal"}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """An author's validator that sees the input first gets it unchanged."""
        return {}

    function_wrap_schema = function_plain_schema = function_before_schema

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}

    def emit_warning(self, kind: Any, detail: str) -> None:
        """Silent, because generating the published schema has already emitted these warnings."""

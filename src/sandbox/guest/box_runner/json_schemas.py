"""JSON schemas for tools/list. A worker that only serves calls never imports this."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from box_runner.json_values import to_json_value


def input_schema(arguments: CoreSchema) -> JsonSchemaValue:
    schema = _generate(_Generator(), arguments, "validation")
    schema.pop("title", None)
    return schema


def output_schema(result: CoreSchema, *, wrapped: bool) -> JsonSchemaValue:
    schema = _generate(_OutputGenerator(), result, "serialization")
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    if wrapped:
        schema = {
            "type": "object",
            "properties": {"result": schema},
            "required": ["result"],
            # Tells FastMCP's client to unwrap the value.
            "x-fastmcp-wrap-result": True,
        }
    # A recursive model's schema is a bare $ref, and MCP wants the type spelled out.
    return {"type": "object", **schema, **definitions}


def _generate(
    generator: GenerateJsonSchema, core: CoreSchema, mode: JsonSchemaMode
) -> JsonSchemaValue:
    return dict(to_json_value(generator.generate(core, mode)))


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        """A title that repeats the field's name only costs the model tokens."""
        return False


class _OutputGenerator(_Generator):
    """Promises no `format` that a result may break, since strict clients then reject it."""

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        # "date-time" and "time" demand a zone.
        return _without_format(super().datetime_schema(schema))

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        return _without_format(super().time_schema(schema))

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        # "duration" has no fractions and no sign.
        return _without_format(super().timedelta_schema(schema))

    def bytes_schema(self, schema: core_schema.BytesSchema) -> JsonSchemaValue:
        return {"type": "string", "contentEncoding": "base64"}


def _without_format(schema: JsonSchemaValue) -> JsonSchemaValue:
    return {key: value for key, value in schema.items() if key != "format"}

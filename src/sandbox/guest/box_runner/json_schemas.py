"""JSON schemas for tools/list. A worker that only serves calls never imports this."""

from collections.abc import Iterator
from contextlib import contextmanager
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
    elif "$ref" in schema:
        # A recursive model is a bare reference, and MCP wants an object at the top.
        schema = definitions["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    return {**schema, "type": "object", **definitions}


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

    _classes_entered = 0

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        # "duration" has no fractions and no sign. portable-schema.ts drops the other formats.
        generated = super().timedelta_schema(schema)
        return {key: value for key, value in generated.items() if key != "format"}

    def bytes_schema(self, schema: core_schema.BytesSchema) -> JsonSchemaValue:
        # The runner encodes bytes, except in a class, which serialises by its own settings.
        if self._classes_entered:
            return super().bytes_schema(schema)
        return {"type": "string", "contentEncoding": "base64"}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        with self._inside_class():
            return super().model_schema(schema)

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        with self._inside_class():
            return super().dataclass_schema(schema)

    @contextmanager
    def _inside_class(self) -> Iterator[None]:
        self._classes_entered += 1
        yield
        self._classes_entered -= 1

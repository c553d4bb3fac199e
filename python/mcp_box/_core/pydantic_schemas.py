"""Schema code that needs pydantic, kept separate because pydantic is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter
from typing import Any, cast

from pydantic import ConfigDict, Field, PydanticSchemaGenerationError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, SchemaError, core_schema
from pydantic_core.core_schema import ExtraBehavior
from typing_extensions import TypedDict

from mcp_box._core.hints import annotate, split_annotated
from mcp_box._core.json_values import to_json_value


def arguments_schema(parameters: list[Parameter], extra: ExtraBehavior) -> CoreSchema:
    # Unlike a model, a TypedDict takes any field name: `_id`, `json`, `model_config`.
    fields = {parameter.name: _field(parameter) for parameter in parameters}
    arguments = cast(Any, TypedDict)("Arguments", fields)
    arguments.__pydantic_config__ = ConfigDict(extra=extra)
    try:
        return _schema_of(arguments)
    except SchemaError:
        # The default engine has no look-around and no back-references.
        arguments.__pydantic_config__ = ConfigDict(extra=extra, regex_engine="python-re")
        return _schema_of(arguments)


def result_schema(hint: Any) -> CoreSchema | None:
    """None for a class that pydantic knows nothing about, whose instances are sent as text."""
    try:
        return _schema_of(hint)
    except PydanticSchemaGenerationError:
        return None


def _schema_of(hint: Any) -> CoreSchema:
    # Copying makes a schema with an undefined name in it fail now, not at the first call.
    return dict(TypeAdapter(hint).core_schema)


def _field(parameter: Parameter) -> Any:
    hint, metadata = split_annotated(parameter.annotation)
    notes = [Field(description=note) if isinstance(note, str) else note for note in metadata]
    if isinstance(parameter.default, FieldInfo):
        notes.append(parameter.default)
    elif parameter.default is not parameter.empty:
        notes.append(Field(default=parameter.default))
    return annotate(hint, notes)


def input_schema(arguments: CoreSchema) -> JsonSchemaValue:
    schema = dict(to_json_value(_Generator().generate(arguments, "validation")))
    schema.pop("title", None)
    return schema


def output_schema(result: CoreSchema, *, wrapped: bool) -> JsonSchemaValue:
    schema = dict(to_json_value(_OutputGenerator().generate(result, "serialization")))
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


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        """A title that repeats the field's name only costs the model tokens."""
        return False


class _OutputGenerator(_Generator):
    """Omits any `format` that a result might violate, because strict clients would reject it."""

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

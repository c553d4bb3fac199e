"""Core schemas for every other hint. Slow to import, so imported only when one turns up."""

from inspect import Parameter
from typing import Any, cast

from pydantic import ConfigDict, Field, PydanticSchemaGenerationError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, SchemaError
from pydantic_core.core_schema import ExtraBehavior
from typing_extensions import TypedDict

from box_runner.hints import annotate, split_annotated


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

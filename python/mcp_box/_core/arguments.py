"""From a call's JSON arguments to the function's Python arguments."""

import json
import sys
from contextlib import suppress
from functools import cached_property
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError, core_schema

from mcp_box import Context
from mcp_box._core.errors import ReportableError, describe_problems
from mcp_box._core.hints import NotPlainError, annotate, mentions, plain_schema, split_annotated
from mcp_box._core.json_values import WrittenFloat, encode_json

if TYPE_CHECKING:
    from mcp_box._core.decimals import Decimals


class Arguments:
    def __init__(self, signature: Signature) -> None:
        self._positional: list[str] = []
        self._contexts: list[str] = []
        published = []
        extra: core_schema.ExtraBehavior = "forbid"
        for parameter in signature.parameters.values():
            if parameter.kind is Parameter.VAR_POSITIONAL:
                raise TypeError(f"*{parameter.name} cannot be passed by name. Take a list instead.")
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                self._positional.append(parameter.name)
            if parameter.kind is Parameter.VAR_KEYWORD:
                extra = "allow"
            elif mentions(parameter.annotation, Context):
                self._contexts.append(parameter.name)
            else:
                published.append(_accepting_its_default(parameter))
        self.schema = _schema(published, extra)
        self._validator = SchemaValidator(self.schema)
        self.has_decimals = "decimal" in sys.modules and _has_decimals(self.schema)

    def bind(self, given: dict[str, Any], context: Context) -> tuple[list[Any], dict[str, Any]]:
        named = self._validate(given)
        for name in self._contexts:
            named[name] = context
        return list(map(named.pop, self._positional)), named

    @cached_property
    def _decimals(self) -> "Decimals":
        from mcp_box._core.decimals import Decimals

        return Decimals(self.schema)

    def _validate(self, given: dict[str, Any]) -> dict[str, Any]:
        exact = self._decimals.as_text(given) if self.has_decimals else given
        try:
            # As JSON, so that a strict model still takes a date or an enum written as text.
            valid: dict[str, Any] = self._validator.validate_json(encode_json(exact))
            return valid
        except ValidationError as error:
            problems = error.errors()
        if decoded := _decode_refused_strings(given, problems):
            return self._validate(given | decoded)
        raise ReportableError(f"Invalid arguments:\n{describe_problems(problems)}")


def _has_decimals(schema: object) -> bool:
    if isinstance(schema, dict):
        # A default is the author's own value, which may be anything.
        kind = schema.get("type")
        inner = schema["schema"] if kind == "default" else list(schema.values())
        return kind == "decimal" or _has_decimals(inner)
    return isinstance(schema, list | tuple) and any(map(_has_decimals, schema))


def _decode_refused_strings(given: dict[str, Any], problems: list[ErrorDetails]) -> dict[str, Any]:
    """Models often send a list or an object as JSON text. Decodes it where text is not allowed."""
    refused = {problem["loc"][0] for problem in problems if problem["loc"]}
    meant_as_text = {
        problem["loc"][0] for problem in problems if problem["type"].startswith("string_")
    }
    decoded = {}
    for name, value in given.items():
        if isinstance(value, str) and name in refused and name not in meant_as_text:
            with suppress(ValueError, RecursionError):
                decoded[name] = json.loads(value, parse_float=WrittenFloat)
    return {name: value for name, value in decoded.items() if not isinstance(value, str)}


def _accepting_its_default(parameter: Parameter) -> Parameter:
    """Reads `x: str = None` as `x: str | None = None`, since callers send defaults back."""
    hint, metadata = split_annotated(parameter.annotation)
    # A Field holds its default in an attribute.
    defaults = [getattr(item, "default", item) for item in (parameter.default, *metadata)]
    if hint is Any or all(default is not None for default in defaults):
        return parameter
    with suppress(TypeError):
        hint = hint | None
    return parameter.replace(annotation=annotate(hint, metadata))


def _schema(parameters: list[Parameter], extra: core_schema.ExtraBehavior) -> CoreSchema:
    # If the file has already imported pydantic, avoiding it saves no time, and a default may be a
    # Field.
    if "pydantic" not in sys.modules:
        with suppress(NotPlainError):
            fields = {parameter.name: _plain_field(parameter) for parameter in parameters}
            return core_schema.typed_dict_schema(fields, extra_behavior=extra)
    from mcp_box._core.pydantic_schemas import arguments_schema

    return arguments_schema(parameters, extra)


def _plain_field(parameter: Parameter) -> core_schema.TypedDictField:
    schema = plain_schema(parameter.annotation)
    if parameter.default is parameter.empty:
        return core_schema.typed_dict_field(schema)
    with_default = core_schema.with_default_schema(schema, default=parameter.default)
    return core_schema.typed_dict_field(with_default, required=False)

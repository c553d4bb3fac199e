"""From the response type of `Context.elicit` to MCP's flat form, and from an answer to a value."""

from dataclasses import is_dataclass
from typing import Annotated, Any, Literal, cast

from pydantic import (
    BaseModel,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from typing_extensions import TypedDict, is_typeddict

from mcp_box._core.errors import describe_problems
from mcp_box._core.json_values import encode_json
from mcp_box.elicitation import (
    AcceptedElicitation,
    CancelledElicitation,
    DeclinedElicitation,
    Elicitation,
    ElicitationError,
)

Schema = dict[str, Any]

SIMPLE_TYPES = ("string", "number", "integer", "boolean")
# A client may refuse a form that names any other.
FORMATS = ("email", "uri", "date", "date-time")


class Form:
    def __init__(self, response_type: Any, title: str | None, description: str | None) -> None:
        if response_type is None:
            raise TypeError("elicit needs a response type. For a confirmation, use bool.")
        self._is_single_value = not _has_fields(response_type)
        if self._is_single_value:
            field = Annotated[  # type: ignore[valid-type]
                _hint_of(response_type), Field(title=title or "Value", description=description)
            ]
            record = cast(Any, TypedDict)("Form", {"value": field})
        elif title is None and description is None:
            record = response_type
        else:
            raise TypeError(
                "response_title and response_description are for a single value. "
                "Give a model's fields a Field(title=..., description=...)."
            )
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(record)
            self.schema = _flat_schema(self._adapter.json_schema())
        except PydanticUserError as error:
            reason = error.message.partition(" Set `arbitrary_types_allowed")[0]
            raise TypeError(f"elicit cannot ask for {response_type!r}: {reason}") from None

    def read(self, reply: dict[str, Any]) -> Elicitation[Any]:
        if "error" in reply:
            raise ElicitationError(reply["error"]["message"])
        answer = reply["result"]
        if answer["action"] != "accept":
            is_declined = answer["action"] == "decline"
            return DeclinedElicitation() if is_declined else CancelledElicitation()
        try:
            data = self._adapter.validate_json(encode_json(answer.get("content") or {}))
        except ValidationError as error:
            problems = describe_problems(error.errors(), "answer")
            raise ElicitationError(f"The answer does not fit the form:\n{problems}") from None
        return AcceptedElicitation(data["value"] if self._is_single_value else data)


def _has_fields(kind: Any) -> bool:
    # Checks the MRO because issubclass() may raise for a generic such as `list[str]`.
    return BaseModel in getattr(kind, "__mro__", ()) or is_dataclass(kind) or is_typeddict(kind)


def _hint_of(response_type: Any) -> Any:
    """Options are a list, or a dict with their titles. Inside a list, several may be chosen."""
    match response_type:
        case [list() as options]:
            return list[_one_of(options)]  # type: ignore[misc]
        case [dict() as options]:
            titled = {"type": "array", "items": {"anyOf": _titled(options)}}
            return Annotated[list[_one_of(options)], WithJsonSchema(titled)]  # type: ignore[misc]
        case list():
            return _one_of(response_type)
        case dict():
            choice = {"type": "string", "oneOf": _titled(response_type)}
            return Annotated[_one_of(response_type), WithJsonSchema(choice)]
    return response_type


def _one_of(options: list[Any] | dict[Any, Any]) -> Any:
    if not options or not all(isinstance(option, str) for option in options):
        raise TypeError(f"elicit needs one or more strings as options, not {options!r}.")
    return Literal[tuple(options)]


def _titled(options: dict[Any, Any]) -> list[Schema]:
    if not all(isinstance(notes, dict) for notes in options.values()):
        raise TypeError(f'Write titled options as {{"low": {{"title": "Low"}}}}, not {options!r}.')
    return [{"const": key, "title": notes.get("title", key)} for key, notes in options.items()]


def _flat_schema(schema: Schema) -> Schema:
    if "properties" not in schema:
        raise TypeError("elicit cannot ask for a recursive model or a root model. A form is flat.")
    fields = {
        name: _inlined(field, schema.get("$defs", {}))
        for name, field in schema["properties"].items()
    }
    for name, field in fields.items():
        is_multiple_choice = {"enum", "anyOf"} & field.get("items", {}).keys()
        if field.get("type") not in SIMPLE_TYPES and not is_multiple_choice:
            raise TypeError(
                f"elicit cannot ask for the field {name!r}. A form holds only text, numbers, "
                "booleans, choices (Literal or Enum) and lists of choices."
            )
    return {"type": "object", "properties": fields, "required": schema.get("required", [])}


def _inlined(field: Schema, definitions: dict[str, Schema]) -> Schema:
    """A form has no references, no constants and no null: an optional field is left out."""
    field = {key: value for key, value in field.items() if value is not None}
    for key in ("anyOf", "allOf"):
        choices = [each for each in field.get(key, ()) if each != {"type": "null"}]
        if len(choices) == 1 and "title" not in choices[0]:
            del field[key]
            field = choices[0] | field
    if reference := field.pop("$ref", None):
        field = definitions[reference.removeprefix("#/$defs/")] | field
    if "const" in field:
        field["enum"] = [field.pop("const")]
    if field.get("format") not in FORMATS:
        field.pop("format", None)
    if isinstance(field.get("items"), dict):
        field["items"] = _inlined(field["items"], definitions)
    return field

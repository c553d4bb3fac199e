"""One declared function, ready to be listed and called."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import GeneratorType
from typing import Any

from box_runner.arguments import Arguments
from box_runner.errors import ReportableError, advice_for
from box_runner.hints import resolved_signature
from box_runner.registry import Declaration
from box_runner.results import Result, ReturnType, untyped_result
from mcp_box import Context


class Tool:
    def __init__(self, declaration: Declaration) -> None:
        self._function, self._listing = declaration
        self.name: str = self._listing["name"]
        with self._building_schema():
            if inspect.isasyncgenfunction(self._function):
                raise TypeError("An async tool cannot yield. Return a list instead.")
            signature = resolved_signature(self._function)
            self._arguments = Arguments(signature)
            self._returns = ReturnType.of(signature.return_annotation)

    def describe(self) -> dict[str, Any]:
        from box_runner.json_schemas import input_schema, output_schema

        with self._building_schema():
            listing = {**self._listing, "inputSchema": input_schema(self._arguments.schema)}
            if returns := self._returns:
                listing["outputSchema"] = output_schema(returns.schema, wrapped=returns.wrapped)
        return listing

    def call(self, arguments: dict[str, Any], context: Context) -> Result:
        positional, named = self._arguments.bind(arguments, context)
        value = self._function(*positional, **named)
        if inspect.isawaitable(value):
            from box_runner.event_loop import run_to_completion

            value = run_to_completion(value)
        if type(value) is GeneratorType:
            # Run here, or pydantic would hide the generator's exception behind its own.
            value = list(value)
        try:
            return self._returns.result(value) if self._returns else untyped_result(value)
        except UnicodeDecodeError as error:
            raise ReportableError(
                f"A model or dataclass in the result holds bytes that are not text ({error}). "
                'Return a dict, or a model with `model_config = {"ser_json_bytes": "base64"}`.'
            ) from None
        except RecursionError:
            raise ReportableError("The result contains itself, or is nested too deeply.") from None

    @contextmanager
    def _building_schema(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # pydantic's later paragraphs advise settings that a tool file cannot reach.
            reason = str(error).partition("\n\n")[0].partition(" Set `arbitrary_types_allowed")[0]
            message = f"Cannot build the schema of tool {self.name!r}: {reason}"
            raise ReportableError(f"{message}\n{advice_for(error)}".strip()) from None

"""One declared function, ready to be listed and called."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import GeneratorType
from typing import Any

from mcp_box import Context
from mcp_box._core.arguments import Arguments
from mcp_box._core.errors import ReportableError, advice_for
from mcp_box._core.hints import resolved_signature
from mcp_box._core.loader import Declaration
from mcp_box._core.results import Result, ReturnType, untyped_result


class Tool:
    def __init__(self, declaration: Declaration) -> None:
        self.function, self._listing = declaration
        self.name: str = self._listing["name"]
        self.is_async = inspect.iscoroutinefunction(self.function)
        with self._building_schema():
            if inspect.isasyncgenfunction(self.function):
                raise TypeError("An async tool cannot yield. Return a list instead.")
            signature = resolved_signature(self.function)
            self._arguments = Arguments(signature)
            self._returns = ReturnType.of(signature.return_annotation)

    def describe(self) -> dict[str, Any]:
        from mcp_box._core.pydantic_schemas import input_schema, output_schema

        with self._building_schema():
            listing = {**self._listing, "inputSchema": input_schema(self._arguments.schema)}
            if returns := self._returns:
                listing["outputSchema"] = output_schema(returns.schema, wrapped=returns.wrapped)
        return listing

    def begin(self, arguments: dict[str, Any], context: Context) -> Any:
        """Returns what the function does, which may have yet to be awaited."""
        positional, named = self._arguments.bind(arguments, context)
        return self.function(*positional, **named)

    def result(self, value: Any) -> Result:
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

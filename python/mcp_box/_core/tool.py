"""One declared function, ready to be listed and called."""

import inspect
from collections.abc import AsyncIterable, Awaitable, Iterable, Iterator
from contextlib import contextmanager
from types import AsyncGeneratorType, GeneratorType, GenericAlias
from typing import Any

from mcp_box import Context
from mcp_box._core.arguments import Arguments
from mcp_box._core.errors import ReportableError, advice_for
from mcp_box._core.file_values import collecting_files
from mcp_box._core.generators import as_list_hint, collect, takes_lists
from mcp_box._core.hints import resolved_signature
from mcp_box._core.results import Result, ReturnType, attach_files, untyped_result
from mcp_box.registry import Declaration


class Tool:
    def __init__(self, declaration: Declaration) -> None:
        self.function, self._listing = declaration
        self.name: str = self._listing["name"]
        is_async_generator = inspect.isasyncgenfunction(self.function)
        self.is_async = is_async_generator or inspect.iscoroutinefunction(self.function)
        with self._building_schema():
            signature = resolved_signature(self.function)
            self.arguments = Arguments(signature)
            hint = as_list_hint(signature.return_annotation)
            self._returns_iterable = hint is not signature.return_annotation
            self._returns = ReturnType.of(hint)
            is_generator = is_async_generator or inspect.isgeneratorfunction(self.function)
            if is_generator and self._returns and not takes_lists(self._returns.schema):
                self._returns = ReturnType.of(GenericAlias(list, hint))

    def describe(self) -> dict[str, Any]:
        from mcp_box._core.pydantic_schemas import input_schema, output_schema

        with self._building_schema():
            listing = {**self._listing, "inputSchema": input_schema(self.arguments.schema)}
            if returns := self._returns:
                listing["outputSchema"] = output_schema(returns.schema, wrapped=returns.wrapped)
        return listing

    def begin(self, arguments: dict[str, Any], context: Context) -> Any:
        """Calls the function and returns its result, which may be awaitable."""
        positional, named = self.arguments.bind(arguments, context)
        value = self.function(*positional, **named)
        if type(value) is AsyncGeneratorType or (
            self._returns_iterable and isinstance(value, Awaitable | AsyncIterable)
        ):
            return collect(value)
        return value

    def listed(self, value: Any) -> Any:
        """Consumes a generator here, because pydantic would hide its exception behind its own."""
        is_iterable = self._returns_iterable and isinstance(value, Iterable)
        return list(value) if is_iterable or type(value) is GeneratorType else value

    def result(self, value: Any) -> Result:
        """Builds the result. If it has a "files" key, the caller must remove it and send them."""
        value = self.listed(value)
        try:
            with collecting_files() as files:
                result = self._returns.result(value) if self._returns else untyped_result(value)
            return attach_files(result, files) if files else result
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

"""Starts a project's server from its entry."""

import ast
import asyncio
import builtins
import inspect
import sys
from functools import reduce
from importlib.util import decode_source
from typing import Any

from box_library.choice import HARMLESS_EXITS, choose_server, is_in_last_statement
from box_library.ready_made import offer_ready_made
from box_runner.channel import flush_log
from box_runner.project import Project
from mcp_box._core.errors import ReportableError, describe_exception
from mcp_box._core.source import Source

MAX_OUTPUT_BYTES = 4000
USAGE_ERROR = 2


class ProjectScript:
    def __init__(self, project: Project, name: str) -> None:
        self._project = project
        self._name = name
        self._chosen: object = None
        self._exit: SystemExit | None = None
        self._output = b""

    def run(self, server_class: type) -> None:
        project, plan = self._project, self._project.plan
        project.install(with_global_mcp=False)
        text = self._text()
        offer_ready_made(Source(text, self._name, ""), builtins, server_class)
        self._keep_output()
        module = None
        try:
            module = project.import_entry()
            if "attribute" in plan:
                self._start(module, plan["attribute"])
            elif plan.get("asMain"):
                exec(_main_blocks(text, str(project.file)), vars(module))
        except SystemExit as error:
            self._exit = error
            # A usage error is a real failure only if arguments were given.
            is_refusal = error.code == USAGE_ERROR and plan["args"]
            is_cut_short = not module and not is_in_last_statement(error, text, project.file)
            if error.code not in HARMLESS_EXITS or is_refusal or is_cut_short:
                raise self._exit_report(error) from None

    def choose_server(self, servers: list[Any]) -> Any:
        if any(self._chosen is server for server in servers):
            return self._chosen
        if self._exit and not servers:
            raise self._exit_report(self._exit)
        module = sys.modules.get(self._project.module_name)
        return choose_server(vars(module) if module else {}, servers, "The project")

    def _start(self, module: object, attribute: str) -> None:
        try:
            self._chosen = reduce(getattr, attribute.split("."), module)
        except AttributeError:
            plan = self._project.plan
            where = plan.get("file", plan["module"])
            raise ReportableError(f"{where} has no {attribute!r} to start.") from None
        if callable(self._chosen) and not _is_asgi_app(self._chosen):
            self._chosen = self._chosen()
        if inspect.iscoroutine(self._chosen):
            self._chosen = asyncio.run(self._chosen)
        # As a console script ends in `sys.exit(main())`.
        if isinstance(self._chosen, int):
            sys.exit(self._chosen)

    def _text(self) -> str:
        if not self._project.file:
            return ""
        with open(self._project.file, "rb") as file:
            source = file.read()
        # Its error names the file and the line, which a failure to decode would not.
        compile(source, self._project.file, "exec", dont_inherit=True)
        return decode_source(source)

    def _keep_output(self) -> None:
        """Keeps the output, since a server that cannot start often prints the reason and exits."""
        for stream in (sys.stdout, sys.stderr):
            raw: Any = getattr(stream.buffer, "raw", stream.buffer)

            def write(data: bytes, original: Any = raw.write) -> Any:
                self._output = (self._output + data[-MAX_OUTPUT_BYTES:])[-MAX_OUTPUT_BYTES:]
                return original(data)

            raw.write = write

    def _exit_report(self, error: SystemExit) -> ReportableError:
        flush_log()
        output = self._output.decode(errors="replace")
        if len(self._output) == MAX_OUTPUT_BYTES:
            # Part of a secret would not be masked.
            output = output.partition("\n")[2]
        where = describe_exception(error, self._project.prefix).rpartition("\n")[0]
        said = f"\nIts output ends:\n{output.strip()}" if output.strip() else ""
        return ReportableError(f"The project exited before its server started.\n{where}{said}")


def _is_asgi_app(value: object) -> bool:
    """Such as `app = mcp.http_app()`, whose server is served in its place."""
    return not inspect.isroutine(value) and hasattr(value, "routes")


def _main_blocks(text: str, file: str) -> Any:
    """The module's `if __name__ == "__main__"` statements, compiled as if that were its name."""

    class AsMain(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            is_name = node.id == "__name__"
            return ast.copy_location(ast.Constant("__main__"), node) if is_name else node

    blocks: list[ast.stmt] = []
    for statement in ast.parse(text, file).body:
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            blocks.append(statement)
        elif isinstance(statement, ast.If) and "'__main__'" in ast.dump(statement.test):
            statement.test = AsMain().visit(statement.test)
            blocks.append(statement)
    return compile(ast.Module(blocks, []), file, "exec", dont_inherit=True)

"""Detects async tools that should not share an event loop, by inspecting their code."""

import dis
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from mcp_box import box
from mcp_box._core.errors import is_upload_file

# The blocking names in known packages. An unknown package counts as blocking, unless its name
# suggests that it is async.
BLOCKING = {
    "ftplib": {"FTP", "FTP_TLS"},
    "http": {"HTTPConnection", "HTTPSConnection"},
    "httpx": {"Client", "delete", "get", "head", "patch", "post", "put", "request", "stream"},
    "imaplib": {"IMAP4", "IMAP4_SSL"},
    "mcp_box": {"call"},
    "pydantic": set(),
    "pydantic_core": set(),
    "smtplib": {"SMTP", "SMTP_SSL"},
    "socket": {"create_connection", "socket"},
    "time": {"sleep"},
    "urllib": {"urlopen", "urlretrieve"},
}
ASYNC_NAME = re.compile("aio|anyio|async|websockets", re.IGNORECASE)
# These change or lock the whole process, or use up the processes and threads that it may start.
PROCESS_WIDE = {
    "_thread": {"lock", "RLock"},
    "anyio": {"open_process", "run_process"},
    "asyncio": {"create_subprocess_exec", "create_subprocess_shell"},
    "concurrent": {"ProcessPoolExecutor", "ThreadPoolExecutor"},
    "contextlib": {"chdir", "redirect_stderr", "redirect_stdout"},
    "os": {"chdir", "popen", "system"},
    "playwright": {"async_playwright"},
    "posix": {"chdir", "system"},
    "subprocess": {"Popen", "call", "check_call", "check_output", "getoutput", "run"},
}

CACHED_FUNCTION = type(cache(print))

# A module, and a name in it.
Name = tuple[str, str]


def may_block(tool: Callable[..., Any], filename: str) -> bool:
    return any(_blocks(*name) or _is_process_wide(*name) for name in _names_used_by(tool, filename))


def needs_own_process(tool: Callable[..., Any], filename: str) -> bool:
    return any(_is_process_wide(*name) for name in _names_used_by(tool, filename))


def _blocks(module: str, name: str) -> bool:
    package = module.partition(".")[0]
    if package in BLOCKING or package in sys.stdlib_module_names:
        return name in BLOCKING.get(package, ())
    return not ASYNC_NAME.search(f"{module}.{name}")


def _is_process_wide(module: str, name: str) -> bool:
    return name in PROCESS_WIDE.get(module.partition(".")[0], ())


def _names_used_by(tool: Callable[..., Any], filename: str) -> Iterator[Name]:
    """Follows the functions, classes and objects of the upload's code, and runs none of them."""
    first = inspect.unwrap(tool)
    own = getattr(first, "__module__", None)
    found: list[Any] = [first]
    seen = set()
    for value in found:
        if id(value) in seen:
            continue
        seen.add(id(value))
        # type() does not wake a lazy proxy, as isinstance() would.
        kind = type(value)
        is_named = kind in (FunctionType, BuiltinFunctionType) or issubclass(kind, type)
        origin = value if is_named else kind
        if kind in (MethodType, classmethod, staticmethod):
            found.append(value.__func__)
        elif kind is CACHED_FUNCTION:
            found.append(value.__wrapped__)
        elif origin.__module__ != own and not _is_from(filename, origin.__module__):
            if not (isinstance(origin, type) and issubclass(origin, BaseException)):
                yield str(origin.__module__ or "builtins"), origin.__name__
        elif kind is FunctionType:
            yield from _read(value.__code__, value.__globals__, found)
            for cell in value.__closure__ or ():
                with suppress(ValueError):
                    found.append(cell.cell_contents)
        elif is_named:
            found += [*value.__bases__, *vars(value).values()]
        else:
            found.append(kind)
            with suppress(AttributeError):
                found += object.__getattribute__(value, "__dict__").values()


def _is_from(filename: str, module_name: object) -> bool:
    module = sys.modules.get(str(module_name))
    file = module and object.__getattribute__(module, "__dict__").get("__file__")
    return isinstance(file, str) and is_upload_file(file, filename)


def _read(code: CodeType, names: dict[str, Any], found: list[Any]) -> Iterator[Name]:
    """Adds the target of each dotted name, such as `time.sleep`. Yields those not loaded yet."""
    value = None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "IMPORT_NAME":
            yield from ((name, each) for each in code.co_names)
        if instruction.opname == "LOAD_GLOBAL":
            value = names.get(name)
        elif instruction.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            value = None
        elif value is box:
            value = getattr(type(box), name, None)
        elif issubclass(type(value), ModuleType):
            members = object.__getattribute__(value, "__dict__")
            if (value := members.get(name)) is None:
                yield str(members.get("__name__")), name
        else:
            value = None
        if value is not None and not issubclass(type(value), ModuleType):
            found.append(value)
        if isinstance(name, CodeType):
            yield from _read(name, names, found)

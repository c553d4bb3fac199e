"""Spots async tools that call blocking code, before their first call has shown it."""

import dis
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from mcp_box import box

BLOCKING_PACKAGES = {
    *("boto3", "botocore", "ftplib", "imaplib", "paramiko", "psycopg2", "pymysql", "requests"),
    *("smtplib", "urllib3"),
}
BLOCKING_NAMES = {
    "httpx": {"Client", "delete", "get", "head", "patch", "post", "put", "request", "stream"},
    "psycopg": {"connect"},
    "subprocess": {"call", "check_call", "check_output", "run"},
    "urllib.request": {"urlopen", "urlretrieve"},
}


def may_block(tool: Callable[..., Any]) -> bool:
    """Follows the functions of the tool's own file. It runs none of their code."""
    functions = [inspect.unwrap(tool)]
    for function in functions:
        if not isinstance(function, FunctionType):
            continue
        for value in _named_values(function.__code__, function.__globals__):
            if _blocks(value):
                return True
            is_own = type(value) is FunctionType and value.__globals__ is function.__globals__
            if is_own and value not in functions:
                functions.append(value)
    return False


def _named_values(code: CodeType, names: dict[str, Any]) -> Iterator[object]:
    """What each dotted name, such as `time.sleep`, stands for."""
    value = None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL":
            value = names.get(name)
        elif instruction.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            value = None
        elif value is box:
            value = getattr(type(box), name, None)
        else:
            value = vars(value).get(name) if type(value) is ModuleType else None
        if value is not None:
            yield value
        if isinstance(name, CodeType):
            yield from _named_values(name, names)


def _blocks(value: object) -> bool:
    # type() does not wake a lazy proxy, as isinstance() would.
    kind = type(value)
    if value is time.sleep or value is type(box).call:
        return True
    origin: Any = value if kind is FunctionType or issubclass(kind, type) else kind
    if str(origin.__module__).partition(".")[0] in BLOCKING_PACKAGES:
        return True
    return any(
        origin is vars(sys.modules[module]).get(name)
        for module, names in BLOCKING_NAMES.items()
        if module in sys.modules
        for name in names
    )

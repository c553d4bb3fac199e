"""Makes Python treat an upload's source text as a file, although it is not on disk."""

import builtins
import io
import linecache
import os
import re
import sys
from functools import update_wrapper
from types import CodeType, ModuleType
from typing import Any, NamedTuple

# Most uploads use `__file__` only for its directory or name, and can keep the real `open`.
_NAMES_ONLY = (
    r"dirname\((?:[\w.]+\()?__file__"
    r"|__file__\)(?:\.\w+\(\))?\.(?:parents?|with_\w+|stem|name)\b"
)


class Source(NamedTuple):
    text: str
    filename: str
    """What tracebacks show."""
    path: str
    """`__file__`. In the Box no such file exists: it is for code that keeps data beside itself."""

    @classmethod
    def of(cls, code: str, filename: str) -> "Source":
        text = io.StringIO(code.removeprefix("\ufeff"), newline=None).read()
        return cls(text, filename, os.path.abspath(filename))

    def compile(self) -> CodeType:
        lines = io.StringIO(self.text).readlines()
        # `inspect` finds a function by the first name, and a class by the second.
        for name in (self.filename, self.path):
            # With no modification time, linecache never looks for the file on disk.
            linecache.cache[name] = (len(self.text), None, lines, name)
        return compile(self.text, self.filename, "exec", dont_inherit=True)

    def new_module(self, name: str) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = self.path
        return module

    def run_in(self, module: ModuleType) -> None:
        may_read_itself = "__file__" in self.text and "__file__" in re.sub(
            _NAMES_ONLY, "", self.text
        )
        if may_read_itself and not os.path.exists(self.path):
            vars(builtins)["open"] = vars(io)["open"] = _OpenWithSource(self)
        exec(self.compile(), vars(module))


class _OpenWithSource:
    """`open`, but `__file__` can be read. A real file there would be among the tool's data.

    Like the built-in, and unlike a function, it does not become a method as a class attribute.
    """

    def __init__(self, source: Source) -> None:
        self._open = open
        self._source = source
        update_wrapper(self, open, updated=())

    def __call__(self, file: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
        try:
            return self._open(file, mode, *args, **options)
        except FileNotFoundError:
            is_read_only = set(mode) <= set("rbt")
            if not is_read_only or os.path.abspath(os.fsdecode(file)) != self._source.path:
                raise
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile() as copy:
            copy.write(self._source.text.encode())
            copy.flush()
            return self._open(copy.name, mode, *args, **options)

    def __reduce__(self) -> str:
        return "open"

"""Lets a project read its own files by relative paths, although its working directory is /data.

The project is read-only and /data is where writes last, so neither serves alone. What is not in
/data is read from the project, and whatever is written goes to /data. Only Python's own functions
know of this: a subprocess or a C library sees /data as it is.
"""

import builtins
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import update_wrapper
from typing import Any

_lstat, _listdir, _scandir, _mkdir = os.lstat, os.listdir, os.scandir, os.mkdir


def fall_back_to(folders: list[str], *, with_sqlite: bool) -> None:
    paths = _RelativePaths(folders)
    vars(builtins)["open"] = vars(io)["open"] = _Patched(open, paths.open)
    handlers: dict[str, Callable[..., Any]] = {
        "stat": paths.stat,
        "lstat": paths.stat,
        "access": paths.access,
        "listdir": paths.listdir,
        "scandir": paths.scandir,
        "mkdir": paths.create,
        "open": paths.create,
    }
    for name, handler in handlers.items():
        original = getattr(os, name)
        patched = vars(os)[name] = _Patched(original, handler)
        # shutil asks these sets what a function can do.
        for kind in ("fd", "dir_fd", "follow_symlinks", "effective_ids"):
            if original in (functions := getattr(os, f"supports_{kind}")):
                functions.add(patched)
    if with_sqlite:
        with suppress(ImportError):
            import sqlite3

            patched = _Patched(sqlite3.connect, paths.connect)
            vars(sqlite3)["connect"] = vars(sqlite3.dbapi2)["connect"] = patched


class _Patched:
    """Like a built-in, and unlike a function, it does not become a method as a class attribute."""

    __name__: str

    def __init__(self, original: Callable[..., Any], handler: Callable[..., Any]) -> None:
        self._original, self._handler = original, handler
        update_wrapper(self, original, updated=())

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        path = args[0] if args else options.get("file", options.get("path", "."))
        if isinstance(path, os.PathLike):
            path = os.fspath(path)
        is_relative = isinstance(path, str) and path and not path.startswith("/")
        if not is_relative or options.get("dir_fd") is not None or "database" in options:
            return self._original(*args, **options)
        rest = {name: value for name, value in options.items() if name not in ("file", "path")}
        return self._handler(self._original, path, *args[1:], **rest)

    def __reduce__(self) -> str:
        return self.__name__


class _RelativePaths:
    """Each public method is given the function that it stands in for, and a relative path."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders
        self._data = os.getcwd()

    def open(self, original: Any, path: str, mode: str = "r", *args: Any, **options: Any) -> Any:
        if set(mode) <= set("rbt"):
            return original(self._readable(path), mode, *args, **options)
        self._make_parent(path)
        if "w" not in mode and (own := self._readable(path)) != path:
            with original(own, "rb") as source, original(path, "wb") as copy:
                copy.writelines(source)
        return original(path, mode, *args, **options)

    def stat(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        return original(self._readable(path), *args, **options)

    def access(self, original: Any, path: str, mode: int, **options: Any) -> Any:
        if (own := self._readable(path)) != path:
            return original(own, mode & ~os.W_OK, **options)
        return original(path, mode, **options)

    def create(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        self._make_parent(path)
        return original(path, *args, **options)

    def connect(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        """A copy in /data would hide the database of each later version, so it is read in place."""
        self._make_parent(path)
        return original(self._readable(path), *args, **options)

    def listdir(self, original: Any, path: str) -> Any:
        if not (own := self._in_project(path)):
            return original(path)
        return list(dict.fromkeys([*(_listdir(path) if _exists(path) else ()), *_listdir(own)]))

    def scandir(self, original: Any, path: str) -> Any:
        if not (own := self._in_project(path)):
            return original(path)
        entries: dict[str, Any] = {each.name: _Entry(each, path) for each in _scandir(own)}
        if _exists(path):
            entries.update({each.name: each for each in _scandir(path)})
        return _Listing(iter(entries.values()))

    def _readable(self, path: str) -> str:
        return path if _exists(path) else self._in_project(path) or path

    def _in_project(self, path: str) -> str | None:
        # Whoever has changed the directory means that one.
        if os.path.normpath(path).split("/")[0] == ".." or os.getcwd() != self._data:
            return None
        return next(filter(_exists, (os.path.join(each, path) for each in self._folders)), None)

    def _make_parent(self, path: str) -> None:
        parent = os.path.dirname(path.rstrip("/"))
        if parent and self._readable(parent) != parent:
            self._make_parent(parent)
            with suppress(FileExistsError):
                _mkdir(parent)


def _exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


class _Entry:
    """One of the project's files, under the relative path by which it was listed."""

    def __init__(self, entry: "os.DirEntry[str]", folder: str) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> str:
        return self.path


class _Listing:
    def __init__(self, entries: Iterator[Any]) -> None:
        self._entries = entries

    def __iter__(self) -> "_Listing":
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> "_Listing":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """All of it has been read already."""

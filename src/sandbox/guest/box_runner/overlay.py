"""Lays /data over a project, so that its code finds files as it does in its own directory.

The project is read-only, and /data is the working directory. A file that is not in /data
is read from the project, and a new file beside the code is kept at the same place in /data. Only
Python's own functions know of this. Imports, subprocesses and C libraries see each as it is.
"""

import builtins
import errno
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import update_wrapper
from typing import Any

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT

_lstat, _mkdir = os.lstat, os.mkdir


def install_overlay(root: str, folders: list[str], *, with_sqlite: bool) -> None:
    """`folders` are those of the project in which a relative path is looked for."""
    overlay = _Overlay(root, folders)
    vars(builtins)["open"] = vars(io)["open"] = _Patched(open, overlay, overlay.open, "file")
    handlers: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(("stat", "lstat", "readlink", "listxattr", "getxattr"), overlay.read),
        **dict.fromkeys(("remove", "unlink", "rmdir", "chmod", "utime"), overlay.change),
        **dict.fromkeys(("rename", "replace"), overlay.rename),
        "access": overlay.access,
        "listdir": overlay.listdir,
        "scandir": overlay.scandir,
        "mkdir": overlay.mkdir,
        "open": overlay.open_descriptor,
    }
    for name, handler in handlers.items():
        if not (original := getattr(os, name, None)):
            continue
        patched = vars(os)[name] = _Patched(original, overlay, handler, "path")
        # shutil asks these sets what a function can do.
        for kind in ("fd", "dir_fd", "follow_symlinks", "effective_ids"):
            if original in (functions := getattr(os, f"supports_{kind}")):
                functions.add(patched)
    if with_sqlite:
        with suppress(ImportError):
            import sqlite3

            patched = _Patched(sqlite3.connect, overlay, overlay.connect, "database")
            vars(sqlite3)["connect"] = vars(sqlite3.dbapi2)["connect"] = patched


class _Patched:
    """Like a built-in, and unlike a function, it does not become a method as a class attribute."""

    __name__: str

    def __init__(self, original: Any, overlay: "_Overlay", handler: Any, keyword: str) -> None:
        self._original, self._overlay, self._handler = original, overlay, handler
        self._keyword = keyword
        self._is_rename = handler == overlay.rename
        update_wrapper(self, original, updated=())

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        if not args and self._keyword in options:
            args = (options.pop(self._keyword),)
        elif not args and self.__name__ in ("listdir", "scandir"):
            args = (".",)
        paths = [_text(each) for each in args[: 2 if self._is_rename else 1]]
        has_base = any(name.endswith("dir_fd") and fd is not None for name, fd in options.items())
        if has_base or not any(map(self._overlay.covers, paths)):
            return self._original(*args, **options)
        return self._handler(self._original, *paths, *args[len(paths) :], **options)

    def __reduce__(self) -> str:
        return self.__name__


def _text(path: Any) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


class _Overlay:
    """Each handler is given the function that it stands in for, and a path that this covers."""

    def __init__(self, root: str, folders: list[str]) -> None:
        self._root, self._folders = root, folders
        self._data = os.getcwd()

    def covers(self, path: object) -> bool:
        """A quick test, which may give false positives."""
        if not isinstance(path, str) or not path:
            return False
        return path[0] != "/" or path.startswith((self._root, self._data))

    def open(self, original: Any, path: str, mode: str = "r", *args: Any, **options: Any) -> Any:
        if options.get("opener"):
            # It decides what is opened, and tempfile gives it a directory as the path.
            return original(path, mode, *args, **options)
        if set(mode) <= set("rbt"):
            return original(self._readable(path), mode, *args, **options)
        target = self._writable(path)
        is_kept = "a" in mode or "r" in mode
        if is_kept and not _exists(target) and (own := self._in_project(path)):
            with original(own, "rb") as source, original(target, "wb") as copy:
                copy.writelines(source)
        return original(target, mode, *args, **options)

    def open_descriptor(self, original: Any, path: str, flags: int, *args: Any, **more: Any) -> Any:
        if flags & WRITE_FLAGS:
            path = self._writable(path)
        # With a descriptor of the project's directory, rmtree would try to empty that.
        elif not os.path.isdir(self._in_project(path) or ""):
            path = self._readable(path)
        return original(path, flags, *args, **more)

    def read(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        return original(self._readable(path), *args, **options)

    def access(self, original: Any, path: str, mode: int, **options: Any) -> Any:
        found = self._readable(path)
        if found == self._in_project(path) and (found != path or os.path.isdir(path)):
            mode &= ~os.W_OK
        return original(found, mode, **options)

    def change(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        return original(self._writable(path), *args, **options)

    def rename(self, original: Any, *paths: Any, **options: Any) -> Any:
        return original(*(self._writable(p) if self.covers(p) else p for p in paths), **options)

    def mkdir(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        return original(path if _exists(path) else self._writable(path), *args, **options)

    def connect(self, original: Any, path: str, *args: Any, **options: Any) -> Any:
        """A copy in /data would hide the database of each later version, so it is read in place."""
        found = self._readable(path)
        return original(found if _exists(found) else self._writable(path), *args, **options)

    def listdir(self, original: Any, path: str) -> Any:
        names = (name for folder in self._layers(path) for name in original(folder))
        return list(dict.fromkeys(names))

    def scandir(self, original: Any, path: str) -> Any:
        layers = self._layers(path)
        if layers == [path]:
            return original(path)
        entries = {each.name: each for folder in reversed(layers) for each in original(folder)}
        return _Listing(_Entry(each, path) for each in entries.values())

    def _layers(self, path: str) -> list[str]:
        """The layers in which the path exists, starting with the path itself.

        If none, just the path.
        """
        # Code that names /data explicitly wants to list only the files that it stored there.
        if path.startswith(self._data) and _exists(path):
            return [path]
        places = dict.fromkeys((path, self._in_project(path), self._in_data(path)))
        return [each for each in places if each and _exists(each)] or [path]

    def _readable(self, path: str) -> str:
        return path if _exists(path) else self._layers(path)[0]

    def _writable(self, path: str) -> str:
        in_data = self._in_data(path)
        if in_data and _exists(path):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
        target = in_data or path
        parent = os.path.dirname(target.rstrip("/"))
        if parent and not _exists(parent) and _exists(self._readable(os.path.dirname(path))):
            self._make_directories(parent)
        return target

    def _make_directories(self, path: str) -> None:
        if path and not _exists(path):
            self._make_directories(os.path.dirname(path))
            with suppress(FileExistsError):
                _mkdir(path)

    def _in_project(self, path: str) -> str | None:
        """The project's own file that a path stands for."""
        if self._in_data(path):
            return path if _exists(path) else None
        inner = self._inside(path, self._data)
        paths = [os.path.join(folder, inner) for folder in self._folders] if inner else []
        return next(filter(_exists, paths), None)

    def _in_data(self, path: str) -> str | None:
        """For a path in the project's directory, its place in /data."""
        inner = self._inside(path, self._root)
        return inner and os.path.normpath(os.path.join(self._data, inner))

    def _inside(self, path: str, directory: str) -> str | None:
        whole = os.path.join(os.path.abspath(path), "")
        return whole[len(directory) + 1 : -1] or "." if whole.startswith(f"{directory}/") else None


def _exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


class _Entry:
    """A file of either layer, under the path by which it was listed."""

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

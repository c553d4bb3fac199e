"""A file as a tool's parameter or result."""

import io
import os
import re
import stat
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TextIO, overload

if TYPE_CHECKING:
    from pathlib import Path

UNKNOWN_TYPE = "application/octet-stream"
# File systems allow 255 bytes.
_MAX_NAME_BYTES = 200


class File:
    """A file as a tool's parameter or result.

    A parameter may be a `File`, `File | None`, `list[File]` or a model with such a field. A `File`
    works wherever a path does, as in `pandas.read_csv(file)`.

    To return one, give its `path`, or its `data` and a `name`. `mime_type` is guessed from the name
    by default. Return it alone or in a list. Inside a dict or a model it becomes its name, type and
    size, and the file follows that JSON as a further content block.

    The content is read after the tool returns, even if the path has been deleted by then.
    """

    __module__ = "mcp_box"

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        data: bytes | bytearray | memoryview | str | io.BytesIO | io.StringIO | None = None,
        name: str | None = None,
        mime_type: str | None = None,
    ) -> None:
        self._path: str | None = None
        self._data: bytes | None = None
        self._descriptor: int | None = None
        self._mime_type = mime_type
        if isinstance(data, io.BytesIO | io.StringIO):
            data = data.getvalue()
        if isinstance(path, str | os.PathLike) and data is None:
            self._path = os.path.abspath(path)
            self._hold_open(self._path)
        elif path is None and isinstance(data, str | bytes | bytearray | memoryview):
            self._data = data.encode() if isinstance(data, str) else bytes(data)
        else:
            raise TypeError("File takes either path=<a file name> or data=<bytes or text>.")
        self.name = _plain_name(name or self._path or _name_for(mime_type))
        """The file's name, without any directory."""

    @property
    def mime_type(self) -> str:
        import mimetypes

        if self._mime_type and self._mime_type != UNKNOWN_TYPE:
            return self._mime_type
        guessed, compression = mimetypes.guess_type(f"./{self.name}")
        if compression:
            return "application/gzip" if compression == "gzip" else UNKNOWN_TYPE
        return guessed or UNKNOWN_TYPE

    @property
    def size(self) -> int:
        """In bytes."""
        with self.open() as content:
            return content.seek(0, os.SEEK_END)

    @property
    def path(self) -> "Path":
        """A real path that ends in the name. A parameter's is read-only, and ends with the call."""
        from pathlib import Path

        return Path(os.fspath(self))

    def read_bytes(self) -> bytes:
        with self.open() as content:
            return content.read()

    def read_text(self, encoding: str = "utf-8-sig", errors: str | None = None) -> str:
        """Decodes as UTF-8 by default, dropping a leading BOM."""
        with self.open("r", encoding=encoding, errors=errors) as content:
            return content.read()

    @overload
    def open(self, mode: Literal["rb"] = "rb") -> BinaryIO: ...

    @overload
    def open(
        self,
        mode: Literal["r", "rt"],
        encoding: str = "utf-8-sig",
        errors: str | None = None,
        newline: str | None = None,
    ) -> TextIO: ...

    def open(
        self,
        mode: str = "rb",
        encoding: str = "utf-8-sig",
        errors: str | None = None,
        newline: str | None = None,
    ) -> BinaryIO | TextIO:
        """For reading it a piece at a time: as bytes, or with "r" as text."""
        if mode not in ("rb", "r", "rt"):
            raise ValueError(f'A File opens only for reading, with "rb" or "r", not {mode!r}.')
        content = self._open_bytes()
        return content if mode == "rb" else io.TextIOWrapper(content, encoding, errors, newline)

    def __fspath__(self) -> str:
        if self._path is None or self._has_lost_its_path():
            self._path = self._write_copy()
        return self._path

    def __str__(self) -> str:
        """The path, for a command line or a query."""
        return os.fspath(self)

    def __repr__(self) -> str:
        return f"File(name={self.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickles without the descriptor, which is not valid in another process.

        The path is resolved now, because a copy may outlive a temporary file.
        """
        path = None if self._data is not None else os.fspath(self)
        return vars(self) | {"_path": path, "_descriptor": None}

    @property
    def __pydantic_serializer__(self) -> Any:
        """How pydantic writes a file that no type hint describes, in place of `str(file)`."""
        from pydantic_core import SchemaSerializer

        return SchemaSerializer(self.__get_pydantic_core_schema__())

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        from mcp_box._core.file_values import file_schema

        return file_schema()

    @classmethod
    def __get_pydantic_json_schema__(cls, _: object, handler: Any) -> dict[str, Any]:
        from mcp_box._core.file_values import json_schema

        return json_schema(handler.mode)

    @classmethod
    def _at(cls, path: str, name: str | None, mime_type: str | None) -> "File":
        """Wraps one of the server's files. It is not kept open, so deleting it frees its space."""
        file = cls(data=b"", name=name or path, mime_type=mime_type)
        file._path, file._data = path, None
        return file

    def _hold_open(self, path: str) -> None:
        """Keeps the file open, since a tool may return it inside `with TemporaryDirectory()`."""
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ValueError(f"{path} is not a regular file. To return a directory, zip it.")
        # Windows would refuse to delete it.
        if os.name == "posix":
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)

    def _has_lost_its_path(self) -> bool:
        if self._descriptor is None or self._path is None:
            return False
        with suppress(OSError):
            return not os.path.samestat(os.stat(self._path), os.fstat(self._descriptor))
        return True

    def _open_bytes(self) -> BinaryIO:
        if self._data is not None:
            return io.BytesIO(self._data)
        if self._descriptor is None or not self._has_lost_its_path():
            return open(self, "rb")
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        return open(os.dup(self._descriptor), "rb")

    def _write_copy(self) -> str:
        import shutil
        import tempfile

        directory, owner = tempfile.mkdtemp(prefix="mcp-box-"), os.getpid()

        def remove() -> None:
            # A forked child must not delete its parent's directory.
            if os.getpid() == owner:
                shutil.rmtree(directory, ignore_errors=True)

        weakref.finalize(self, remove)
        path = os.path.join(directory, _plain_name(self.name))
        with self.open() as content, open(path, "wb") as copy:
            shutil.copyfileobj(content, copy)
        self._descriptor = None
        return path


def _name_for(mime_type: str | None) -> str:
    import mimetypes

    known = mime_type and mime_type != UNKNOWN_TYPE and mime_type.partition(";")[0]
    return f"file{(known and mimetypes.guess_extension(known)) or ''}"


def _plain_name(given: str) -> str:
    """Makes the name safe, since a client chooses it and a tool may join it to a directory."""
    name = re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", "_", re.split(r"[/\\]", given)[-1]).strip()
    stem, extension = os.path.splitext(name if name.strip(".") else "file")
    extension = extension[:16]
    room = _MAX_NAME_BYTES - len(extension.encode())
    return stem.encode()[:room].decode(errors="ignore") + extension

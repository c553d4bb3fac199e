"""Formats error messages for a tool's author or its caller."""

import errno
import os
import reprlib
import sys
from traceback import TracebackException, walk_tb
from types import CoroutineType

from pydantic_core import ErrorDetails

import mcp_box

MAX_PROBLEMS = 10

# Well-known packages that are installed under another name than they are imported by.
_DISTRIBUTIONS = {
    "Crypto": "pycryptodome",
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "jwt": "pyjwt",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


class ReportableError(Exception):
    """An error that is reported by its message alone, without a traceback."""


def is_upload_file(path: str, filename: str) -> bool:
    """`filename` is the upload's file, or else its project's directory, with a slash at its end."""
    return path.startswith(filename) if filename.endswith("/") else path == filename


def describe_exception(error: BaseException, filename: str) -> str:
    """Python's own report, cut down to the frames in `filename`."""
    if isinstance(error, ReportableError):
        return str(error)
    report = TracebackException.from_exception(error)
    _keep_frames_of(filename, report)
    text = "".join(report.format())
    if not filename.endswith("/"):
        return f"{text}\n{advice_for(error)}".strip()
    text = text.replace(f'File "{filename}', 'File "')
    return f"{text}\n{_advice_in_project(error, filename) or advice_for(error)}".strip()


def _advice_in_project(error: BaseException, directory: str) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name and _is_third_party(error.name):
        return (
            "List the package that provides it in pyproject.toml or requirements.txt, likely "
            f"{_DISTRIBUTIONS.get(error.name, error.name)}. If it is part of the project, "
            "check that .gitignore does not exclude it."
        )
    if isinstance(error, OSError) and str(error.filename).startswith(directory):
        if error.errno == errno.ENOENT:
            return "Files that .gitignore excludes are not uploaded, and neither is .env."
        if error.errno in (errno.EROFS, errno.EACCES):
            return "A project's own files are read-only. Write to a new file, or to one in /data."
    return ""


def advice_for(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"The code called sys.exit({error.code!r}). Return a value or raise an exception."
    if isinstance(error, NameError) and error.name in mcp_box.__all__:
        return f"Add `from mcp_box import {error.name}`."
    if isinstance(error, AttributeError) and isinstance(error.obj, CoroutineType):
        return "Put `await` before the call that returned this coroutine."
    if isinstance(error, ModuleNotFoundError) and error.name and _is_third_party(error.name):
        return (
            "Name the package that provides it in the docstring at the top of the file, likely:\n"
            f"<requirements>\n{_DISTRIBUTIONS.get(error.name, error.name)}\n</requirements>"
        )
    if isinstance(error, KeyError) and _was_reading_environment(error):
        return (
            "The sandbox has only the variables of the upload's policy. "
            f"Add {error} to its secrets or its env."
        )
    if isinstance(error, PermissionError) and _was_opening_unix_socket(error):
        return (
            "An upload with mounts cannot open Unix sockets, which forkserver and managers need. "
            'For a process pool, use multiprocessing.get_context("spawn").'
        )
    return ""


def describe_problems(problems: list[ErrorDetails], *root: str) -> str:
    """Validation errors, one to a line: where, what was expected, and what was there."""
    lines = []
    for problem in problems[:MAX_PROBLEMS]:
        place = ".".join(map(str, (*root, *problem["loc"]))) or "arguments"
        # This text goes into the call log, so it must not include any of a file's content.
        is_unquoted = problem["type"] in ("missing", "file")
        found = "" if is_unquoted else f" (got {reprlib.repr(problem['input'])})"
        lines.append(f"- {place}: {problem['msg']}{found}")
    if len(problems) > MAX_PROBLEMS:
        lines.append(f"- and {len(problems) - MAX_PROBLEMS} more")
    return "\n".join(lines)


def _was_reading_environment(error: BaseException) -> bool:
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    return bool(frames) and frames[-1].f_locals.get("self") is os.environ


def _was_opening_unix_socket(error: BaseException) -> bool:
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    if not frames or frames[-1].f_globals.get("__name__") != "socket":
        return False
    family = frames[-1].f_locals.get("family")
    return family is not None and family == frames[-1].f_globals.get("AF_UNIX")


def _is_third_party(module: str) -> bool:
    return "." not in module and module not in sys.stdlib_module_names


def _keep_frames_of(filename: str, report: TracebackException) -> None:
    report.stack[:] = [frame for frame in report.stack if is_upload_file(frame.filename, filename)]
    grouped = getattr(report, "exceptions", None) or ()
    for linked in (report.__cause__, report.__context__, *grouped):
        if linked is not None:
            _keep_frames_of(filename, linked)

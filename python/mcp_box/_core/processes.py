"""Lets a process that `multiprocessing` starts as a new interpreter use the upload's names.

Such a child imports the module of each function that it is sent, and an upload has no file to
import. So its text goes along with the data from which the child sets itself up.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from mcp_box._core.source import Source

Run = Callable[[Source, ModuleType], None]

# What a script is called in a child, which keeps its main guard from running.
CHILD_MAIN = "__mp_main__"
# The child reads the data before it has its parent's path, and so cannot import this module yet.
BOOTSTRAP = """
import pickle, sys
sys.path[:] = path
pickle.loads(set_up)()
"""


class _Upload:
    def __init__(self, set_up: Callable[[], None]) -> None:
        self.set_up = set_up
        self.is_importing = False

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        return exec, (BOOTSTRAP, {"path": sys.path, "set_up": pickle.dumps(self.set_up)})


class _Patcher:
    """Patches each module as it is imported. Importing them here would slow every start."""

    upload: _Upload

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _PATCHES or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        original = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            original(module)
            _PATCHES[name](module)

        loader.exec_module = exec_module
        return spec


def _send_upload(spawn: Any) -> None:
    original = spawn.get_preparation_data

    @wraps(original)
    def get_preparation_data(*args: Any, **options: Any) -> Any:
        if _patcher.upload.is_importing:
            raise RuntimeError(
                "The file starts a process while it is imported, and each such process would "
                "import it again. Start processes inside a tool."
            )
        return {**original(*args, **options), "mcp_box_upload": _patcher.upload}

    spawn.get_preparation_data = get_preparation_data


def _allow_site_packages(util: Any) -> None:
    """A child gets its parent's flags. With a worker's -S, it could not import its own library."""
    flags = util._args_from_interpreter_flags
    util._args_from_interpreter_flags = lambda: [flag for flag in flags() if flag != "-S"]


# The standard package, the copy of it that pickles with dill, and joblib's process pool.
_PATCHES = {
    "multiprocessing.spawn": _send_upload,
    "multiprocessing.util": _allow_site_packages,
    "multiprocess.spawn": _send_upload,
    "multiprocess.util": _allow_site_packages,
    "loky.backend.spawn": _send_upload,
    "joblib.externals.loky.backend.spawn": _send_upload,
}
_patcher = _Patcher()
# A module that nothing refers to may lose its globals while its code still runs.
_replaced_modules: list[ModuleType] = []


def share_with_new_interpreters(source: Source, module_name: str, run: Run) -> None:
    """A child calls `run`, which must be picklable, to fill its module of that name."""
    run_in_new_interpreters(partial(adopt, source, module_name, run))


def run_in_new_interpreters(set_up: Callable[[], None]) -> None:
    """A child calls `set_up`, which must be picklable, before all else."""
    _patcher.upload = _Upload(set_up)
    if _patcher not in sys.meta_path:
        sys.meta_path.insert(0, _patcher)
        for name in sys.modules.keys() & _PATCHES:
            _PATCHES[name](sys.modules[name])


def adopt(source: Source, module_name: str, run: Run) -> None:
    """Runs in the child. The file is imported only once one of its names is wanted."""
    share_with_new_interpreters(source, module_name, run)
    _replaced_modules.append(sys.modules["__main__"])
    module = source.new_module(CHILD_MAIN if module_name == "__main__" else module_name)
    sys.modules[module_name] = module
    upload, lock = _patcher.upload, threading.RLock()

    def import_on_first_use(name: str) -> Any:
        # Code that looks through all modules asks them for names such as `__path__`.
        if not name.startswith("__"):
            with lock:
                if vars(module).get("__getattr__") is import_on_first_use:
                    _import(upload, source, run, module)
        if name not in vars(module):
            raise AttributeError(f"{source.filename} has no attribute {name!r}")
        return vars(module)[name]

    vars(module)["__getattr__"] = import_on_first_use


def _import(upload: _Upload, source: Source, run: Run, module: ModuleType) -> None:
    if upload.is_importing:
        return
    upload.is_importing = True
    try:
        run(source, module)
    except Exception as error:
        # pickle would report an AttributeError as a missing function.
        raise ImportError(f"{source.filename} failed in a child process: {error}") from error
    finally:
        upload.is_importing = False
    vars(module).pop("__getattr__", None)

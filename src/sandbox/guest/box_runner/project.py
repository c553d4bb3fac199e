"""Makes a project's files importable, as an editable install would, and imports its entry.

The plan comes from tools/sources/project/python/project-plan.ts.
"""

import builtins
import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

from box_runner.overlay import install_overlay
from mcp_box import mcp
from mcp_box._core.loader import MODULE_NAME
from mcp_box._core.processes import run_in_new_interpreters


class Project:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self._root = os.path.realpath(os.environ["MCP_BOX_APP"])
        # The path prefix that identifies the project's frames in a traceback.
        self.prefix = os.path.join(self._root, "")
        self.file = self._path(plan["file"]) if "file" in plan else None
        self.module_name: str = plan["module"]
        for name, value in plan["env"].items():
            os.environ.setdefault(name, os.path.expandvars(value))

    @cached_property
    def code(self) -> str:
        """The text of the files that the entry may import."""
        texts = []
        for path in self.plan["sources"]:
            with open(self._path(path), encoding="utf-8", errors="replace") as file:
                texts.append(file.read())
        return "\n".join(texts)

    def install(self, *, with_global_mcp: bool) -> None:
        plan = self.plan
        roots = [self._path(root) for root in plan["roots"]]
        # A script in a package may still import its neighbours by their bare names.
        beside = [os.path.dirname(self.file)] if self.file else []
        others = [path for path in (*sys.path, *beside) if path not in roots]
        sys.path[:] = [*roots, *dict.fromkeys(others)]
        sys.argv[:] = [self.file or plan["module"], *plan["args"]]
        sys.meta_path.insert(0, _Finder(self._root, plan))
        if with_global_mcp:
            vars(builtins)["mcp"] = mcp
        folders = [self._path(folder) for folder in plan["folders"]]
        install_overlay(self._root, folders, with_sqlite="sqlite" in self.code)
        run_in_new_interpreters(partial(self.install, with_global_mcp=with_global_mcp))

    def import_entry(self) -> ModuleType:
        """Under its real name, so that a module that imports it does not run it a second time."""
        name = self.module_name
        if not self.file:
            return import_module(name)
        parent, _, child = name.rpartition(".")
        package = import_module(parent) if parent else None
        if known := sys.modules.get(name):
            if getattr(known, "__file__", None) == self.file:
                return known
            name = self.module_name = MODULE_NAME
        spec: Any = spec_from_file_location(name, self.file)
        module = sys.modules[name] = module_from_spec(spec)
        if package:
            vars(package).setdefault(child, module)
        # `import_module` would hold the module's lock for as long as a server runs in its body.
        spec.loader.exec_module(module)
        return module

    def _path(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self._root, relative))


class _Finder:
    """Finds the project's directory as a package, and the metadata that an install would leave."""

    def __init__(self, root: str, plan: dict[str, Any]) -> None:
        self._root = root
        self._own_name = plan.get("ownName")
        self._versions: dict[str, str] = plan["versions"]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._own_name:
            return None
        if os.path.isfile(file := os.path.join(self._root, "__init__.py")):
            return spec_from_file_location(name, file)
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = [self._root]
        return spec

    def find_distributions(self, context: Any = None) -> Iterator[object]:
        wanted = getattr(context, "name", None)
        for name, version in self._versions.items():
            if wanted is None or _normal(wanted) == _normal(name):
                yield _distribution(self._root, name, version)


def _distribution(root: str, name: str, version: str) -> object:
    # Importing these would slow every start.
    from importlib.metadata import Distribution
    from pathlib import Path

    class ProjectDistribution(Distribution):
        def read_text(self, filename: str) -> str | None:
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            return metadata if filename == "METADATA" else None

        def locate_file(self, path: Any) -> Any:
            return Path(root, path)

    return ProjectDistribution()


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()

"""Importing the user's modules as they were when the benchmark began, on any machine."""

import sys
from collections.abc import Mapping
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any


class Sources(SourceLoader):
    """From now on, `import` takes each of the `modules`, by name, from its path and its bytes given here."""

    def __init__(self, modules: Mapping[str, tuple[Path, bytes]]) -> None:
        self._modules = modules
        self._sources = {str(path): source for path, source in modules.values()}
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        file = self._modules[name][0]
        if file.suffix == ".py":
            return spec_from_file_location(name, file, loader=self)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(file)]
        return spec

    def get_filename(self, fullname: str) -> str:
        return str(self._modules[fullname][0])

    def get_data(self, path: str) -> bytes:
        return self._sources[path] if path in self._sources else Path(path).read_bytes()

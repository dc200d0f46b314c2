"""The code behind a task, an algorithm or a reward: the modules that it imports, and those that they import."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from rubi_agents.bench.identity.values import LENGTH, digest_of

OURS = ("rubi_envs", "rubi_wrappers", "rubi_agents")
NO_BEARING = ("rubi_agents.bench", "rubi_agents.report", "rubi_agents")
"""Packages whose own `__init__.py` changes no result. What that imports counts only if a run imports it too."""
COMPUTING = {
    "numpy",
    "numba",
    "scipy",
    "pettingzoo",
    "gymnasium",
    "torch",
    "stable_baselines3",
    "torchrl",
    "tensordict",
}
"""Of the libraries that our modules import, those whose version can change a result."""


class Module(NamedTuple):
    """A module's file.

    Attributes:
        path: Where it is. A package with no `__init__.py` has its folder here.
        digest: Of its code, without comments, docstrings and layout.
        checksum: Of its bytes.
        source: Its bytes, if it travels to the workers. Installed modules, and ours, do not.
    """

    path: Path
    digest: str
    checksum: str
    source: bytes | None


@dataclass
class Code:
    """The `modules` that were read, and the version of each library that they import, by name."""

    modules: dict[str, Module] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    def digests(self) -> dict[str, str]:
        """What a folder stores of it."""
        return dict(sorted(({name: it.digest for name, it in self.modules.items()} | self.libraries).items()))

    def differences_here(self) -> Iterator[str]:
        """The names of the modules and libraries that this process has imported, in another form than was read."""
        for name, module in self.modules.items():
            file = getattr(sys.modules.get(name), "__file__", None)
            if file and module.source is None:
                same_bytes = digest_of(Path(file).read_bytes()) == module.checksum
                if not same_bytes and file_digest(Path(file)) != module.digest:
                    yield name
        yield from (name for name, it in self.libraries.items() if name in sys.modules and _version(name) != it)


def code_from(names: Iterable[str], packages: Collection[str] = (), known: Code | None = None) -> Code:
    """Read the modules `names`, and all that their import statements lead to, in functions too. None is run.

    Args:
        names: Of modules.
        packages: Installed packages to read as well. Others count by their version.
        known: Modules that are accounted for elsewhere.
    """
    code, waiting, seen = Code(), [(name, "") for name in names], set(known.modules if known else ())
    while waiting:
        name, importer = waiting.pop()
        package = name.partition(".")[0]
        if name in seen or name in NO_BEARING or package in (*sys.stdlib_module_names, "__main__", ""):
            continue
        top = _find(package)
        if top is None:
            continue
        installed = all(map(is_installed, top.submodule_search_locations or [top.origin or ""]))
        if package in COMPUTING or (installed and package not in (*OURS, *packages)):
            if package not in code.libraries and (package in COMPUTING or not is_ours(importer)):
                code.libraries[package] = _version(package)
            continue
        seen.add(name)
        waiting.append((name.rpartition(".")[0], importer))
        if spec := _find(name):
            code.modules[name], imports = _read(spec, travels=not installed and package not in OURS)
            waiting += [(it, name) for it in imports]
    return code


def is_ours(module: str) -> bool:
    """Whether `module` is part of rubi-envs."""
    return module.partition(".")[0] in OURS


def is_installed(path: str | Path) -> bool:
    """Whether `path` is where pip puts libraries."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def file_digest(path: Path) -> str:
    """A digest of a file, or of the files in a folder. It is "" if there is nothing to read."""
    with suppress(OSError):
        if path.is_dir():
            return digest_of({it.name: file_digest(it) for it in path.iterdir() if it.is_file() and it.name[0] != "."})
        if path.suffix == ".py":
            return _parsed(path.read_bytes(), "")[0]
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]
    return ""


def _find(name: str) -> ModuleSpec | None:
    """Unlike importlib's, this imports no parent package."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec if spec.name == name else None
    parent, _, last = name.rpartition(".")
    if not parent:
        return None if name in sys.modules else importlib.util.find_spec(name)
    folders = list(getattr(_find(parent), "submodule_search_locations", None) or ())
    plain = [Path(it, last) for it in folders if Path(it, last).is_dir()]
    # PathFinder cannot describe a folder with no `__init__.py` until its parent has been imported.
    if plain and not any((it / "__init__.py").exists() or it.with_suffix(".py").exists() for it in plain):
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = list(map(str, plain))
        return spec
    return PathFinder.find_spec(name, folders) if folders else None


def _read(spec: ModuleSpec, travels: bool) -> tuple[Module, list[str]]:
    if not spec.origin:
        folder = Path(next(iter(spec.submodule_search_locations or [""])))
        return Module(folder, "", "", b"" if travels else None), []
    path = Path(spec.origin)
    source = path.read_bytes()
    if path.suffix != ".py":
        return Module(path, file_digest(path), digest_of(source), None), []
    digest, imports = _parsed(source, spec.parent or "")
    return Module(path, digest, digest_of(source), source if travels else None), imports


@lru_cache(1024)
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    """The digest of `source`, and the names that it may import as modules. It is part of `package`."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return digest_of(source), []
    imports, statements = [], [tree]
    while statements:
        node = statements.pop()
        if isinstance(node, ast.Import):
            imports += [it.name for it in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                imports += [module, *(f"{module}.{it.name}" for it in node.names)]
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            if block := getattr(node, part, None):
                block[:] = [it for it in block if not (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant))]
                statements += block
    return digest_of(ast.dump(tree).encode()), imports


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # It is published under another name.
        spec = _find(library)
        return file_digest(Path(spec.origin)) if spec and spec.origin else ""

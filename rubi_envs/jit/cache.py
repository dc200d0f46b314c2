"""Keeping compiled code on disk, and saying so when it has to be made."""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import is_jitted

_UNANNOUNCED: dict[object, str] = {}


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use. Without any folder that can be written to, that happens in every process."""
    # Numba notices a change to a kernel's own file, but not to the functions that it calls from other files. The name
    # goes into the cache's file name, so a name that stands for those files too keeps an update from running old code.
    modules = [function.__module__, *(it.__module__ for it in function.__globals__.values() if is_jitted(it))]
    packages = sorted({"rubi_envs"} | {name.partition(".")[0] for name in modules if name.startswith("rubi_")})
    function.__qualname__ += "_" + "".join(map(_digest, packages))
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:
        dispatcher = numba.njit(**options)(function)
    _UNANNOUNCED[dispatcher] = function.__module__
    return dispatcher


@cache
def _digest(package: str) -> str:
    """Of the package's files that hold compiled code."""
    sources = (file.read_bytes() for file in sorted(Path(sys.modules[package].__path__[0]).rglob("*.py")))
    return hashlib.sha256(b"".join(it for it in sources if b"inlined" in it or b"kernel" in it)).hexdigest()[:8]


class _Announcer(event.Listener):
    """Logs one line for each module, as its first kernel is compiled."""

    def on_start(self, compiling: Any) -> None:
        if module := _UNANNOUNCED.get(compiling.data["dispatcher"]):
            for dispatcher in [it for it, place in _UNANNOUNCED.items() if place == module]:
                del _UNANNOUNCED[dispatcher]
            logging.getLogger("rubi").warning("Compiling %s for its first use; later runs start at once.", module)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

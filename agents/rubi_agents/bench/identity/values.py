"""A digest of any object that can be pickled, which is the same in every process.

Pickles themselves will not do: they hold line numbers, file names and addresses, and sets in any order.
"""

import copyreg
import hashlib
import json
import sys
from collections.abc import Iterable
from dis import get_instructions
from functools import reduce
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from numba.extending import is_jitted

LENGTH = 16
NOT_BEHAVIOUR = {"__doc__", "__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}


def digest_of(data: Any) -> str:
    """A short digest of bytes, or of anything that JSON can hold."""
    data = data if isinstance(data, bytes) else json.dumps(data, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:LENGTH]


class ValueDigest:
    """`digest` changes if `value` does, or anything that it holds: arguments, closures, attributes and globals.

    Functions and classes that a worker would import count by name alone, and `modules` names where they are from.
    Others, such as those of a script or a notebook, count by their code.
    """

    def __init__(self, value: object) -> None:
        self.modules: set[str] = set()
        self._open: list[int] = []
        self._done: dict[int, tuple[object, str]] = {}
        self.digest = digest_of(self._digest(value))

    def _digest(self, value: Any) -> str:
        if value is None or type(value) in (str, int, float, complex, bool):
            return repr(value)
        if isinstance(value, bytes):
            return digest_of(value)
        if id(value) in self._open:
            return f"back {len(self._open) - self._open.index(id(value))}"
        if id(value) not in self._done:
            self._open.append(id(value))
            # The value is held, so that no other object gets its id.
            self._done[id(value)] = value, digest_of([type(value).__name__, *map(self._digest, self._parts(value))])
            self._open.pop()
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> Iterable[object]:
        if type(value) in (tuple, list):
            return value
        if type(value) is dict:
            return value.items()
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__]
        if _is_imported_by_name(value):
            self.modules.add(value.__module__)
            return value.__module__, value.__qualname__
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, CodeType):
            self.modules.update(_imported_by(value))
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            return value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, value.co_consts, counts
        if isinstance(value, type):
            members = sorted(it for it in vars(value) if it not in NOT_BEHAVIOUR)
            return value.__name__, value.__bases__, [(name, vars(value)[name]) for name in members]
        if hasattr(type(value), "dtype") and hasattr(value, "untyped_storage"):  # A tensor's pickle has its address.
            return str(value.dtype), value.tolist()
        if is_jitted(value):  # Its pickle has a random id.
            return value.py_func, value.targetoptions
        return _reduced(value)

    def _function_parts(self, function: FunctionType) -> Iterable[object]:
        code, scope = function.__code__, function.__globals__
        if function.__doc__ and code.co_consts[:1] == (function.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        read = {name: scope[name] for name in _globals_read(code) if name in scope}
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        return code, function.__defaults__, function.__kwdefaults__, closure, read, vars(function)


def _is_imported_by_name(value: Any) -> bool:
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)) or module == "__main__":
        return False
    found = reduce(lambda it, part: getattr(it, part, None), name.split("."), sys.modules.get(module))
    return found is value or (module == "builtins" and isinstance(value, type | BuiltinFunctionType))


def _reduced(value: Any) -> Iterable[object]:
    """What pickle would make `value` from."""
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value)) or copyreg.dispatch_table.get(type(value))
    parts = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return [parts]
    return *parts[:3], *(list(items or ()) for items in parts[3:5])


def _globals_read(code: CodeType) -> list[str]:
    names = [it.argval for it in get_instructions(code) if it.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _globals_read(inner)]


def _imported_by(code: CodeType) -> Iterable[str]:
    module = ""
    for instruction in get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"

import os
import re
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from rubi_envs.jit import inlined
from tests.support import ROOT, write

PROGRAM = """
import rubi_envs
batch = rubi_envs.make_batch("rubi/Switch2-v0", layout="AG")
batch.reset()
print(batch.step([[4]]).rewards.item())
"""


def test_a_cold_compile_says_so_and_an_update_to_a_callee_is_not_missed(tmp_path):
    shutil.copytree(ROOT / "rubi_envs", tmp_path / "rubi_envs", ignore=shutil.ignore_patterns("__pycache__"))

    def run():
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        return done.stdout, done.stderr

    reward, said = run()
    assert reward == "1.0\n"
    assert "Compiling rubi_envs.grid.kernels.layouts for its first use; later runs start at once." in said
    assert run() == ("1.0\n", "")
    engine = tmp_path / "rubi_envs/grid/engine/rules.py"
    engine.write_text(engine.read_text().replace("agent.reward = 1.0", "agent.reward = 25.0"))
    assert run()[0] == "25.0\n"


CALLEES = """
import enum, typing
import numba, numpy as np
from numba.extending import overload, overload_method, register_jitable
from rubi_envs.jit import inlined
import constants

@inlined
def plain(x): return x + constants.PLAIN
@numba.njit
def foreign(x): return x + constants.FOREIGN
@register_jitable
def jitable(x): return x + constants.JITABLE
@numba.vectorize
def vectorized(x): return x + constants.VECTORIZED
@inlined
def defaulted(x, y=constants.DEFAULT): return x + y
def stub(x): ...
@overload(stub)
def _(x): return lambda x: x + constants.OVERLOAD
@overload_method(numba.types.Integer, "shifted")
def _(x): return lambda x: x + constants.METHOD
Mode = enum.IntEnum("Mode", {"ON": constants.ENUM})
TABLE = np.full(2000, constants.ARRAY)
CODES = {"team": constants.COMPUTED}
Pair = typing.NamedTuple("Pair", [(name, int) for name in ("a", "b")[:: 1 if constants.FIELDS == 1 else -1]])
"""
KERNELS = """
import callees
from callees import CODES, TABLE, Mode, Pair, defaulted, foreign, jitable, stub, vectorized
from rubi_envs.jit import kernel

TEAM = CODES["team"]
@kernel
def attribute(x): return callees.plain(x)
def make(callee):
    @kernel
    def closure(x): return callee(x)
    return closure
@kernel
def computed(x): return x + TEAM
@kernel
def array(x): return TABLE[1000 + x]
@kernel
def member(x): return x + Mode.ON.value
@kernel
def method(x): return x.shifted()
@kernel
def later(x): return defined_later(x)
@kernel
def defined_later(x): return defaulted(x)
@kernel
def field(pair): return pair.a

calls = [(it, 0) for it in (attribute, computed, array, member, method, later)]
calls += [(make(it), 0) for it in (foreign, jitable, stub, vectorized)] + [(field, Pair(1, 2))]
print(*(function(x) for function, x in calls))
print(sum(len(function.stats.cache_misses) for function, _ in calls))
"""
LONE = """
from rubi_envs.jit import inlined, kernel
STEP = 1
@inlined
def callee(x): return x + STEP
@kernel
def add(x): return callee(x)
"""


def python(folder, program):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def cache_files(folder):
    return list(folder.glob("cache/**/*.nb?"))


def test_other_peoples_kernels_follow_whatever_they_freeze(tmp_path):
    def run(value):
        names = set(re.findall(r"constants\.(\w+)", CALLEES))
        write(tmp_path / "constants.py", " = ".join([*names, str(value)]))
        return python(tmp_path, "import kernels")

    write(tmp_path / "callees.py", CALLEES)
    write(tmp_path / "kernels.py", KERNELS)
    assert run(1) == [" ".join("1" * 11), "11"]
    assert run(1) == [" ".join("1" * 11), "0"]
    assert run(2) == [" ".join("2" * 11), "11"]


def test_edits_leave_no_files_behind_and_damaged_files_are_made_again(tmp_path):
    program = "from lone import add; print(add(0), len(add.stats.cache_hits))"
    for step in (1, 2):
        write(tmp_path / "lone.py", "\n" * step + LONE.replace("STEP = 1", f"STEP = {step}"))
        assert python(tmp_path, program) == [f"{step} 0"]
        assert len(cache_files(tmp_path)) == 2
    for file in cache_files(tmp_path):
        file.write_bytes(file.read_bytes()[: 0 if file.suffix == ".nbi" else 500])
        assert python(tmp_path, program) == ["2 0"]
    assert python(tmp_path, program) == ["2 1"]


def test_files_of_kernels_that_are_gone_are_limited(tmp_path):
    write(tmp_path / "lone.py", LONE)
    limit = "import rubi_envs.jit.cache; rubi_envs.jit.cache.MOST_FILES = 4"
    python(tmp_path, f"{limit}; from lone import add; add(0), add(0.0), add(0j), add(True)")
    assert len(cache_files(tmp_path)) == 4


def test_a_full_disk_costs_only_a_compile(tmp_path):
    pytest.importorskip("resource")
    write(tmp_path / "lone.py", LONE)
    program = "from lone import add; print(add(0))"
    assert python(tmp_path, f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1000, 1000)); {program}") == ["1"]
    assert not list(tmp_path.glob("cache/**/*.nbc"))
    assert python(tmp_path, program) == ["1"]


def test_a_callee_compiled_before_its_constant_changed_is_not_stored(tmp_path):
    write(tmp_path / "lone.py", LONE)
    assert python(tmp_path, "import lone; lone.callee(0); lone.STEP = 5; print(lone.add(0))") == ["1"]
    assert python(tmp_path, "import lone; lone.STEP = 5; print(lone.add(0))") == ["5"]


def test_lean_code_counts_no_references():
    def first(arrays):
        return arrays[0][0]

    def allocate(size):
        return np.zeros(size)[0]

    for decorator, counts in ((numba.njit, True), (inlined, False)):
        function = decorator(first)
        assert function((np.ones(1),)) == 1
        assert ("@NRT_decref(" in function.inspect_llvm(function.signatures[0])) == counts
    with pytest.raises(numba.TypingError):
        inlined(allocate)(1)

import os
import shutil
import subprocess
import sys

from tests.support import ROOT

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

    assert run() == ("1.0\n", "Compiling rubi_envs.grid.stepping for its first use; later runs start at once.\n")
    assert run() == ("1.0\n", "")
    engine = tmp_path / "rubi_envs/grid/engine.py"
    engine.write_text(engine.read_text().replace("world.solved = 1.0, True", "world.solved = 25.0, True"))
    assert run()[0] == "25.0\n"

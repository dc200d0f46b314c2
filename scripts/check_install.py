"""Install the last commit as a user would, and use it from another folder, with a task from another package.

The wheel meets the oldest PettingZoo and Gymnasium that pyproject.toml allows; the tests meet the newest.
"""

import os
import shutil
import tempfile
import tomllib
import venv
from pathlib import Path

from environments import ROOT, run

EVERY_ID = """
import agents, wrappers, gymnasium, pettingzoo, rubi_agents, rubi_envs, rubi_wrappers
assert agents.MINE and wrappers.MINE and "site-packages" in rubi_envs.__file__
for id in rubi_envs.TASKS:
    env = rubi_wrappers.DifferenceRewards(pettingzoo.make("parallel", id))
    env.reset()
    env.step(dict.fromkeys(env.agents, 0))
    for env in gymnasium.make(id), gymnasium.make_vec(id, 2):
        env.reset()
        env.step(env.action_space.sample())
"""
BAR = "el_farol/Bar-v0"
OWN_TASK = f"""
from rubi_envs.testing import check_task
from rubi_wrappers import DifferenceRewards
check_task("{BAR}")
check_task("{BAR}", DifferenceRewards)
"""


def forbid_caches(folder: Path) -> None:
    """Put a file where each cache folder would go. Unlike permissions, that stops root too."""
    for package in [it.parent for it in folder.rglob("__init__.py") if "rubi_" in str(it.relative_to(folder))]:
        shutil.rmtree(package / "__pycache__", ignore_errors=True)
        (package / "__pycache__").touch()


def check(scratch: Path) -> None:
    venv.create(scratch / "venv", with_pip=True)
    programs = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
    python, url = programs / "python", f"git+{ROOT.as_uri()}"
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = [it.replace(">=", "==") for it in declared if it.startswith(("pettingzoo", "gymnasium"))]
    run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, url)
    run(python, "-m", "pip", "install", "--quiet", *scratch.glob("rubi_envs-*.whl"), *oldest, "pytest")
    forbid_caches(scratch / "venv")

    elsewhere = scratch / "elsewhere"
    for name in ("agents", "wrappers"):
        (elsewhere / name).mkdir(parents=True)
        (elsewhere / name / "__init__.py").write_text("MINE = True\n")
    shutil.copy(ROOT / "tests/envs/test_contract.py", elsewhere)
    (elsewhere / "day.csv").write_text("origin,destination,departure\n" + "JFK,ORD,2026-05-04T09:00\n" * 20)
    cache = {"XDG_CACHE_HOME": str(scratch / "cache")}
    run(programs / "rubi", "solve", "day.csv", "--out", "plan", folder=elsewhere, **cache)
    run(python, "-c", EVERY_ID, folder=elsewhere, **cache)
    shutil.copytree(ROOT / "examples/own_task", scratch / "own_task")
    run(python, "-m", "pip", "install", "--quiet", "--no-deps", scratch / "own_task")
    run(python, "-c", OWN_TASK, folder=elsewhere, **cache)
    run(programs / "rubi", "train", BAR, "--out", "policy", folder=elsewhere, **cache)
    benchmark = ["q-learning", "--tasks", BAR, "--rewards", "difference", "--seeds", "2", "--jobs", "2"]
    run(programs / "rubi", "bench", *benchmark, "--out", "runs", folder=elsewhere, **cache)
    run(python, "-m", "pytest", "--quiet", "-W", "ignore", "test_contract.py", folder=elsewhere, **cache)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder))

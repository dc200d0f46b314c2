"""A folder grows without redoing anything, and never mixes results of different code or settings."""

import functools
import json
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
from rubi_agents.bench import Folder
from rubi_agents.bench import run as run_module
from rubi_agents.bench.identity.code import code_from, file_digest
from rubi_agents.bench.identity.values import ValueDigest
from rubi_wrappers import Partition

from rubi_envs import InputError
from rubi_envs.atfmp import generate, save_scenario
from tests.bench.support import CONSTANT, LAMPS, SMALL, edit, run, scores, starts
from tests.support import ROOT, write


def refused(cause, *arguments, **study):
    before = {path: path.read_bytes() for path in Path("out").rglob("*.json")}
    with pytest.raises(InputError, match=cause):
        run(*arguments, **study)
    assert before == {path: path.read_bytes() for path in Path("out").rglob("*.json")}


def test_a_folder_grows_by_seeds_tasks_and_algorithms(project):
    run()
    run(seeds=2)
    run(options={"pay": 2})
    folder = run({"high": {"use": CONSTANT, "settings": {"action": 3}}})
    assert starts() == ["1:0", "1:1", "1:0", "3:0"] and scores(folder) == [2, 2, 4, 6]
    edit("helper.py", "    return", '    """No change."""\n    # None.\n    return')
    assert scores(run()) == [2, 2, 4, 6] and len(starts()) == 4


def test_a_project_can_be_moved(project, tmp_path_factory, monkeypatch):
    write(project / "offset.txt", "1")
    edit("helper.py", "return action", "return action + int(open('offset.txt').read())")
    run()
    monkeypatch.chdir(shutil.copytree(project, tmp_path_factory.mktemp("moved") / "project"))
    assert scores(run(seeds=2)) == [4, 4] and starts() == ["1:0", "1:1"]
    edit("offset.txt", "1", "2")
    refused("offset.txt, which constant read", seeds=3)


def test_other_settings_are_refused(project):
    run()
    refused(r"other settings \(steps: 10, not 11", steps=11)
    refused("episodes: 1, not 2", "random", episodes=2)
    refused("action: unset, not 2", [{"use": CONSTANT, "settings": {"action": 2}}])
    refused("default_action: unset, not 0", default_action=0)
    refused("another sweep", [{"use": CONSTANT, "sweep": {"action": [1, 2]}}])
    refused("other arguments", tasks={LAMPS: {"options": {"pay": 2}}})


@pytest.mark.parametrize(
    "importing",
    [
        "from helper import choice",
        "def choice(action):\n    from helper import choice\n    return choice(action)",
        "import importlib\nchoice = importlib.import_module('hel' + 'per').choice",
        "from tools.inner.picks import choice",
    ],
)
def test_an_edited_module_beside_the_algorithm_is_noticed(project, importing):
    write(project / "tools/inner/picks.py", "from ..relay import choice")
    write(project / "tools/relay.py", "from helper import choice")
    edit("mine.py", "from helper import choice", importing)
    assert scores(run()) == [2]
    edit("helper.py", "return action", "return action + 1")
    refused("helper.* has been edited|has been edited .* helper")
    assert scores(run(redo=True))[-1] == 4 and len(list(Path("out/outdated/runs").iterdir())) == 1


def test_an_edited_environment_or_reward_is_noticed(project):
    write(project / "bonus.py", "def same(env):\n    return env\n")
    run(rewards=["bonus.py:same"])
    edit("bonus.py", "return env", "return env or None")
    refused("same has been edited", "idle", rewards=["bonus.py:same"])
    edit("lamps.py", "pay=1.0", "pay=2.0")
    refused("Lamps has been edited", "idle")


def test_an_edited_scenario_or_partition_is_noticed(project):
    day = generate(20, 1)
    save_scenario(day, project / "day")
    Partition([day.flights[:5], day.flights[5:]]).save("groups.json")
    study = {"tasks": [SMALL], "options": {"scenario": "day"}, "partition": "groups.json"}
    folder = run("idle", rewards=["team", "difference"], **study)
    assert not folder.failures and ["partition" in cell.wrapper_options for cell in folder.contents.cells] == [0, 1]
    refused("a partition is for difference rewards", "idle", **study)
    Partition([day.flights[:6], day.flights[6:]]).save("groups.json")
    refused("partition: another one", "idle", rewards=["difference"], **study)
    save_scenario(generate(20, 2), project / "day")
    refused("the scenario of .* has been edited", "random", rewards=["difference"], **study)


def test_edited_objects_from_python_are_noticed(project):
    def constant(make_env, seed, steps, action):
        return lambda seen: dict.fromkeys(seen, action)

    def closure(action):
        return lambda make_env, seed, steps: constant(make_env, seed, steps, action)

    class Agent:
        def __init__(self, action):
            self.action = np.array(action)

        def __call__(self, make_env, seed, steps):
            return constant(make_env, seed, steps, int(self.action))

    def named_partial(action):
        return functools.update_wrapper(functools.partial(constant, action=action), constant)

    makers = {"partial": named_partial, "closure": closure, "object": Agent}
    for seeds in 1, 2:
        assert scores(run({name: make(1) for name, make in makers.items()}, seeds=seeds)) == [2] * 3 * seeds
    for name, make in makers.items():
        refused(f"{name} has been edited", {name: make(2)})


def digest_of_script(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return ValueDigest(scope["train"]).digest


def test_a_scripts_function_counts_by_its_code_and_what_it_reads():
    script = (
        "import torch, enum, dataclasses\nRATE = {1, 2}\nseeds = 2\n"
        "class Kind(enum.Enum):\n    A = 5\n"
        "@dataclasses.dataclass\nclass Net:\n    weights: object\n    def size(self):\n        return 7\n"
        "NET = Net(torch.ones(3))\n"
        "def train(steps=4):\n    'Words.'\n    return train, RATE, NET, Kind.A, lambda: 6\n"
    )
    digest = digest_of_script(script)
    for old, new in ("seeds = 2", "\n\nseeds = 3"), ("Words", "Others"), ("{1, 2}", "{2, 1}"):
        assert digest_of_script(script.replace(old, new)) == digest
    for old in "1234567":
        assert digest_of_script(script.replace(old, "9")) != digest


def test_our_code_counts_where_it_can_change_a_result(tmp_path):
    modules = set(code_from([run_module.__name__]).modules)
    assert {"rubi_agents.evaluation", "rubi_wrappers.difference_rewards", "rubi_envs.ids.grids"} <= modules
    assert not [it for it in modules if it.startswith(("rubi_cli", "rubi_agents.report", "rubi_agents.bench.harness"))]
    texts = (
        "def f():\n    return 1\n",
        '"""Doc."""\ndef f( ):  # Why.\n    "Doc."\n    return (1)',
        "def f():\n  return 2",
    )
    plain, documented, changed = (file_digest(write(tmp_path / "file.py", text)) for text in texts)
    assert plain == documented != changed


@pytest.mark.parametrize(
    ("part", "module"),
    [
        (["engine"], "rubi_agents.meter"),
        (["engine"], "numpy"),
        (["algorithms", "epsilon-greedy", "code"], "rubi_agents.epsilon_greedy"),
        (["tasks", SMALL, "code"], "rubi_envs.atfmp.model.scheduler"),
    ],
)
def test_runs_from_other_code_of_ours_are_refused(project, part, module):
    run("epsilon-greedy", tasks=[SMALL])
    settings = json.loads(Path("out/settings.json").read_text())
    digests = functools.reduce(dict.get, part, settings)
    digests = digests if module in digests else settings["engine"]
    digests[module] += "0"
    write(Path("out/settings.json"), json.dumps(settings))
    refused(f"has changed since its runs, in {module}", "epsilon-greedy", tasks=[SMALL], seeds=2)


def test_an_edit_while_the_benchmark_runs_reaches_no_run(project):
    def meddle(stage, fraction):
        write(project / "helper.py", "raise SystemExit")

    assert scores(run(seeds=2, progress=meddle)) == [2, 2]


def test_a_data_file_that_changes_between_runs_fails_them(project):
    write(project / "offset.txt", "0")

    def editing(make_env, seed, steps):
        action = int(Path("offset.txt").read_text())
        subprocess.run([sys.executable, "-S", "-c", f"open('offset.txt', 'w').write('{action + 1}')"], check=True)
        return lambda seen: dict.fromkeys(seen, action)

    assert set(run([editing], seeds=2).failures.values()) == {"offset.txt changed after the benchmark began"}


def test_a_checkpoint_that_a_run_reads_back_is_no_input(project):
    def saving(make_env, seed, steps):
        subprocess.run([sys.executable, "-S", "-c", f"open('best.txt', 'w').write('{seed}')"], check=True)
        action = int(Path("best.txt").read_text())
        return lambda seen: dict.fromkeys(seen, action)

    run([saving], seeds=2)
    assert scores(run([saving], seeds=3)) == [0, 2, 4]


def test_the_harness_is_no_input_of_a_run_that_looks_at_its_callers(project):
    def curious(make_env, seed, steps):
        assert all(
            Path(it.filename).read_text() for it in traceback.extract_stack() if "rubi_agents/bench" in it.filename
        )
        return lambda seen: dict.fromkeys(seen, 1)

    assert scores(run([curious])) and "rubi_agents" not in str(json.loads(next(project.rglob("curious*")).read_text()))


def test_a_failed_algorithm_may_be_mended_in_place(project):
    edit("mine.py", "action=1", "action=9")
    assert list(run().failures.values()) == ["ValueError: it diverged"]
    edit("mine.py", "action=9", "action=2")
    assert scores(run()) == [4] and len(list(Path("out/runs").iterdir())) == 1


def test_a_folder_of_the_first_format_is_not_added_to(project):
    shutil.copytree(ROOT / "tests/stored/format_1/bench", "out")
    refused("an earlier release", "idle", tasks=[SMALL])
    assert len(Folder("out").records) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such locks")
def test_two_benchmarks_do_not_share_a_folder(project):
    def intrude(stage, fraction):
        with pytest.raises(InputError, match="another benchmark is running"):
            run()

    assert scores(run(progress=intrude)) == [2]

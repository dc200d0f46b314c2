import json
import sys
from pathlib import Path

import pytest
from rubi_agents.bench import Folder, bench, harness
from rubi_agents.bench.processes.workers import Workers
from rubi_agents.bench.study import read_study

import rubi_envs
from rubi_envs import InputError
from rubi_envs.core.registry import TaskSpec
from tests.bench.support import CONSTANT, LAMPS, SWITCH, run, scores, starts
from tests.support import ROOT, write

QUICK = "--seeds", 1, "--steps", 20
REGISTERING = """
import rubi_envs
from lamps import Lamps

for agents in (2, 4):
    rubi_envs.register(
        f"home/Lamps{agents}-v0", Lamps, kwargs={"agents": agents}, test_kwargs={"split": "test"}, steps=7 * agents,
        family="Lamps", score=lambda task, episode: episode.team_return / 3 / len(task.possible_agents),
    )
"""
STUDY = """
seeds = 2
episodes = 1
tasks = ["../ids.py:home/Lamps2-v0", { name = "big", env = "../ids.py:home/Lamps4-v0", steps = 5 }]

[algorithms.mine]
use = "../mine.py:constant"
settings = { action = 0 }
on.Lamps = { settings = { action = 1 }, seeds = 1 }
on.big = { settings = { action = 2 }, rewards = ["team"] }

[algorithms.idle]
tasks = ["home/Lamps4-v0"]
"""


def test_a_study_file_sets_choices_by_algorithm_family_and_task(project):
    write(project / "ids.py", REGISTERING)
    folder = bench(write(project / "studies/first.toml", STUDY), "out")
    assert [(key.label, key.task, key.seed) for key in folder.records] == [
        ("mine", "ids.py:home/Lamps2-v0", 0),
        ("mine+team", "big", 0),
        ("idle", "big", 0),
        ("idle", "big", 1),
    ]
    assert scores(folder) == pytest.approx([2 / 3, 1 / 3, 1, 1])
    assert [task["steps"] for task in folder.contents.tasks.values()] == [14, 5]


def test_a_sweep_chooses_on_tuning_seeds_and_training_maps(project):
    write(project / "ids.py", REGISTERING)
    tasks = {"small": "ids.py:home/Lamps2-v0", "big": "ids.py:home/Lamps4-v0"}
    swept = [{"use": CONSTANT, "sweep": {"action": [0, 9, 2]}, "tune_on": "small", "tuning_seeds": 1}]
    folder = run(swept, tasks=tasks)
    # On the test maps, 0 would have been the best.
    assert starts() == ["0:500000", "9:500000", "2:500000", "2:0", "2:0"] and scores(folder) == [1 / 3, 1 / 3]
    assert run(swept, tasks=tasks, seeds=2).cell("constant", "big").chosen == {"action": 2} and len(starts()) == 7
    swept[0]["sweep"]["action"] = [0, 2, 3]
    assert set(scores(run(swept, tasks=tasks, redo=True))) == {0} and starts()[7:] == ["3:500000", "3:0", "3:0"]


def test_a_sweep_in_which_everything_fails_fails_its_runs(project):
    folder = run([{"use": CONSTANT, "sweep": {"action": [9]}}])
    assert list(folder.failures.values()) == ["the sweep could not choose: ValueError: it diverged"]


def test_tasks_from_a_script_a_class_and_an_installed_package(project, monkeypatch):
    scope = {"__name__": "__main__"}
    exec(Path("lamps.py").read_text(), scope)
    spec = TaskSpec("script/Lamps-v0", scope["Lamps"], {"pay": 5}, steps=3)
    monkeypatch.setitem(rubi_envs.TASKS, spec.id, spec)
    write(project / "ids.py", REGISTERING)
    write(project / "home-1.dist-info/METADATA", "Name: home\nVersion: 1\n")
    write(project / "home-1.dist-info/entry_points.txt", "[rubi_envs.tasks]\nhome = ids\n")
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(harness, "Workers", Workers)  # New ones, which see the package.
    folder = run(tasks=["script/Lamps-v0", scope["Lamps"], "home/Lamps4-v0"], steps=None)
    assert scores(folder) == [10, 2, 2 / 3] and "ids" not in sys.modules
    assert [task["steps"] for task in folder.contents.tasks.values()] == [3, 100_000, 28]


def test_files_with_awkward_names_keep_apart(project):
    for folder, action in ("a", 1), ("b", 2):
        write(project / folder / "code.py", f"def train(*_):\n    return lambda seen: dict.fromkeys(seen, {action})")
    write(project / "my-algo.py", Path("a/code.py").read_text().replace("1)", "3)"))
    folder = run(["a/code.py:train", "b/code.py:train", "my-algo.py:train"])
    assert scores(folder) == [2, 4, 6]
    assert list(folder.contents.algorithms) == ["a/code.py:train", "b/code.py:train", "my-algo.py:train"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "algorithms must name at least one"),
        ("algorithms = [", "is not TOML"),
        ("algorithms = ['idle']\nseed = 3", "no key 'seed': did you mean seeds"),
        ("algorithms = ['idle']\nseeds = 2.5", "seeds must be a whole number"),
        ("algorithms = [3]", "use must be a name"),
        ("[algorithms.idle]\nsteps = 3", "the algorithm idle has no key 'steps'"),
        ("[algorithms.ppo]\nsweep = { rate = 0.1 }", "a list of values for rate"),
        ("[algorithms.ppo]\nsweep = { rate = [1] }\nsettings = { rate = 1 }", "in both"),
        ("[algorithms.ppo]\nsettings = { day = 2026-01-01 }", "must be numbers, text"),
        ("[algorithms.A]\nuse = 'idle'\n[algorithms.a]\nuse = 'idle'", "the same name"),
        ("algorithms = ['idle']\nnew_instances = 'no'", "true or false"),
    ],
)
def test_a_bad_study_file_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"study.toml: .*{cause}"):
        read_study(write(tmp_path / "study.toml", text))


@pytest.mark.parametrize(
    ("algorithm", "study", "cause"),
    [
        ("magic", {}, "no learner 'magic'"),
        ("absent.py:train", {}, "no such file"),
        ("scripted", {}, "none of these tasks has a scripted policy"),
        ({"use": CONSTANT, "settings": {"acton": 1}}, {}, "no setting acton"),
        ({"use": "idle", "on": {"Vaults": {}}}, {}, "Vaults, which is no task"),
        ({"use": CONSTANT, "sweep": {"action": list(range(60_000))}}, {}, "at most 100,000 runs"),
        ("idle", {"options": {"colour": 1}}, "colour"),
        ("idle", {"rewards": ["fair"]}, "no reward 'fair'"),
        ("study.toml", {}, "a study file holds the whole study"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_any_folder_is_made(project, algorithm, study, cause):
    with pytest.raises(InputError, match=cause):
        run([algorithm], **study)
    assert not Path("out").exists()


def test_a_study_file_as_windows_saves_it(tmp_path):
    (tmp_path / "study.toml").write_bytes("[algorithms.'é']\r\nuse = 'idle'\r\n".encode("utf-16"))
    assert list(read_study(tmp_path / "study.toml").algorithms) == ["é"]


def test_the_command_line_is_a_study_in_short(project, rubi):
    words = "--set", "agents=3", "--default-action", 0, "--teams", "all", "--new-instances", "--no-report"
    output = rubi("bench", "q-learning", "--tasks", LAMPS, "--rewards", "difference", *words, "--out", "out", *QUICK)
    (record,) = Folder("out").records.values()
    assert "Lamps agents=3 (team return)" in output and record["twin_steps"] >= 3 * record["steps"] > 0
    assert not Path("out/report.html").exists()


def test_an_algorithm_environment_and_reward_go_from_nothing_to_a_report(project, rubi, monkeypatch):
    monkeypatch.chdir(example := ROOT / "examples/own_benchmark")
    source = (example / "learner.py").read_text()
    (command,) = (line for line in source.splitlines() if line.startswith("rubi bench"))
    rubi(*command.split()[1:-1], project / "out", "--seeds", 2)
    runs = json.loads((project / "out/results.json").read_text())["rubi"]["roads.py:Roads"]
    selfish, tolled = ([run["absolute_metrics"]["score"][0] for run in it.values()] for it in runs.values())
    # At best, half take the bridge and the team pays 7.5 hours.
    assert len(source.splitlines()) <= 40 and max(selfish) < -9 and min(tolled) > -8
    page = (project / "out/report.html").read_text()
    assert "independent_q+Toll" in page and "td_error" in page
    assert list(read_study(example / "study.toml").tasks) == ["town", "city"]


def test_a_saved_policy_is_loaded_and_replayed(project, rubi):
    from PIL import Image
    from rubi_agents.evaluation import Evaluator

    folder = run(["q-learning", "idle"], tasks=[SWITCH], rewards=["counterfactual"], steps=300_000)
    score, entrant = scores(folder)[0], "q-learning+counterfactual"
    assert Evaluator(SWITCH).evaluate(Folder("out").policy(entrant), 1, 0)["score"] == [score] and score > 0.5
    assert f"{round(10 / score)} steps" in rubi("replay", "out", "--algorithm", entrant)
    with Image.open("replay.gif") as film:
        assert film.n_frames == round(10 / score) + 1
    file = folder.policy_file(entrant)
    assert "Wrote again.gif" in rubi("replay", file, "--env", SWITCH, "--out", "again.gif")
    assert "say which entrant" in rubi("replay", "out", fails=True)
    assert "has no policy of idle" in rubi("replay", "out", "--algorithm", "idle+counterfactual", fails=True)
    assert "--env" in rubi("replay", file, fails=True)
    write(project / "mine.gif", "mine")
    assert "will not replace" in rubi("replay", "out", "--algorithm", entrant, "--out", "mine.gif", fails=True)


def test_logged_metrics_reach_tensorboard(project):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    def logger(make_env, seed, steps):
        make_env.log(loss=0.25)
        return lambda seen: dict.fromkeys(seen, 2)

    run([logger])
    run([logger], tensorboard=True)
    (folder,) = Path("out/tensorboard").iterdir()
    events = EventAccumulator(str(folder)).Reload()
    for tag, last in {"training/loss": (0, 0.25), "evaluation/score": (10, 4)}.items():
        assert (events.Tensors(tag)[-1].step, make_ndarray(events.Tensors(tag)[-1].tensor_proto)) == last

import json

from matplotlib.image import imread
from rubi_wrappers import Partition

from rubi_envs.atfmp import generate, save_scenario
from tests.games import PLANTED, names


def test_check_says_what_to_pass(rubi):
    assert "Pass default_action=" in (output := rubi("check", "tests.games:Planted")) and "13 twins" in output
    assert "Pass " not in rubi("check", "tests.games:Planted", "--default-action", 0)
    assert "Pass new_instances=True" in rubi("check", "tests.games:Remembering")
    assert "its own hook" in rubi("check", "rubi/ATFMPSmall-v0", "--set", "scheduler=false")
    assert "seed does not" in rubi(
        "check", "tests.games:Planted", "--set", "noise=1", "--set", "source=unseeded", fails=True
    )
    assert "out of range" in rubi("check", "tests.games:Planted", "--default-action", 7, fails=True)
    for name, cause in (("absent", "no environment"), ("absent:make", "No module"), ("builtins:dict", "gave dict")):
        assert cause in rubi("check", name, fails=True)


def test_partition(rubi, tmp_path):
    output = rubi("partition", "tests.games:Planted", "--default-action", 0, "--jobs", 2, "--out", tmp_path)
    assert "12 agents in 5 groups" in output
    assert Partition.load(tmp_path / "partition.json").groups == names(PLANTED)
    assert imread(tmp_path / "impact.png").std() > 0
    assert "default_action is missing" in rubi("partition", "tests.games:Planted", fails=True)


def test_reproduce_atfmp(rubi, tmp_path):
    save_scenario(generate(150), tmp_path)
    assert "Reward-independent groups" in rubi("reproduce", "atfmp", tmp_path, "--steps", 400, "--out", tmp_path)
    cuts = {row["method"]: row["cut"] for row in json.loads((tmp_path / "atfmp.json").read_text())["rows"]}
    assert cuts["lower bound"] >= cuts["log-linear"] >= cuts["RUBI"] > cuts["greedy"] == 0
    assert cuts["RUBI"] > max(cuts["team reward"], cuts["local reward"])

import csv
import json

from PIL import Image

from rubi_envs.atfmp import generate, save_scenario


def test_train_on_a_grid(rubi, tmp_path):
    output = rubi("train", "rubi/Transport-v0", "--reward", "designer", "--trials", 30_000, "--out", tmp_path)
    assert "passes a load" in output and "delivers a load" in output
    curve = [float(row["steps"]) for row in csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())]
    assert len(curve) == 100 and curve[0] > 100 and 19 <= curve[-1] < 24  # Without passing, the best is 24.
    with Image.open(tmp_path / "policy.gif") as film:
        assert film.n_frames >= 20
    assert "not a policy trained by PPO" in rubi("solve", "--policy", tmp_path / "policy.json", fails=True)
    assert "in steps" in rubi("train", "rubi/Switch2-v0", "--learner", "ppo", "--trials", 5, fails=True)


def test_a_policy_from_one_day_plans_another(rubi, tmp_path):
    save_scenario(generate(1000, 5), tmp_path / "day")
    rubi("partition", "rubi/ATFMPMedium-v0", "--set", "scheduler=False", "--max-size", 500, "--out", tmp_path)
    rubi(
        "train",
        "rubi/ATFMPMedium-v0",
        "--learner",
        "ppo",
        "--partition",
        tmp_path / "partition.json",
        "--out",
        tmp_path,
    )
    result = json.loads(rubi("solve", tmp_path / "day", "--policy", tmp_path / "policy.json", "--json"))
    assert result["method"] == "policy" and result["cut"] > 0.15


def test_a_policy_from_several_days_with_prices_plans_another(rubi, tmp_path):
    for seed, flights in enumerate((400, 500, 1000)):
        save_scenario(generate(flights, seed), tmp_path / str(seed))
    days = "--scenario", tmp_path / "0", "--scenario", tmp_path / "1"
    assert "a score of 0." in rubi("train", "rubi/ATFMPRounds2000-v0", *days, "--steps", 1024, "--out", tmp_path)
    assert json.loads((tmp_path / "policy.json").read_text())["game"]["flights"] == 500
    with Image.open(tmp_path / "policy.gif") as film:
        assert film.n_frames > 1
    assert json.loads(rubi("solve", tmp_path / "2", "--policy", tmp_path / "policy.json", "--json"))["cut"] > 0.15


def test_train_someone_elses_environment(rubi, tmp_path):
    rubi("train", "tests.games:Planted", "--learner", "ppo", "--default-action", 0, "--steps", 64, "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["curve.csv", "curve.png", "policy.json"]


def test_reproduce_roles(rubi, tmp_path):
    assert "35 or 48" in rubi("reproduce", "roles", "--trials", 3000, "--seeds", 2, "--out", tmp_path)
    cases = json.loads((tmp_path / "roles.json").read_text())["cases"]
    assert len(cases) == 36
    for case in cases:
        # Under most rewards, Switch3 takes longer than this to learn.
        if case["reward"] != "local" and (case["task"] != "rubi/Switch3-v0" or case["reward"] == "history"):
            assert case["optimum"] <= case["steps"][0] < min(curve[0] for curve in case["curves"]) / 3, case
    for task in {case["task"] for case in cases}:
        best = min((case for case in cases if case["task"] == task), key=lambda case: case["steps"][0])
        assert best["steps"][0] < 2 * best["optimum"] and best["reward"] != "local", best


def test_bench_and_report(rubi, tmp_path):
    options = "--tasks", "rubi/ATFMPSmall-v0", "rubi/Switch2-v0", "--rewards", "local,team", "--seeds", 2, "--steps", 20
    assert "random+team" in rubi("bench", "random", *options, "--out", tmp_path)
    assert "Switch2-v0" in rubi("report", tmp_path) and (tmp_path / "report.html").exists()
    assert "other settings" in rubi("bench", "idle", *options[:-1], 21, "--out", tmp_path, fails=True)
    assert "no learner" in rubi("bench", "magic", "--out", tmp_path / "new", fails=True)
    assert "8 runs failed" in rubi("bench", "builtins:len", *options, "--out", tmp_path / "new", fails=True)
    assert "not a benchmark's folder" in rubi("report", tmp_path / "absent", fails=True)

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from rubi_agents.bench import Folder
from rubi_agents.bench.marl_eval import write_results
from rubi_agents.report import charts, shipped, tables
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.page import write_report

from rubi_envs import TASKS, InputError
from tests.bench.support import SMALL, SWITCH, run
from tests.bench.synthetic import around, record, task, write_folder
from tests.support import ROOT, write

BIG = "rubi/Switch3-v0"
FAMILY = {SWITCH: task(SWITCH, 10, 2, "Switch"), BIG: task(BIG, 20, 3, "Switch")}
PPO = {
    "ppo+team": {SWITCH: around(0.78), BIG: around(0.2)},
    "ppo+difference": {SWITCH: around(0.8), BIG: around(0.8)},
}


def cells(table):
    return {name: dict(zip(table.header[1:], rest, strict=True)) for name, *rest in table.texts()}


def test_the_credit_gap_is_shown_only_where_it_is_clear(tmp_path):
    noisy = {"ppo+team": {SMALL: around(0.3, 0.4)}, "ppo+difference": {SMALL: around(0.6, 0.4)}}
    runs = {name: PPO[name] | noisy[name] for name in PPO} | {"mine": {BIG: around(0.65), SMALL: around(0.5)}}
    write_folder(tmp_path, FAMILY | {SMALL: task(SMALL)}, runs)
    gaps = cells(tables.credit_gap_table(Comparison([tmp_path])))
    assert gaps == {
        "ppo+difference": {"Switch3-v0": "1.00"},
        "ppo+team": {"Switch3-v0": "0.00"},
        "mine": {"Switch3-v0": "0.75 [0.72, 0.78]"},
    }


def test_a_family_is_drawn_against_team_size(tmp_path):
    others = {
        "wide": task(BIG, 20, 8, "Switch", options={"agents": 8}),
        "odd": task(BIG, 20, 5, "Switch", options={"view": 1}),
    }
    runs = {"mine": {"wide": around(0.1), "odd": around(0.9), BIG: around(0.4), SWITCH: around(0.7)}}
    write_folder(tmp_path, others | FAMILY, runs)
    (chart,) = charts.team_size_charts(Comparison([tmp_path]))
    assert chart.lines["mine"].x.tolist() == [2, 3, 8] and chart.lines["mine"].y.value == pytest.approx([0.7, 0.4, 0.1])


def test_a_task_with_no_scale_shows_returns_and_is_normalised_for_the_aggregates(tmp_path):
    runs = {"low": {"own": [-200, -200]}, "high": {"own": [record(-50, nil_share=0.2), record(-50, nil_share=0.4)]}}
    write_folder(tmp_path, {"own": task("own", has_scale=False)}, runs)
    comparison = Comparison([tmp_path])
    # The made-up curves start at 0, which is so the highest episode.
    assert cells(tables.scores_table(comparison)) == {
        "high": {"IQM": "0.75", "Optimality gap": "0.25", "own (team return)": "-50"},
        "low": {"IQM": "0.00", "Optimality gap": "1.00", "own (team return)": "-200"},
    }
    assert cells(tables.nil_share_table(comparison)) == {"high": {"own": "30%"}}


def test_failures_are_shown_and_users_text_stays_text(tmp_path):
    odd, broken = "_<i>a|b$^$", {"error": "<b>bad & $worse$</b>"}
    logged = record(0.5, logs={"<u>$x^$": [[1, 2.0], [5, None]]})
    runs = {"flaky": {"<s>": [0.9, broken, None]}, odd: {"<s>": [logged, logged]}}
    write_folder(tmp_path, {"<s>": task("<s>")}, runs)
    assert write_report([tmp_path], tmp_path).ranked == [odd]
    page, markdown, latex = ((tmp_path / name).read_text() for name in ("report.html", "table.md", "table.tex"))
    assert "&lt;b&gt;bad &amp;" in page and "&lt;u&gt;" in page and not re.search("<[ius]>|https?:|<script|nan", page)
    assert "| flaky | not ranked | not ranked | 2 of 3 failed or missing |" in markdown
    assert r"\_\<i\>a\|b\$^\$" in markdown
    assert r"\_\textless{}i\textgreater{}a\textbar{}b\$\textasciicircum{}\$ & 0.50" in latex


def test_a_benchmark_with_no_finished_run_has_a_report(tmp_path):
    write_folder(
        tmp_path, FAMILY | {"own": task("own", has_scale=False)}, {"mine": dict.fromkeys([*FAMILY, "own"], (None,))}
    )
    assert write_report([tmp_path], tmp_path).ranked == [] and "not run yet" in (tmp_path / "report.html").read_text()


def test_folders_are_compared_only_on_the_same_task_and_budget(tmp_path):
    for name, it in {
        "a": task(BIG),
        "b": task(BIG),
        "longer": task(BIG, 2000),
        "other": task(BIG, options={"a": 1}),
    }.items():
        write_folder(tmp_path / name, {BIG: it}, {"mine": {BIG: [0.5]}})
    assert Comparison([tmp_path / "a", tmp_path / "b"]).ranked == [f"mine ({tmp_path / it})" for it in "ab"]
    for name, cause in {"longer": "equal budgets", "other": "other code, options or files"}.items():
        with pytest.raises(InputError, match=cause):
            Comparison([tmp_path / "a", tmp_path / name])


def test_the_leaderboard_is_shipped_and_shown_where_task_and_budget_match(project, monkeypatch):
    script = runpy.run_path(str(ROOT / "scripts/leaderboard.py"))
    results = write(project / script["RESULTS"], f"Before\n{script['OPENING']}old\n{script['CLOSING']}After\n")
    write_folder("board", FAMILY, PPO)
    script["publish"]([Path("board")], [], [], project)
    text = results.read_text()
    assert text.startswith("Before") and text.endswith("After\n") and "old" not in text
    assert "| ppo+team | 0.49 [" in text and (project / script["FIGURE"]).exists()

    monkeypatch.setattr(shipped, "BASELINES", project / script["BASELINES"])
    same = {"env": BIG, "steps": 20, "options": {"layout": TASKS[BIG].kwargs["layout"]}}
    run("idle", tasks={"same": same, "shorter": {"env": BIG}, "changed": same | {"options": {"max_cycles": 9}}})
    comparison = Comparison(["out"])
    assert list(comparison.entrants["ppo+team (baseline)"].runs) == ["same"]
    assert comparison.entrants["ppo+team (baseline)"].scores("same") == pytest.approx(around(0.2))
    assert cells(tables.credit_gap_table(comparison))["idle"] == {"same": "-0.33"}
    assert list(Comparison(["out"], baselines=False).entrants) == ["idle"]

    write_folder("mine", FAMILY, {"mine": {SWITCH: [0.1], BIG: [0.1]}})
    with pytest.raises(InputError, match="not a built-in"):
        script["publish"]([Path("mine")], [], [], project)


def test_the_shipped_baselines_are_small_and_readable():
    assert shipped.BASELINES.stat().st_size < 400_000 and shipped.shipped_entrants([]) == {}


def test_a_large_report_highlights_a_few(tmp_path):
    runs = {f"a{number}": {it: around(number / 30, seeds=1) for it in FAMILY} for number in range(20)} | PPO
    write_folder(tmp_path, FAMILY, runs)
    comparison = write_report([tmp_path], tmp_path)
    highlighted = [name for name, style in charts.styles(comparison).items() if style.highlighted]
    assert len(highlighted) == 8 and {*PPO, "a19"} <= set(highlighted) and (tmp_path / "team_size.png").exists()
    assert (tmp_path / "report.html").read_text().count('checked=""') == 8


def test_results_json_is_as_marl_eval_needs_it(tmp_path):
    runs = {"many": {SWITCH: [0.1] * 3, BIG: [0.1] * 3}, "a,b": {SWITCH: [0.2] * 3, BIG: [0.2] * 2}}
    write_results(write_folder(tmp_path, FAMILY, runs | {"flaky": {SWITCH: [0.3] * 2, BIG: [0.3, None]}}))
    results = json.loads((tmp_path / "results.json").read_text())
    assert {name: {task: list(it) for task, it in tasks.items()} for name, tasks in results.items()} == {
        "rubi": {BIG: ["a;b", "many"], SWITCH: ["many", "a;b"]},
        "rubi_1": {SWITCH: ["flaky", "many", "a;b"]},
        "rubi_2": {BIG: ["a;b", "many"]},
    }
    points = results["rubi_2"][BIG]["many"]["run_0"]
    assert list(points) == [*(f"step_{number}" for number in range(11)), "absolute_metrics"]
    # marl-eval puts point k at k times the mean of the steps from one count to the next, starting from 0.
    assert 10 * np.diff([0, *(it["step_count"] for it in points.values() if "step_count" in it)]).mean() == 20


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("settings.json", '"seeds": 1', '"seeds": "1"'),
        ("settings.json", '"steps": 10', '"steps": null'),
        ("settings.json", '"algorithms"', '"Algorithms"'),
        ("runs/*", '"score": [0.5', '"score": ["0.5"'),
        ("runs/*", '"score": [0.5', '"score": [NaN'),
        ("runs/*", '"digest": "0', '"digest": "1'),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, pattern, old, new):
    write_folder(tmp_path, FAMILY, {"mine": {SWITCH: [0.5]}})
    (file,) = tmp_path.glob(pattern)
    write(file, file.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{re.escape(file.name)}: is (damaged|not the record)"):
        len(Folder(tmp_path).records)

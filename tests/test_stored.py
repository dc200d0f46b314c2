"""Files as each released format wrote them. They are never regenerated: every later release must open them whole."""

from rubi_agents.atfmp import solve
from rubi_agents.bench import Folder
from rubi_agents.report.comparison import Comparison
from rubi_agents.report.page import write_report
from rubi_agents.roles import perform
from rubi_agents.tabular.policy import TabularPolicy
from rubi_wrappers import Partition

from rubi_envs.atfmp import UNLIMITED, generate, load_scenario
from rubi_envs.core.registry import make_parallel
from tests.support import ROOT

STORED = ROOT / "tests/stored/format_1"


def test_scenario():
    scenario = load_scenario(STORED / "scenario")
    assert scenario.flights == ("XX2", "XX1") and len(scenario.outlines) == len(scenario.sectors) == 4
    assert scenario.timetable["XX1"].leaves(10) == "2026-05-04T09:15-04:00"
    assert scenario.notes == ("Missing durations taken from the distance: 2",)


def test_scenario_of_format_2():
    scenario = load_scenario(STORED.with_name("format_2") / "scenario")
    assert scenario.flights == ("XX2", "XX1", "XX3") and scenario.per.tolist() == [0, 0, 0, 15]
    assert [column.tolist() for column in scenario.connections] == [[1], [2], [15]]
    assert [column.tolist() for column in scenario.limits] == [[0, 2], [5, 0], [5, UNLIMITED], [1, 2.5]]


def test_partition():
    assert Partition.load(STORED / "partition.json") == Partition([["a_0", "a_2"], ["a_1"]], independent=True)


def test_policies():
    policy = TabularPolicy.load(STORED / "tabular_policy.json")
    assert perform(make_parallel("rubi/Switch2-v0", layout="A.G"), policy).steps == 2
    assert solve(generate(1000, 1), policy=STORED / "ppo_policy.json").cut > 0.15


def test_benchmark():
    assert Comparison([STORED / "bench"]).entrants["idle"].curves("rubi/ATFMPSmall-v0").shape == (11, 1)


def test_benchmark_of_format_2_and_a_report_of_both(tmp_path):
    folder = Folder(STORED.with_name("format_2") / "bench")
    assert folder.cell("q-learning+team").chosen is not None and not folder.failures
    assert perform(make_parallel("rubi/Switch2-v0", layout="A.G"), folder.policy("q-learning+team")).steps == 2
    comparison = write_report([STORED / "bench", folder.path], tmp_path, baselines=False)
    assert comparison.entrants["q-learning+team"].scores("corridor").tolist() == [1]
    assert comparison.entrants["idle"].scores("rubi/ATFMPSmall-v0").tolist() == [0]

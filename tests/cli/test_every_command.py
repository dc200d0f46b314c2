import shutil
from importlib.metadata import version

import pytest
import typer
from rubi_cli.main import app

from tests.support import ROOT, write


def commands(group, *words):
    for name, command in group.commands.items():
        yield from commands(command, *words, name) if hasattr(command, "commands") else [((*words, name), command)]


def test_version(rubi):
    assert rubi("--version") == f"rubi-envs {version('rubi-envs')}\n"


def test_no_option_drops_a_value(rubi):
    single = [
        (words, option.opts)
        for words, command in commands(typer.main.get_command(app))
        for option in command.params
        if option.opts[0].startswith("--") and not (option.is_flag or option.multiple)
    ]
    assert len(single) > 40
    for words, spellings in single:
        assert "given twice" in rubi(*words, spellings[0], "1", f"{spellings[-1]}=2", fails=True)
    assert "flights is given twice" in rubi(
        "check", "rubi/ATFMPSmall-v0", "--set", "flights=5", "--set", "flights=6", fails=True
    )


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["solve", "absent.csv"], "schedule.csv"),
        (["scenario", "absent.csv"], "timetable.csv"),
        (["partition", "absent:make"], "impact.png"),
        (["train", "absent:make"], "policy.gif"),
        (["report", "absent"], "table.md"),
        (["reproduce", "atfmp", "absent.csv"], "atfmp.json"),
        (["reproduce", "roles", "--trials", "-1"], "roles.png"),
        (["bench", "idle"], "results.json"),
    ],
)
def test_a_users_file_is_refused_before_the_work_starts(rubi, tmp_path, words, name):
    write(tmp_path / name, "mine")
    assert "choose another folder" in rubi(*words, "--out", tmp_path, fails=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_benchmark_runs_again_until_its_results_are_edited(rubi, tmp_path):
    words = "bench", "idle", "--tasks", "rubi/Switch2-v0", "--seeds", 1, "--steps", 10, "--out", tmp_path
    rubi(*words)
    rubi(*words)
    write(tmp_path / "results.json", "mine")
    assert "will not replace results.json" in rubi(*words, fails=True)
    assert (tmp_path / "results.json").read_text() == "mine"


def test_a_scenario_from_the_first_release_is_written_again_only_if_nothing_changes(rubi, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format_1/scenario", tmp_path / "day")
    rows = "XX,1,JFK,BOS,2026-05-04T09:05\nXX,2,BOS,DCA,2026-05-04T09:00\n"
    day = write(tmp_path / "day.csv", "carrier,flight,origin,destination,departure\n" + rows)
    assert "will not replace" in rubi("scenario", day, "--capacity", 9, "--out", folder, fails=True)
    rubi("scenario", day, "--out", folder)
    rubi("scenario", day, "--capacity", 9, "--out", folder)
    assert "S000,9" in (folder / "sectors.csv").read_text()

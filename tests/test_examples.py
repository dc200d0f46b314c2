import runpy

import pytest

from tests.support import ROOT


def output_of(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("pettingzoo_loop.py", "goal {'agent_0': 0.5, 'agent_1': 0.5}"),
        ("torchrl_groups.py", "group_1 rewards: (64, 4, "),
        ("vmas_navigation.py", "The idle agent is paid 0, and the others are paid: True"),
        ("own_environment.py", "5 twins and the hook agree: True"),
    ],
)
def test_example(name, shown, capsys):
    assert shown in output_of(name, capsys)


def test_the_sb3_example_learns(capsys):
    before, after = (int(line.split()[-1]) for line in output_of("sb3_ppo.py", capsys).splitlines())
    assert after < before / 5

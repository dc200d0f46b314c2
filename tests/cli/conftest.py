import sys

import pytest
from rubi_cli.main import main


@pytest.fixture
def rubi(monkeypatch, capsys):
    """Run the command. Return its standard output or, with `fails`, the one line that it exits with."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["rubi", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        output = capsys.readouterr().out
        assert bool(stop.value.code) == fails, stop.value.code
        if fails:
            assert "\n" not in stop.value.code
        return stop.value.code if fails else output

    return run

"""The `rubi` command."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from rubi_cli import air_traffic, benchmark, own_environments, replay, reproduce, scenarios, train
from rubi_cli.options import RefusingRepeats
from rubi_envs import TASKS, InputError
from rubi_envs.core.registry import load_installed_tasks
from rubi_envs.runtime.extras import MissingExtra

app = typer.Typer(
    cls=RefusingRepeats,
    help="Multi-agent credit assignment: air traffic, grid tasks, difference rewards and RUBI.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(air_traffic.solve)
app.command()(scenarios.scenario)
app.command()(own_environments.check)
app.command()(own_environments.partition)
app.command(cls=train.SeveralRewards)(train.train)
app.command(cls=benchmark.ListOptions)(benchmark.bench)
app.command()(benchmark.report)
app.command()(replay.replay)
app.add_typer(reproduce.app, name="reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rubi-envs {version('rubi-envs')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    pass


@app.command("list")
def list_tasks() -> None:
    """List the environment IDs."""
    load_installed_tasks()
    width = max(map(len, TASKS)) + 2
    for id, spec in TASKS.items():
        print(f"{id:<{width}}{spec.summary}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' names may not fit the terminal's encoding.
    try:
        app(prog_name="rubi")
    except (InputError, MissingExtra) as error:
        sys.exit("rubi: " + " ".join(str(error).splitlines()))

"""`rubi bench` and `rubi report`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import DefaultAction, Jobs, Settings, Teams, assignments, value
from rubi_envs import InputError
from rubi_envs.files.output import check_destination

if TYPE_CHECKING:
    from rubi_agents.report.comparison import Comparison

MOST_FAILURES = 20
Baselines = Annotated[bool, Option(help="Show the shipped results of the built-in algorithms, where they match.")]


class ListOptions(TyperCommand):
    """Lets `--tasks A B` and `--tasks A,B` stand for `--tasks A --tasks B`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out, option = [], ""
        for word in args:
            if word.startswith("-"):
                option, word = (
                    (it[1], it[2] or "") if (it := re.fullmatch("(--tasks|--rewards)(?:=(.*))?", word)) else ("", word)
                )
            spelled_out += [f"{option}={part}" for part in word.split(",") if part] if option else [word]
        return super().parse_args(ctx, spelled_out)


def bench(
    algorithms: Annotated[
        list[str],
        Argument(
            metavar="STUDY.toml | ALGORITHM...",
            help="A study file; or built-in names such as random and ppo, file.py:function and module:function.",
        ),
    ],
    out: Annotated[Path, Option(help="The folder for the results. Give it again to finish or to add to them.")],
    tasks: Annotated[
        list[str] | None,
        Option(help="IDs, or environments as `rubi check` takes them. By default three grids and ATFMPSmall."),
    ] = None,
    rewards: Annotated[
        list[str] | None, Option(help="What the algorithms train on, as in `rubi train`. By default local.")
    ] = None,
    seeds: Annotated[int | None, Option(help="How many seeds: 5 by default.")] = None,
    steps: Annotated[int | None, Option(help="Each run's budget in steps of a world. By default the task's.")] = None,
    episodes: Annotated[int | None, Option(help="How many the final policy is scored on: 20 by default.")] = None,
    settings: Settings = None,
    default_action: DefaultAction = None,
    teams: Teams = None,
    new_instances: Annotated[bool, Option("--new-instances", help="If `rubi check` asks for it.")] = False,
    partition: Annotated[Path | None, Option(help="For difference rewards: a partition.json.")] = None,
    jobs: Jobs = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler, to run on its workers.")] = None,
    redo: Annotated[bool, Option("--redo", help="Set aside runs whose code or settings have changed.")] = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Write event files for TensorBoard too.")] = False,
    report: Annotated[bool, Option(help="Write the report too.")] = True,
    baselines: Baselines = True,
) -> None:
    """Train and score algorithms on equal budgets, and write the report."""
    from rubi_agents.bench.folder import RESULTS, RUNS
    from rubi_agents.bench.harness import run_study, study_of
    from rubi_agents.report.comparison import Comparison
    from rubi_agents.report.files import FILES, PAGE

    options = {name: value(text) for name, text in assignments("--set", settings).items()}
    keys: dict[str, Any] = {
        "tasks": tasks or None,
        "rewards": rewards or None,
        "seeds": seeds,
        "steps": steps,
        "episodes": episodes,
        "options": options or None,
        "default_action": value(default_action),
        "teams": value(teams),
        "new_instances": new_instances or None,
        "partition": partition,
    }
    study = study_of(algorithms, keys)
    check_destination(out, FILES if report else [])
    with progress_bars() as progress:
        folder, cells = run_study(study, out, jobs, scheduler, redo, tensorboard, progress)
    for cell in (it for it in cells if it.chosen):
        chosen = ", ".join(f"{name} = {it}" for name, it in (cell.chosen or {}).items())
        print(f"The sweep of {cell.label} on {cell.task} chose {chosen}.")
    if report:
        from rubi_agents.report.page import write_report

        _print_scores(write_report([out], out, baselines))
        print(f"Wrote {out / RESULTS} and the report, {out / PAGE}")
    else:
        _print_scores(Comparison([out], baselines))
        print(f"Wrote {out / RESULTS}; `rubi report {out}` makes the report.")
    failures = {key: it["error"] for cell in cells for key, it in folder.ended(cell).items() if "error" in it}
    for key, cause in list(failures.items())[:MOST_FAILURES]:
        print(f"{key.label} failed on {key.task} with seed {key.seed}: {cause}")
    if failures:
        first = next(iter(failures.values()))
        raise InputError(f"{len(failures):,} runs failed, the first with {first}; tracebacks are in {out / RUNS}")


def report(
    folders: Annotated[list[Path], Argument(help="Folders that `rubi bench` wrote.")],
    out: Annotated[Path | None, Option(help="Where to write. By default, the first folder.")] = None,
    baselines: Baselines = True,
) -> None:
    """Make one HTML page, figures, and a Markdown and a LaTeX table."""
    from rubi_agents.report.files import FILES, PAGE
    from rubi_agents.report.page import write_report

    out = out or folders[0]
    check_destination(out, FILES)
    _print_scores(write_report(folders, out, baselines))
    print(f"Wrote {out / PAGE}, with its figures and tables beside it")


def _print_scores(comparison: "Comparison") -> None:
    from rubi_agents.report.tables import scores_table

    table = scores_table(comparison)
    print_table(table.header, table.texts())

"""`rubi bench` and `rubi report`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import Jobs
from rubi_envs import InputError
from rubi_envs.files.output import check_destination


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
            help="random, idle, q-learning, profit-sharing, epsilon-greedy, ppo, file.py:function or module:function."
        ),
    ],
    out: Annotated[Path, Option(help="The folder for the results. Give it again to finish an interrupted benchmark.")],
    tasks: Annotated[list[str] | None, Option(help="IDs. By default the three grids and rubi/ATFMPSmall-v0.")] = None,
    rewards: Annotated[
        list[str] | None, Option(help="What the algorithms train on, as in `rubi train`. By default local.")
    ] = None,
    seeds: Annotated[int | None, Option(help="How many seeds: 5 by default.")] = None,
    steps: Annotated[int | None, Option(help="Each run's budget, in steps of a world: 100,000 by default.")] = None,
    jobs: Jobs = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler, to run on its workers.")] = None,
) -> None:
    """Train and score algorithms on equal budgets."""
    from rubi_agents.bench import harness
    from rubi_agents.report.comparison import Comparison
    from rubi_agents.report.tables import scores_table

    check_destination(out, [])
    given: dict[str, Any] = {"tasks": tasks or None, "rewards": rewards or None, "seeds": seeds, "steps": steps}
    with progress_bars() as progress:
        chosen = {name: it for name, it in given.items() if it is not None}
        folder = harness.bench(algorithms, out, jobs=jobs, scheduler=scheduler, progress=progress, **chosen)
    print_table(*scores_table(Comparison([out])))
    print(f"Wrote {out / 'results.json'}; `rubi report {out}` makes the report.")
    for key, cause in folder.failures.items():
        print(f"{key.label} failed on {key.task} with seed {key.seed}: {cause}")
    if folder.failures:
        first = next(iter(folder.failures.values()))
        raise InputError(
            f"{len(folder.failures):,} runs failed, the first with {first}; tracebacks are in {out / 'runs'}"
        )


def report(
    folders: Annotated[list[Path], Argument(help="Folders that `rubi bench` wrote.")],
    out: Annotated[Path | None, Option(help="Where to write. By default, the first folder.")] = None,
) -> None:
    """Make one HTML page, figures, and a Markdown and a LaTeX table."""
    from rubi_agents.report.page import FILES, write_report
    from rubi_agents.report.tables import scores_table

    out = out or folders[0]
    check_destination(out, FILES)
    print_table(*scores_table(write_report(folders, out)))
    print(f"Wrote {', '.join(FILES)} in {out}")

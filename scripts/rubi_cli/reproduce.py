"""`rubi reproduce`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import Day, Jobs, Seed
from rubi_cli.scenarios import Date, Flights, load_day
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.files.output import check_destination

app = typer.Typer(help="Repeat a paper's experiment.", no_args_is_help=True)
Out = Annotated[Path, Option(help="A folder for the results and the figure.")]
Quick = Annotated[bool, Option("--quick", help="A small version, which takes about a minute.")]


@app.command()
def atfmp(
    path: Day = None,
    steps: Annotated[int | None, Option(help="Steps of learning in each run: 3,000, or 300 with --quick.")] = None,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = 1,
    flights: Flights = None,
    date: Date = None,
    out: Out = Path("results"),
) -> None:
    """Curran, Agogino and Tumer (2014): cut and time against the number of groups."""
    from rubi_agents.experiments.partitions import FILES, compare_partitions

    check_destination(out, FILES, [path])
    day = load_day(path, 10_000 if quick and not (path or flights) else flights, ScheduleOptions(date))
    with progress_bars() as progress:
        found = compare_partitions(day, (300 if quick else 3000) if steps is None else steps, seed, jobs, progress)
    found.save(out)
    formats = {"max_size": ",", "groups": ",", "delay": ",", "cut": ".1%", "step_milliseconds": ".1f"}
    rows = (
        [
            row.method,
            *("" if getattr(row, name) is None else format(getattr(row, name), it) for name, it in formats.items()),
        ]
        for row in found.rows
    )
    print_table(["", "Largest group", "Groups", "Delay (min)", "Cut", "Step (ms)"], rows)
    print(
        "Reward-independent groups:",
        ", ".join(f"{count:,} by {name}" for name, count in found.independent_groups.items()),
    )
    print(f"Wrote {' and '.join(str(out / name) for name in FILES)}")


@app.command()
def roles(
    trials: Annotated[int | None, Option(help="Trials in each run: 1,000,000, or 30,000 with --quick.")] = None,
    seeds: Annotated[int | None, Option(help="How many seeds: 10, or 5 with --quick.")] = None,
    quick: Quick = False,
    jobs: Jobs = 1,
    out: Out = Path("results"),
) -> None:
    """Nakahara and Osana (2009): steps to finish each grid task, under each way of sharing reward."""
    from rubi_agents.experiments.roles import FILES, compare_sharing

    check_destination(out, FILES)
    trials = (30_000 if quick else 1_000_000) if trials is None else trials
    with progress_bars() as progress:
        found = compare_sharing(trials, (5 if quick else 10) if seeds is None else seeds, jobs, progress)
    found.save(out)
    rows = (
        [*case[:3], f"{case.steps:.1f}", f"{case.with_roles}/{found.seeds}", case.paper, str(case.optimum)]
        for case in found.cases
    )
    print_table(["Task", "Learner", "Reward", "Median steps [95%]", "Roles", "Paper", "Optimum"], rows, names=3)
    print(f"Wrote {' and '.join(str(out / name) for name in FILES)}")

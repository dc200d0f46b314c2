"""`rubi solve` and `rubi scenario`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from rubi_agents import atfmp
from rubi_agents.atfmp.plan import FILES as PLAN_FILES
from rubi_agents.atfmp.plan import cut
from typer import Argument, Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import Day, Seed, assignments
from rubi_envs import InputError
from rubi_envs.atfmp import Scenario, generate, load_scenario, save_scenario
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.files.marks import is_ours
from rubi_envs.files.output import check_destination

Date = Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The day to fly, if the schedule has several.")]
Flights = Annotated[int | None, Option(help="The size of the generated day: 35,000 by default.")]
Sectors = Annotated[Path | None, Option(help="GeoJSON polygons. By default, sectors are built from the traffic.")]
Capacity = Annotated[
    str | None,
    Option(
        "--capacity",
        "--capacities",
        metavar="FRACTION|FILE",
        help="A fraction of each sector's peak demand (0.8 by default), or a table of sector,capacity.",
    ),
]
Airports = Annotated[Path | None, Option(help="Further airports: a table of code,latitude,longitude,timezone.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="FIELD=HEADING",
        help="Name a column of the schedule, as in departure=Abflug. May be repeated. The fields are "
        "origin, destination, departure, arrival, duration, date, year, month, day, carrier, number and tail.",
    ),
]
Timezone = Annotated[
    str | None,
    Option(help="The zone of the schedule's times: UTC, local, or a name such as Europe/Paris."),
]
SectorName = Annotated[str | None, Option(metavar="PROPERTY", help="The GeoJSON property that names the sectors.")]


def solve(
    path: Day = None,
    method: Annotated[str | None, Option(help="log-linear (the default) or rubi.")] = None,
    policy: Annotated[Path | None, Option(help="Plan with a policy from `rubi train --learner ppo` instead.")] = None,
    seed: Seed = 0,
    max_delay: Annotated[int | None, Option(help="The longest delay that learners may choose, in minutes.")] = None,
    out: Annotated[Path | None, Option(help="A folder for schedule.csv and plan.png.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of the table.")] = False,
    flights: Flights = None,
    date: Date = None,
    sectors: Sectors = None,
    capacity: Capacity = None,
    airports: Airports = None,
    columns: Columns = None,
    timezone: Timezone = None,
    sector_name: SectorName = None,
) -> None:
    """Plan a day's ground delays, and show how near the optimum the plan is."""
    if out:
        check_destination(out, PLAN_FILES, [path, sectors, Path(capacity or ""), airports])
    day = load_day(path, flights, date, sectors, capacity, airports, columns, timezone, sector_name)
    with progress_bars() as progress:
        plan = atfmp.solve(day, method, seed=seed, max_delay=max_delay, policy=policy, progress=progress)
    if out:
        plan.save(out)
    if as_json:
        figures = {name: getattr(plan, name) for name in ("greedy_delay", "delay", "bound", "cut", "gap", "method")}
        print(json.dumps({"flights": len(day.flights), **figures, "seed": seed, "notes": day.notes}))
        print(*day.notes, sep="\n", end="\n" if day.notes else "", file=sys.stderr)
        return
    _describe(day)
    rows = [
        [
            name,
            f"{delays.sum():,}",
            f"{cut(delays.sum(), plan.greedy_delay):.1%}",
            f"{(delays > 0).sum():,}",
            f"{delays.max():,}",
        ]
        for name, delays in (("greedy", plan.greedy_delays), (plan.method, plan.delays))
    ]
    rows.append(["lower bound", f"{plan.bound:,}", f"{cut(plan.bound, plan.greedy_delay):.1%}", "", ""])
    print_table(["", "Delay (min)", "Cut", "Flights delayed", "Longest (min)"], rows)
    print(f"No sector is overloaded. A better plan saves at most {plan.delay - plan.bound:,} minutes ({plan.gap:.1%}).")
    if out:
        print(f"Wrote {' and '.join(str(out / name) for name in PLAN_FILES)}")


def scenario(
    file: Annotated[Path, Argument(help="A flight schedule: CSV, a workbook, Parquet, gzip or zip.")],
    out: Annotated[Path, Option(help="The scenario folder to write.")],
    date: Date = None,
    sectors: Sectors = None,
    capacity: Capacity = None,
    airports: Airports = None,
    columns: Columns = None,
    timezone: Timezone = None,
    sector_name: SectorName = None,
) -> None:
    """Turn a flight schedule into a scenario folder."""
    from rubi_envs.atfmp.readers.folder import FILES

    # A whole scenario with no marks is a copy, or from 0.1.0. It may be this very scenario, which only saving shows.
    unmarked = all((out / name).is_file() and not is_ours(out / name) for name in FILES)
    check_destination(out, () if unmarked else FILES, [file, sectors, Path(capacity or ""), airports])
    day = load_day(file, None, date, sectors, capacity, airports, columns, timezone, sector_name)
    save_scenario(day, out)
    _describe(day)
    print(f"Wrote {out}")


def load_day(
    path: Path | None,
    flights: int | None,
    date: str | None,
    sectors: Path | None = None,
    capacity: str | None = None,
    airports: Path | None = None,
    columns: list[str] | None = None,
    timezone: str | None = None,
    sector_name: str | None = None,
) -> Scenario:
    """The scenario at `path`, or a generated day of so many `flights`. The rest are options, as typed."""
    named = assignments("--column", columns) or None
    options = ScheduleOptions(date, sectors, _fraction_or_path(capacity), airports, named, timezone, sector_name)
    if path is None:
        if given := options.given():
            raise InputError(f"the options for {', '.join(given)} need a flight schedule")
        return generate() if flights is None else generate(flights)
    if flights is not None:
        raise InputError("--flights is for the generated day, and cannot go with a file")
    return load_scenario(path, **options._asdict())


def _fraction_or_path(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _describe(day: Scenario) -> None:
    print(f"{len(day.flights):,} flights, {len(day.sectors):,} sectors", *day.notes, sep="\n")

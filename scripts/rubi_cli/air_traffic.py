"""`rubi solve`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from rubi_agents import atfmp
from rubi_agents.atfmp.plan import FILES as PLAN_FILES
from rubi_agents.atfmp.plan import cut
from typer import Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import Day, Seed
from rubi_cli.scenarios import Flights, describe, load_day, with_schedule_options
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.files.output import check_destination


@with_schedule_options
def solve(
    path: Day = None,
    method: Annotated[str | None, Option(help="log-linear (the default) or rubi.")] = None,
    policy: Annotated[Path | None, Option(help="Plan with a policy from `rubi train --learner ppo` instead.")] = None,
    seed: Seed = 0,
    max_delay: Annotated[int | None, Option(help="The longest delay that learners may choose, in minutes.")] = None,
    out: Annotated[Path | None, Option(help="A folder for schedule.csv and plan.png.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of the table.")] = False,
    flights: Flights = None,
    *,
    options: ScheduleOptions,
) -> None:
    """Plan a day's ground delays, and show how near the optimum the plan is."""
    if out:
        check_destination(out, PLAN_FILES, [path, *options.files()])
    day = load_day(path, flights, options)
    with progress_bars() as progress:
        plan = atfmp.solve(day, method, seed=seed, max_delay=max_delay, policy=policy, progress=progress)
    if out:
        plan.save(out)
    if as_json:
        figures = {name: getattr(plan, name) for name in ("greedy_delay", "delay", "bound", "cut", "gap", "method")}
        print(json.dumps({"flights": len(day.flights), **figures, "seed": seed, "notes": day.notes}))
        print(*day.notes, sep="\n", end="\n" if day.notes else "", file=sys.stderr)
        return
    describe(day)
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

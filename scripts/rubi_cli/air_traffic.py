"""`rubi solve`."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated

from rubi_agents import atfmp
from rubi_agents.atfmp.obstacles import zone
from rubi_agents.atfmp.plan import FILES as PLAN_FILES
from rubi_agents.atfmp.plan import SCHEDULE, Plan, cut
from rubi_agents.atfmp.slips import SLIP
from typer import Option

from rubi_cli.display import print_table, progress_bars
from rubi_cli.options import Day, Seed
from rubi_cli.scenarios import Flights, describe, load_day, with_schedule_options
from rubi_envs import InputError
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions
from rubi_envs.files.output import check_destination
from rubi_envs.jit.decorators import Array

FIGURES = ("greedy_delay", "delay", "longest", "max_delay", "bound", "cut", "gap", "slipped_overload", "method")
SHOWN_ROWS = 8


@with_schedule_options
def solve(
    path: Day = None,
    method: Annotated[str | None, Option(help="log-linear (the default) or rubi.")] = None,
    policy: Annotated[Path | None, Option(help="Plan with a policy from `rubi train --learner ppo` instead.")] = None,
    seed: Seed = 0,
    max_delay: Annotated[
        str | None,
        Option(metavar="MINUTES|none", help="No flight waits longer. By default, greedy's longest delay."),
    ] = None,
    margin: Annotated[int, Option(metavar="MINUTES", help="Leave room for every flight to depart this much late.")] = 0,
    replan: Annotated[
        Path | None, Option(metavar="PLAN", help="An earlier plan, to be changed only where that pays. Needs --now.")
    ] = None,
    now: Annotated[
        str | None,
        Option(metavar="TIME", help="As in 17:00; for a schedule, in UTC. Flights that have gone stay as they were."),
    ] = None,
    change_cost: Annotated[
        float | None,
        Option(metavar="MINUTES", help="What changing a flight of the earlier plan must save: 0.5 by default."),
    ] = None,
    out: Annotated[Path | None, Option(help="A folder for the schedule, the tables and the picture.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object instead of the table.")] = False,
    flights: Flights = None,
    *,
    options: ScheduleOptions,
) -> None:
    """Plan a day's ground delays, and show how near the optimum the plan is."""
    cap = _cap(max_delay)
    if out:
        earlier = replan / SCHEDULE if replan and replan.is_dir() else replan
        check_destination(out, PLAN_FILES, [path, earlier, *options.files()])
    day = load_day(path, flights, options)
    with progress_bars() as progress:
        plan = atfmp.solve(
            day,
            method,
            seed=seed,
            max_delay=cap,
            margin=margin,
            replan=replan,
            now=now,
            change_cost=change_cost,
            policy=policy,
            progress=progress,
        )
    if out:
        plan.save(out)
    if as_json:
        figures, notes = {name: getattr(plan, name) for name in FIGURES}, day.notes + plan.notes
        print(json.dumps({"flights": len(day.flights), **figures, "seed": seed, "notes": notes}))
        print(*notes, sep="\n", end="\n" if notes else "", file=sys.stderr)
        return
    describe(day)
    _summarise(plan)
    _tabulate_causes(plan)
    if out:
        print(f"Wrote {', '.join(PLAN_FILES)} in {out}")


def _cap(text: str | None) -> float | None:
    if text is None:
        return None
    if text.strip().lower() in ("none", "inf"):
        return math.inf
    try:
        return int(text)
    except ValueError:
        raise InputError(f"--max-delay takes whole minutes, or none to lift the cap, not {text!r}") from None


def _summarise(plan: Plan) -> None:
    def row(name: str, total: float, delays: Array | None = None) -> list[str]:
        waits = ["", ""] if delays is None else [f"{(delays > 0).sum():,}", f"{delays.max():,}"]
        return [name, f"{total:,}", f"{cut(total, plan.greedy_delay):.1%}" if plan.greedy_fits else "", *waits]

    rows = [
        row("greedy" if plan.greedy_fits else "greedy (overloads)", plan.greedy_delay, plan.greedy_delays),
        row(plan.method, plan.delay, plan.delays),
        row("lower bound", plan.bound),
    ]
    print_table(["", "Delay (min)", "Cut", "Flights delayed", "Longest (min)"], rows)
    overload = "The plan adds no overload" if plan.overload else "No sector is overloaded"
    capped = "" if plan.max_delay is None else f" with delays of up to {plan.max_delay:,} minutes"
    print(
        *plan.notes,
        f"{overload}, and every connection and limit holds.",
        f"A better plan{capped} saves at most {round(plan.delay - plan.bound, 2):,} minutes ({plan.gap:.1%}).",
        f"If each flight leaves 0 to {SLIP} minutes late, about {plan.slipped_overload:,.0f} aircraft-minutes "
        "of overload return. --margin guards against that.",
        sep="\n",
    )


def _tabulate_causes(plan: Plan) -> None:
    if sectors := plan.sectors[:SHOWN_ROWS]:
        header = [
            "Costliest sectors",
            "Cost (min)",
            f"Peak{zone(plan.scenario)}",
            "Overload with no delays",
            "Flights held",
            "Minutes held",
        ]
        print_table(
            header, ([name, f"{cost:,.0f}", peak, *(f"{it:,}" for it in rest)] for name, cost, peak, *rest in sectors)
        )
    if airlines := plan.airlines[:SHOWN_ROWS]:
        header = ["Largest airlines", "Flights", "Mean (min)", "Longest", "Greedy's mean", "Greedy's longest"]
        print_table(header, ([name, *(f"{it:,}" for it in figures)] for name, *figures in airlines))

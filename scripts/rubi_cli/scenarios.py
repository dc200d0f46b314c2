"""`rubi scenario`, and the options of every command that reads a flight schedule."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rubi_cli.options import assignments
from rubi_envs import InputError
from rubi_envs.atfmp import Scenario, generate, load_scenario, save_scenario
from rubi_envs.atfmp.readers.timetables.options import ScheduleOptions

Date = Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The day to fly, if the schedule has several.")]
Flights = Annotated[int | None, Option(help="The size of the generated day: 35,000 by default.")]


def _schedule_options(
    date: Date = None,
    sectors: Annotated[
        Path | None, Option(help="GeoJSON polygons. By default, sectors are built from the traffic.")
    ] = None,
    capacity: Annotated[
        str | None,
        Option(
            "--capacity",
            "--capacities",
            metavar="FRACTION|FILE",
            help="A fraction of each sector's peak demand (0.8 by default), or a table of sector,capacity.",
        ),
    ] = None,
    airports: Annotated[
        Path | None, Option(help="Further airports: a table of code,latitude,longitude,timezone.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="FIELD=HEADING",
            help="Name a column of the schedule, as in departure=Abflug. May be repeated. The fields are "
            "origin, destination, departure, arrival, duration, date, year, month, day, carrier, number and tail.",
        ),
    ] = None,
    timezone: Annotated[
        str | None, Option(help="The zone of the schedule's times: UTC, local, or a name such as Europe/Paris.")
    ] = None,
    sector_name: Annotated[
        str | None, Option(metavar="PROPERTY", help="The GeoJSON property that names the sectors.")
    ] = None,
    turnaround: Annotated[
        int | None, Option(metavar="MINUTES", help="The time that an aircraft needs between two legs: 30 by default.")
    ] = None,
    no_connections: Annotated[
        bool, Option("--no-connections", help="Do not make flights wait for their aircraft's earlier legs.")
    ] = False,
    airport_rates: Annotated[
        str | None,
        Option(
            metavar="FRACTION|FILE",
            help="A table of airport,arrivals,departures in flights an hour, with start,end for a time only. "
            "Or a fraction of each airport's busiest hour.",
        ),
    ] = None,
) -> ScheduleOptions:
    return ScheduleOptions(
        date=date,
        sectors=sectors,
        capacity=_fraction_or_path(capacity),
        airports=airports,
        columns=assignments("--column", columns) or None,
        timezone=timezone,
        sector_name=sector_name,
        turnaround=turnaround,
        connections=False if no_connections else None,
        airport_rates=_fraction_or_path(airport_rates),
    )


def with_schedule_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a `command` the options for schedules. It gets them together, as its keyword argument `options`."""
    shared = inspect.signature(_schedule_options).parameters
    own = [it for it in inspect.signature(command).parameters.values() if it.name != "options"]

    @wraps(command)
    def run(**given: Any) -> None:
        options = _schedule_options(**{name: given.pop(name) for name in shared})
        command(**given, options=options)

    parameters = [it.replace(kind=it.KEYWORD_ONLY) for it in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {it.name: it.annotation for it in parameters}
    return run


@with_schedule_options
def scenario(
    file: Annotated[Path, Argument(help="A flight schedule (CSV, a workbook or Parquet), or so6 trajectories.")],
    out: Annotated[Path, Option(help="The scenario folder to write.")],
    *,
    options: ScheduleOptions,
) -> None:
    """Turn a flight schedule or so6 trajectories into a scenario folder."""
    from rubi_envs.atfmp.readers.folder import check_folder

    check_folder(out, [file, *options.files()])
    day = load_day(file, None, options)
    save_scenario(day, out)
    describe(day)
    print(f"Wrote {out}")


def load_day(path: Path | None, flights: int | None, options: ScheduleOptions) -> Scenario:
    """The scenario at `path`, read with the `options`, or a generated day of so many `flights`."""
    if path is None:
        if given := options.given():
            raise InputError(f"the options for {', '.join(given)} need a flight schedule")
        return generate() if flights is None else generate(flights)
    if flights is not None:
        raise InputError("--flights is for the generated day, and cannot go with a file")
    return load_scenario(path, **options._asdict())


def describe(day: Scenario) -> None:
    """Print the size of the `day`, and its notes."""
    print(f"{len(day.flights):,} flights, {len(day.sectors):,} sectors", *day.notes, sep="\n")


def _fraction_or_path(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text

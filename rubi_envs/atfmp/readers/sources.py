"""From a path to a scenario, and back. The readers are imported on use, since generated days need none of them."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.atfmp.readers.timetables.options import AnyPath, ScheduleOptions
from rubi_envs.core.errors import InputError


def load_scenario(
    source: Scenario | AnyPath,
    *,
    date: str | None = None,
    sectors: AnyPath | None = None,
    capacity: float | AnyPath | None = None,
    airports: AnyPath | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    sector_name: str | None = None,
    turnaround: int | None = None,
    connections: bool | None = None,
    airport_rates: float | AnyPath | None = None,
) -> Scenario:
    """Read a scenario folder, or turn a flight schedule or so6 trajectories into a scenario. Folders take no options.

    Args:
        source: The folder or the file. A Scenario is returned as it is.
        date: The day to fly, as YYYY-MM-DD, if the schedule has several or does not say.
        sectors: A GeoJSON file of polygons. By default, sectors are boxes built from the traffic.
        capacity: A fraction of each sector's peak demand, 0.8 by default, or a table of `sector,capacity`.
        airports: A table of `code,latitude,longitude,timezone`, which adds to or corrects the known airports.
        columns: The schedule's headings where they are not recognised, such as `{"departure": "Abflug"}`. The keys are
            origin, destination, departure, arrival, duration, date, year, month, day, carrier, number and tail. An
            empty heading says that there is no such column.
        timezone: The zone of times that carry none: "UTC", a name such as "Europe/Paris", or "local" for each airport's
            own. By default it is UTC where the headings show that, and otherwise local.
        sector_name: The GeoJSON property that names the `sectors`. By default, one is chosen.
        turnaround: The minutes that an aircraft needs on the ground between two legs, 30 by default.
        connections: Whether a flight waits for the earlier legs with its tail number. By default it does.
        airport_rates: A table of `airport,arrivals,departures`, in flights an hour, which may have `per` and
            `start,end`. Or a fraction of each airport's busiest hour. By default, airports have no limit.

    Raises:
        InputError: A file cannot be read, or could be read in two ways. The message names the row and the cause.
    """
    if not isinstance(source, Scenario | str | PathLike):
        raise InputError(f"scenario must be a path or a Scenario, not {type(source).__name__}")
    options = ScheduleOptions(
        date, sectors, capacity, airports, columns, timezone, sector_name, turnaround, connections, airport_rates
    )
    if not isinstance(source, Scenario) and not Path(source).is_dir():
        from rubi_envs.atfmp.readers.convert import scenario_from_file

        if not Path(source).exists():
            raise InputError(f"{source}: there is no such file or folder")
        return scenario_from_file(Path(source), options)
    for name in options.given():
        raise InputError(f"{source} is a finished scenario; the option {name} is for flight schedules")
    if isinstance(source, Scenario):
        return source
    from rubi_envs.atfmp.readers.folder import read_folder

    return read_folder(Path(source))


def save_scenario(scenario: Scenario, folder: AnyPath) -> None:
    """Write a scenario folder, which `load_scenario` reads back whole.

    Args:
        scenario: The scenario to save.
        folder: Where to write. A scenario that we saved there is replaced.

    Raises:
        InputError: That would replace a file that we did not write, or that was edited since. Nothing is written.
    """
    from rubi_envs.atfmp.readers.folder import write_folder

    write_folder(scenario, Path(folder))

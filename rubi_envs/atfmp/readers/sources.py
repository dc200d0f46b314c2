"""From a path to a scenario, and back. The readers are imported on use, since generated days need none of them."""

from os import PathLike
from pathlib import Path

from rubi_envs.atfmp.model.scenario import Scenario
from rubi_envs.core.errors import InputError

AnyPath = str | PathLike[str]


def load_scenario(
    source: Scenario | AnyPath,
    *,
    date: str | None = None,
    sectors: AnyPath | None = None,
    capacity: float | AnyPath | None = None,
    airports: AnyPath | None = None,
) -> Scenario:
    """Read a scenario folder or a flight schedule.

    The options are for schedules: the `date` as YYYY-MM-DD, a GeoJSON file of `sectors`, the `capacity` as a fraction
    of peak demand or as a table, and a table of further `airports`.
    """
    if not isinstance(source, Scenario | str | PathLike):
        raise InputError(f"scenario must be a path or a Scenario, not {type(source).__name__}")
    if not isinstance(source, Scenario) and not Path(source).is_dir():
        from rubi_envs.atfmp.readers.timetables.convert import scenario_from_schedule

        if not Path(source).exists():
            raise InputError(f"{source}: there is no such file or folder")
        return scenario_from_schedule(Path(source), date, sectors, capacity, airports)
    for name, value in {"date": date, "sectors": sectors, "capacity": capacity, "airports": airports}.items():
        if value is not None:
            raise InputError(f"{source} is a finished scenario; the option {name} is for flight schedules")
    if isinstance(source, Scenario):
        return source
    from rubi_envs.atfmp.readers.folder import read_folder

    return read_folder(Path(source))


def save_scenario(scenario: Scenario, folder: AnyPath) -> None:
    """Write a scenario folder, which `load_scenario` reads back whole."""
    from rubi_envs.atfmp.readers.folder import write_folder

    write_folder(scenario, Path(folder))

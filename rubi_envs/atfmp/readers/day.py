"""What a schedule and a file of trajectories are both read as."""

from datetime import datetime
from typing import NamedTuple

from rubi_envs.atfmp.geography.routes import Routes
from rubi_envs.atfmp.model.scenario import Listing
from rubi_envs.atfmp.readers.timetables.airports import Airport
from rubi_envs.jit.decorators import Array


class Day(NamedTuple):
    """One day's flights, before there are sectors.

    Attributes:
        start: Midnight UTC, from which the minutes count.
        timetable: Every flight by name, in the file's order.
        routed: The numbers of those that have a route. The next three have an item for each of these.
        routes: Where they fly.
        departure: The minute at which they leave their origin.
        arrival: The minute at which they reach their destination.
        airports: The known airports, by the codes that the flights use.
        notes: What reading changed or assumed.
    """

    start: datetime
    timetable: dict[str, Listing]
    routed: Array
    routes: Routes
    departure: Array
    arrival: Array
    airports: dict[str, Airport]
    notes: list[str]

    def listings(self) -> list[Listing]:
        """Those of the flights that have a route."""
        every = list(self.timetable.values())
        return [every[number] for number in self.routed.tolist()]

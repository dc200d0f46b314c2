"""A small schedule, and how to see what was made of it."""

from rubi_envs.atfmp import load_scenario

HEADER = "FL_DATE,ORIGIN,DEST,CRS_DEP_TIME,CRS_ARR_TIME,CRS_ELAPSED_TIME\n"
BTS = HEADER + "9/6/2024 12:00:00 AM,JFK,LAX,0905,1220,375.00\n9/6/2024 12:00:00 AM,LAX,BOS,2330,0800,330.00\n"
FLOWN = [(13 * 60 + 5, 375), (30 * 60 + 30, 330)]


def flown(path, **options):
    """Each flight's departure, in minutes after midnight UTC, and duration, in file order."""
    scenario = load_scenario(path, **options)
    flight, _, enter, leave = scenario.crossings
    return [
        (enter[flight == rank].min(), (leave - enter)[flight == rank].sum())
        for rank in scenario.listed
        if rank in flight
    ]

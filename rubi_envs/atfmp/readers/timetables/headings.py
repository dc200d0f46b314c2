"""What the columns of schedules are called: by the US BTS and its copies, by EUROCONTROL, by OpenSky, and by people."""

HEADINGS = {
    "origin": [
        *("origin", "origin_airport", "origin_iata", "origin_icao", "from", "departure_airport", "adep"),
        *("est_departure_airport", "dep_airport", "dep_iata", "dep_icao"),
    ],
    "destination": [
        *("dest", "destination", "destination_airport", "dest_airport", "destination_iata", "destination_icao"),
        *("to", "arrival_airport", "ades", "est_arrival_airport", "arr_airport", "arr_iata", "arr_icao"),
    ],
    "date": ["fl_date", "flight_date", "date", "departure_date", "dep_date", "eobd", "dof", "datetime"],
    "year": ["year"],
    "month": ["month"],
    "day": ["day_of_month", "day"],
    "departure": [
        *("crs_dep_time", "scheduled_departure", "scheduled_departure_time", "sched_dep_time", "sched_dep", "std"),
        *("filed_off_block_time", "sobt", "eobt", "iobt"),
    ],
    "arrival": [
        *("crs_arr_time", "scheduled_arrival", "scheduled_arrival_time", "sched_arr_time", "sched_arr", "sta"),
        *("filed_arrival_time", "sibt"),
    ],
    "duration": ["crs_elapsed_time", "scheduled_time", "scheduled_elapsed_time", "duration", "duration_minutes"],
    "carrier": [
        *("op_unique_carrier", "unique_carrier", "reporting_airline", "op_carrier", "carrier", "airline_code"),
        *("operating_airline", "airline", "mkt_unique_carrier", "ac_operator"),
    ],
    "number": [
        *("op_carrier_fl_num", "fl_num", "flight_num", "flight_number", "flight_number_reporting_airline"),
        *("flight_number_operating_airline", "fl_number", "flight", "flight_no", "flight_id", "callsign", "arcid"),
        *("flt_id", "ectrl_id", "number"),
    ],
    "tail": [
        *("tail_num", "tail_number", "tail", "tail_no", "registration", "aircraft_registration", "ac_registration"),
        *("reg", "rm"),
    ],
}
"""For each field that a user can name, the headings that are recognised, best first."""

PLAIN_TIMES = {
    "departure": [
        *("departure", "departure_time", "departure_datetime", "dep_time", "departs", "dep", "etd", "etot"),
        "first_seen",
    ],
    "arrival": ["arrival", "arrival_time", "arrival_datetime", "arr_time", "arrives", "arr", "eta", "last_seen"],
}
"""Used where there is no scheduled time. In an on-time file they hold what happened, and are not used."""
SIGNS_OF_ACTUAL_TIMES = [
    "dep_delay",
    "departure_delay",
    "arr_delay",
    "arrival_delay",
    "taxi_out",
    "air_time",
    "fl_date",
]

ZONE_COLUMN = ["timezone", "tz"]
UTC_ENDINGS = ["utc", "gmt", "zulu", "z"]
LOCAL_ENDINGS = ["local", "local_time", "lt"]
SIGNS_OF_UTC = ["arcid", "ectrl_id", "ifplid", "filed_off_block_time", "eobt", "iobt", "etot", "icao24", "first_seen"]
"""Flight plans and surveillance records keep all their times in UTC."""

BTS_CLOCKS = ["crs_dep_time", "crs_arr_time", "sched_dep_time", "sched_arr_time"]
"""These are known to hold hhmm, however small the number."""
BTS_MINUTES = ["crs_elapsed_time", "scheduled_time", "duration_minutes"]

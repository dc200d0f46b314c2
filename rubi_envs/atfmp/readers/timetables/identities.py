"""Who a schedule's flights are: their carriers, numbers, tails and names."""

import re
from collections import Counter

import numpy as np

from rubi_envs.atfmp.model.scenario import Listing
from rubi_envs.files.cells import is_missing, number
from rubi_envs.files.output import from_text
from rubi_envs.files.tables import Table
from rubi_envs.jit.decorators import Array

CARRIER_CODE = re.compile("[A-Za-z]{2}|[A-Z]{3}")
IN_THOUSANDS = re.compile(r"[1-9][.,\s]\d{3}")
WITH_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+0?[0-3]")
WITH_CARRIER = re.compile(r"[A-Za-z]{2,3}[ -]?\d")


def labels(table: Table) -> list[Array]:
    """The columns of carriers, numbers and tails. A cell with no value is empty, but the carrier NA is a carrier."""
    parsers = {"carrier": lambda it: it if CARRIER_CODE.fullmatch(it) else _label(it), "number": _label, "tail": _label}
    return [table.parse(field, parser) if field in table else table.texts(field) for field, parser in parsers.items()]


def designator(listing: Listing) -> str:
    """The carrier and the number, unless the number has a carrier in it already. Empty if there is no number."""
    carrier, flight = listing[:2]
    if flight.isdigit():
        return carrier + flight
    has_carrier = WITH_CARRIER.match(flight) or (flight.upper().startswith(carrier.upper()) and len(carrier) > 1)
    return flight if has_carrier or not flight else carrier + flight


def first_listings(listings: list[Listing], designators: list[str]) -> Array:
    """The numbers of the rows that do not repeat another's designator, airports and departure.

    Rows with no flight number all count, as nothing shows them to be the same flight.
    """
    uses = Counter(designators)
    first: dict[object, int] = {}
    for row, (name, listing) in enumerate(zip(designators, listings, strict=True)):
        # An hour that the clocks repeat compares as equal, but for its fold.
        first.setdefault(
            (name, *listing[3:], getattr(listing.departure, "fold", 0)) if name and uses[name] > 1 else row, row
        )
    return np.fromiter(first.values(), np.int64)


def unique_names(designators: list[str]) -> list[str]:
    """Each designator, or else the flight's place in the day. A name that comes again gets -2, -3 and so on."""
    names = [name or f"F{place:05}" for place, name in enumerate(designators)]
    taken = set(names)
    uses: Counter[str] = Counter()
    for place, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}-{uses[name]}" in taken:
                uses[name] += 1
            names[place] = f"{name}-{uses[name]}"
    return names


def _label(text: str) -> str:
    """Without the decimals, separators or exponent that a spreadsheet gives to numbers."""
    if IN_THOUSANDS.fullmatch(text):
        return re.sub(r"\D", "", text)
    if WITH_EXPONENT.fullmatch(text):
        return f"{number(text):.0f}"
    return "" if is_missing(text) else re.sub(r"^(\d+)[.,]0+$", r"\1", from_text(text))

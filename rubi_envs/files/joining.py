"""Matching the names in two tables, one of which a spreadsheet may have rewritten."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TypeVar

import numpy as np

from rubi_envs.jit.decorators import Array

Value = TypeVar("Value")
NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?(e[+-]?\d{1,3})?")
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
REWRITTEN = re.compile(
    rf"\d([.,]\d+)?e\+\d+|\d+[- ]({MONTHS})(-\d+)?|({MONTHS})-\d+|\d+[/.-]\d+[/.-]\d+( .*)?|\d{{15}}0+", re.IGNORECASE
)
"""What a spreadsheet makes of a name that it takes for a date or a long number. The name cannot be got back."""


def respellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For those of `names` that are not `known`, the one spare known name that differs only as `12` does from `0012`.

    Letter case, Unicode's forms of one letter and a number's spelling are ignored. Where two names could be meant,
    neither is taken.
    """
    given, wanted = set(names), set(known)
    strays, spares = _by_value(given - wanted), _by_value(wanted - given)
    return {found[0]: spares[key][0] for key, found in strays.items() if len(found) == len(spares[key]) == 1}


def places(names: Sequence[str], known: Sequence[str]) -> Array:
    """The place in `known` of each of `names`, or of its respelling; -1 for one that is not there."""
    numbers = {name: number for number, name in enumerate(known)}
    if not all(name in numbers for name in names):
        numbers |= {name: numbers[spelled] for name, spelled in respellings(names, known).items()}
    return np.array([numbers.get(name, -1) for name in names], np.int64)


def rekeyed(by_name: Mapping[str, Value], known: Collection[str]) -> dict[str, Value]:
    """`by_name`, with its keys spelled as they are `known`."""
    respelled = respellings(by_name, known)
    return {respelled.get(name, name): value for name, value in by_name.items()}


def doubtful(names: Collection[str], others: Collection[str]) -> list[str]:
    """Those of `names` that may be among `others` in a spelling that cannot be traced. None has a match there."""
    values = set(map(_value, others))
    if any(map(REWRITTEN.fullmatch, others)):
        return list(names)
    return [name for name in names if others and (_value(name) in values or REWRITTEN.fullmatch(name))]


def _by_value(names: set[str]) -> defaultdict[object, list[str]]:
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name in names:
        groups[_value(name)].append(name)
    return groups


def _value(name: str) -> object:
    text = "".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("'")
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else text

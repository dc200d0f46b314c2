"""Finding a table's header, and the wanted columns in it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rubi_envs.core.errors import InputError

Fields = Mapping[str, Sequence[str]]
"""For each wanted column, the headings that it may have, best first."""

ROWS_ABOVE_HEADER = 50
IGNORED_IN_HEADINGS = re.compile(r"[(\[](min|mins|minutes|deg|degrees|°)[)\]]|[\W_]")


def named_fields(names: Iterable[str]) -> dict[str, list[str]]:
    """Fields whose only headings are their own `names`."""
    return {name: [name] for name in names}


def plain(heading: str) -> str:
    """A heading without its letter case, spaces, punctuation and unit."""
    return IGNORED_IN_HEADINGS.sub("", heading.casefold())


def find_header(top: Iterable[Sequence[str]], fields: Fields) -> tuple[int, int]:
    """How many known headings the best of the `top` rows holds, and that row's index. Rows above it are titles."""
    known = {plain(heading) for headings in fields.values() for heading in headings}
    counts = [len(known.intersection(map(plain, row))) for row in top] or [0]
    return max(counts), counts.index(max(counts))


def find_columns(path: Path, header: Sequence[str], fields: Fields) -> dict[str, int]:
    """The place in `header` of each of the `fields` that it has."""
    present = [plain(heading) for heading in header]
    places = {}
    for field, headings in fields.items():
        if found := [heading for heading in map(plain, headings) if heading and heading in present]:
            places[field] = present.index(found[0])
            if present.count(found[0]) > 1:
                raise InputError(f"{path}: the column {header[places[field]]!r} appears more than once")
    return places

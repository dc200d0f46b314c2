"""Numbers as people spell them. Each parser raises a ValueError that says what is wrong with the text."""

import math
import re

MISSING = {
    *("", "-", "--", "---", "\u2013", "\u2014", ".", "?", "--:--", "\\n"),
    *("na", "n/a", "n.a.", "<na>", "#na", "#n/a", "#nv", "n/d", "nan", "nat", "null", "(null)", "<null>", "#null!"),
    *("none", "nil", "missing", "undefined", "unknown", "tba", "tbd", "(blank)"),
}
SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")
THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(text: str) -> bool:
    """Whether `text` is how some program or person writes "no value". In a column of codes it may also be a code."""
    return text.lower() in MISSING


def number(text: str) -> float:
    """A finite number with a decimal point or comma."""
    try:
        value = float(SPACED_THOUSANDS.sub("", text).replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError("is not a number") from None
    if not math.isfinite(value):
        raise ValueError("is not a finite number")
    return value


def whole(text: str) -> int:
    """A whole number, which a spreadsheet may have given zeros after the point."""
    if THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise ValueError("could have a thousands or a decimal separator: write it without one")
    value = number(text)
    if not value.is_integer():
        raise ValueError("is not a whole number")
    if abs(value) > 1e15:
        raise ValueError("is too large")
    return int(value)

"""Figures, lists and users' words, as a message or a page gives them."""

import re
from collections.abc import Sequence
from typing import Literal

# What a test says of a claim. It is not tested where no data of this size could have shown it.
Answer = Literal["shown", "not shown", "not tested"]
VERDICTS: dict[Answer, str] = {
    "shown": "significant",
    "not shown": "not significant",
    "not tested": "too little data",
}

# Controls, which XML forbids and terminals obey, and marks that would reorder the text around.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def percent_text(value: float, *, signed: bool = False) -> str:
    return f"{100 * value:{'+' if signed else ''}z.1f}"


def p_text(value: float) -> str:
    """A p-value as text. A tiny one is rounded up, since none is zero."""
    return f"{max(value, 0.0001):.4f}" if value < 0.0005 else f"{value:.3f}"


def p_remark(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def interval_text(bounds: Sequence[float], *, signed: bool = False) -> str:
    return " to ".join(percent_text(bound, signed=signed) for bound in bounds)


def points(difference: float) -> str:
    return f"{percent_text(abs(difference))} points {'above' if difference >= 0 else 'below'}"


def standing(difference: float, outcome: Answer) -> str:
    """How a score stands against another, to go between "is" and the other's name."""
    if outcome == "shown":
        return "better than" if difference > 0 else "worse than"
    return "not significantly different from" if outcome == "not shown" else "not tested against"


def counted(count: int, noun: str, plural: str = "", *, commas: bool = False) -> str:
    """As in "1 pair" and "2 pairs". plural: for a noun that does not just add an s."""
    return f"{count:{',' * commas}d} {noun if count == 1 else plural or f'{noun}s'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def first_of(items: Sequence[str], most: int, rest: str) -> str:
    """List so many items, and end with `rest` if there are more."""
    return listing(items if len(items) <= most else [*items[: most - 1], rest])


def printable(text: str) -> str:
    """Spell out the characters that cannot be shown."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)

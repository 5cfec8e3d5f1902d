"""The forms in which sentences, trees and colours reach a page's scripts."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TypedDict

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ..wording import printable
from .arcs import NO_ARROWS, STYLES, direction_of, legend_of

PageData = dict[str, object]  # JSON that only the scripts read
_FIRST_CODE = 94  # past the characters that JSON in a page must escape


class WordsData(TypedDict):
    """A sentence's words and their writing direction, for a script."""

    words: list[str]
    direction: str


class TreeData(TypedDict):
    """A labelled tree, for a script."""

    governors: list[int]
    relations: list[str]


@cache
def shared_data() -> PageData:
    def ramp(name: str) -> list[str]:
        return [to_hex(colour) for colour in colormaps[name](np.linspace(0, 1, 64))]

    def legends(*, is_gold: bool) -> dict[str, dict[str, str]]:
        whole = partial(legend_of, labels=True, gaps=True, is_gold=is_gold)
        return {"directed": whole(), "undirected": whole(directed=False)}

    return {
        "colours": ramp("viridis"),
        "blues": ramp("Blues"),
        "styles": STYLES,
        "legends": {"gold": legends(is_gold=True), "parser": legends(is_gold=False)},
        "noArrows": NO_ARROWS,
        "firstCode": _FIRST_CODE,
    }


def words_data(words: Sequence[str], lang: str | None = None) -> WordsData:
    return {"words": list(map(printable, words)), "direction": direction_of(words, lang)}


def tree_data(governors: np.ndarray, relations: Sequence[str]) -> TreeData:
    return {"governors": governors.tolist(), "relations": list(map(printable, relations))}


def links_data(links: np.ndarray) -> str:
    """Pack (heads, words) links into a string, with one character for each."""
    return "".join(map(chr, (links.astype(int).ravel() + _FIRST_CODE).tolist()))

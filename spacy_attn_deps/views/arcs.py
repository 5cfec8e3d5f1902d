"""How a tree looks on every page: its arcs and arrows, their marks, its legend and its direction.

templates/arcs.js repeats `arcs_of` for the trees that a page draws on demand.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from spacy.util import get_lang_class

from ..about import ANY_LANGUAGE
from ..core.trees import ROOT, UNANNOTATED
from ..corpus.generic import generic_language
from .escape import for_markup

# Darkened from Okabe and Ito's. To a colour-blind reader only a right arc is solid blue.
STYLES = {
    "plain": ("#222222", "none"),
    "right": ("#0072b2", "none"),
    "mislabelled": ("#a8467f", "9 3 2 3"),
    "reversed": ("#8a6d00", "2 3"),
    "wrong": ("#c44e00", "7 4"),
    "gold": ("#666666", "none"),
}
_AGAINST_GOLD = {
    "right": "right",
    "mislabelled": "right governor, wrong label or subtype",
    "reversed": "right words, reversed",
    "wrong": "wrong arc or wrong root",
    "plain": "no gold to judge by",
    "gold": "gold, below the words",
}
# A parser's tree is no gold, so nothing is called right or wrong beside it.
_AGAINST_A_PARSER = {
    "right": "the same arc",
    "reversed": "the same words, reversed",
    "wrong": "a different arc or root",
    "gold": "the parser's tree, below the words",
}
NO_ARROWS = (
    "The arcs have no arrows: each word sees only those before it, so a head cannot say which of "
    "two words governs."
)
_STRONG = {"L": "ltr", "R": "rtl", "AL": "rtl"}


@dataclass(frozen=True)
class Arc:
    """One arc of a drawn tree.

    governor: ROOT for the mark on a root. directed: it has an arrow.
    """

    governor: int
    dependent: int
    label: str = ""
    style: str = "plain"
    directed: bool = True


def arcs_of(
    links: Sequence[int],
    labels: Sequence[str] | None = None,
    gold: Sequence[int] | None = None,
    *,
    gold_labels: Sequence[str] | None = None,
    root: bool = False,
    directed: bool = True,
) -> list[Arc]:
    """One arc for each word that has a governor, judged against `gold` where that is known.

    gold_labels: judge the labels too. root: also mark the root.
    directed: false for the heads of a causal model, which link two words but cannot say which of
        them governs. Such arcs have no arrow and no root, and none is reversed.
    """

    def style(word: int, link: int) -> str:
        if gold is None:
            return "plain"
        if gold[word] == link:
            if labels and gold_labels and link != ROOT:
                return "right" if gold_labels[word] in (labels[word], "", "_") else "mislabelled"
            return "right"
        if link != ROOT and gold[link] == word:
            return "reversed" if directed else "right"
        is_open = gold[word] == UNANNOTATED or (not directed and gold[link] == UNANNOTATED)
        return "plain" if is_open else "wrong"

    return [
        Arc(
            link,
            word,
            "root" if link == ROOT else labels[word] if labels else "",
            style(word, link),
            directed,
        )
        for word, link in enumerate(links)
        if link >= 0 or (root and directed and link == ROOT)
    ]


def gold_arcs(governors: Sequence[int], relations: Sequence[str]) -> list[Arc]:
    return [replace(arc, style="gold") for arc in arcs_of(governors, relations, root=True)]


def legend_of(
    *, labels: bool = False, gaps: bool = False, directed: bool = True, is_gold: bool = True
) -> dict[str, str]:
    """What each style means. labels: they are judged. gaps: some words have no gold."""
    meanings = dict(_AGAINST_GOLD if is_gold else _AGAINST_A_PARSER)
    if not directed:
        meanings["wrong"] = "wrong arc" if is_gold else "a different arc"
    is_used = {"mislabelled": labels, "plain": gaps, "reversed": directed}
    return {style: meaning for style, meaning in meanings.items() if is_used.get(style, True)}


def direction_of(words: Sequence[str], lang: str | None = None) -> str:
    """Whether a sentence runs `ltr` or `rtl`, by its language or its first strong letter.

    A language does not decide for words that are plainly in another script: Arabic may be
    romanised, and a blank English pipeline reads anything.
    """
    ways = [way for word in words if (way := _first_strong(word))]
    if lang and _is_right_to_left(lang):
        return "ltr" if ways and "rtl" not in ways else "rtl"
    if lang not in (None, "", ANY_LANGUAGE) and ways.count("ltr") > ways.count("rtl"):
        return "ltr"
    return ways[0] if ways else "ltr"


@cache
def _is_right_to_left(lang: str) -> bool:
    try:
        language = get_lang_class(lang)
    except ImportError:
        language = generic_language(lang)
    return bool(language.Defaults.writing_system["direction"] == "rtl")


def _first_strong(word: str) -> str | None:
    kinds = map(unicodedata.bidirectional, word)
    return next((_STRONG[kind] for kind in kinds if kind in _STRONG), None)


def displacy_arcs(arcs: Sequence[Arc]) -> list[dict[str, int | str]]:
    """Give arcs in the form of displaCy's manual mode.

    displaCy leaves labels unescaped, and stacks two arcs only if their labels differ.
    """
    drawn: list[dict[str, int | str]] = []
    seen = set()
    for arc in arcs:
        start, end = sorted((arc.governor, arc.dependent))
        label = for_markup(arc.label)
        while (start, end, label) in seen:
            label += "\u200b"
        seen.add((start, end, label))
        side = "left" if arc.dependent == start else "right"
        drawn.append({"start": start, "end": end, "label": label, "dir": side})
    return drawn
